"""The efficiencies and yields of one class at several cuts, and their ratios between showers.

Arrays are indexed by the quantity, the cut and the pT bin, of which the first has all jets.
docs/uncertainties.md gives the method.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from showerproof.analysis.statistics.binned_sums import (
    compute_reweighting_edges,
    compute_reweighting_factors,
    divide_positive,
    sum_weights,
)
from showerproof.analysis.statistics.cuts import Cut
from showerproof.analysis.statistics.resampling import compute_bootstrap_variance
from showerproof.analysis.statistics.scores import JetScores
from showerproof.arrays import Floats, Ints

__all__ = [
    "UNKNOWN_WEIGHT",
    "Efficiencies",
    "GeneratedWeight",
    "Ratio",
    "compute_ratio",
    "measure_efficiencies",
]

_MIN_EFFECTIVE_SIZE = 5
_MAX_UNSEEN_JETS = 2
"""The number of jets of the largest weight that may have failed a cut by chance."""
_MIN_VARIANCE_FRACTION = 0.05
"""The bootstrap determines a variance to about this fraction, so less must not remain of one."""


class GeneratedWeight(NamedTuple):
    """The events from which a sample was selected."""

    total: float
    effective_size: float


UNKNOWN_WEIGHT = GeneratedWeight(math.nan, math.nan)


class Efficiencies(NamedTuple):
    """One class of one shower."""

    values: Floats
    """With a last axis for the resample."""
    resolution: Floats
    """The value that a single effective jet would give."""
    has_enough_jets: Floats
    unseen_variance: Floats
    """The relative variance that the bootstrap omits if few jets of large weight pass."""
    generated_size: float
    hard_event: Ints


def measure_efficiencies(
    jets: JetScores,
    cuts: Sequence[Cut],
    pt_edges: Floats,
    generated: GeneratedWeight = UNKNOWN_WEIGHT,
    pt_target: JetScores | None = None,
) -> Efficiencies:
    """Measure `jets`, which are of one class, after reweighting them to the pT of `pt_target`."""
    edges = pt_edges = np.append(pt_edges[:-1], np.nextafter(pt_edges[-1], np.inf))
    if pt_target is not None:
        target_edges = compute_reweighting_edges(pt_target.pt, pt_target.weight, jets.weight)
        edges = np.union1d(pt_edges, target_edges)
    sums = sum_weights(jets, jets.pt, edges, cuts)
    if pt_target is not None:
        membership = _build_membership(edges, target_edges)
        target_total = sum_weights(pt_target, pt_target.pt, target_edges, cuts[:1]).total
        factors = compute_reweighting_factors(membership @ sums.total, target_total)
        sums = sums.scale_bins(membership.T @ factors)
    membership = np.vstack([np.ones(len(edges) + 1), _build_membership(edges, pt_edges)[1:-1]])
    total, passing, squares, passing_squares = sums.merge_bins(membership)
    selection = np.broadcast_to(total / generated.total, passing.shape)
    values = np.stack([divide_positive(passing, total), selection, passing / generated.total])
    effective_size = divide_positive(total[:, 0] ** 2, squares[:, 0])
    scales = np.stack([np.ones(passing.shape[:-1]), selection[..., 0], selection[..., 0]])
    expected_squares = values[0, ..., :1] * squares
    largest_square = np.max(jets.weight**2, initial=0)
    deficit = np.clip(expected_squares - passing_squares, 0, _MAX_UNSEEN_JETS * largest_square)
    unseen = np.nan_to_num(divide_positive(deficit, passing[..., :1] ** 2))[..., 0]
    return Efficiencies(
        values,
        divide_positive(scales, effective_size),
        np.where(effective_size >= _MIN_EFFECTIVE_SIZE, 1.0, np.nan),
        np.stack([unseen, 0 * unseen, unseen]),
        generated.effective_size,
        jets.hard_event,
    )


class Ratio(NamedTuple):
    """A quantity in one shower divided by that in another."""

    value: Floats
    deviations: Floats
    """Its relative change in each resample, along a last axis."""
    resolution: Floats

    @property
    def relative_error(self) -> Floats:
        """The standard error of the logarithm."""
        return np.sqrt(compute_bootstrap_variance(self.deviations))

    def select_index(self, *index: int) -> Self:
        """Return the ratio of one quantity, cut and pT bin."""
        return type(self)(*(np.asarray(array[index]) for array in self))

    def compute_limits(self, tail_probability: float) -> tuple[Floats, Floats]:
        """Return an interval that is normal in the logarithm, or Poisson's if no jet passes."""
        half_width = NormalDist().inv_cdf(1 - tail_probability) * self.relative_error
        factor, is_empty = np.exp(np.minimum(half_width, 50)), self.value <= 0
        return (
            np.where(is_empty, self.value, self.value / factor),
            np.where(is_empty, -math.log(tail_probability) * self.resolution, self.value * factor),
        )


def compute_ratio(test: Efficiencies, baseline: Efficiencies) -> Ratio:
    """Return `test` over `baseline`, whose resamples are paired through their hard events."""
    test_changes, baseline_changes = (
        divide_positive(sample.values, sample.values[..., :1]) * sample.has_enough_jets[:, None]
        for sample in (test, baseline)
    )
    deviations = test_changes - baseline_changes
    shares_events = np.isin(test.hard_event[:1000], baseline.hard_event).any()

    def combine_variances(first: Floats | float, second: Floats | float) -> Floats:
        """Return the variance of the ratio, in which shared events cancel."""
        return np.asarray(abs(first - second) if shares_events else first + second)

    correction = combine_variances(test.unseen_variance, baseline.unseen_variance)
    # The bootstrap varies the number of generated events, which is fixed.
    correction[1:] -= np.nan_to_num(
        combine_variances(1 / test.generated_size, 1 / baseline.generated_size)
    )
    factor = 1 + np.nan_to_num(divide_positive(correction, compute_bootstrap_variance(deviations)))
    deviations *= np.sqrt(np.maximum(factor, _MIN_VARIANCE_FRACTION))[..., None]
    value, resolution = (
        divide_positive(array, baseline.values[..., 0])
        for array in (test.values[..., 0], test.resolution)
    )
    return Ratio(value, deviations, resolution)


def _build_membership(fine_edges: Floats, edges: Floats) -> Floats:
    """Return the matrix that merges the bins of `fine_edges` into those of its subset `edges`."""
    bin_indices = np.digitize(np.append(-np.inf, fine_edges), edges)
    return np.asarray(bin_indices == np.arange(len(edges) + 1)[:, None], np.float64)
