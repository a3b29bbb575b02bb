"""The reader of the top-tagging reference dataset.

A file is a pandas table in HDF5, with the columns E_0, PX_0, PY_0, PZ_0 and so on. It is read with
h5py, because pandas would unpickle the file's attributes and so execute any code in them.
"""

import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

import numpy as np

from showerproof.errors import InputError
from showerproof.jets.particles import Events
from showerproof.samples.opening import open_hdf5
from showerproof.samples.readers.input_file import EntryRange, InputFile, split_entries
from showerproof.samples.readers.jet_sets import (
    JETS_PER_RANGE,
    remove_padding,
    select_labelled_jets,
)
from showerproof.samples.records import EVENTS_PER_BATCH

__all__ = ["read_events", "split_file"]

_LABEL_COLUMN = "is_signal_new"


class _ColumnBlock(NamedTuple):
    """Columns of one dtype, which pandas stores as one two-dimensional array."""

    column_names: list[str]
    values: Any


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise InputError(
            f"expected the column names to be strings, found a pickled {module}.{name}"
        )


def split_file(input_file: InputFile, _count_events: bool) -> list[EntryRange]:
    """Split the file into ranges of `JETS_PER_RANGE` jets."""
    with _open_column_blocks(input_file) as blocks:
        return split_entries(len(blocks[0].values), JETS_PER_RANGE)


def read_events(input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the jets in `entry_range`. Top jets are the signal. The dataset has no charges."""
    assert entry_range.stop is not None
    with _open_column_blocks(input_file) as blocks:
        column_names = (name for block in blocks for name in block.column_names)
        column_indices = {name: index for index, name in enumerate(column_names)}
        slots = range(sum(name.startswith("PX_") for name in column_indices))
        momentum_indices = [
            [column_indices[f"{component}_{slot}"] for component in ("PX", "PY", "PZ", "E")]
            for slot in slots
        ]
        for start in range(entry_range.start, entry_range.stop, EVENTS_PER_BATCH):
            stop = min(start + EVENTS_PER_BATCH, entry_range.stop)
            rows = np.hstack([block.values[start:stop] for block in blocks])
            p4 = rows[:, momentum_indices]
            labels = rows[:, column_indices[_LABEL_COLUMN]].astype(np.int64)
            constituents = remove_padding(p4, np.zeros(p4.shape[:2], np.int32))
            yield select_labelled_jets(
                constituents, np.arange(start, stop), labels, labels == 0, input_file
            )


@contextmanager
def _open_column_blocks(input_file: InputFile) -> Iterator[list[_ColumnBlock]]:
    """Yield the column blocks of the file's only table that has labels, under any key."""
    with open_hdf5(input_file.path) as file:
        names: list[str] = []
        file.visit(names.append)
        tables = {
            name: blocks
            for name in names
            if "pandas_type" in file[name].attrs
            for blocks in [_list_column_blocks(file[name])]
            if any(_LABEL_COLUMN in block.column_names for block in blocks)
        }
        if len(tables) != 1:
            raise InputError(
                f"an HDF5 file must contain one top-tagging table, with the column "
                f"{_LABEL_COLUMN}, or ATLAS's datasets fjet_clus_pt and labels; "
                f"found {list(tables or file)[:10]}"
            )
        yield tables.popitem()[1]


def _list_column_blocks(group: Any) -> list[_ColumnBlock]:
    """Return the column blocks of a pandas table in the "table" or "fixed" layout."""
    if "table" in group:
        table = group["table"]
        return [
            _ColumnBlock(
                _RestrictedUnpickler(io.BytesIO(table.attrs[f"{field}_kind"])).load(),
                table.fields(field),
            )
            for field in table.dtype.names
            if field.startswith("values_block")
        ]
    return [
        _ColumnBlock([name.decode() for name in group[key]], group[key.replace("items", "values")])
        for key in group
        if key.endswith("_items")
    ]
