"""The size of each generated sample: `jets_per_class`, or rounds that end at a target precision.

docs/cost.md gives the method.
"""

from functools import partial
from pathlib import Path

from showerproof.analysis.results.index import ResultIndex
from showerproof.analysis.results.sizing import (
    ShiftPrecision,
    Sizing,
    format_cpu_time,
    format_half_widths,
)
from showerproof.engine.tasks import Task
from showerproof.run.stages import versions
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.run.stages.generate import EventFiles, SampleGenerator, publish_events
from showerproof.run.stages.process import process_events
from showerproof.run.stages.round_planner import RoundPlanner
from showerproof.run.stages.summary import build_result_index
from showerproof.run.stages.train import train_models
from showerproof.run.study.settings import Study
from showerproof.samples.labels import LABELS, Label

__all__ = ["generate_events"]

_FIRST_ROUND_JET_COUNT = 1000
_FIRST_ROUND_BUDGET_FRACTION = 0.05
_MIN_BUDGET_FRACTION = 0.1
"""A round that the budget reduces to less would cost more in training than it gains."""


def generate_events(context: StudyContext) -> tuple[EventFiles, Sizing | None]:
    """Read and generate the study's samples. With `auto`, also return what limited their size."""
    generator = SampleGenerator(context)
    events, sizing = generator.generate_samples({}), None
    if context.study.jets_per_class == "auto":
        events, sizing = _SizingRounds(context, generator).run_rounds()
    publish_events(context, events)
    return events, sizing


class _SizingRounds:
    """Alternates between measuring the intervals and extending the samples.

    A round consists of ordinary tasks, and decides from their stored results alone, so a second run
    repeats every decision without any work.
    """

    def __init__(self, context: StudyContext, generator: SampleGenerator) -> None:
        study = context.study
        assert study.target_precision
        assert study.max_cpu_hours
        self._context, self._generator = context.create_draft(_keep_nominal_row(study)), generator
        self._targets: dict[Label, float] = {c: getattr(study.target_precision, c) for c in LABELS}
        self._max_seconds = 3600 * study.max_cpu_hours
        # The other rows are trained once, after the last round.
        self._analysis_factor = max(
            _count_fits(study) / max(_count_fits(self._context.study), 1), 1
        )
        self._initial_seconds = self._sum_analysis_seconds()

    def run_rounds(self) -> tuple[EventFiles, Sizing]:
        """Return the samples of the last round, and its outcome."""
        context, jet_counts = self._context, self._choose_first_counts()
        scored_count, message = 0, ""
        while True:
            events = self._generator.generate_samples(jet_counts, message)
            start_seconds = self._sum_analysis_seconds()
            precisions = _measure_round(context, events)
            jet_count = sum(shard.value["jets"] for shards in events.values() for shard in shards)
            rate = (self._sum_analysis_seconds() - start_seconds) / max(jet_count - scored_count, 1)
            # Taggers that train here start again on all jets. Others score only the new ones.
            scored_count = 0 if context.study.trains_models else jet_count
            planner = RoundPlanner(
                self._generator.series, precisions, self._targets, rate * self._analysis_factor
            )
            spent_seconds = self._sum_analysis_seconds() - self._initial_seconds
            spent_seconds += planner.generation_seconds
            repeated_seconds = planner.analysis_seconds_per_jet * (jet_count - scored_count)
            jet_counts = planner.choose_jet_counts(
                self._max_seconds - spent_seconds - repeated_seconds,
                _MIN_BUDGET_FRACTION * self._max_seconds,
            )
            if not jet_counts:
                return events, planner.describe_outcome(spent_seconds, repeated_seconds)
            widths = format_half_widths(planner.half_widths, context.study.class_names)
            message = f"After {format_cpu_time(spent_seconds)}, {widths}."

    def _choose_first_counts(self) -> dict[Sample, int]:
        """Return sizes that give a first variance, and that neither limit makes too large."""
        all_series = self._generator.series
        seconds = _FIRST_ROUND_BUDGET_FRACTION * self._max_seconds / len(all_series)
        counts = {c: min(4 / self._targets[c] ** 2, _FIRST_ROUND_JET_COUNT) for c in LABELS}
        return {
            sample: int(min(seconds / series.estimate_jet_cost(), counts[sample[1]]))
            for sample, series in all_series.items()
        }

    def _sum_analysis_seconds(self) -> float:
        """Return the CPU time of this run's tasks, stored or new, except those that make events."""
        events_directory, seconds = self._context.path / "events", self._context.history.cpu_seconds
        return sum(seconds[path] for path in seconds if not path.is_relative_to(events_directory))


def _keep_nominal_row(study: Study) -> Study:
    """Return the study with only the fits that the quoted shifts need."""
    nominal = study.shift_settings.nominal
    showers = {
        name: shower if name == nominal else shower.model_copy(update={"train": False})
        for name, shower in study.showers.items()
    }
    return study.model_copy(update={"showers": showers, "nominal": nominal, "mixed_rows": ()})


def _count_fits(study: Study) -> int:
    layout = study.layout
    return sum(
        sum(layout.count_fits(name)) for name, tagger in study.models.items() if tagger.trains
    )


def _measure_round(context: StudyContext, events: EventFiles) -> list[ShiftPrecision]:
    jets = process_events(context, events)
    index = build_result_index(context, events, jets, train_models(context, events, jets))
    key = versions.PRECISION.compute_key(index.summary_directory.name)
    directory = context.path / "summaries" / f"precision-{key}"
    task = Task("precision", directory, partial(_measure_precision, context.path, index))
    (result,) = context.run_in_driver([task], "precision", "files")
    return [ShiftPrecision(*values) for values in result.value]


def _measure_precision(output_directory: Path, index: ResultIndex, _: Path) -> object:
    from showerproof.analysis.results.precision import measure_precision

    return list(measure_precision(output_directory, index))
