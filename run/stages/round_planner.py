"""The decision after a round of `jets_per_class: auto`: which shards to generate next."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from showerproof.analysis.results.sizing import ShiftPrecision, Sizing
from showerproof.analysis.statistics.allocation import (
    Increment,
    allocate_increments,
    compute_variance_goals,
)
from showerproof.run.stages.context import Sample
from showerproof.run.stages.shards import ShardSeries
from showerproof.run.study.settings import MAX_JETS_PER_CLASS
from showerproof.samples.labels import LABELS, Label

__all__ = ["RoundPlanner"]

_UNBOUNDED_VARIANCE = 1e3
"""In units of the target. It stands for a shift that has no interval yet."""


class RoundPlanner:
    """The variances of the shifts, with a column for each series and one for all other samples."""

    def __init__(
        self,
        series_by_sample: Mapping[Sample, ShardSeries],
        precisions: Sequence[ShiftPrecision],
        targets: Mapping[Label, float],
        analysis_seconds_per_jet: float,
    ) -> None:
        all_series = self._all_series = list(dict.fromkeys(series_by_sample.values()))
        self._columns = {s: all_series.index(series) for s, series in series_by_sample.items()}
        self.analysis_seconds_per_jet = analysis_seconds_per_jet
        self.generation_seconds = sum(s.cpu_seconds for series in all_series for s in series.shards)
        widths = {c: max(p.half_width for p in precisions if p.label == c) for c in LABELS}
        self.half_widths = {c: w if math.isfinite(w) else None for c, w in widths.items()}
        self._is_reached = all(widths[label] <= targets[label] for label in LABELS)
        self._variances = np.zeros((len(precisions), len(all_series) + 1))
        for row, (label, width, samples, fractions) in zip(
            self._variances, precisions, strict=True
        ):
            variance = (
                (width / targets[label]) ** 2 if math.isfinite(width) else _UNBOUNDED_VARIANCE
            )
            for (shower, sample_label), fraction in zip(samples, fractions, strict=True):
                row[self._columns.get((shower, sample_label), -1)] += fraction * variance

    def choose_jet_counts(self, max_seconds: float, min_seconds: float) -> dict[Sample, int]:
        """Return the sizes of the next round, or nothing if there is none.

        A round that `max_seconds` reduces to less than `min_seconds` is not run.
        """
        chosen = self._allocate_shards()
        if _sum_seconds(chosen) > max_seconds:
            chosen = self._allocate_shards(max_seconds)
            if _sum_seconds(chosen) < min_seconds:
                return {}
        jet_counts = {}
        for sample, column in self._columns.items() if any(chosen) else ():
            sizes = [increment.size for increment in chosen[column]]
            # A sample ends with the shard in which it reaches its count.
            factor = 1 + sum(sizes) - sum(sizes[-1:]) / 2
            jet_counts[sample] = math.ceil(self._all_series[column].jet_count * factor)
        return jet_counts

    def describe_outcome(self, spent_seconds: float, repeated_seconds: float) -> Sizing:
        """Describe the last round. Another would repeat work that took `repeated_seconds`."""
        if self._is_reached:
            return Sizing("target_precision", self.half_widths, spent_seconds, spent_seconds)
        needed = self._allocate_shards(is_final=True)
        seconds_needed = spent_seconds + repeated_seconds + _sum_seconds(needed)
        return Sizing(
            "max_cpu_hours" if any(needed) else "inputs",
            self.half_widths,
            spent_seconds,
            seconds_needed,
        )

    def _allocate_shards(
        self, max_seconds: float = math.inf, is_final: bool = False
    ) -> list[list[Increment]]:
        can_grow = [any(self._iter_increments(series)) for series in self._all_series]
        goals = compute_variance_goals(self._variances, np.array([*can_grow, 0.0]), is_final)
        increments = [*map(self._iter_increments, self._all_series), iter(())]
        return allocate_increments(self._variances, goals, increments, max_seconds)

    def _iter_increments(self, series: ShardSeries) -> Iterator[Increment]:
        total_size, cost = 1.0, series.estimate_jet_cost() * series.jet_count
        seconds = (series.seconds_per_jet + self.analysis_seconds_per_jet) * series.jet_count
        for size in series.iter_next_shard_sizes():
            total_size += size
            if total_size * series.jet_count > MAX_JETS_PER_CLASS:
                return
            yield Increment(size, cost * size, seconds * size)


def _sum_seconds(increments: Sequence[Sequence[Increment]]) -> float:
    return sum(increment.seconds for increment in chain(*increments))
