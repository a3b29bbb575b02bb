"""The total and the passing weight in bins of an observable, in every resample."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from showerproof.analysis.statistics.cuts import Cut
from showerproof.analysis.statistics.resampling import (
    add_weighted_counts,
    compute_table_offsets,
    get_poisson_table,
)
from showerproof.analysis.statistics.scores import JetScores
from showerproof.arrays import Floats, Ints
from showerproof.compiled import compile_kernel
from showerproof.models.weights import compute_effective_size

__all__ = [
    "BinnedSums",
    "compute_reweighting_edges",
    "compute_reweighting_factors",
    "divide_positive",
    "sum_weights",
]


class BinnedSums(NamedTuple):
    """Sums over the jets of one class. The last two axes are the bin and the resample."""

    total: Floats
    passing: Floats
    """The first axis is the cut."""
    squares: Floats
    """The sum of the squared weights, for the original sample only."""
    passing_squares: Floats

    def merge_bins(self, membership: Floats) -> Self:
        """Return the sums in larger bins. `membership` has a row for each, with zeros and ones."""
        return type(self)(*(membership @ sums for sums in self))

    def scale_bins(self, factors: Floats) -> Self:
        """Return the sums with the weights of each bin and resample multiplied by `factors`."""
        squares = (sums * factors[:, :1] ** 2 for sums in (self.squares, self.passing_squares))
        return type(self)(self.total * factors, self.passing * factors, *squares)


def sum_weights(jets: JetScores, values: Floats, edges: Floats, cuts: Sequence[Cut]) -> BinnedSums:
    """Sum the weights of `jets` in bins of `values`, including the underflow and the overflow."""
    bin_indices, bin_count = np.digitize(values, edges), len(edges) + 1
    thresholds = np.array([cut.thresholds for cut in cuts])
    sums = np.zeros((len(cuts) + 1, bin_count, thresholds.shape[1]))
    offsets, ranges = compute_table_offsets(jets), np.quantile(thresholds, [0, 1], axis=1)
    squares = np.zeros((len(cuts) + 1, bin_count, 1))
    columns = jets.score, jets.weight, offsets, bin_indices
    _fill_sums(sums, squares, *columns, get_poisson_table(), thresholds, ranges)
    return BinnedSums(sums[-1], sums[:-1], squares[-1], squares[:-1])


def compute_reweighting_edges(values: Floats, *weights: Floats) -> Floats:
    """Return the inner edges of equally populated bins, as many as the smallest sample resolves."""
    effective_size = min(map(compute_effective_size, weights))
    bin_count = int(np.clip(math.sqrt(effective_size) / 2, 3, 40))
    quantiles = np.quantile(values, np.linspace(0, 1, bin_count + 1)[1:-1], method="higher")
    # A value that fills several bins gets one of its own.
    repeated = quantiles[1:][np.diff(quantiles) == 0]
    return np.unique([*quantiles, *np.nextafter(repeated, np.inf)])


def compute_reweighting_factors(total: Floats, target_total: Floats) -> Floats:
    """Return the factors that give each bin its fraction of `target_total`, at an unchanged sum.

    A bin without weight cannot be reweighted, and its fraction goes to the others.
    """
    target = np.where(total > 0, np.maximum(target_total, 0), 0)
    factors = divide_positive(target, total) * divide_positive(
        total.sum(axis=0), target.sum(axis=0)
    )
    return np.nan_to_num(factors)


def divide_positive(numerator: Floats, denominator: Floats) -> Floats:
    """Return the quotient, or NaN where `denominator` is not positive."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


@compile_kernel
def _fill_sums(
    sums: Floats,
    squares: Floats,
    score: Floats,
    weight: Floats,
    offsets: Ints,
    bin_indices: Ints,
    poisson_table: Floats,
    thresholds: Floats,
    ranges: Floats,
) -> None:
    for jet in range(len(score)):
        counts = poisson_table[offsets[jet] :]
        add_weighted_counts(sums[-1, bin_indices[jet]], weight[jet], counts)
        squares[-1, bin_indices[jet], 0] += weight[jet] ** 2
        for cut in range(len(thresholds)):
            if score[jet] >= thresholds[cut, 0]:
                squares[cut, bin_indices[jet], 0] += weight[jet] ** 2
            passing = sums[cut, bin_indices[jet]]
            if score[jet] >= ranges[1, cut]:
                add_weighted_counts(passing, weight[jet], counts)
            elif score[jet] >= ranges[0, cut]:
                passing[0] += weight[jet] * (score[jet] >= thresholds[cut, 0])
                for i in range(1, len(passing)):
                    passing[i] += weight[jet] * counts[i - 1] * (score[jet] >= thresholds[cut, i])
