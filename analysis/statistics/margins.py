"""The comparison of measurements with their margins, and the sample size that would decide it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

__all__ = ["MarginCheck", "describe_jets_needed", "estimate_jets_needed"]

_MAX_SIZE_FACTOR = 100
"""The largest factor by which the required jet count is extrapolated.

The noise of models trained on a small sample does not predict the noise beyond this factor.
"""


class MarginCheck(NamedTuple):
    """A measurement that should be below its margin, in units of that margin."""

    value: float
    half_width: float
    joint_half_width: float
    """The half-width with the Bonferroni correction for all checks."""

    @property
    def has_passed(self) -> bool:
        """Whether the whole interval is below the margin."""
        return self.value + self.half_width < 1

    @property
    def has_failed(self) -> bool:
        """Whether the whole corrected interval is above the margin."""
        return self.value - self.joint_half_width > 1

    @property
    def size_factor(self) -> float:
        """The factor on the jet count that reduces the half-width to half the margin.

        If the half-width is already that small, the target is the distance of `value` from the
        margin.
        """
        if self.half_width > 0.5 or math.isnan(self.value):
            return (self.half_width / 0.5) ** 2
        half_width = self.half_width if self.value < 1 else self.joint_half_width
        return (half_width / max(abs(1 - self.value), half_width / 4, 1e-9)) ** 2


def estimate_jets_needed(checks: Sequence[MarginCheck], jets_per_class: int) -> float:
    """Return the jets per class that would decide `checks`, or NaN if they have no intervals."""
    factors = [c.size_factor for c in checks if not c.has_passed and math.isfinite(c.size_factor)]
    if not factors:
        return math.nan
    # One measurement whose interval is already above its margin may decide with fewer jets.
    factors_to_fail = [
        (2 * check.joint_half_width / (check.value - 1)) ** 2
        for check in checks
        if check.value - check.half_width > 1
    ]
    count = jets_per_class * max(2, min([max(factors), *factors_to_fail, _MAX_SIZE_FACTOR]))
    return round(count, -math.floor(math.log10(count)))


def describe_jets_needed(jets_needed: float, jets_per_class: int) -> str:
    """Return a sentence on the result of `estimate_jets_needed`."""
    if math.isnan(jets_needed):
        return "The sample is too small for intervals."
    is_capped = jets_needed > 0.66 * _MAX_SIZE_FACTOR * jets_per_class  # it is rounded to one digit
    return (
        f"{'Probably over' if is_capped else 'About'} {jets_needed:,.0f} jets of each class are "
        f"needed, where there are {jets_per_class:,}."
    )
