"""The stage `process`: jet tables, images and histograms from the event files."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from showerproof.checksums import compute_checksum
from showerproof.engine.tasks import Task, TaskResult
from showerproof.processors.settings import HISTOGRAM_FILE, Measurement
from showerproof.run.stages import versions
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.run.stages.generate import EventFiles
from showerproof.run.stages.shards import EVENT_FILE, JET_FILE
from showerproof.user_code.references import get_code_identity

__all__ = ["ProcessedJets", "process_events"]

_JETS_PER_CHUNK = 10_000

_Chunk = list[tuple[Path, range, float]]
"""Event files, the entries of each, and the factor for their weights."""


class ProcessedJets(NamedTuple):
    """The output of `process`."""

    table_files: dict[Sample, list[Path]]
    histogram_file: Path
    results: list[TaskResult]


def process_events(context: StudyContext, events: EventFiles) -> ProcessedJets:
    """Process each sample in chunks, unless its jets are ready-made, and add up the histograms."""
    measurement = context.study.measurement
    results = events if measurement.stored else _process_chunks(context, events)
    chunks = {
        "/".join(sample): [result.directory for result in results[sample]] for sample in results
    }
    key = versions.HISTOGRAM_SUM.compute_key(
        {
            name: [
                (path.name, compute_checksum(path / JET_FILE, is_immutable=True)) for path in paths
            ]
            for name, paths in chunks.items()
        }
    )
    directory = context.path / "summaries" / f"histograms-{key}"
    task = Task("histograms", directory, partial(_sum_histograms, chunks, measurement))
    context.run_in_driver([task], "histograms", "files")
    context.publish_stage("process", key, {HISTOGRAM_FILE: directory / HISTOGRAM_FILE})
    files = {
        sample: [result.directory / JET_FILE for result in results[sample]] for sample in results
    }
    return ProcessedJets(files, directory / HISTOGRAM_FILE, list(chain(*results.values())))


def _process_chunks(context: StudyContext, events: EventFiles) -> dict[Sample, list[TaskResult]]:
    measurement = context.study.measurement
    code = {name: get_code_identity(reference) for name, reference in measurement.own.items()}
    tasks = {}
    for (name, label), shards in events.items():
        settings = measurement.model_copy(update={"selection": context.study.get_selection(label)})
        identity = {**settings.get_identity(), "own": code}
        tasks[name, label] = [
            Task(
                f"{name} {label}, chunk {index} (from {chunk[0][0].relative_to(context.path)})",
                context.path / "jets" / f"{label}-{_compute_chunk_key(chunk, identity)}",
                partial(_process_chunk, chunk, settings),
                tuple(measurement.own.values()),
            )
            for index, chunk in enumerate(_split_into_chunks(shards))
        ]
    with context.open_queue("process", "process") as queue:
        return queue.run_task_groups(tasks, "process", "chunks")


def _split_into_chunks(shards: list[TaskResult]) -> Iterator[_Chunk]:
    """Yield runs of a fixed number of events. Further shards change only the last run."""
    chunk: _Chunk = []
    remaining_capacity = _JETS_PER_CHUNK
    for shard in shards:
        entries = range(shard.value.get("entries", shard.value["jets"]))
        while entries:
            taken, entries = entries[:remaining_capacity], entries[remaining_capacity:]
            chunk.append((shard.directory / EVENT_FILE, taken, shard.value.get("weight_scale", 1)))
            remaining_capacity -= len(taken)
            if not remaining_capacity:
                yield chunk
                chunk, remaining_capacity = [], _JETS_PER_CHUNK
    if chunk:
        yield chunk


def _compute_chunk_key(chunk: _Chunk, measurement_identity: object) -> str:
    events = [
        (file.parts[-3:], entries.start, entries.stop, *([scale] if scale != 1 else []))
        for file, entries, scale in chunk
    ]
    return versions.JET_CHUNK.compute_key(events, measurement_identity)


def _process_chunk(chunk: _Chunk, measurement: Measurement, directory: Path) -> int:
    from showerproof.processors.jets import process_files

    return process_files(chunk, measurement, directory / JET_FILE, directory / HISTOGRAM_FILE)


def _sum_histograms(
    chunks: dict[str, list[Path]], measurement: Measurement, directory: Path
) -> None:
    from coffea.processor import accumulate

    from showerproof.processors.histograms import (
        Histograms,
        fill_table_histograms,
        find_narrow_axes,
        read_histograms,
        write_histograms,
    )

    histograms: Histograms = {}
    for sample, directories in () if measurement.stored else chunks.items():
        total = accumulate(read_histograms(chunk / HISTOGRAM_FILE) for chunk in directories)
        histograms |= {f"{sample}/{name}": histogram for name, histogram in total.items()}
    tables = {sample: [chunk / JET_FILE for chunk in chunks[sample]] for sample in chunks}
    for name in measurement.stored or measurement.own:
        histograms |= fill_table_histograms(name, tables)
    for name, axis in find_narrow_axes(histograms).items():
        histograms |= fill_table_histograms(name, tables, axis)
    write_histograms(directory / HISTOGRAM_FILE, histograms)
