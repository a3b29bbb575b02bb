"""The commands `jets` and `score`: from any supported files to one table, without a study."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from loky import cpu_count

from showerproof.engine.executors.processes import ProcessPool
from showerproof.engine.executors.workers import check_worker_count
from showerproof.engine.pool import InProcessPool
from showerproof.engine.progress import SILENT, Monitor
from showerproof.engine.queue import TaskQueue
from showerproof.engine.tasks import Task, TaskResult
from showerproof.errors import InputError, WorkError
from showerproof.file_lists import expand_patterns
from showerproof.files import write_atomically
from showerproof.jets.cutflow import CutFlow, add_cut_flows, scale_cut_flow
from showerproof.models.trained import TrainedTaggers, load_taggers
from showerproof.processors.settings import Measurement
from showerproof.run.study.checks import check_measurement
from showerproof.run.study.study_file import apply_overrides
from showerproof.samples.cross_sections import (
    CROSS_SECTION_MESSAGE,
    RangeSummary,
    WeightTracker,
    compute_file_scales,
)
from showerproof.samples.detector import Detector, DetectorName
from showerproof.samples.readers.input_file import EntryRange, InputFile
from showerproof.samples.readers.settings import ReaderOptions
from showerproof.validation import validate_settings

if TYPE_CHECKING:
    import pyarrow as pa

    from showerproof.processors.jets import JetProcessor

__all__ = ["write_jets", "write_scores"]

_PART_FILE = "part.parquet"
_MIN_PARALLEL_BYTES = 100e6
"""The input size below which starting workers takes longer than the work."""


class _CommandSettings(ReaderOptions, Measurement):
    """The settings that `--set` can change."""

    detector: DetectorName | None = None


def write_jets(
    files: str | Path | Sequence[str | Path],
    output: str | Path,
    overrides: Iterable[str] = (),
    workers: int | None = None,
    monitor: Monitor = SILENT,
) -> CutFlow:
    """Write the selected jets of some files to parquet, and return the cut flow.

    Overrides are as for a study: `selection.b_hadrons=0`, `jets.radius=0.8`, `unit=MeV`.
    """
    settings = validate_settings(_CommandSettings, apply_overrides({}, overrides), "--set")
    return _process_files(files, Path(output), settings, None, workers, monitor)


def write_scores(
    folder: str | Path,
    files: str | Path | Sequence[str | Path],
    output: str | Path,
    overrides: Iterable[str] = (),
    workers: int | None = None,
    monitor: Monitor = SILENT,
) -> CutFlow:
    """Write jets as `write_jets` does, with a trained study's settings and its taggers' scores."""
    taggers = load_taggers(folder)
    values = apply_overrides(taggers.measurement.dump_without_match(), overrides)
    settings = validate_settings(_CommandSettings, values, "--set")
    return _process_files(files, Path(output), settings, taggers, workers, monitor)


def _process_files(
    patterns: str | Path | Sequence[str | Path],
    output: Path,
    settings: _CommandSettings,
    taggers: TrainedTaggers | None,
    worker_count: int | None,
    monitor: Monitor,
) -> CutFlow:
    """Write a temporary table for each entry range beside `output`, and then join them."""
    from showerproof.processors.jet_table import write_tables
    from showerproof.processors.jets import JetProcessor
    from showerproof.samples.readers.formats import (
        split_input_file,
        supply_radius,
        supply_truth_match,
    )

    check_worker_count(worker_count)
    check_measurement(settings)
    paths = _expand_inputs(patterns, output)
    jets = supply_radius(settings.jets, [(paths[0], settings.reader_options)])
    processor = JetProcessor(settings.model_copy(update={"jets": jets}), taggers)
    input_files = [
        _supply_detector(
            supply_truth_match(processor.describe_file(path, settings.reader_options)),
            settings,
            taggers,
        )
        for path in paths
    ]
    functions = [
        partial(_write_part, processor, input_file, entry_range)
        for input_file in input_files
        for entry_range in split_input_file(input_file)
    ]
    references = (*settings.own.values(), *(taggers.index.list_references() if taggers else ()))
    size_bytes = sum(Path(path).stat().st_size for path in paths if Path(path).exists())
    is_large = size_bytes > _MIN_PARALLEL_BYTES or len(functions) > 100
    worker_count = min(worker_count or (cpu_count() if is_large else 1), len(functions))
    open_pool = InProcessPool if worker_count == 1 else partial(ProcessPool, worker_count)
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".showerproof-", dir=output.parent) as scratch:
            tasks = [
                Task("", Path(scratch, f"part{i}"), f, references) for i, f in enumerate(functions)
            ]
            with TaskQueue(open_pool, Path(scratch), monitor.update) as queue:
                parts = queue.run_tasks(tasks, "jets", "ranges")
            scales = _compute_weight_scales(parts, monitor)
            with write_atomically(output) as temporary:
                write_tables(temporary, _iter_weighted_tables(parts, scales))
    except OSError as error:
        raise WorkError(f"{output}: {error.strerror or error}") from error
    return add_cut_flows(
        scale_cut_flow(part.value["cut_flow"], scales[part.value["path"]]) for part in parts
    )


def _supply_detector(
    input_file: InputFile, settings: _CommandSettings, taggers: TrainedTaggers | None
) -> InputFile:
    """Add the detector that is set or else, for generated events, that of the taggers' study."""
    from showerproof.samples.readers.formats import detect_format

    name, is_set = settings.detector, "detector" in settings.model_fields_set
    if taggers and taggers.index.detector and not is_set:
        name = taggers.index.detector if detect_format(input_file).has_whole_events else None
    return input_file.model_copy(update={"detector": Detector(name=name) if name else None})


def _compute_weight_scales(parts: Sequence[TaskResult], monitor: Monitor) -> dict[str, float]:
    ranges: dict[str, list[RangeSummary]] = {}
    for part in parts:
        ranges.setdefault(part.value["path"], []).append(part.value["run"])
    scales = compute_file_scales(ranges)
    if set(scales.values()) != {1}:
        monitor.log_message(CROSS_SECTION_MESSAGE.capitalize())
    return scales


def _iter_weighted_tables(
    parts: Sequence[TaskResult], scales: Mapping[str, float]
) -> Iterator["pa.Table"]:
    from showerproof.processors.jet_table import iter_row_groups

    for part in parts:
        for table in iter_row_groups([part.directory / _PART_FILE]):
            weight = table["weight"].to_numpy() * scales[part.value["path"]]
            yield table.set_column(table.column_names.index("weight"), "weight", [weight])


def _expand_inputs(patterns: str | Path | Sequence[str | Path], output: Path) -> tuple[str, ...]:
    patterns = [patterns] if isinstance(patterns, str | Path) else patterns
    try:
        paths = expand_patterns(tuple(map(str, patterns)), Path())
    except ValueError as error:
        raise InputError(str(error)) from error
    if not paths:
        raise InputError("no input file was given")
    if output.suffix not in (".parquet", ".pq") or output.is_dir():
        raise InputError(f"{output}: the output is a parquet file, whose name must end in .parquet")
    if output.exists() and any(Path(path).exists() and output.samefile(path) for path in paths):
        raise InputError(f"{output}: the output would overwrite an input")
    if output.exists() and not _is_command_output(output):
        raise InputError(
            f"{output} is not a table from `jets` or `score`, and would be overwritten. "
            "Move or delete it, or choose another file with -o"
        )
    return paths


def _is_command_output(path: Path) -> bool:
    from showerproof.processors.jet_table import list_stored_columns

    return "file" in list_stored_columns(path)


def _write_part(
    processor: "JetProcessor", input_file: InputFile, entry_range: EntryRange, directory: Path
) -> object:
    import pyarrow as pa

    from showerproof.processors.jet_table import write_tables
    from showerproof.samples.readers.formats import read_entry_range
    from showerproof.samples.steps import create_detector_step

    cut_flows, tracker = [], WeightTracker()

    def iter_tables() -> Iterator["pa.Table"]:
        detector_step = create_detector_step(input_file.detector, [entry_range.start], directory)
        batches = detector_step(tracker(read_entry_range(input_file, entry_range)))
        results = processor.process_batches(batches, input_file.selection, fills_histograms=False)
        for table, _, cut_flow in results:
            cut_flows.append(cut_flow)
            file_column = pa.repeat(input_file.path, len(table))
            yield table.drop_columns("hard_event").append_column("file", file_column)

    write_tables(directory / _PART_FILE, iter_tables())
    cut_flow = add_cut_flows(cut_flows)
    return {"path": input_file.path, "cut_flow": cut_flow, "run": tracker.get_summary()}
