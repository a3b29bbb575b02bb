"""What `jets_per_class: auto` measures in each round, and why it stopped."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from showerproof.samples.labels import LABELS, Label

__all__ = ["ShiftPrecision", "Sizing", "format_cpu_time", "format_half_widths"]


class ShiftPrecision(NamedTuple):
    """The interval of one shift."""

    label: Label
    half_width: float
    samples: Sequence[tuple[str, Label]]
    variance_fractions: Sequence[float]
    """The part of the variance that comes from each of `samples`."""


class Sizing(NamedTuple):
    """The last round of `jets_per_class: auto`."""

    limit: Literal["target_precision", "max_cpu_hours", "inputs"]
    """What ended it. `inputs` are samples that cannot grow."""
    half_widths: dict[Label, float | None]
    """Of each class's widest interval, or None if some shift has no interval."""
    cpu_seconds: float
    seconds_needed: float
    """The estimated total with which `max_cpu_hours` would not have ended it."""

    def describe_outcome(self, class_nouns: Mapping[Label, str]) -> str:
        """Return the sentences that say which limit was reached."""
        spent = f"after {format_cpu_time(self.cpu_seconds)}"
        widths = format_half_widths(self.half_widths, class_nouns)
        if self.limit == "target_precision":
            return f"Generation reached target_precision {spent}: {widths}."
        if self.limit == "inputs":
            return (
                f"Generation stopped short of target_precision {spent}, as samples that cannot "
                f"grow limit the intervals: {widths}."
            )
        bound = "more than" if None in self.half_widths.values() else "about"
        return (
            f"Generation stopped at max_cpu_hours {spent}, short of target_precision: "
            f"{widths}. The target needs {bound} {format_cpu_time(self.seconds_needed)}."
        )


def format_half_widths(
    half_widths: Mapping[Label, float | None], class_nouns: Mapping[Label, str]
) -> str:
    """Return a clause with the widest interval of each class."""
    parts = [
        f"{'unbounded' if width is None else f'±{100 * width:.{int(width < 0.2)}f}%'} "
        f"for {class_nouns[label]} jets"
        for label, width in ((label, half_widths[label]) for label in LABELS)
    ]
    return f"the widest interval of a shift is {' and '.join(parts)}"


def format_cpu_time(seconds: float) -> str:
    """Return a duration in CPU-minutes, or in CPU-hours if it is long.

    >>> format_cpu_time(50), format_cpu_time(610), format_cpu_time(9000)
    ('1 CPU-minute', '11 CPU-minutes', '2.5 CPU-hours')
    """
    if seconds >= 7200:
        return f"{seconds / 3600:,.{int(seconds < 36_000)}f} CPU-hours"
    minutes = math.ceil(seconds / 60)
    return f"{minutes} CPU-minute{'s' * (minutes != 1)}"
