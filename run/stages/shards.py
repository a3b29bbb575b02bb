"""The series of shards of one generated sample, and how many of them to request."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from showerproof.checksums import compute_checksum
from showerproof.engine.tasks import Task, TaskResult
from showerproof.errors import InputError, WorkError
from showerproof.hashing import compute_key
from showerproof.jets.cutflow import (
    HARD_EVENTS_LABEL,
    NOT_VETOED_LABEL,
    WeightedCount,
    add_cut_flows,
    format_cut_flow,
)
from showerproof.jets.settings import FLAVOUR
from showerproof.run.stages import versions
from showerproof.run.study.settings import Study
from showerproof.samples.generators.base import Generation
from showerproof.samples.generators.failures import check_failure_rate
from showerproof.samples.generators.shard import ShardSettings, find_unvalidated_veto_condition
from showerproof.samples.labels import Label
from showerproof.samples.processes.hard_range import SEED_BLOCK_SIZE
from showerproof.samples.processes.higgs_qcd import HiggsQcd

if TYPE_CHECKING:
    from showerproof.samples.processes.lhe_store import LheStream

__all__ = [
    "EVENT_FILE",
    "JET_FILE",
    "ShardSeries",
    "create_empty_sample_error",
    "format_shard_name",
    "list_generated_counts",
]

EVENT_FILE, JET_FILE = "events.root", "jets.parquet"

_SHARD_GROWTH_FACTOR = 1.3
_PILOT_JET_COUNT, _PILOT_SHARD_COUNT = 8, 6
_VETOED_EVENT_COST = 0.1
"""Relative to a complete event."""
_MAX_EVENTS_WITHOUT_JET = {"signal": 3_000, "background": 50_000}


class ShardSeries:
    """The sample is the shortest run of shards, from the first, that contains enough jets.

    Shard boundaries depend on neither that number nor the workers, so neither changes an event.
    """

    def __init__(
        self,
        study: Study,
        shower_name: str,
        label: Label,
        target_jet_count: int,
        lhe_stream: "LheStream | None",
        output_directory: Path,
    ) -> None:
        generator = study.generated[shower_name]
        self._max_event_count = lhe_stream.event_count if lhe_stream else sys.maxsize
        self.title = f"{shower_name} {label}"
        self.target_jet_count = target_jet_count
        generation = study.generation if generator.has_early_veto else Generation()
        self.unvalidated_condition = None
        """The condition that turns the early veto off, although the study enables it."""
        if generator.has_early_veto and generation.shortcut:
            energy = sum(lhe_stream.setup.beam_energies) if lhe_stream else study.process.energy
            self.unvalidated_condition = find_unvalidated_veto_condition(
                generator, study.jets, energy, bool(study.detector)
            )
        # Settings that this sample does not use take their defaults, so they do not change its key.
        self.settings = ShardSettings(
            seed=study.seed if generator.seed is None else generator.seed,
            label=label,
            process=HiggsQcd() if lhe_stream else study.process,
            shower=generator,
            jets=study.jets,
            selection=study.get_selection(label),
            cut_functions=study.measurement.cut_functions,
            labels_flavour=FLAVOUR in study.measurement.observables,
            detector=study.get_detector(),
            generation=Generation(shortcut=False) if self.unvalidated_condition else generation,
        )
        self._output_directory = output_directory
        self._lhe_parts = lhe_stream.split_by_file() if lhe_stream else []
        if lhe_stream and self._find_directory(lhe_stream).exists():
            self._lhe_parts = [lhe_stream]  # in format 1, shards could span several files
        self.directory = self._find_directory(self._lhe_parts[0] if lhe_stream else None)
        self.shards: list[TaskResult] = []
        """The completed shards from the first, without a gap, and no more than are needed."""
        self.jet_count = 0
        """The jets in `shards`."""
        self._tasks = self._iter_tasks()
        self._next_task, self._next_event_count = next(self._tasks)
        self._running_event_counts: dict[Path, int] = {}
        self._completed_shards: dict[int, TaskResult] = {}
        self._requested_events = self._seen_events = self._seen_jets = self._seen_bytes = 0
        self._latest_seconds_per_event = 0.0
        while not self.is_complete and (result := self._next_task.read_result()):
            self._schedule_shard()
            self.record_shard(result)

    @property
    def is_complete(self) -> bool:
        """Whether there are enough jets, or no more hard events."""
        return self.jet_count >= self.target_jet_count or self._seen_events == self._max_event_count

    @property
    def is_pilot_complete(self) -> bool:
        """Whether enough shards have run to estimate the cost."""
        has_enough_shards = len(self._completed_shards) >= _PILOT_SHARD_COUNT
        return self.is_complete or (has_enough_shards and self._seen_jets >= _PILOT_JET_COUNT)

    @property
    def completed_jet_count(self) -> int:
        """The progress towards `target_jet_count`."""
        target = self.target_jet_count
        return target if self.is_complete else min(self._seen_jets, target)

    @property
    def seconds_per_jet(self) -> float:
        """CPU time, estimated from the latest shard, in which start-up matters least."""
        return self._latest_seconds_per_event * self._seen_events / max(self._seen_jets, 1)

    @property
    def bytes_per_jet(self) -> float:
        """Disk space."""
        return self._seen_bytes / max(self._seen_jets, 1)

    def estimate_jet_cost(self) -> float:
        """Return typical CPU seconds per jet. No timing enters it, so every run gets the same."""
        cut_flow = add_cut_flows(shard.value["cut_flow"] for shard in self.shards)
        total, complete = (cut_flow[key]["events"] for key in (HARD_EVENTS_LABEL, NOT_VETOED_LABEL))
        event_count = complete + _VETOED_EVENT_COST * (total - complete)
        return event_count * self.settings.shower.get_event_cost() / self.jet_count

    def iter_next_shard_sizes(self) -> Iterator[float]:
        """Yield the size of each shard that would follow `shards`, relative to all of those."""
        event_counts = (event_count for _, event_count in self._iter_tasks())
        total = sum(islice(event_counts, len(self.shards)))
        return (event_count / total for event_count in event_counts)

    def get_next_shards(self, is_pilot: bool) -> Iterator[Task]:
        """Yield the shards to start: one at a time in the pilot, then all that are needed."""
        if is_pilot:
            if not self.is_pilot_complete and not self._running_event_counts:
                yield self._schedule_shard()
            return
        upper_rate = (self._seen_jets + math.sqrt(self._seen_jets)) / self._seen_events
        needed_events = self._seen_events + (self.target_jet_count - self._seen_jets) / upper_rate
        while self._requested_events < min(needed_events, self._max_event_count):
            yield self._schedule_shard()

    def record_shard(self, result: TaskResult) -> None:
        """Add a completed shard. Raise `InputError` if the selection passes no jets."""
        event_count = self._running_event_counts.pop(result.directory)
        self._seen_events += event_count
        self._seen_jets += result.value["jets"]
        self._seen_bytes += result.size_bytes
        self._latest_seconds_per_event = result.cpu_seconds / event_count
        self._completed_shards[int(result.directory.name.partition("-")[0])] = result
        while self.jet_count < self.target_jet_count and (
            shard := self._completed_shards.get(len(self.shards))
        ):
            self.shards.append(shard)
            self.jet_count += shard.value["jets"]
        is_past_limit = self._seen_events >= _MAX_EVENTS_WITHOUT_JET[self.settings.label]
        if (self.is_complete or is_past_limit) and not self._seen_jets:
            raise create_empty_sample_error(
                f"{self.title} passes in {self._seen_events:,} events", self.shards
            )

    def check_failures(self) -> None:
        """Raise `WorkError` if the generator failed on too many events of the complete sample."""
        try:
            check_failure_rate((shard.value for shard in self.shards), is_whole_sample=True)
        except WorkError as error:
            raise WorkError(f"{self.title}: {error}") from error

    def _schedule_shard(self) -> Task:
        task, event_count = self._next_task, self._next_event_count
        self._next_task, self._next_event_count = next(self._tasks, (task, 0))
        self._running_event_counts[task.directory] = event_count
        self._requested_events += event_count
        return task

    def _find_directory(self, lhe_stream: "LheStream | None") -> Path:
        generator = self.settings.shower
        key = versions.SHARD.compute_key(
            self.settings,
            lhe_stream.get_identity() if lhe_stream else [],
            *map(compute_checksum, generator.list_input_files()),
            class_versions=(generator.get_version(), self.settings.process.version),
        )
        return self._output_directory / "events" / f"{generator.shower}-{self.settings.label}-{key}"

    def _iter_tasks(self) -> Iterator[tuple[Task, int]]:
        """Yield each shard's task and its number of hard events. No shard spans two LHE parts."""
        first_size, max_size = self.settings.shower.get_shard_sizes()
        index, start, size = 0, 0, float(first_size)
        parts: Sequence[LheStream | None] = self._lhe_parts or [None]
        for part in parts:
            stop = start + part.event_count if part else sys.maxsize
            suffix = f"-{compute_key(start, part.get_identity())}" if part and start else ""
            while start < stop:
                rounded_size = SEED_BLOCK_SIZE * max(round(size / SEED_BLOCK_SIZE), 1)
                event_indices = range(start, min(start + rounded_size, stop))
                function = partial(_generate_shard, self.settings, event_indices, part)
                directory = self.directory / f"{format_shard_name(index)}{suffix}"
                code_references = tuple(self.settings.cut_functions.values())
                task = Task(f"{self.title}, shard {index}", directory, function, code_references)
                yield task, len(event_indices)
                index, start = index + 1, event_indices.stop
                size = min(size * _SHARD_GROWTH_FACTOR, max_size)


def format_shard_name(index: int) -> str:
    """Return the name of the directory of a sample's event file."""
    return f"{index:05}"


def list_generated_counts(shards: Iterable[TaskResult]) -> list[WeightedCount]:
    """Return the events from which each shard was selected, or nothing if one does not tell."""
    counts = [s.value.get("generated", s.value["cut_flow"].get(HARD_EVENTS_LABEL)) for s in shards]
    return [] if None in counts else counts


def create_empty_sample_error(subject: str, shards: Iterable[TaskResult]) -> InputError:
    """Return the error for a sample with no selected jet, with the cut flow of its shards."""
    cut_flow = add_cut_flows(shard.value["cut_flow"] for shard in shards)
    return InputError(
        f"selection: no jet of {subject}. "
        f"Loosen the cut that removes the last events:\n{format_cut_flow(cut_flow)}"
    )


def _generate_shard(
    settings: ShardSettings, event_indices: range, lhe_stream: "LheStream | None", directory: Path
) -> object:
    from showerproof.samples.generators.generation import generate_shard

    return generate_shard(settings, event_indices, directory / EVENT_FILE, lhe_stream)
