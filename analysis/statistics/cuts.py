"""Cuts on a score. A jet passes if its score is at least the threshold."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from showerproof.analysis.statistics.resampling import (
    RESAMPLE_COUNT,
    add_weighted_counts,
    compute_table_offsets,
    get_poisson_table,
)
from showerproof.analysis.statistics.scores import JetScores
from showerproof.arrays import Floats, Ints
from showerproof.compiled import compile_kernel
from showerproof.models.weights import compute_effective_size

__all__ = ["Cut", "create_fixed_cuts", "find_cuts"]

_SEARCH_RANGE = 8
"""In standard errors of the efficiency: no resample moves a threshold further."""


class Cut(NamedTuple):
    """A threshold in the original sample and in each resample."""

    working_point: float
    """The requested signal efficiency, or the measured one if the threshold was given."""
    thresholds: Floats
    is_tied: bool = False
    """Whether tied scores prevent the requested efficiency. The threshold is then constant."""


def create_fixed_cuts(jets: JetScores, thresholds: Sequence[float]) -> list[Cut]:
    """Return a cut at each of `thresholds`, with its signal efficiency in `jets`."""
    score, weight = jets.score[jets.is_signal], jets.weight[jets.is_signal]
    return [
        Cut(float(weight[score >= value].sum() / weight.sum()), np.full(RESAMPLE_COUNT + 1, value))
        for value in thresholds
    ]


def find_cuts(jets: JetScores, working_points: Sequence[float]) -> list[Cut]:
    """Return the attainable cut whose signal efficiency is nearest to each of `working_points`.

    A threshold lies midway between two scores. It passes all jets only if all scores are equal.
    """
    signal = jets.select_class("signal")
    signal = signal.select_rows(np.argsort(-signal.score))
    score, weight, offsets = signal.score, signal.weight, compute_table_offsets(signal)
    last_rows = np.flatnonzero(np.diff(score, append=-np.inf))
    efficiencies = np.cumsum(weight)[last_rows] / weight.sum()
    all_scores = np.unique(jets.score)
    lower_indices = np.searchsorted(all_scores, score[last_rows]) - 1
    thresholds = score[last_rows] / 2 + all_scores[np.maximum(lower_indices, 0)] / 2
    is_candidate = (lower_indices >= 0) | (len(last_rows) == 1)
    error = 0.5 / math.sqrt(max(compute_effective_size(weight), 1))
    steps = np.abs(np.diff(efficiencies, prepend=0))
    is_large_tie = (np.diff(last_rows, prepend=-1) > 1) & (steps > error / 2)

    def find_cut(working_point: float) -> Cut:
        distances = np.where(is_candidate, np.abs(efficiencies - working_point), np.inf)
        index = int(distances.argmin())
        if is_large_tie[index : index + 2].any():
            return Cut(working_point, np.full(RESAMPLE_COUNT + 1, thresholds[index]), is_tied=True)
        nearby = np.flatnonzero(distances <= distances[index] + _SEARCH_RANGE * error)
        indices = _find_nearest_rows(
            weight, offsets, get_poisson_table(), last_rows[nearby], working_point
        )
        return Cut(working_point, thresholds[nearby[indices]])

    return list(map(find_cut, working_points))


@compile_kernel
def _find_nearest_rows(
    weight: Floats, offsets: Ints, poisson_table: Floats, candidate_rows: Ints, efficiency: float
) -> Ints:
    """Return each resample's candidate at which the running sum is nearest to `efficiency`."""
    count = RESAMPLE_COUNT + 1
    excess, best_distances = np.zeros(count), np.full(count, np.inf)
    for row in range(len(weight)):
        add_weighted_counts(excess, -efficiency * weight[row], poisson_table[offsets[row] :])
    best_indices, row = np.zeros(count, np.int64), 0
    for index in range(len(candidate_rows)):
        while row <= candidate_rows[index]:
            add_weighted_counts(excess, weight[row], poisson_table[offsets[row] :])
            row += 1
        for i in range(count):
            if abs(excess[i]) < best_distances[i]:
                best_distances[i], best_indices[i] = abs(excess[i]), index
    return best_indices
