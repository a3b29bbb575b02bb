"""A common table interface for reading flat ROOT, parquet and HDF5 files by entry range."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import uproot

from showerproof.arrays import Ints
from showerproof.errors import InputError
from showerproof.samples.opening import HDF5_MAGIC, PARQUET_MAGIC, open_bytes, open_hdf5, open_root
from showerproof.samples.readers.input_file import EntryRange, InputFile, split_entries
from showerproof.samples.records import EVENTS_PER_BATCH
from showerproof.spelling import suggest_name

__all__ = ["Table", "check_columns", "open_table", "split_table"]

_ROWS_PER_RANGE = 10_000


class Table(Protocol):
    """A table of named columns of equal length."""

    column_names: list[str]

    def split_rows(self, range_size: int = _ROWS_PER_RANGE) -> list[EntryRange]:
        """Split the rows into entry ranges that are efficient to read."""

    def iter_batches(
        self,
        column_names: Sequence[str],
        entry_range: EntryRange,
        batch_size: int = EVENTS_PER_BATCH,
    ) -> Iterator[tuple[Ints, ak.Array]]:
        """Yield the event indices and the rows of each batch."""


class _RootTable:
    def __init__(self, tree: uproot.TTree) -> None:
        self._tree = tree
        # A nested field of an RNTuple needs its path, while a sub-branch has its own name.
        self.column_names: list[str] = tree.keys(full_paths=not isinstance(tree, uproot.TTree))

    def split_rows(self, range_size: int = _ROWS_PER_RANGE) -> list[EntryRange]:
        return split_entries(self._tree.num_entries, range_size)

    def iter_batches(
        self,
        column_names: Sequence[str],
        entry_range: EntryRange,
        batch_size: int = EVENTS_PER_BATCH,
    ) -> Iterator[tuple[Ints, ak.Array]]:
        range_options = {
            "entry_start": entry_range.start,
            "entry_stop": min(entry_range.stop or 0, self._tree.num_entries),
            "step_size": batch_size,
        }
        # Use a filter function, because uproot would evaluate a list of names as expressions.
        for rows, report in self._tree.iterate(
            filter_name=lambda name: name in column_names, report=True, **range_options
        ):
            yield (
                report.tree_entry_start + np.arange(len(rows)),
                _select_columns(rows, column_names),
            )


class _ParquetTable:
    def __init__(self, file: pq.ParquetFile) -> None:
        self._file = file
        self._row_group_sizes = [
            file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)
        ]
        self._top_level_names = {
            ".".join(path): field.name
            for field in file.schema_arrow
            for path in _iter_field_paths(field)
        }
        self.column_names = list(self._top_level_names)

    def split_rows(self, range_size: int = _ROWS_PER_RANGE) -> list[EntryRange]:
        """Split the rows at row group boundaries, the only rows at which a read can start."""
        entry_ranges, start, stop = [], 0, 0
        for row_count in self._row_group_sizes:
            stop += row_count
            if stop - start >= range_size:
                entry_ranges.append(EntryRange(start, stop))
                start = stop
        return [*entry_ranges, EntryRange(start, stop)] if stop > start else entry_ranges

    def iter_batches(
        self,
        column_names: Sequence[str],
        entry_range: EntryRange,
        batch_size: int = EVENTS_PER_BATCH,
    ) -> Iterator[tuple[Ints, ak.Array]]:
        assert entry_range.stop is not None
        top_level_names, group_start = list({self._top_level_names[n] for n in column_names}), 0
        for group_index, row_count in enumerate(self._row_group_sizes):
            if entry_range.start <= group_start < entry_range.stop:
                batch_start = group_start
                for batch in self._file.iter_batches(
                    batch_size, [group_index], top_level_names, use_threads=False
                ):
                    rows = _select_columns(ak.from_arrow(batch), column_names)
                    yield batch_start + np.arange(len(batch)), rows
                    batch_start += len(batch)
            group_start += row_count


class _Hdf5Table:
    """Datasets by their path, and the fields of compound datasets as `path/field`."""

    def __init__(self, node: Any) -> None:
        datasets = {"": node} if hasattr(node, "dtype") else {}
        if not datasets:
            node.visititems(
                lambda path, item: datasets.update({path: item} if hasattr(item, "dtype") else {})
            )
        self._columns = {
            "/".join(filter(None, [path, field])): (dataset, field)
            for path, dataset in datasets.items()
            for field in dataset.dtype.names or [None]
            if dataset.shape
        }
        self.column_names = list(self._columns)
        self._row_count = 0

    def set_row_count(self, column_names: Iterable[str]) -> None:
        """Take the number of rows from these columns, since other datasets may have another."""
        lengths = {name: len(self._columns[name][0]) for name in column_names}
        if len(set(lengths.values())) > 1:
            raise InputError(f"the datasets have different lengths: {lengths}")
        self._row_count = max(lengths.values())

    def split_rows(self, range_size: int = _ROWS_PER_RANGE) -> list[EntryRange]:
        return split_entries(self._row_count, range_size)

    def iter_batches(
        self,
        column_names: Sequence[str],
        entry_range: EntryRange,
        batch_size: int = EVENTS_PER_BATCH,
    ) -> Iterator[tuple[Ints, ak.Array]]:
        assert entry_range.stop is not None
        for start in range(entry_range.start, entry_range.stop, batch_size):
            rows = slice(start, min(start + batch_size, entry_range.stop))
            columns = {name: self._read_column(name, rows) for name in column_names}
            yield np.arange(rows.start, rows.stop), ak.Array(columns)

    def _read_column(self, name: str, rows: slice) -> ak.Array:
        dataset, field = self._columns[name]
        values = (dataset.fields(field) if field else dataset)[rows]
        if values.dtype.kind == "O":  # lists of variable length
            return ak.unflatten(np.concatenate(values), [*map(len, values)])
        return ak.Array(
            values.astype(
                np.float32 if values.dtype == np.float16 else values.dtype.newbyteorder("=")
            )
        )


def _select_columns(rows: ak.Array, names: Sequence[str]) -> ak.Array:
    """Return `rows` with a field for each name, which may be the dotted path of a nested field."""
    if not (nested_names := set(names) - set(rows.fields)):
        return rows
    return ak.Array({n: rows[tuple(n.split("."))] if n in nested_names else rows[n] for n in names})


def _iter_field_paths(field: pa.Field) -> Iterator[tuple[str, ...]]:
    """Yield the path of each number in a column, which may contain lists and records."""
    data_type = getattr(field.type, "storage_type", field.type)
    if pa.types.is_struct(data_type):
        for member in data_type:
            yield from ((field.name, *path) for path in _iter_field_paths(member))
    elif hasattr(data_type, "value_field"):
        yield from _iter_field_paths(data_type.value_field.with_name(field.name))
    else:
        yield (field.name,)


def check_columns(table: Table, column_names: Collection[str]) -> None:
    """Raise `InputError` if `table` lacks one of the columns.

    An HDF5 table also takes its row count from them, so call this before `split_rows`.
    """
    for name in column_names:
        if name not in table.column_names:
            hint = suggest_name(name, table.column_names[:5000])
            raise InputError(f"the file has no column {name!r}; {hint}")
    if isinstance(table, _Hdf5Table):
        table.set_row_count(column_names)


@contextmanager
def open_table(
    input_file: InputFile, tree_name: str | None = None, tree_key: str = "columns.tree"
) -> Iterator[Table]:
    """Open a parquet file, an HDF5 file or a ROOT tree as a table.

    The tree is `tree_name`, else `columns.tree`, else the file's only tree, else "Events". In HDF5
    it is a group or a compound dataset. `tree_key` is the study's key for it.
    """
    if input_file.reading.columns:
        tree_name = tree_name or input_file.reading.columns.tree
    with open_bytes(input_file.path) as stream:
        if (magic_bytes := stream.read(4)) == PARQUET_MAGIC:
            if tree_name:
                raise InputError(f"{tree_key}: a parquet file has no trees; remove the key")
            yield _ParquetTable(pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False))
            return
    if magic_bytes == HDF5_MAGIC:
        with open_hdf5(input_file.path) as file:
            if tree_name and tree_name not in file:
                raise InputError(
                    f"{tree_key}: the file has no {tree_name!r}; {suggest_name(tree_name, [*file])}"
                )
            yield _Hdf5Table(file[tree_name or "/"])
        return
    with open_root(input_file.path) as file:
        tree_names = file.keys(filter_classname=["TTree", "ROOT::RNTuple"], cycle=False)
        tree_name = tree_name or (tree_names[0] if len(tree_names) == 1 else "Events")
        if tree_name not in tree_names:
            if not tree_names:
                raise InputError("the ROOT file is corrupt or contains no tree")
            hint = f"set {tree_key}: {suggest_name(tree_name, tree_names)}"
            raise InputError(f"the file has no tree {tree_name!r}; {hint}")
        yield _RootTable(file[tree_name])


def split_table(input_file: InputFile, _count_events: bool) -> list[EntryRange]:
    """Split the file's table into entry ranges."""
    with open_table(input_file) as table:
        return table.split_rows()
