"""Possible causes of the BDT's and DNN's higher AUC on Herwig than in the paper."""

import numpy as np
import pandas as pd
from differences import reweight_signal_pt
from mass_window import MASS_WINDOW, process_unwindowed_study
from studies import (
    SIMPLE_SHOWER,
    bootstrap_mean_auc,
    create_jet_scores,
    format_estimate,
    print_row,
    process_study,
    read_jets,
)

from showerproof.jets.settings import PAPER_FEATURES
from showerproof.models.algorithms.device import use_device
from showerproof.models.algorithms.training_set import TrainingSet
from showerproof.models.fitting import fit_tagger
from showerproof.run import api

MODELS = "bdt", "dnn"
HERWIG_SHOWER = "herwig-angular"
PT_EDGES = np.linspace(300, 500, 11)
# Without the B-hadron cut, a Herwig QCD jet costs a thirtieth.
UNDERLYING_EVENT_OVERRIDES = (
    "showers={with: {generator: herwig}, without: {generator: herwig}}",
    "showers.without.settings=['set /Herwig/Shower/ShowerHandler:MPIHandler NULL']",
    "selection={b_hadrons: 0, truth_match: contained}",
    "models=[bdt]",
    "jets_per_class=800",
)


def print_herwig_causes(output_directory):
    """Print the AUC on the reference jets, and its change under each cause."""
    use_device("auto")
    study, files = process_unwindowed_study(output_directory)
    tables = process_study(api.load_study("example"), output_directory / "example")
    tests = [read_jets(tables[name]) for name in (SIMPLE_SHOWER, HERWIG_SHOWER)]
    underlying_study = api.load_study("paper", UNDERLYING_EVENT_OVERRIDES)
    tables = process_study(underlying_study, output_directory / "underlying-event")
    underlying_tests = [read_jets(tables[name]) for name in ("with", "without")]

    keys = ["is_signal", "hard_event"]
    jets, test_keys = read_jets(files), pd.concat([*tests, *underlying_tests]).set_index(keys).index
    jets = jets[jets.mass.between(*MASS_WINDOW) & ~jets.set_index(keys).index.isin(test_keys)]
    print(f"Trained on {jets.is_signal.sum():,} Higgs and {(~jets.is_signal).sum():,} QCD jets.")
    for model in MODELS:
        nominal = _score_jets(study.models[model], jets, [*tests, *underlying_tests], _get_features)
        *nominal, with_event, without_event = nominal
        aucs = [bootstrap_mean_auc([scores]) for scores in nominal]
        causes = {
            "Squares for beta = 2": _score_jets(study.models[model], jets, tests, _square_features),
            "Equal pT spectra": [reweight_signal_pt(scores, PT_EDGES) for scores in nominal],
        }
        print_row(model, "On simple", "On Herwig")
        print_row("AUC", *map(format_estimate, aucs))
        for name, varied in causes.items():
            changes = (bootstrap_mean_auc([v]) - auc for v, auc in zip(varied, aucs, strict=True))
            print_row(name, *(format_estimate(change, "+.3f") for change in changes))
        change = bootstrap_mean_auc([without_event]) - bootstrap_mean_auc([with_event])
        print_row(
            "No underlying event, without the B-hadron cut", "", format_estimate(change, "+.3f")
        )


def _get_features(jets):
    return jets[list(PAPER_FEATURES)].to_numpy(np.float64)


def _square_features(jets):
    """Return the features as the authors' code has them."""
    return _get_features(jets.assign(d2_b2=jets.d2_b1**2, c2_b2=jets.c2_b1**2))


def _score_jets(tagger, training_jets, samples, get_inputs):
    is_signal = training_jets.is_signal.to_numpy()
    weight = 0.5 / np.where(is_signal, is_signal.mean(), 1 - is_signal.mean())
    fitted = fit_tagger(tagger, TrainingSet(get_inputs(training_jets), is_signal, weight), seed=0)
    return [create_jet_scores(jets, fitted.score(get_inputs(jets))) for jets in samples]
