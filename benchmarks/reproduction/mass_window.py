"""The AUCs without the mass window, which the authors' mean QCD image appears to lack."""

import numpy as np
from studies import (
    MODELS,
    SIMPLE_SHOWER,
    bootstrap_mean_auc,
    create_jet_scores,
    format_estimate,
    print_row,
    process_study,
    read_jets,
)

from showerproof.models.algorithms.device import use_device
from showerproof.models.fitting import fit_tagger
from showerproof.models.folds import Fold
from showerproof.models.training import load_test_set, load_training_set
from showerproof.run import api
from showerproof.samples.labels import LABELS

MASS_WINDOW = 110, 160
UNWINDOWED_OVERRIDES = "selection.mass=null", "models=[bdt, dnn, cnn]", "folds=5"


def process_unwindowed_study(output_directory):
    """Return the study of 10,000 Pythia simple jets per class of any mass, and its jet tables."""
    overrides = f"showers={{{SIMPLE_SHOWER}: {{generator: pythia}}}}", "jets_per_class=10000"
    study = api.load_study("paper", [*UNWINDOWED_OVERRIDES, *overrides])
    return study, process_study(study, output_directory / "no-window")[SIMPLE_SHOWER]


def print_mass_window_effect(output_directory):
    """Train the first fold's models on jets of any mass, and test them under three selections."""
    use_device("auto")
    study, files = process_unwindowed_study(output_directory)
    fold, jets = Fold(0, study.folds, study.seed), read_jets(files)
    is_test = [fold.assign_folds(jets.hard_event.to_numpy(), label) == 0 for label in LABELS]
    jets = jets[np.where(jets.is_signal, *is_test)]
    in_window = jets.mass.between(*MASS_WINDOW).to_numpy()
    masks = np.ones(len(jets), bool), in_window | ~jets.is_signal.to_numpy(), in_window
    print_row("Model", "No window", "Window on Higgs jets only", "Window on both")
    for model in MODELS:
        tagger = study.models[model]
        training_set, _ = load_training_set(tagger, study.measurement, [files], fold, {})
        test_set = load_test_set(tagger, study.measurement, files, fold)
        np.testing.assert_array_equal(test_set.is_signal, jets.is_signal)
        scores = fit_tagger(tagger, training_set, seed=0).score(test_set.inputs)
        samples = (create_jet_scores(jets, scores).select_rows(mask) for mask in masks)
        print_row(model, *(format_estimate(bootstrap_mean_auc([sample])) for sample in samples))
    counts = (f"{jets.is_signal[m].sum():,} + {(~jets.is_signal[m]).sum():,}" for m in masks)
    print_row("Higgs + QCD test jets", *counts)
