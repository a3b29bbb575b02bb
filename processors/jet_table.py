"""The table of selected jets, and its parquet file."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from showerproof.arrays import Floats, Ints
from showerproof.batches import group_by_size
from showerproof.jets.clouds import ParticleClouds
from showerproof.jets.particles import Particles
from showerproof.processors.settings import CLOUD_COLUMNS, CONSTITUENT_COLUMNS, IMAGE_COLUMNS

__all__ = [
    "build_cloud_columns",
    "build_constituent_columns",
    "build_image_columns",
    "drop_list_columns",
    "hash_columns",
    "iter_row_groups",
    "iter_selected_rows",
    "list_stored_columns",
    "read_clouds",
    "read_columns",
    "read_constituents",
    "read_images",
    "read_sample_columns",
    "stack_columns",
    "write_tables",
]

_FORMAT = 1
_ROWS_PER_GROUP = 10_000


def write_tables(path: Path, tables: Iterable[pa.Table]) -> None:
    """Stream one or more tables to a file that carries the format version."""
    groups = map(pa.concat_tables, group_by_size(tables, len, _ROWS_PER_GROUP))
    first_group = next(groups)
    schema = first_group.schema.with_metadata({"showerproof.format": str(_FORMAT)})
    with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=["file"]) as writer:
        for group in chain([first_group], groups):
            writer.write_table(group)


def iter_row_groups(paths: Iterable[Path]) -> Iterator[pa.Table]:
    """Yield the row groups of some files. An empty file yields an empty table."""
    for path in paths:
        with pq.ParquetFile(path) as file:
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, use_threads=False)


def list_stored_columns(path: Path) -> list[str]:
    """Return the columns of a file that `write_tables` wrote, or none for any other file."""
    try:
        schema = pq.read_schema(path)
    except pa.ArrowException:
        return []
    return list(schema.names) if b"showerproof.format" in (schema.metadata or {}) else []


def read_columns(path: Path, columns: Sequence[str]) -> pa.Table:
    """Read some columns of one file."""
    with pq.ParquetFile(path) as file:
        return file.read(list(columns), use_threads=False)


def read_sample_columns(paths: Iterable[Path], columns: Sequence[str]) -> pa.Table:
    """Read some columns of all files of a sample."""
    return pa.concat_tables(read_columns(path, columns) for path in paths)


def iter_selected_rows(
    paths: Iterable[Path], columns: Sequence[str], indices: Ints
) -> Iterator[pa.Table]:
    """Yield the rows of a sample at the sorted `indices`, in a table for each file that has any."""
    start = 0
    for path in paths:
        table = read_columns(path, columns)
        first, last = np.searchsorted(indices, [start, start + len(table)])
        if last > first:
            yield table.take(indices[first:last] - start)
        start += len(table)


def hash_columns(path: Path) -> tuple[int, dict[str, str]]:
    """Return the row count of a file, and a hash of the values in each column."""
    with pq.ParquetFile(path) as file:
        table = file.read(use_threads=False)
    hashes = {}
    for name in table.column_names:
        is_list = pa.types.is_list(table[name].type)
        arrays = _flatten_lists(table, [name]) if is_list else [table[name].to_numpy()]
        content = b"".join(array.dtype.str.encode() + array.tobytes() for array in arrays)
        hashes[name] = hashlib.sha256(content).hexdigest()[:16]
    return len(table), hashes


def stack_columns(table: pa.Table, names: Sequence[str]) -> Floats:
    """Return an array with a column for each of `names`."""
    return np.column_stack([table[name].to_numpy() for name in names]).astype(np.float64)


def build_image_columns(images: csr_array) -> dict[str, pa.Array]:
    """Return each image as the flat indices and the values of its non-zero pixels."""
    values = images.data.copy()  # scipy may later sort the array in place
    indices = images.indices.astype(np.uint16)
    return _build_list_columns(IMAGE_COLUMNS, images.indptr, indices, values)


def read_images(table: pa.Table, pixels_per_side: int) -> csr_array:
    """Return the images of a table, with one flattened image in each row."""
    offsets, indices, values = _flatten_lists(table, IMAGE_COLUMNS)
    shape = len(table), pixels_per_side**2 * 3
    return csr_array((values, indices.astype(np.int32), offsets), shape=shape, copy=True)


def build_cloud_columns(clouds: ParticleClouds) -> dict[str, pa.Array]:
    """Return a column of lists for each quantity of a jet's particles."""
    return _build_list_columns(CLOUD_COLUMNS, *clouds)


def read_clouds(table: pa.Table) -> ParticleClouds:
    """Return the particles of a table."""
    return ParticleClouds(*_flatten_lists(table, CLOUD_COLUMNS))


def build_constituent_columns(particles: Particles) -> dict[str, pa.Array]:
    """Return a column of lists for each component and the PDG ID, by descending pT."""
    order = np.lexsort((-particles.pt_y_phi[:, 0], particles.parent_index))
    values = *particles.p4[order].T.copy(), particles.pdg[order]
    return _build_list_columns(CONSTITUENT_COLUMNS, particles.offsets, *values)


def read_constituents(table: pa.Table) -> Particles:
    """Return the constituents of a table."""
    offsets, *components, pdg = _flatten_lists(table, CONSTITUENT_COLUMNS)
    return Particles(offsets.astype(np.int64), np.column_stack(components), pdg)


def drop_list_columns(table: pa.Table) -> pa.Table:
    """Return the table without its images and particles."""
    return table.drop_columns(
        [field.name for field in table.schema if pa.types.is_list(field.type)]
    )


def _build_list_columns(
    names: Sequence[str], offsets: Ints, *values: Floats | Ints
) -> dict[str, pa.Array]:
    lists = (pa.ListArray.from_arrays(offsets.astype(np.int32), content) for content in values)
    return dict(zip(names, lists, strict=True))


def _flatten_lists(table: pa.Table, names: Sequence[str]) -> list[Any]:
    """Return the offsets that some list columns have in common, and then the values of each."""
    columns = [table[name].combine_chunks() for name in names]
    offsets = columns[0].offsets.to_numpy()
    return [offsets - offsets[0], *(column.flatten().to_numpy() for column in columns)]
