"""The limit on the fraction of hard events that a generator fails to complete."""

from collections.abc import Iterable, Mapping
from typing import Any

from showerproof.errors import WorkError
from showerproof.jets.cutflow import HARD_EVENTS_LABEL, NOT_VETOED_LABEL

__all__ = ["check_failure_rate"]

_MAX_FAILED_FRACTION = 0.02
_SHARD_ALLOWANCE = 5
"""The further failures that are allowed in part of a sample, where the fraction fluctuates."""


def check_failure_rate(summaries: Iterable[Mapping[str, Any]], is_whole_sample: bool) -> None:
    """Raise `WorkError` if too many events of these shards failed. One failure is allowed."""
    hard_count = failed_count = 0
    for summary in summaries:
        cut_flow = summary["cut_flow"]
        event_count = cut_flow[HARD_EVENTS_LABEL]["events"]
        hard_count += event_count
        failed_count += event_count - cut_flow[NOT_VETOED_LABEL]["events"] - summary["stopped"]
    limit = _MAX_FAILED_FRACTION * hard_count + (0 if is_whole_sample else _SHARD_ALLOWANCE)
    if failed_count > max(limit, 1):
        raise WorkError(
            f"the generator failed on {failed_count} of {hard_count} hard events; "
            f"at most {_MAX_FAILED_FRACTION:.0%} may fail"
        )
