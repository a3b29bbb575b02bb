"""The sample sizes of `jets_per_class: auto`, and the coverage of intervals after its rounds."""

from itertools import repeat

import numpy as np
import pytest
from scipy.stats import norm
from support.scores import assert_coverage, make_jet_scores

from showerproof.analysis.statistics.allocation import (
    Increment,
    allocate_increments,
    compute_variance_goals,
)
from showerproof.analysis.statistics.cuts import create_fixed_cuts, find_cuts
from showerproof.analysis.statistics.precision import compute_interval_widths
from showerproof.analysis.statistics.shifts import compute_ratio, measure_efficiencies
from showerproof.samples.labels import LABELS

PT_EDGES = np.array([0.0, 1.0])


def allocate_sizes(variances, goals, costs, step=0.01, **options):
    """Return each sample's new size, relative to its present one."""
    increments = [repeat(Increment(step, cost * step, cost * step)) for cost in costs]
    chosen = allocate_increments(np.array(variances), np.array(goals), increments, **options)
    return 1 + step * np.array(list(map(len, chosen)))


def test_allocation_for_one_interval_matches_neyman_formula():
    variances, costs = np.array([4.0, 9.0, 0.0]), np.array([1.0, 16.0, 1.0])
    expected = np.sqrt(variances / costs) * np.sqrt(variances * costs).sum()
    sizes = allocate_sizes([variances], [1], costs)
    assert sizes == pytest.approx(np.maximum(expected, 1), rel=0.02)


def test_allocation_stays_within_max_seconds():
    sizes = allocate_sizes([[4.0, 9.0]], [1], [1.0, 16.0], max_seconds=20)
    assert (sizes - 1) @ [1, 16] == pytest.approx(20, abs=0.011)


def test_goal_is_infinite_within_target_or_near_limit_of_fixed_samples():
    variances = np.array([[0.5, 0.4], [0.5, 3.0], [3.0, 3.0], [2.0, 0.0], [200.0, 0.0]])
    goals = compute_variance_goals(variances, can_grow=np.array([1.0, 0.0]))
    assert goals == pytest.approx([np.inf, np.inf, 0.93 * 1.25 * 3, 0.93, 20])


def measure_round(scores, sizes):
    """Return the ratios of both classes, and their widths with a column for each sample."""
    nominal, varied = (
        make_jet_scores(
            np.concatenate([scores[shower, i, :n] for i, n in enumerate(sizes[shower])]),
            np.repeat([True, False], sizes[shower]),
            hard_event=np.concatenate([np.arange(n) for n in sizes[shower]]),
        )
        for shower in range(2)
    )
    cuts = find_cuts(nominal, [0.5])
    constant_cuts = create_fixed_cuts(nominal, cuts[0].thresholds[:1])
    ratios, half_widths, fractions = [], np.zeros(2), np.zeros((2, 2, 2))
    for index, label in enumerate(LABELS):
        measured, constant = (
            [measure_efficiencies(j.select_class(label), c, PT_EDGES) for j in (varied, nominal)]
            for c in (cuts, constant_cuts)
        )
        ratio = compute_ratio(*measured)
        (half_widths[index],), (shares,) = compute_interval_widths(ratio, *constant, 0.1)
        np.add.at(fractions[index], ([1, 0, 0], [index, index, 0]), shares)
        ratios.append(ratio.select_index(0, 0, 0))
    return ratios, half_widths, fractions.reshape(2, 4)


def test_intervals_cover_after_stopping_on_their_width():
    """Scores are Gaussian and correlated through shared events. The confidence level is 80%."""
    separation, offset, targets = 1.5, 0.2, np.array([0.08, 0.3])
    expected = norm.sf([-offset, separation - offset]) / norm.sf([0, separation])
    rng, is_covered, final_widths = np.random.default_rng(0), [], []
    for _ in range(300):
        scores = 0.6 * rng.normal(size=(2, 20_000)) + 0.8 * rng.normal(size=(2, 2, 20_000))
        scores += np.add.outer([0, offset], [separation, 0])[..., None]
        sizes = np.full((2, 2), 100)
        while True:
            ratios, half_widths, fractions = measure_round(scores, sizes)
            variances = np.minimum((half_widths / targets) ** 2, 1e4)[:, None] * fractions
            if np.isinf(goals := compute_variance_goals(variances, np.ones(4))).all():
                break
            factors = allocate_sizes(variances, goals, (sizes * [[1], [3]]).ravel(), step=0.2)
            sizes = np.minimum(sizes * factors.reshape(2, 2), 20_000).astype(int)
        low, high = np.transpose([ratio.compute_limits(0.1) for ratio in ratios])
        is_covered.append((low < expected) & (expected < high))
        final_widths.append(half_widths / targets)
    assert_coverage(is_covered, 0.8)
    assert np.median(final_widths, axis=0) == pytest.approx(0.93, abs=0.07)
