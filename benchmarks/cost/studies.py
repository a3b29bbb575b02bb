"""The studies whose cost is measured, and their tagger."""

from typing import NamedTuple

from showerproof.jets.settings import PAPER_FEATURES
from showerproof.models import catalogue
from showerproof.run import api

NOMINAL, MODEL = "pythia", "bdt"
HERWIG = "{generator: herwig, train: false}"
VINCIA = "{generator: pythia, shower: vincia-global, train: false}"
TOP = "process={name: top-qcd, pt: [450, 1100]}", "selection={jets_per_event: 2}"
HIGGS = "process={pt: [250, 500]}", "selection={}"
CASES = {
    "top-herwig": (HERWIG, *TOP),
    "higgs-herwig": (HERWIG, *HIGGS),
    "higgs-vincia": (VINCIA, *HIGGS),
}


class Tagger(NamedTuple):
    """The study's BDT, at its cut."""

    fit: object
    threshold: float

    def apply_cut(self, features):
        return self.fit.score(features) >= self.threshold


def load_case(name, overrides=()):
    shower, *settings = CASES[name]
    return api.load_study(
        "top",
        [
            f"showers={{{NOMINAL}: {{generator: pythia}}, {name.partition('-')[2]}: {shower}}}",
            f"models={{{MODEL}: {{inputs: [{', '.join(PAPER_FEATURES)}]}}}}",
            *("working_points=[0.5]", "jets_per_class=auto", *settings, *overrides),
        ],
    )


def load_tagger(results):
    (entry,) = api.load_taggers(results.directory).index.entries
    fit = catalogue.load(results.directory / entry.folds[0])
    return Tagger(fit, results.get_table("shifts")["threshold"].iloc[0])
