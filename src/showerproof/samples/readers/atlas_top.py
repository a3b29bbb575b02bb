"""The reader of ATLAS's open top-tagging dataset: HDF5 with zero-padded constituents in MeV."""

from collections.abc import Iterator

import numpy as np

from showerproof.errors import InputError
from showerproof.jets.particles import Events
from showerproof.samples.opening import open_hdf5
from showerproof.samples.readers.input_file import EntryRange, InputFile, split_entries
from showerproof.samples.readers.jet_sets import (
    JETS_PER_RANGE,
    convert_padded_jets,
    select_labelled_jets,
)
from showerproof.samples.records import EVENTS_PER_BATCH
from showerproof.spelling import suggest_name

__all__ = ["read_events", "split_file"]


_CONSTITUENT_DATASETS = "fjet_clus_pt", "fjet_clus_eta", "fjet_clus_phi", "fjet_clus_E"


def split_file(input_file: InputFile, _count_events: bool) -> list[EntryRange]:
    """Split the file into ranges of `JETS_PER_RANGE` jets."""
    with open_hdf5(input_file.path) as file:
        return split_entries(len(file["labels"]), JETS_PER_RANGE)


def read_events(input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the jets in `entry_range`. Top jets (label 1) are the signal. There are no charges.

    The dataset's own weights reshape the background for training, and are used only on request.
    """
    rows, weight_name = slice(entry_range.start, entry_range.stop), input_file.reading.weight
    with open_hdf5(input_file.path) as file:  # in one pass, since the file may be gzipped
        columns = [file[name][rows] for name in _CONSTITUENT_DATASETS]
        labels = file["labels"][rows].astype(np.int64)
        scalar_names = [name for name in file if getattr(file[name], "ndim", None) == 1]
        if weight_name and weight_name not in scalar_names:
            hint = suggest_name(weight_name, scalar_names)
            raise InputError(f"weight: the file has no dataset {weight_name!r} of numbers; {hint}")
        weight = file[weight_name][rows] if weight_name else np.ones(len(labels))
    for start in range(0, len(labels), EVENTS_PER_BATCH):
        batch = slice(start, start + EVENTS_PER_BATCH)
        pt, eta, phi, energy = (column[batch].astype(np.float64) for column in columns)
        yield select_labelled_jets(
            convert_padded_jets({"pt": pt, "eta": eta, "phi": phi, "energy": energy}),
            entry_range.start + start + np.arange(len(pt)),
            labels[batch],
            labels[batch] == 0,
            input_file,
            weight[batch].astype(np.float64),
            declares_mev=True,
        )
