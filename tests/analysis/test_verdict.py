"""Tests of the verdict, on a toy model whose true degradation is known."""

import math
import re
from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom, t
from sklearn.metrics import roc_auc_score
from support.scores import GaussianToyModel, make_jet_scores

from showerproof.analysis.statistics.bootstrap import AUC, MEAN_WINDOW, bootstrap_metrics
from showerproof.analysis.statistics.differences import (
    Difference,
    compute_differences,
    pool_training_variance,
    resample_scores,
)
from showerproof.analysis.statistics.metrics import compute_auc, compute_max_sic, compute_rejection
from showerproof.analysis.statistics.resampling import get_multiplicities
from showerproof.analysis.statistics.settings import VerdictSettings
from showerproof.analysis.statistics.verdict import compute_degradation, decide_verdict
from showerproof.models.rows import FIXED


def compare_cells(cells):
    differences = {
        (str(train), str(test)): compute_differences(
            resample_scores(cells[test, test]), resample_scores(cells[train, test])
        )
        for train, test in cells
        if train != test
    }
    pools = [
        pool_training_variance({k: pair[i] for k, pair in differences.items()}) for i in (0, 1)
    ]
    return {key: (pools[0][key], pools[1][key]) for key in differences}


def simulate_verdict(toy_model, seed, settings=None):
    differences = compare_cells(toy_model.simulate_study(seed))
    return decide_verdict("m", differences, settings or VerdictSettings(), toy_model.jets_per_class)


def solve_angle_for_degradation(metric_index, degradation, jets_per_class):
    def compute_residual(angle):
        toy_model = GaussianToyModel([0, angle], jets_per_class)
        return toy_model.compute_true_degradation(0, 1)[metric_index] - degradation

    return brentq(compute_residual, 0, 1.5, xtol=1e-3)


@pytest.mark.parametrize("decimals", [0, 8], ids=["ties", "no ties"])
def test_resampled_metrics_match_metrics_of_reweighted_jets(decimals):
    rng = np.random.default_rng(0)
    is_signal = rng.random(900) < 0.4
    jets = make_jet_scores(rng.normal(is_signal).round(decimals), is_signal, rng.random(900))
    signed_jets = jets._replace(weight=jets.weight - 0.2)
    for resample_index in 0, 17, 511:
        counts = get_multiplicities(jets, resample_index)
        expected = roc_auc_score(is_signal, jets.score, sample_weight=jets.weight * counts)
        assert bootstrap_metrics(jets)[AUC, 1 + resample_index] == pytest.approx(expected)
        roc = signed_jets._replace(weight=signed_jets.weight * counts).compute_roc()
        auc, _, efficiency, mean_efficiency = bootstrap_metrics(signed_jets)[:, 1 + resample_index]
        assert (auc, efficiency) == pytest.approx(
            (compute_auc(roc), 1 / compute_rejection(roc)), 1e-5
        )
        expected = roc.interpolate_background(np.linspace(*MEAN_WINDOW, 3001)).mean()
        assert mean_efficiency == pytest.approx(expected, rel=0.01)
    assert bootstrap_metrics(jets)[1, 0] == pytest.approx(compute_max_sic(jets.compute_roc()))


def test_bootstrap_auc_error_matches_closed_form_for_random_scores():
    jets = make_jet_scores(np.random.default_rng(1).random(8000), np.arange(8000) < 2000)
    assert bootstrap_metrics(jets)[AUC, 1:].std() == pytest.approx(
        np.sqrt((1 / 2000 + 1 / 6000) / 12), rel=0.1
    )


def test_half_width_is_normal_for_test_noise_and_student_t_for_training_noise():
    assert Difference(0, 4, 0, 0, 4).compute_half_width(0.025) == pytest.approx(2 * 1.96, rel=1e-3)
    assert Difference(0, 0, 4, 0, 4).compute_half_width(0.025) == pytest.approx(
        2 * t.isf(0.025, 4), rel=1e-2
    )


@pytest.mark.parametrize(
    "toy_model",
    [
        GaussianToyModel([0, 0.5], 1500),
        GaussianToyModel([0, 0.5], 2000, is_weighted=True),
        GaussianToyModel([0, 0.5], 1500, seed_noise=0.2),
    ],
    ids=["training-set noise", "signed weights", "seed noise"],
)
def test_interval_coverage_matches_confidence_level(toy_model):
    """Use 80% confidence, at which overcoverage is as detectable as undercoverage."""
    trial_count, settings = 150, VerdictSettings(confidence=0.8)
    expected = toy_model.compute_true_degradation(0, 1)
    covered_counts, test_only_covered_counts = np.zeros((2, 2), int)
    for seed in range(trial_count):
        cell_key = "0", "1"
        differences = compare_cells(toy_model.simulate_study(seed))[cell_key]
        for metric_index, full_difference in enumerate(differences):
            for counts, difference in (
                (covered_counts, full_difference),
                (test_only_covered_counts, full_difference._replace(replica_variance=0)),
            ):
                degradation = compute_degradation("m", cell_key, metric_index, difference, settings)
                counts[metric_index] += (
                    degradation.low <= expected[metric_index] <= degradation.high
                )
    assert (covered_counts >= binom.ppf(0.005, trial_count, 0.8)).all()
    assert (covered_counts <= 0.93 * trial_count).all()
    if toy_model.seed_noise:
        assert test_only_covered_counts[0] < 0.65 * trial_count


def test_pooling_narrows_the_widest_interval_but_spares_a_noisy_cell():
    variances = [0.3, 2.5, 1, 1.2, 0.6, 1.5]
    keys = list(permutations("abc", 2))
    cells = {key: Difference(0, 1, v, 0.8, 4) for key, v in zip(keys, variances, strict=True)}
    before, after = (
        max(cell.compute_half_width(0.025) for cell in group.values())
        for group in (cells, pool_training_variance(cells))
    )
    assert before / after > 1.5
    noisy_cell = Difference(0, 1, 100, 0.8, 4)
    assert pool_training_variance(cells | {keys[0]: noisy_cell})[keys[0]] == noisy_cell


def test_verdict_on_identical_showers_is_universal_at_predicted_jet_count():
    small_sample_verdict = simulate_verdict(GaussianToyModel([0, 0], 300), seed=0)
    assert small_sample_verdict.verdict == "too few jets"
    toy_model = GaussianToyModel([0, 0], int(small_sample_verdict.jets_needed))
    assert toy_model.jets_per_class < 100_000
    assert [simulate_verdict(toy_model, seed).verdict for seed in range(3)] == ["universal"] * 3


def test_verdict_false_positive_rate_is_below_alpha_with_zero_margin():
    settings, trial_count = VerdictSettings(auc=1e-9, rejection=1e-9, confidence=0.9), 100
    verdicts = [
        simulate_verdict(GaussianToyModel([0, 0], 800, 0.1), seed, settings).verdict
        for seed in range(trial_count)
    ]
    assert verdicts.count("not universal") <= 0.1 * trial_count


@pytest.mark.parametrize(
    ("metric_index", "settings", "expected_text"),
    [
        (0, VerdictSettings(rejection=0.9), "in AUC"),
        (1, VerdictSettings(auc=0.4), "of its rejection"),
    ],
)
def test_verdict_detects_degradation_of_twice_the_margin(metric_index, settings, expected_text):
    true_degradation = 2 * (settings.auc, settings.rejection)[metric_index]
    angle = solve_angle_for_degradation(metric_index, true_degradation, 30_000)
    toy_model = GaussianToyModel([0, angle], 30_000)
    for seed in range(3):
        verdict = simulate_verdict(toy_model, seed, settings)
        assert verdict.verdict == "not universal"
        assert expected_text in verdict.reason


@pytest.mark.parametrize("auc_difference", [0, 0.1], ids=["universal", "not universal"])
@pytest.mark.parametrize("row", ["a", FIXED])
def test_reason_states_equal_sizes_only_for_a_trained_model(row, auc_difference):
    pair = tuple(Difference(value, 1e-8, 0, 0, 4) for value in (auc_difference, 0))
    reason = decide_verdict("m", {(row, "b"): pair}, VerdictSettings(), 1000).reason
    assert reason.endswith(", in fits of equal size.") == (row != FIXED)


def test_verdict_on_very_small_sample_is_too_few_jets_without_warning():
    cells = GaussianToyModel([0, 1], 30).simulate_study(0)
    verdict = decide_verdict("m", compare_cells(cells), VerdictSettings(), 30)
    assert verdict.verdict == "too few jets"
    pattern = r"it loses .* against .*, in fits of equal size\. Probably over 3,000 jets"
    assert re.search(pattern, verdict.reason)
    cells_with_empty_replicas = {
        cell_key: cell._replace(
            replicas=[jets.select_rows(jets.fold < 0) for jets in cell.replicas]
        )
        for cell_key, cell in cells.items()
    }
    verdict = decide_verdict("m", compare_cells(cells_with_empty_replicas), VerdictSettings(), 30)
    assert math.isnan(verdict.jets_needed)
