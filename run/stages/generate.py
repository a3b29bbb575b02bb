"""The stage `generate`: event files for each class of each shower."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from showerproof.engine.progress import Progress, format_duration
from showerproof.engine.queue import TaskQueue
from showerproof.engine.tasks import TaskResult
from showerproof.hashing import compute_key
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.run.stages.inputs import convert_input_files
from showerproof.run.stages.lhe_inputs import import_lhe_files
from showerproof.run.stages.ntuples import read_ntuples
from showerproof.run.stages.sample_checks import (
    check_stable_particles,
    check_weight_sums,
    check_weight_variations,
)
from showerproof.run.stages.shards import ShardSeries
from showerproof.run.stages.shared_events import check_against_records
from showerproof.run.study.checks import check_detector, check_generators
from showerproof.run.study.settings import Study
from showerproof.samples.labels import LABELS, Label

if TYPE_CHECKING:
    from showerproof.samples.processes.lhe_store import LheStream

__all__ = ["EventFiles", "SampleGenerator", "plan_shards", "publish_events"]

EventFiles = dict[Sample, list[TaskResult]]
"""The tasks that contain the events of each sample, in order."""

_COST_MESSAGE_THRESHOLD_SECONDS = 120


def plan_shards(
    study: Study,
    lhe_streams: dict[Label, "LheStream"],
    output_directory: Path,
    jet_counts: Mapping[Sample, int] | None = None,
) -> dict[Sample, ShardSeries]:
    """Return the stored state of each generated sample. Equal showers share their series.

    `jet_counts` can raise a sample's size above the study's minimum.
    """
    series_by_directory: dict[Path, ShardSeries] = {}
    series_by_sample = {}
    for name in study.generated:
        for label in LABELS:
            jet_count = max((jet_counts or {}).get((name, label), 0), study.min_jets_per_class)
            stream = lhe_streams.get(label)
            series = ShardSeries(study, name, label, jet_count, stream, output_directory)
            series_by_sample[name, label] = series_by_directory.setdefault(series.directory, series)
    return series_by_sample


class SampleGenerator:
    """Reads the user's files, whose errors show soonest, and then runs generators on request."""

    def __init__(self, context: StudyContext) -> None:
        self._context, study = context, context.study
        self._lhe_streams = import_lhe_files(context)
        self.series = plan_shards(study, self._lhe_streams, context.path)
        """The generated samples, at the size that was last requested."""
        self._checked_showers: set[str] = set()
        if "generate" in context.commands:
            check_generators(study, [name for name, s in study.generated.items() if s.is_bundled])
            if study.user_showers:
                check_detector(study)
        self._check_programs()
        samples = read_ntuples(context) if study.ntuple_showers else convert_input_files(context)
        check_weight_variations(study, samples)
        check_against_records(context, samples, self._lhe_streams)
        check_stable_particles(study, samples)
        self._file_samples = samples

    def generate_samples(self, jet_counts: Mapping[Sample, int], message: str = "") -> EventFiles:
        """Return all samples. `message` is logged if any events must be generated."""
        context, study = self._context, self._context.study
        if jet_counts:
            self.series = plan_shards(study, self._lhe_streams, context.path, jet_counts)
            self._check_programs()
        if message and not all(series.is_complete for series in self.series.values()):
            context.monitor.log_message(message)
        if self.series:
            _run_generators(context, self.series, self._file_samples)
        samples = self._file_samples | {s: series.shards for s, series in self.series.items()}
        for sample, series in self.series.items():
            series.check_failures()
            if series.jet_count < series.target_jet_count:
                context.monitor.log_message(
                    f"{' '.join(sample)}: the LHE files ran out at {series.jet_count:,} jets."
                )
        check_weight_sums(samples)
        return {(name, label): samples[name, label] for name in study.showers for label in LABELS}

    def _check_programs(self) -> None:
        """Check each shower once it has events to generate, and say if its early veto is off."""
        context, study = self._context, self._context.study
        conditions = {
            name: series.unvalidated_condition
            for (name, _), series in self.series.items()
            if not series.is_complete and name not in self._checked_showers
        }
        self._checked_showers.update(conditions)
        if conditions and "generate" in context.commands:
            check_generators(study, [n for n in conditions if not study.generated[n].is_bundled])
            check_detector(study)
        for condition in dict.fromkeys(filter(None, conditions.values())):
            names = ", ".join(name for name in conditions if conditions[name] == condition)
            message = f"{names}: the early veto is off, as it is not validated for {condition}."
            context.monitor.log_message(message)


def publish_events(context: StudyContext, events: EventFiles) -> None:
    """End the stage, with the tasks that made `events`."""
    directories = [[shard.directory for shard in shards] for shards in events.values()]
    context.history.directories.update(*directories)
    key = compute_key([[path.parts[-2:] for path in paths] for paths in directories])
    context.publish_stage("generate", key, {})


def _run_generators(
    context: StudyContext, series_by_sample: dict[Sample, ShardSeries], file_samples: EventFiles
) -> None:
    """Run a short pilot, report the cost, and then run shards until every sample is complete."""
    all_series = {series.directory: series for series in series_by_sample.values()}
    with context.open_queue("generate", "generate") as queue:
        _run_shards(queue, all_series, is_pilot=True)
        pilots = {sample: series.shards for sample, series in series_by_sample.items()}
        check_stable_particles(context.study, file_samples | pilots)
        missing = [(s, s.target_jet_count - s.completed_jet_count) for s in all_series.values()]
        seconds = sum(series.seconds_per_jet * jet_count for series, jet_count in missing)
        if seconds > _COST_MESSAGE_THRESHOLD_SECONDS:
            size_bytes = sum(series.bytes_per_jet * jet_count for series, jet_count in missing)
            context.monitor.log_message(
                f"Estimated from the pilot, the remaining events cost {seconds / 3600:,.2f} "
                f"CPU-hours ({format_duration(seconds)} on one core) "
                f"and {size_bytes / 1e9:,.2f} GB of disk."
            )
        _run_shards(queue, all_series, is_pilot=False)


def _run_shards(queue: TaskQueue, all_series: dict[Path, ShardSeries], is_pilot: bool) -> None:
    """Run shards until every series has completed its pilot, or its whole sample."""
    for series in all_series.values():
        for task in series.get_next_shards(is_pilot):
            queue.add_task(task)
    results = queue.iter_results()
    while True:
        _show_progress(queue, all_series.values(), is_pilot)
        if all(s.is_pilot_complete if is_pilot else s.is_complete for s in all_series.values()):
            return
        if result := next(results):
            series = all_series[result.directory.parent]
            series.record_shard(result)
            for task in series.get_next_shards(is_pilot):
                queue.add_task(task)


def _show_progress(queue: TaskQueue, all_series: Collection[ShardSeries], is_pilot: bool) -> None:
    done = sum(series.completed_jet_count for series in all_series)
    total = sum(series.target_jet_count for series in all_series)
    spent_seconds = sum(s.seconds_per_jet * s.completed_jet_count for s in all_series)
    total_seconds = sum(s.seconds_per_jet * s.target_jet_count for s in all_series)
    message = "pilot" if is_pilot and done < total else ""
    fraction = spent_seconds / total_seconds if total_seconds and not is_pilot else None
    queue.show_progress(Progress("generate", done, total, "jets", status_message=message), fraction)
