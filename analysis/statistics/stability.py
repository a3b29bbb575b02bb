"""Whether a tagger's efficiencies stay within their margins in every shower."""

import math
from collections.abc import Iterator, Mapping
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np

from showerproof.analysis.statistics.margins import MarginCheck, estimate_jets_needed
from showerproof.analysis.statistics.shifts import Ratio

__all__ = ["Stability", "decide_stability"]

K = TypeVar("K")


class Stability(NamedTuple, Generic[K]):
    """The verdict on a set of ratios."""

    verdict: Literal["stable", "unstable", "too few jets"]
    ranking: list[K]
    """The ratios that decide the verdict or leave it open. The most significant is first."""
    jets_needed: float = math.nan


def decide_stability(
    ratios: Mapping[K, tuple[Ratio, float]], confidence: float, jets_per_class: int
) -> Stability[K]:
    """Decide on `ratios`, each of which has a margin for its difference from one.

    They are stable if every interval is within its margin. They are unstable if one is beyond it,
    after the Bonferroni correction for their number.
    """
    tail = (1 - confidence) / 2
    checks = [
        (key, check)
        for key, (ratio, margin) in ratios.items()
        for check in _create_checks(ratio, margin, tail, tail / len(ratios))
    ]
    checks.sort(key=lambda item: -np.nan_to_num(_compute_severity(item[1]), nan=-np.inf))
    if failed_keys := [key for key, check in checks if check.has_failed]:
        return Stability("unstable", failed_keys)
    if undecided_keys := [key for key, check in checks if not check.has_passed]:
        jets_needed = estimate_jets_needed([check for _, check in checks], jets_per_class)
        return Stability("too few jets", undecided_keys, jets_needed)
    return Stability("stable", [key for key, _ in checks])


def _compute_severity(check: MarginCheck) -> float:
    """Rank the significant shifts by their lower limits, and the others by their significance."""
    lower_limit = check.value - check.half_width
    return lower_limit if lower_limit > 0 else check.value / (check.half_width or 1) - 1


def _create_checks(ratio: Ratio, margin: float, *tails: float) -> Iterator[MarginCheck]:
    """Yield the checks of an increase and of a decrease, on the scale of the logarithm."""
    value = ratio.resolution / 2 if ratio.value <= 0 else ratio.value
    half_widths = [float(np.log(ratio.compute_limits(tail)[1] / value)) for tail in tails]
    for limit in math.log1p(margin), math.log1p(-margin):
        yield MarginCheck(float(np.log(value)) / limit, *(h / abs(limit) for h in half_widths))
