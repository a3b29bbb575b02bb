"""The effective sizes of a shower's training sets, and the limits that make them equal."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from showerproof.arrays import Floats
from showerproof.models.weights import compute_effective_size
from showerproof.samples.labels import LABELS, Label

__all__ = ["ClassSizes", "FoldSizes", "SampleSize", "SizeLimits"]
_EQUAL_SIZE_TOLERANCE = 0.05
"""A shower that exceeds the smallest by less than this is compared without further fits."""
_DOMINANT_FRACTION = 0.25
_MIN_EFFECTIVE_SIZE = 10

ClassSizes = dict[Label, float]
FoldSizes = dict[str, ClassSizes]
"""Effective numbers of training jets, by the fold's name."""


class SampleSize(NamedTuple):
    """The size and the weights of one class of one shower."""

    jet_count: int
    effective_size: float
    largest_weight: float
    typical_weight: float
    """The median of the absolute weights."""
    largest_fraction: float
    """The largest weight's fraction of the sum of the squared weights."""
    training_size: float = 0.0
    """The effective number of training jets of its row in the matrix, averaged over folds."""
    equal_size: float = 0.0
    """That of the fits which the verdict compares."""

    @classmethod
    def measure_weights(cls, weight: Floats) -> Self:
        """Return the properties of the weights, without training sizes."""
        largest = float(weight[np.abs(weight).argmax()])
        fraction = largest**2 / float(weight @ weight)
        typical = float(np.median(np.abs(weight)))
        return cls(len(weight), compute_effective_size(weight), largest, typical, fraction)

    @property
    def is_unusable(self) -> bool:
        """Whether the weights leave too few effective jets of what would be enough."""
        return self.effective_size < _MIN_EFFECTIVE_SIZE <= self.jet_count / 4

    def describe_dominant_weight(self, shower: str, label: Label) -> str | None:
        """Return a sentence on the largest weight, if that alone limits the sample's precision."""
        is_dominant = self.largest_fraction > _DOMINANT_FRACTION
        if not (self.is_unusable or (is_dominant and self.effective_size < self.jet_count / 2)):
            return None
        return (
            f"One {label} jet of {shower} has the weight {self.largest_weight:.6g}, where the "
            f"median is {self.typical_weight:.3g}, and its {self.jet_count:,} jets have the "
            f"precision of {self.effective_size:,.0f} unweighted ones."
        )


class SizeLimits:
    """The limits at which every shower trains on as many effective jets as the smallest."""

    def __init__(self, sizes_by_shower: Mapping[str, FoldSizes], fold_names: Sequence[str]) -> None:
        self._sizes, self._fold_names = sizes_by_shower, fold_names

    def get_limits(self, sources: Sequence[str], fold_name: str) -> ClassSizes:
        """Return the limit of each class of which `sources` have more than the smallest shower."""
        limits = {c: min(sizes[fold_name][c] for sizes in self._sizes.values()) for c in LABELS}
        if len(sources) != 1:
            return limits if sources else {}
        return {c: limits[c] for c in LABELS if self._sizes[sources[0]][fold_name][c] > limits[c]}

    def needs_limits(self, sources: Sequence[str]) -> bool:
        """Return whether fits on all jets of `sources` would have an advantage in the verdict."""
        return any(
            self.get_mean_size(shower, label)
            > (1 + _EQUAL_SIZE_TOLERANCE) * self.get_smallest_size(label)
            for shower in sources
            for label in LABELS
        )

    def get_mean_size(self, shower: str, label: Label) -> float:
        """Return the effective number of a shower's training jets, averaged over folds."""
        return fmean(self._sizes[shower][name][label] for name in self._fold_names)

    def get_smallest_size(self, label: Label) -> float:
        """Return the limit of one class, averaged over folds."""
        return fmean(min(s[name][label] for s in self._sizes.values()) for name in self._fold_names)
