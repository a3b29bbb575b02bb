"""The change in AUC from each measurable difference between this setup and the paper's."""

import numpy as np
import uproot
from studies import (
    MODELS,
    SIMPLE_SHOWER,
    bootstrap_mean_auc,
    format_estimate,
    print_row,
    reprocess_large_study,
    train_example_study,
    train_large_study,
)

from showerproof.jets.selection import select_jets
from showerproof.run import api
from showerproof.samples.event_file import TREE_NAME, convert_event_branches
from showerproof.samples.labels import LABELS

DIRE_SHOWER = "pythia-dire"
IMAGE_OVERRIDES = "images.half_width=0.5", "images.centre=jet-axis"
IMAGE_JETS_PER_CLASS = 5_000


def print_image_window_effect(output_directory):
    nominal = train_large_study(output_directory).fit_and_score_subset("cnn", IMAGE_JETS_PER_CLASS)
    for override in IMAGE_OVERRIDES:
        reprocessed = reprocess_large_study(output_directory, override)
        varied = reprocessed.fit_and_score_subset("cnn", IMAGE_JETS_PER_CLASS)
        print_row(override, _format_auc_change([nominal], [varied]))


def print_jet_choice_and_spectrum_effects(output_directory):
    """Test the first fold's models on leading jets only, and with equal pT spectra."""
    large = train_large_study(output_directory)
    event_files = api.generate(large.study, large.directory)
    leading_ids = [
        _find_events_with_leading_jet(large, event_files[SIMPLE_SHOWER, label], label)
        for label in LABELS
    ]
    pt_edges = np.linspace(*large.study.selection.pt, 11)
    print_row("Model", "Leading jets only", "Signal reweighted to the background's pT spectrum")
    for model in MODELS:
        jets = large.read_fold_scores(model, SIMPLE_SHOWER, SIMPLE_SHOWER)[0]
        in_signal_ids, in_background_ids = (np.isin(jets.hard_event, ids) for ids in leading_ids)
        is_leading = np.where(jets.is_signal, in_signal_ids, in_background_ids)
        variations = jets.select_rows(is_leading), reweight_signal_pt(jets, pt_edges)
        print_row(model, *(_format_auc_change([jets], [varied]) for varied in variations))
    fractions = (f"{is_leading[mask].mean():.0%}" for mask in (jets.is_signal, ~jets.is_signal))
    print_row("Signal and background jets that lead", *fractions)


def print_dire_weight_effect(output_directory):
    example = train_example_study(output_directory)
    print_row("Model", "Unweighted test jets")
    for model in MODELS:
        weighted = example.read_fold_scores(model, DIRE_SHOWER, DIRE_SHOWER)
        unweighted = [jets._replace(weight=np.ones(len(jets.weight))) for jets in weighted]
        print_row(model, _format_auc_change(weighted, unweighted))


def _find_events_with_leading_jet(trained, event_files, label):
    """Return the IDs of the first fold's hard events whose leading jet passes the selection."""
    selection = trained.study.selection.model_copy(update={"leading_only": True})
    hard_event_ids = []
    for path in event_files:
        with uproot.open({path: None}) as file:
            events = convert_event_branches(file[TREE_NAME].arrays())
        events = events.take(trained.get_fold(0).get_test_indices(events.hard_event, label))
        jets = select_jets(events, trained.study.jets, selection).jets
        hard_event_ids.append(events.hard_event[jets.event])
    return np.concatenate(hard_event_ids)


def reweight_signal_pt(jets, pt_edges):
    """Return `jets` with weights that give the signal the background's histogram in `pt_edges`."""
    bin_indices = np.digitize(jets.pt, pt_edges[1:-1])
    ratios = np.bincount(bin_indices[~jets.is_signal]) / np.bincount(bin_indices[jets.is_signal])
    return jets._replace(weight=np.where(jets.is_signal, ratios[bin_indices], 1))


def _format_auc_change(nominal_scores, varied_scores):
    change = bootstrap_mean_auc(varied_scores) - bootstrap_mean_auc(nominal_scores)
    return format_estimate(change, "+.3f")
