"""The part of `generate` that reads ready-made jets. Its tasks write jet tables directly."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, chain, islice
from pathlib import Path

import numpy as np

from showerproof.engine.tasks import Task, TaskResult
from showerproof.errors import InputError, add_path_to_errors
from showerproof.jets.cutflow import add_cut_flows, count_weighted_events, scale_cut_flow
from showerproof.jets.settings import Selection
from showerproof.run.stages import versions
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.run.stages.sample_checks import check_duplicate_files, check_selected_jets
from showerproof.run.stages.shards import JET_FILE
from showerproof.run.stages.shared_events import create_id_policy
from showerproof.run.study.settings import Study
from showerproof.samples.labels import LABELS
from showerproof.samples.readers.input_file import EntryRange, EventIdPolicy, InputFile
from showerproof.samples.readers.ntuple_normalisation import (
    FileSummary,
    compute_ntuple_scales,
    read_generated_weight,
)
from showerproof.samples.readers.ntuple_settings import NtupleLayout

__all__ = ["read_ntuples"]

_ROWS_PER_TASK = 500_000
_SAMPLED_ROW_COUNT = 50_000
_SKIM_TOLERANCE = 1e-4
_MAX_JETS_PER_ID = 20


def read_ntuples(context: StudyContext) -> dict[Sample, list[TaskResult]]:
    """Scan and normalise the files of each sample, and then select their jets in parallel."""
    study, showers = context.study, context.study.ntuple_showers
    _check_shared_events(study)
    paths = {(name, label): getattr(showers[name], label) for name in showers for label in LABELS}
    fingerprints = context.file_index.identify_files(chain(*paths.values()))

    def create_scan_task(sample: Sample, path: str) -> Task:
        # A shower from weights is normalised as its base.
        shower = showers[study.get_base(sample[0])]
        needs_total = isinstance(shower.cross_sections, dict) and bool(shower.cross_sections)
        key = versions.NTUPLE_SCAN.compute_key(fingerprints[path], shower.layout, needs_total)
        function = partial(_scan_file, path, shower.layout, needs_total)
        return Task(" ".join(sample), context.path / "inputs" / f"ntuple-{key}", function)

    for name, shower in showers.items():
        check_duplicate_files(
            name, ((p, fingerprints[p]) for p in shower.signal + shower.background)
        )
    with context.open_queue("generate", "process") as queue:
        scan_tasks = {s: [create_scan_task(s, path) for path in paths[s]] for s in paths}
        scans = queue.run_task_groups(scan_tasks, "scan", "files")
        summaries = {
            sample: {
                path: FileSummary(*scan.value["summary"])
                for path, scan in zip(paths[sample], scans[sample], strict=True)
            }
            for sample in paths
        }
        scales = {sample: _compute_scales(study, sample, summaries[sample]) for sample in paths}
        contents = {path: fingerprint.content for path, fingerprint in fingerprints.items()}
        tasks = {
            sample: list(_create_tasks(context, sample, scans[sample], scales[sample], contents))
            for sample in paths
        }
        samples = queue.run_task_groups(tasks, "read", "ranges")
    check_selected_jets(samples)
    return {
        sample: _correct_for_skims(
            results,
            samples[study.get_base(sample[0]), sample[1]],
            summaries[sample],
            scales[sample],
        )
        for sample, results in samples.items()
    }


def _correct_for_skims(
    results: list[TaskResult],
    base_results: list[TaskResult],
    summaries: Mapping[str, FileSummary],
    scales: Mapping[str, float],
) -> list[TaskResult]:
    """Count the events that a skim removed as generated. A variation keeps its base's total."""
    counts = [result.value["generated"] for result in base_results]
    if None in counts or not any(summary.is_total_recorded for summary in summaries.values()):
        return results
    total = sum(
        summary.total_weight * scales[path] if summary.is_total_recorded else math.nan
        for path, summary in summaries.items()
    )
    factor = total / (sum(count["sum_w"] for count in counts) or math.nan)
    if abs(factor - 1) < _SKIM_TOLERANCE:
        return results
    corrected = (
        {key: value * factor for key, value in count.items()} if factor > 0 else None
        for count in counts
    )
    return [
        result._replace(value=result.value | {"generated": count})
        for result, count in zip(results, corrected, strict=True)
    ]


def _check_shared_events(study: Study) -> None:
    showers = {n: s for n, s in study.ntuple_showers.items() if study.get_base(n) == n}
    without_ids = [
        name for name, shower in showers.items() if "hard_event" not in shower.jet_columns
    ]
    is_needed = study.shared_events == "record" and len(showers) > 1 and study.trains_models
    if without_ids and (is_needed or study.shared_events == "number"):
        raise InputError(
            f"showers.{without_ids[0]}: its jet_columns have no `hard_event`, so a model could be "
            "tested on its training events. Map it, or set `shared_events` to `independent` if the "
            "showers share no hard event, or to `position` if their n-th events match"
        )


def _compute_scales(
    study: Study, sample: Sample, summaries: Mapping[str, FileSummary]
) -> dict[str, float]:
    try:
        return compute_ntuple_scales(summaries, study.ntuple_showers[sample[0]].cross_sections)
    except InputError as error:
        raise InputError(f"showers.{sample[0]}: {error}") from error


def _create_tasks(
    context: StudyContext,
    sample: Sample,
    scans: Sequence[TaskResult],
    scales: Mapping[str, float],
    contents: Mapping[str, int],
) -> Iterator[Task]:
    study, (name, label) = context.study, sample
    shower, rule = study.ntuple_showers[name], study.shared_events
    row_counts = [FileSummary(*scan.value["summary"]).row_count for scan in scans]
    first_indices = accumulate([0, *row_counts])
    for path, scan, first_index in zip(getattr(shower, label), scans, first_indices, strict=False):
        if scan.value["repeats_ids"] and rule in ("record", "number"):
            raise InputError(
                f"{path}: {shower.jet_columns['hard_event']} is equal for many events, so it "
                "identifies no hard event. Map `hard_event` to the event number, or remove it"
            )
        id_policy = create_id_policy(rule, first_index, contents[path])
        settings = shower.layout, study.selection, id_policy, scales[path]
        key = versions.NTUPLE_READ.compute_key(scan.directory.name, *settings)
        for start, stop, *_ in scan.value["ranges"]:
            directory = context.path / "events" / f"ntuple-{label}-{key}" / f"{start:010}"
            yield Task(
                " ".join(sample),
                directory,
                partial(_read_range, path, EntryRange(start, stop), *settings),
            )


def _scan_file(path: str, layout: NtupleLayout, needs_total: bool, _directory: Path) -> object:
    """Split a file, and summarise its first rows, or all rows if their total weight is needed."""
    from showerproof.processors.jet_columns import JetColumnProcessor
    from showerproof.samples.readers.tables import check_columns, open_table

    keys = layout.jet_columns.keys() & {"pt", "weight", "hard_event"}
    columns = {name: layout.jet_columns[name] for name in keys}
    selection = Selection(pt=(0, math.inf), b_hadrons=0)
    reader = JetColumnProcessor(layout.model_copy(update={"jet_columns": columns}), selection)
    with add_path_to_errors(path), open_table(InputFile(path=path), layout.tree, "tree") as table:
        check_columns(table, JetColumnProcessor(layout, selection).list_branches())
        ranges = table.split_rows(_ROWS_PER_TASK)
        all_rows = EntryRange(0, ranges[-1].stop if ranges else 0)
        batches = table.iter_batches(reader.list_branches(), all_rows, _SAMPLED_ROW_COUNT)
        recorded_total = read_generated_weight(path, layout, all_rows.stop or 0)
        summary, total, repeats_ids = FileSummary(), 0.0, False
        reads_all_rows = needs_total and recorded_total is None
        for indices, rows in islice(batches, None if reads_all_rows else 1):
            jets, cut_flow = reader.select_jets(rows, int(indices[0]))
            pt, weight, ids = (jets[name].to_numpy() for name in ("pt", "weight", "hard_event"))
            if "hard_event" in columns:
                first_rows = np.unique(ids, return_index=True)[1]
                repeats_ids |= len(ids) > _MAX_JETS_PER_ID * len(first_rows)
                # In a file with a row for each jet, an event's weight counts once.
                cut_flow.setdefault("events", count_weighted_events(weight[first_rows]))
            total += cut_flow["events" if "events" in cut_flow else "jets"]["sum_w"]
            if not summary.moments:
                summary = FileSummary.measure_jets(pt, weight)
    summary = summary._replace(
        row_count=all_rows.stop or 0,
        total_weight=total if recorded_total is None else recorded_total,
        is_total_recorded=recorded_total is not None,
    )
    return {"ranges": ranges, "summary": summary, "repeats_ids": repeats_ids}


def _read_range(
    path: str,
    entry_range: EntryRange,
    layout: NtupleLayout,
    selection: Selection,
    id_policy: EventIdPolicy,
    weight_scale: float,
    directory: Path,
) -> object:
    import pyarrow as pa

    from showerproof.processors.jet_columns import JetColumnProcessor
    from showerproof.processors.jet_table import write_tables
    from showerproof.samples.readers.tables import check_columns, open_table

    reader, tables, cut_flows = JetColumnProcessor(layout, selection), [], []
    with add_path_to_errors(path), open_table(InputFile(path=path), layout.tree, "tree") as source:
        check_columns(source, reader.list_branches())
        for indices, rows in source.iter_batches(
            reader.list_branches(), entry_range, _ROWS_PER_TASK
        ):
            table, cut_flow = reader.select_jets(rows, int(indices[0]))
            ids = id_policy.assign_ids(table["event"].to_numpy(), table["hard_event"].to_numpy())
            changes = {"hard_event": ids, "weight": table["weight"].to_numpy() * weight_scale}
            tables.append(
                pa.table(dict(zip(table.column_names, table.columns, strict=True)) | changes)
            )
            cut_flows.append(scale_cut_flow(cut_flow, weight_scale))
    write_tables(directory / JET_FILE, tables)
    cut_flow = add_cut_flows(cut_flows)
    counts = {"jets": sum(map(len, tables)), "stopped": 0, "audited": 0, "lost": 0}
    return {**counts, "cut_flow": cut_flow, "generated": cut_flow.get("events")}
