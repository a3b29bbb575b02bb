"""The distance between two showers in an observable, and the part of a shift that it explains."""

import math

import numpy as np

from showerproof.analysis.statistics.binned_sums import (
    BinnedSums,
    compute_reweighting_edges,
    compute_reweighting_factors,
    divide_positive,
    sum_weights,
)
from showerproof.analysis.statistics.cuts import Cut
from showerproof.analysis.statistics.scores import JetScores
from showerproof.arrays import Floats

__all__ = ["compute_distance", "compute_explained_fraction", "reweight_pt"]


def compute_distance(values: tuple[Floats, Floats], weights: tuple[Floats, Floats]) -> float:
    """Return the Kolmogorov-Smirnov distance: the largest difference in cumulative fraction."""
    indices = np.unique(np.concatenate(values), return_inverse=True)[1]
    signed = np.concatenate([weights[0] / weights[0].sum(), -weights[1] / weights[1].sum()])
    return float(np.abs(np.cumsum(np.bincount(indices, signed))).max())


def compute_explained_fraction(
    jets: tuple[JetScores, JetScores],
    values: tuple[Floats, Floats],
    cut: Cut,
    tail_probability: float,
    is_categorical: bool = False,
) -> tuple[float, float, float]:
    """Return the fraction of a shift that reweighting in `values` removes, and its interval.

    The pairs are the nominal and the test shower. The limits are quantiles of the bootstrap.
    """
    all_values, weights = np.concatenate(values), (jets[0].weight, jets[1].weight)
    edges = (
        np.unique(all_values) if is_categorical else compute_reweighting_edges(all_values, *weights)
    )
    nominal, test = (sum_weights(*pair, edges, [cut]) for pair in zip(jets, values, strict=True))
    reweighted = test.scale_bins(compute_reweighting_factors(test.total, nominal.total))
    target, before, after = map(_compute_efficiency, (nominal, test, reweighted))
    fractions = (before - after) / np.where(before == target, np.nan, before - target)
    if np.isnan(fractions).mean() > tail_probability:
        return math.nan, math.nan, math.nan
    low, high = np.nanquantile(fractions[1:], [tail_probability, 1 - tail_probability])
    return float(fractions[0]), float(min(low, fractions[0])), float(max(high, fractions[0]))


def reweight_pt(jets: JetScores, target: JetScores) -> JetScores:
    """Return `jets` with weights that give them the pT spectrum of `target`."""
    edges = compute_reweighting_edges(target.pt, target.weight, jets.weight)
    total, target_total = (
        np.bincount(np.digitize(sample.pt, edges), sample.weight, len(edges) + 1).astype(float)
        for sample in (jets, target)
    )
    factors = compute_reweighting_factors(total, target_total)
    return jets._replace(weight=jets.weight * factors[np.digitize(jets.pt, edges)])


def _compute_efficiency(sums: BinnedSums) -> Floats:
    return divide_positive(sums.passing[0].sum(axis=0), sums.total.sum(axis=0))
