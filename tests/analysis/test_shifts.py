"""Shifts, uncertainties and causes, on Gaussian scores whose true values have a closed form."""

import numpy as np
import pytest
from scipy.stats import binom, ks_2samp, norm
from support.scores import assert_coverage, make_jet_scores

from showerproof.analysis.statistics.binned_sums import sum_weights
from showerproof.analysis.statistics.causes import compute_distance, compute_explained_fraction
from showerproof.analysis.statistics.cuts import create_fixed_cuts, find_cuts
from showerproof.analysis.statistics.resampling import get_multiplicities
from showerproof.analysis.statistics.settings import Comparison
from showerproof.analysis.statistics.shifts import (
    UNKNOWN_WEIGHT,
    GeneratedWeight,
    compute_ratio,
    measure_efficiencies,
)
from showerproof.analysis.statistics.stability import decide_stability
from showerproof.analysis.statistics.uncertainties import combine_sources
from showerproof.samples.labels import LABELS

PT_EDGES = np.array([0, 0.5, 1])
SEPARATION = 1.5
TAGGING, SELECTION, YIELD = range(3)


def make_showers(seed, offsets, count=1500, correlation=0.0, weight_spread=0.0, step=None):
    """Return showers whose scores are N(offset, 1), plus `SEPARATION` for signal.

    With a `correlation` of the scores, they share their hard events.
    """
    rng, is_signal = np.random.default_rng(seed), np.arange(2 * count) < count
    common, showers = rng.normal(size=2 * count), []
    for offset in offsets:
        noise = correlation**0.5 * common + (1 - correlation) ** 0.5 * rng.normal(size=2 * count)
        score = noise + offset + SEPARATION * is_signal
        first_id = seed << 20 if correlation else rng.integers(1 << 40)
        showers.append(
            make_jet_scores(
                np.floor(score / step) * step if step else score,
                is_signal,
                rng.normal(1, weight_spread, 2 * count),
                hard_event=first_id + np.arange(2 * count),
                pt=rng.random(2 * count),
            )
        )
    return showers


def compare_showers(nominal, test, cuts, label, generated=(UNKNOWN_WEIGHT,) * 2):
    baseline, varied = (
        measure_efficiencies(jets.select_class(label), cuts, PT_EDGES, weight)
        for jets, weight in zip((nominal, test), generated, strict=True)
    )
    return compute_ratio(varied, baseline)


def test_resampled_sums_and_thresholds_match_a_plain_count():
    (jets,) = make_showers(0, [0], 400, weight_spread=0.7)
    (cut,) = find_cuts(jets, [0.3])
    signal = jets.select_class("signal")
    sums = sum_weights(signal, signal.pt, np.array([0.5]), [cut])
    for index in 0, 1, 200, 512:
        weight = signal.weight * (get_multiplicities(signal, index - 1) if index else 1)
        passes = signal.score >= cut.thresholds[index]
        assert sums.passing[0, 1, index] == pytest.approx(weight[passes & (signal.pt >= 0.5)].sum())
        efficiencies = [
            weight[signal.score >= score].sum() / weight.sum() for score in signal.score
        ]
        nearest_distance = np.abs(np.subtract(efficiencies, 0.3)).min()
        assert abs(weight[passes].sum() / weight.sum() - 0.3) == pytest.approx(nearest_distance)


@pytest.mark.parametrize(
    "options",
    [{}, {"weight_spread": 0.8}, {"step": 0.5}, {"correlation": 0.9}],
    ids=["independent", "signed weights", "ties", "shared events"],
)
def test_tagging_intervals_cover_for_all_jets_and_in_a_pt_bin(options):
    """Use 80% confidence, at which overcoverage is as detectable as undercoverage."""
    offset, is_covered = 0.3, []
    for seed in range(300):
        nominal, test = make_showers(seed, [0, offset], **options)
        cuts = find_cuts(nominal, [0.5])
        assert cuts[0].is_tied == ("step" in options)
        threshold = cuts[0].thresholds[0] + 0.25 if cuts[0].is_tied else SEPARATION
        is_covered.append([])
        for label, mean in zip(LABELS, (SEPARATION, 0), strict=True):
            expected = norm.sf(threshold - mean - offset) / norm.sf(threshold - mean)
            low, high = compare_showers(nominal, test, cuts, label).compute_limits(0.1)
            is_covered[-1] += list(((low < expected) & (expected < high))[TAGGING, 0, :2])
    assert_coverage(is_covered, 0.8)


def test_shared_events_narrow_the_interval():
    errors = []
    for correlation in 0, 0.98:
        nominal, test = make_showers(0, [0, 0], correlation=correlation)
        ratio = compare_showers(nominal, test, find_cuts(nominal, [0.5]), "signal")
        errors.append(ratio.relative_error[TAGGING, 0, 0])
    assert errors[0] == pytest.approx(np.sqrt(2 / 1500), rel=0.15)
    assert errors[1] < errors[0] / 2


@pytest.mark.parametrize("shares_events", [False, True])
def test_selection_and_yield_intervals_cover(shares_events):
    event_counts, acceptances, is_covered = (1000, 2500), (0.7, 0.5), []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        showers = make_showers(seed, [0, 0], 2500, correlation=0.5 * shares_events)
        common, selected = rng.random(5000), []
        for jets, count, acceptance in zip(showers, event_counts, acceptances, strict=True):
            is_selected = (common if shares_events else rng.random(5000)) < acceptance
            selected.append(jets.select_rows(is_selected & (np.arange(5000) % 2500 < count)))
        generated = [GeneratedWeight(count, count) for count in event_counts]
        cuts = create_fixed_cuts(selected[0], [0.5])
        low, high = compare_showers(*selected, cuts, "signal", generated).compute_limits(0.1)
        is_covered.append(((low < 5 / 7) & (high > 5 / 7))[[SELECTION, YIELD], 0, 0])
    assert_coverage(is_covered, 0.8)


def test_interval_without_a_passing_jet_is_the_poisson_limit():
    nominal, test = make_showers(0, [0, -20], 1000)
    cuts = create_fixed_cuts(nominal, [0.0])
    low, high = compare_showers(nominal, test, cuts, "background").compute_limits(0.05)
    passing_count = (nominal.score[1000:] >= 0).sum()
    assert (low[TAGGING, 0, 0], high[TAGGING, 0, 0]) == (0, pytest.approx(3 / passing_count, 0.01))


def test_pt_reweighting_removes_a_shift_that_the_spectrum_causes():
    nominal, test = (jets.select_class("signal") for jets in make_showers(0, [0, 0], 20_000))
    nominal, test = (
        jets._replace(pt=jets.pt**power, score=jets.score + 3 * jets.pt**power)
        for jets, power in ((nominal, 1), (test, 0.6))
    )
    cuts = find_cuts(nominal, [0.5])
    baseline = measure_efficiencies(nominal, cuts, PT_EDGES)
    plain, reweighted = (
        compute_ratio(measure_efficiencies(test, cuts, PT_EDGES, pt_target=target), baseline)
        for target in (None, nominal)
    )
    assert plain.value[TAGGING, 0, 0] > 1.15
    assert (np.abs(reweighted.value - 1) < 3 * reweighted.relative_error)[TAGGING].all()


def compare_with_first(showers, label, sources):
    cuts = find_cuts(showers[0], [0.5])
    ratios = (compare_showers(showers[0], test, cuts, label) for test in showers[1:])
    return {
        Comparison(str(index), "nominal", source): ratio.select_index(TAGGING, 0, 0)
        for index, (source, ratio) in enumerate(zip(sources, ratios, strict=True))
    }


def test_sources_are_envelopes_that_add_in_quadrature():
    ratios = compare_with_first(make_showers(0, [0, 0.1, -0.3, 0.2, 1]), "signal", [*"aab", None])
    a, b, total, _ = combine_sources(ratios, 0.95)
    shifts = [abs(ratio.value - 1) for ratio in ratios.values()]
    assert (a.uncertainty, a.test, b.uncertainty) == (shifts[1], "1", shifts[2])
    assert total.uncertainty == pytest.approx(np.hypot(shifts[1], shifts[2]))
    assert total.is_significant


def test_noise_and_error_match_the_totals_of_repeated_experiments():
    null_rows, shifted_rows = (
        [
            combine_sources(compare_with_first(make_showers(s, offsets), "signal", sources), 0.9)
            for s in range(100)
        ]
        for offsets, sources in (([0] * 7, "aabcde"), ([0, 0.3, 0.4], "ab"))
    )
    totals, noise = (np.array([rows[i].uncertainty for rows in null_rows]) for i in (-2, -1))
    assert noise.mean() == pytest.approx(totals.mean(), rel=0.1)
    assert_coverage([not rows[-2].is_significant for rows in null_rows], 0.9)
    totals, errors = np.array([rows[-2][1:3] for rows in shifted_rows]).T
    assert errors.mean() == pytest.approx(totals.std(), rel=0.2)


def decide_on_showers(showers, margin, confidence=0.95):
    ratios = {
        (label, comparison): (ratio, margin)
        for label in LABELS
        for comparison, ratio in compare_with_first(showers, label, "a" * len(showers[1:])).items()
    }
    return decide_stability(ratios, confidence, len(showers[0].score) // 2)


def test_identical_showers_are_rarely_unstable_even_without_a_margin():
    verdicts = [decide_on_showers(make_showers(s, [0] * 3), 1e-9, 0.9).verdict for s in range(200)]
    assert 2 < verdicts.count("unstable") <= binom.ppf(0.99, 200, 0.1)


@pytest.mark.parametrize(("fraction", "factor"), [(0.1, 30), (0.02, 100)])
def test_identical_showers_are_rarely_unstable_if_few_large_weights_pass(fraction, factor):
    verdicts = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        showers = [
            jets._replace(weight=np.where(rng.random(6000) < fraction, factor, 1.0))
            for jets in make_showers(seed, [0, 0], 3000)
        ]
        cuts = create_fixed_cuts(showers[0], [norm.isf(0.005)])
        ratio = compare_showers(*showers, cuts, "background").select_index(TAGGING, 0, 0)
        verdicts.append(decide_stability({"": (ratio, 0.1)}, 0.95, 3000).verdict)
    assert verdicts.count("unstable") <= binom.ppf(0.99, 150, 0.05)


def test_stability_is_decided_with_the_predicted_number_of_jets():
    undecided = decide_on_showers(make_showers(0, [0, 0]), 0.1)
    assert undecided.verdict == "too few jets"
    first, second = make_showers(0, [0, 0])
    assert {key[1].test for key in decide_on_showers([first, first, second], 0.1).ranking} == {"1"}
    jet_count = int(undecided.jets_needed)
    assert decide_on_showers(make_showers(1, [0, 0], jet_count), 0.1).verdict == "stable"
    unstable = decide_on_showers(make_showers(1, [0, 0, -0.15], jet_count), 0.1)
    assert (unstable.verdict, unstable.ranking[0][1].test) == ("unstable", "1")


def test_explained_fraction_covers_its_closed_form():
    """The score is x + y. The shower shifts x by 0.4 and y by 0.2."""
    efficiencies = norm.sf((1 - np.array([0, 0.2, 0.6])) / np.sqrt(2))
    expected = (efficiencies[2] - efficiencies[1]) / (efficiencies[2] - efficiencies[0])
    is_covered = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(2, 2, 3000)) + np.array([[0, 0.4], [0, 0.2]])[..., None]
        jets = tuple(
            make_jet_scores(score, np.ones(3000, bool), hard_event=rng.integers(1 << 40, size=3000))
            for score in x + y
        )
        (cut,) = create_fixed_cuts(jets[0], [1.0])
        _, low, high = compute_explained_fraction(jets, tuple(x), cut, 0.1)
        is_covered.append(low < expected < high)
    assert_coverage(is_covered, 0.8)


def test_distance_matches_scipy_and_counts_weights_as_repetitions():
    rng = np.random.default_rng(0)
    first, second, counts = rng.poisson(20, 500), rng.poisson(22, 300), rng.integers(1, 4, 300)
    expected = ks_2samp(first, np.repeat(second, counts)).statistic
    assert compute_distance((first, second), (np.ones(500), 1.0 * counts)) == pytest.approx(
        expected
    )


def test_rare_categories_are_reweighted_separately():
    """Only the jets of the category 5 pass, and their fraction doubles."""
    counts = [4900, 50, 50], [4850, 50, 100]
    values = [np.repeat([1, 4, 5], count) for count in counts]
    jets = [make_jet_scores(1.0 * (v == 5), np.ones(5000, bool)) for v in values]
    (cut,) = create_fixed_cuts(jets[0], [0.5])
    fraction = compute_explained_fraction(jets, values, cut, 0.1, is_categorical=True)[0]
    assert fraction == pytest.approx(1)
