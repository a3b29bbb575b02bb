"""ROC curves and their figures of merit, with signed weights.

A metric is NaN if it is outside its valid range or if the sample is too small to define it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from showerproof.arrays import Floats, Mask
from showerproof.models.weights import compute_effective_size

__all__ = [
    "METRICS",
    "REJECTION_EFFICIENCY",
    "SIC_FLOOR",
    "Roc",
    "compute_auc",
    "compute_max_sic",
    "compute_rejection",
    "compute_roc",
]

REJECTION_EFFICIENCY = 0.5
"""The signal efficiency of the metric `rejection50`."""
SIC_FLOOR = 10
"""The effective number of background jets that must pass a cut for its SIC to be considered."""


class Roc(NamedTuple):
    """The signal and background efficiencies at every threshold, from tightest to loosest."""

    signal: Floats
    background: Floats
    background_size: float
    """The effective number of background jets."""

    def interpolate_background(self, signal_efficiency: Floats) -> Floats:
        """Return the background efficiency where the curve first reaches each `signal_efficiency`.

        The values of `signal_efficiency` must be above zero.
        """
        if np.isnan(self.signal[-1]):
            return np.full(len(signal_efficiency), np.nan)
        index = np.searchsorted(np.maximum.accumulate(self.signal), signal_efficiency)
        low, high = self.signal[index - 1], self.signal[index]
        fraction = (signal_efficiency - low) / (high - low)
        return (1 - fraction) * self.background[index - 1] + fraction * self.background[index]


def compute_roc(score: Floats, is_signal: Mask, weight: Floats) -> Roc:
    """Return the ROC curve. It is all NaN if a class has no jets or no positive total weight."""
    order = np.argsort(-score)
    tie_group_ends = np.flatnonzero(np.diff(score[order], append=-np.inf))
    efficiencies = []
    for in_class in is_signal, ~is_signal:
        passing_weight = np.append(0, np.cumsum((weight * in_class)[order])[tie_group_ends])
        efficiencies.append(passing_weight / passing_weight[-1] if passing_weight[-1] > 0 else None)
    signal, background = efficiencies
    if signal is None or background is None:
        return Roc(np.full(2, np.nan), np.full(2, np.nan), 0.0)
    return Roc(signal, background, compute_effective_size(weight[~is_signal]))


def compute_auc(roc: Roc) -> float:
    """Return the probability that a signal jet scores above a background jet. A tie counts 1/2."""
    area = float(np.trapezoid(roc.signal, roc.background))
    return area if -1e-12 <= area <= 1 + 1e-12 else math.nan


def compute_rejection(roc: Roc, signal_efficiency: float = REJECTION_EFFICIENCY) -> float:
    """Return 1 / background efficiency at `signal_efficiency`, or NaN if no background passes."""
    efficiency = float(roc.interpolate_background(np.array([signal_efficiency]))[0])
    return 1 / efficiency if 1e-12 < efficiency <= 1 else math.nan


def compute_max_sic(roc: Roc) -> float:
    """Return the maximum of eps_S / sqrt(eps_B) over cuts that `SIC_FLOOR` background jets pass."""
    is_valid = roc.background * roc.background_size >= SIC_FLOOR * (1 - 1e-9)
    is_valid &= (roc.background <= 1) & (roc.signal <= 1)
    if not is_valid.any():
        return math.nan
    return float(np.max(roc.signal[is_valid] / np.sqrt(roc.background[is_valid])))


METRICS: dict[str, Callable[[Roc], float]] = {
    "auc": compute_auc,
    "rejection50": compute_rejection,
    "max_sic": compute_max_sic,
}
