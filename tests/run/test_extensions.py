"""A study with a generator, a process and a tagger that are each one new file."""

import json

import numpy as np
import pytest
import uproot
from extensions.final_state_shower import FinalStateShower
from extensions.mass_window import MassWindow
from extensions.w_pairs import WPairs

from showerproof.errors import InputError
from showerproof.jets.clustering import find_jets
from showerproof.models import catalogue
from showerproof.models.taggers.registry import TAGGERS
from showerproof.run import api
from showerproof.samples.event_file import convert_event_branches
from showerproof.samples.generators.registry import GENERATORS
from showerproof.samples.processes.registry import PROCESSES

STUDY = """\
showers:
  weak: {generator: final-state, alpha_s: 0.1}
  strong: {generator: final-state, alpha_s: 0.16}
process: {name: w-pairs, pt: [400, 600]}
selection: {pt: [400, 600], mass: null, b_hadrons: 0}
jets: {radius: 0.8}
jets_per_class: 100
models: [mass-window]
folds: 2
verdict: {repeats: 1}
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    for registry in GENERATORS, PROCESSES, TAGGERS:
        monkeypatch.setattr(registry, "classes", dict(registry.classes))
    GENERATORS.register(FinalStateShower)
    PROCESSES.register(WPairs)
    TAGGERS.register(MassWindow)
    (tmp_path / "w.yaml").write_text(STUDY)
    return api.load_study(tmp_path / "w.yaml")


def test_registered_classes_run_a_study_on_workers(study, tmp_path):
    output_directory = tmp_path / "out"
    results = api.run(study, output_directory, api.Executor("futures", 1))
    assert results.matrix["mass-window", "weak", "strong", "auc"].mean > 0.8
    assert "W against Dijet" in results.report.read_text()
    assert api.load_study(output_directory / "study.yaml") == study

    fit = json.loads((output_directory / "taggers.json").read_text())["entries"][0]["folds"][0]
    masses = np.arange(200.0)[:, None]
    assert catalogue.load(output_directory / fit).score(masses).argmax() == pytest.approx(80, abs=3)

    weak, strong = (results.get_scores("mass-window", "weak", name) for name in study.showers)
    assert strong.n_constituents.mean() > 1.1 * weak.n_constituents.mean()

    with uproot.open(api.generate(study, output_directory)["weak", "signal"][0]) as file:
        assert json.loads(file["provenance"])["versions"]["final-state"] == "1.0"
        events = convert_event_branches(file["Events"].arrays())
    assert (np.abs(events.truth["WBoson"].pdg) == 24).sum() == len(events)
    assert find_jets(events, 0.8, 300).truth["WBoson"].counts.sum() > 0.9 * len(events)


def test_registry_rejects_a_second_class_with_the_same_name(study):
    with pytest.raises(ValueError, match="'w-pairs' is already registered"):
        PROCESSES.register(type("Other", (type(study.process),), {"__module__": __name__}))


def test_unregistered_name_is_an_error_that_lists_the_registered_ones():
    with pytest.raises(InputError, match=r"process: unknown name 'ww'; .*higgs-qcd, quark-gluon"):
        api.load_study("quick", ["process.name=ww"])
