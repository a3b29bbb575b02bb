"""Assignment of one hard-event ID, and so one fold, to all copies of a jet in users' files."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np

from showerproof.arrays import Ints
from showerproof.checksums import compute_checksum
from showerproof.engine.tasks import Task
from showerproof.errors import InputError
from showerproof.run.stages import versions
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.samples.labels import LABELS

__all__ = ["TableFiles", "link_copied_jets"]

_MIN_STORED_COLUMNS, _MAX_STORED_COLUMNS = 2, 6
_MAX_FRACTION_IN_BOTH_CLASSES = 0.2
_MIN_COPIED_FRACTION, _MAX_CHANCE_FRACTION = 0.02, 0.1
_MAX_LINKED_COUNT, _MAX_LINKED_FRACTION = 20, 0.05
"""More hard events than both of these can be linked only by IDs that match the wrong events."""

TableFiles = dict[Sample, list[Path]]


def link_copied_jets(context: StudyContext, files: TableFiles) -> TableFiles:
    """Return `files`, with a corrected copy of each table in which an ID changes."""
    study = context.study
    stored = sorted(study.measurement.stored, key=lambda name: name != "pt")[:_MAX_STORED_COLUMNS]
    if not (study.user_showers or _has_stored_copies(context, files, stored)):
        return files
    # The IDs of generated and reference jets are exact, so they come first and are kept.
    ordered_files = dict(sorted(files.items(), key=lambda item: item[0][0] in study.user_showers))
    key = versions.LINKS.compute_key(
        [
            (label, [compute_checksum(path, is_immutable=True) for path in paths])
            for (_, label), paths in ordered_files.items()
        ]
    )
    task = Task(
        "", context.path / "links" / key, partial(_write_linked_tables, ordered_files, stored)
    )
    (result,) = context.run_in_driver([task], "links", "tables")
    linked_files = {}
    for index, (sample, paths) in enumerate(ordered_files.items()):
        new_paths = (result.directory / _format_name(index, i) for i in range(len(paths)))
        linked_files[sample] = [
            new if new.exists() else old for new, old in zip(new_paths, paths, strict=True)
        ]
        if jet_count := result.value[index]:
            context.monitor.log_message(
                f"{' '.join(sample)}: {jet_count:,} jets occur more than once in the study, and "
                "share a fold with their copies."
            )
    return {sample: linked_files[sample] for sample in files}


def _has_stored_copies(context: StudyContext, files: TableFiles, stored: Sequence[str]) -> bool:
    """Return whether ready-made jets need links. Raise `InputError` if the classes overlap."""
    if len(stored) < _MIN_STORED_COLUMNS:
        return False
    study = context.study
    base_files = {s: paths for s, paths in files.items() if study.get_base(s[0]) == s[0]}
    key = versions.LINKS.compute_key(
        [[compute_checksum(p, is_immutable=True) for p in paths] for paths in base_files.values()],
        stored,
    )
    function = partial(_measure_stored_overlap, base_files, stored)
    task = Task("", context.path / "links" / f"overlap-{key}", function)
    matched, copied = context.run_in_driver([task], "overlap", "studies")[0].value
    # A single copy matters to a training, so links are made unless chance would dominate them.
    return bool(
        copied > _MIN_COPIED_FRACTION or (study.trains_models and matched < _MAX_CHANCE_FRACTION)
    )


def _measure_stored_overlap(files: TableFiles, stored: Sequence[str], _directory: Path) -> object:
    """Return the larger `Overlap` within a class, after checking that between the classes."""
    from showerproof.models.jet_matching import measure_overlap
    from showerproof.processors.jet_table import read_columns, stack_columns

    classes = [
        np.concatenate(
            [
                stack_columns(read_columns(path, stored), stored).astype(np.float32)
                for sample, paths in files.items()
                if sample[1] == label
                for path in paths
            ]
        )
        for label in LABELS
    ]
    _check_class_overlap(measure_overlap(*sorted(classes, key=len)).copied)
    return np.max(list(map(measure_overlap, classes)), axis=0).tolist()


def _check_class_overlap(fraction: float) -> None:
    if fraction > _MAX_FRACTION_IN_BOTH_CLASSES:
        raise InputError(
            f"showers: {fraction:.0%} of the jets of one class are also in the other; "
            "the signal and background files overlap"
        )


def _format_name(sample_index: int, table_index: int) -> str:
    return f"jets-{sample_index}-{table_index}.parquet"


def _write_linked_tables(files: TableFiles, stored: Sequence[str], directory: Path) -> list[int]:
    """Write the tables in which an ID changes, and return each sample's count of such jets."""
    import pyarrow as pa

    from showerproof.models.jet_matching import (
        MATCHING_COLUMNS,
        compute_exact_signatures,
        compute_signatures,
        find_copies,
        link_copies,
    )
    from showerproof.processors.jet_table import iter_row_groups, read_columns, write_tables

    changed_counts, signatures = [0] * len(files), {}
    for label in LABELS:
        tables = [
            (
                sample_index,
                table_index,
                path,
                read_columns(path, [*(stored or MATCHING_COLUMNS), "hard_event"]),
            )
            for sample_index, (sample, paths) in enumerate(files.items())
            for table_index, path in enumerate(paths)
            if sample[1] == label
        ]
        jets = pa.concat_tables(table for *_, table in tables)
        signatures[label] = (
            compute_exact_signatures(jets, stored) if stored else compute_signatures(jets)
        )
        all_ids = link_copies(signatures[label], jets["hard_event"].to_numpy())
        _check_linked_ids(jets["hard_event"].to_numpy(), all_ids)
        parts = np.split(all_ids, list(accumulate(len(table) for *_, table in tables))[:-1])
        for (sample_index, table_index, path, table), ids in zip(tables, parts, strict=True):
            if changed_count := int(np.count_nonzero(ids != table["hard_event"].to_numpy())):
                changed_counts[sample_index] += changed_count
                whole = pa.concat_tables(iter_row_groups([path]))
                linked = whole.set_column(
                    whole.column_names.index("hard_event"), "hard_event", [ids]
                )
                write_tables(directory / _format_name(sample_index, table_index), [linked])
    if not stored:
        copies = find_copies(*sorted(signatures.values(), key=len))
        _check_class_overlap(float(np.mean(copies >= 0)))
    return changed_counts


def _check_linked_ids(original_ids: Ints, linked_ids: Ints) -> None:
    first_rows = np.unique(original_ids, return_index=True)[1]
    largest_count = np.unique(linked_ids[first_rows], return_counts=True)[1].max()
    if largest_count > max(_MAX_LINKED_COUNT, _MAX_LINKED_FRACTION * len(first_rows)):
        raise InputError(
            "shared_events: the showers contain copies of the same jets, but at other positions or "
            "event numbers, so it matches the wrong events. Correct their order or numbers, or set "
            "it to `independent`, under which copies still share a fold"
        )
