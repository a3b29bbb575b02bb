"""The relative normalisation of runs with different cross sections, such as slices in pT.

Runs whose cross sections agree are one process, and their weights stay as they are. If there are
several processes, the weights of each are scaled so that they add up to its cross section in pb.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from showerproof.arrays import Floats
from showerproof.errors import InputError

if TYPE_CHECKING:
    from showerproof.jets.particles import Events

__all__ = [
    "CROSS_SECTION_MESSAGE",
    "RangeSummary",
    "RunSummary",
    "WeightTracker",
    "compute_file_scales",
    "group_runs",
]

CROSS_SECTION_MESSAGE = "the files have different cross sections, and are weighted by them."

_RELATIVE_TOLERANCE = 0.05
_MAX_SIGNIFICANCE = 5
_MAX_RATIO = 3
"""Converged estimates within one file that differ by more than this factor are from two runs."""
_MAX_CONVERGED_ERROR = 0.1
"""The relative error below which a generator's running estimate is close to its final value."""


class RunSummary(TypedDict):
    """The totals of all events of one generator run, or of a consecutive part of it."""

    events: int
    sum_w: float
    cross_section: float
    """The final estimate in pb, or zero if the file contains none."""
    error: float


class RangeSummary(RunSummary):
    """The totals of an entry range of a file."""

    converged_values: list[float]
    """The extremes of the estimates whose errors are small."""


class WeightTracker:
    """Accumulates the `RunSummary` of the batches that pass through it."""

    def __init__(self) -> None:
        self._total = RunSummary(events=0, sum_w=0.0, cross_section=0.0, error=0.0)
        self._converged_values: set[float] = set()

    def __call__(self, batches: "Iterable[Events]") -> "Iterator[Events]":
        """Yield `batches` unchanged."""
        for events in batches:
            self._total["events"] += len(events)
            self._total["sum_w"] += float(events.weight.sum())
            if events.cross_section is not None:
                self._add_estimates(events.cross_section)
            yield events

    def get_summary(self) -> RangeSummary:
        """Return the totals so far."""
        return {**self._total, "converged_values": sorted(self._converged_values)}

    def _add_estimates(self, estimates: Floats) -> None:
        # Delphes leaves the branch uninitialised for some inputs.
        estimates = estimates[np.isfinite(estimates).all(axis=1) & (estimates[:, 0] > 1e-20)]
        if len(estimates):
            self._total["cross_section"], self._total["error"] = estimates[-1].tolist()
        values, errors = estimates.T
        # MadGraph with Pythia stores a running sum, which has no error and never converges.
        is_constant = np.diff(values, prepend=0) == 0
        values = values[np.where(errors > 0, errors < _MAX_CONVERGED_ERROR * values, is_constant)]
        if len(values):
            self._converged_values |= {float(values.min()), float(values.max())}


def compute_file_scales(files: Mapping[str, Sequence[RangeSummary]]) -> dict[str, float]:
    """Return the factor for the weights of each of the files that form one sample."""
    runs = []
    for path, ranges in files.items():
        values = [value for part in ranges for value in part["converged_values"]]
        if values and max(values) > _MAX_RATIO * min(values):
            raise InputError(
                f"{path}: the file joins runs with cross sections from {min(values):.4g} to "
                f"{max(values):.4g} pb. List each run as a file of its own, so that it is "
                "weighted by its cross section"
            )
        last = next((part for part in reversed(ranges) if part["cross_section"]), ranges[-1])
        event_count, sum_w = sum(r["events"] for r in ranges), sum(r["sum_w"] for r in ranges)
        runs.append(
            RunSummary(
                events=event_count,
                sum_w=sum_w,
                cross_section=last["cross_section"],
                error=last["error"],
            )
        )
    paths = list(files)
    return {paths[i]: scale for indices, scale in group_runs(runs, paths) for i in indices}


def group_runs(runs: Sequence[RunSummary], names: Sequence[str]) -> list[tuple[list[int], float]]:
    """Return the indices of each process's runs, in their order, and the factor for its weights."""
    known_indices = [index for index, run in enumerate(runs) if run["cross_section"] > 0]
    groups: list[list[int]] = []
    for index in sorted(known_indices, key=lambda index: runs[index]["cross_section"]):
        if not groups or not _are_compatible(runs[groups[-1][-1]], runs[index]):
            groups.append([])
        groups[-1].append(index)
    if len(groups) < 2:
        return [(list(range(len(runs))), 1.0)]
    for name, run in zip(names, runs, strict=True):
        if not (run["cross_section"] > 0 and run["sum_w"] > 0):
            values = ", ".join(f"{runs[group[0]]['cross_section']:.4g}" for group in groups[:5])
            raise InputError(
                f"{name}: the file has no cross section, or no positive sum of weights, so it "
                f"cannot be combined with files whose cross sections differ ({values} pb)"
            )
    return sorted((sorted(group), _compute_scale([runs[i] for i in group])) for group in groups)


def _are_compatible(lower: RunSummary, upper: RunSummary) -> bool:
    error = math.hypot(*(run["error"] / run["cross_section"] for run in (lower, upper)))
    tolerance = max(_MAX_SIGNIFICANCE * error, _RELATIVE_TOLERANCE)
    return math.log(upper["cross_section"] / lower["cross_section"]) < tolerance


def _compute_scale(runs: Sequence[RunSummary]) -> float:
    event_count = sum(run["events"] for run in runs)
    cross_section = sum(run["cross_section"] * run["events"] for run in runs) / event_count
    return cross_section / sum(run["sum_w"] for run in runs)
