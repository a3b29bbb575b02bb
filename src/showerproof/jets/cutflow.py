"""Counts of the events that pass each cut."""

from collections.abc import Iterable
from typing import TypedDict

from showerproof.arrays import Floats

__all__ = [
    "HARD_EVENTS_LABEL",
    "MATCHED_LABEL",
    "NOT_VETOED_LABEL",
    "CutFlow",
    "WeightedCount",
    "add_cut_flows",
    "count_weighted_events",
    "format_cut_flow",
    "get_cut_title",
    "scale_cut_flow",
]

HARD_EVENTS_LABEL = "hard events"
MATCHED_LABEL = "matched to the resonance"
NOT_VETOED_LABEL = "not stopped as hopeless"
"""The stored label, since format 1, of the events that a generator completed."""


class WeightedCount(TypedDict):
    """An event count, with the sums of the event weights and squared weights."""

    events: int
    sum_w: float
    sum_w2: float


CutFlow = dict[str, WeightedCount]
"""The count of events that remain after each cut, keyed by cut label, in cut order."""


def count_weighted_events(weight: Floats) -> WeightedCount:
    """Return the event count and the sums of `weight` and of its square."""
    return WeightedCount(
        events=len(weight), sum_w=float(weight.sum()), sum_w2=float((weight**2).sum())
    )


def add_cut_flows(cut_flows: Iterable[CutFlow]) -> CutFlow:
    """Return the sum of `cut_flows`, cut by cut."""
    from coffea.processor import accumulate

    total: CutFlow = accumulate(cut_flows, {})
    return total


def scale_cut_flow(cut_flow: CutFlow, scale: float) -> CutFlow:
    """Return the cut flow of the same events, with every weight multiplied by `scale`."""
    return {
        label: WeightedCount(
            events=row["events"], sum_w=row["sum_w"] * scale, sum_w2=row["sum_w2"] * scale**2
        )
        for label, row in cut_flow.items()
    }


def get_cut_title(label: str) -> str:
    """Return the text that readers see for a stored cut label."""
    return "not vetoed early" if label == NOT_VETOED_LABEL else label


def format_cut_flow(cut_flow: CutFlow) -> str:
    """Format the event counts as indented lines, for use in a message."""
    rows = (f"  {row['events']:>10,}  {get_cut_title(label)}" for label, row in cut_flow.items())
    return "\n".join(rows)
