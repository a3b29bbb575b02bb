"""The reader of EnergyFlow's quark and gluon jets.

An npz file contains the arrays X (pT, rapidity, azimuth and PDG ID per particle) and y (labels).
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from numpy.lib import format as npy

from showerproof.errors import InputError
from showerproof.jets.particles import Events
from showerproof.samples.opening import open_bytes
from showerproof.samples.readers.input_file import EntryRange, InputFile, split_entries
from showerproof.samples.readers.jet_sets import (
    JETS_PER_RANGE,
    remove_padding,
    select_labelled_jets,
)
from showerproof.samples.records import EVENTS_PER_BATCH

__all__ = ["read_events", "split_file"]


def split_file(input_file: InputFile, _count_events: bool) -> list[EntryRange]:
    """Split the file into ranges of `JETS_PER_RANGE` jets."""
    with _open_arrays(input_file) as (_, _, labels):
        return split_entries(len(labels), JETS_PER_RANGE)


def read_events(input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the jets in `entry_range`, with massless constituents. Quarks (label 1) are signal."""
    assert entry_range.stop is not None
    with _open_arrays(input_file) as (stream, jet_dtype, labels):
        stream.seek(entry_range.start * jet_dtype.itemsize, 1)
        for start in range(entry_range.start, entry_range.stop, EVENTS_PER_BATCH):
            batch_labels = labels[start : min(start + EVENTS_PER_BATCH, entry_range.stop)]
            padded_jets = np.frombuffer(
                stream.read(len(batch_labels) * jet_dtype.itemsize), jet_dtype, len(batch_labels)
            )
            pt, y, phi, pdg = np.moveaxis(padded_jets.astype(np.float64), 2, 0)
            p4 = pt[..., None] * np.stack(
                [np.cos(phi), np.sin(phi), np.sinh(y), np.cosh(y)], axis=2
            )
            yield select_labelled_jets(
                remove_padding(p4, pdg),
                start + np.arange(len(p4)),
                batch_labels,
                batch_labels == 0,
                input_file,
            )


@contextmanager
def _open_arrays(input_file: InputFile) -> Iterator[tuple[IO[bytes], np.dtype, np.ndarray]]:
    """Yield a byte stream of the array X, the dtype of one jet in X, and the array y.

    X is streamed because NumPy would load all of it into memory.
    """
    with open_bytes(input_file.path) as file, zipfile.ZipFile(file) as archive:
        if not {"X.npy", "y.npy"} <= set(archive.namelist()):
            raise InputError("an npz file must contain EnergyFlow's arrays X and y")
        with archive.open("y.npy") as stream:
            labels = npy.read_array(stream).astype(np.int64)
        with archive.open("X.npy") as stream:
            is_version_1 = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
            shape, is_fortran_order, dtype = read_header(stream)
            if (
                shape[::2] != (*labels.shape, 4)
                or len(shape) != 3
                or is_fortran_order
                or dtype.kind != "f"
            ):
                raise InputError(
                    "expected EnergyFlow's layout, with X as C-ordered floats of shape "
                    f"(jets, particles, 4) and y of shape (jets,); found X of shape {shape} "
                    f"and dtype {dtype}, and y of shape {labels.shape}"
                )
            yield stream, np.dtype((dtype, shape[1:])), labels
