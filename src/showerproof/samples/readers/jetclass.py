"""The reader of jets in the Particle Transformer's layout, in ROOT or parquet.

That is the layout of JetClass and JetClass-II, in which QCD is the background, and of the
converted top-tagging and quark/gluon datasets, in which `label` is 0 for the background.
"""

from collections.abc import Iterator
from dataclasses import replace

import awkward as ak
import numpy as np

from showerproof.arrays import Ints
from showerproof.jets.particles import Events
from showerproof.samples.columns import convert_particle_columns, flatten_to_numpy
from showerproof.samples.readers.input_file import EntryRange, InputFile
from showerproof.samples.readers.jet_sets import select_labelled_jets
from showerproof.samples.readers.tables import Table, check_columns, open_table, split_table

__all__ = ["read_events", "read_table", "split_file"]

_MOMENTUM_COLUMNS = {"px": "part_px", "py": "part_py", "pz": "part_pz", "energy": "part_energy"}
_FLAG_IDS = {"part_isPhoton": 22, "part_isElectron": -11, "part_isMuon": -13}
"""The PDG ID of the neutral or positive particle that each flag marks."""

_PROCESSES = ("QCD", "Hbb", "Hcc", "Hgg", "H4q", "Hqql", "Zqq", "Wqq", "Tbqq", "Tbl")
_ONE_HOT_COLUMNS = [f"label_{process}" for process in _PROCESSES]
_FIRST_QCD_LABEL = 161  # JetClass-II


split_file = split_table


def read_events(input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the jets in `entry_range`."""
    with open_table(input_file) as table:
        yield from read_table(table, input_file, entry_range)


def read_table(table: Table, input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the jets of an open table."""
    names = table.column_names
    label_columns = [name for name in ("jet_label", "label") if name in names][:1]
    species_columns = ["part_pid"] if "part_pid" in names else ["part_charge", *_FLAG_IDS]
    required_columns = [*_MOMENTUM_COLUMNS.values(), *(label_columns or _ONE_HOT_COLUMNS)]
    check_columns(table, required_columns)
    columns = [*required_columns, *(name for name in species_columns if name in names)]
    for event_indices, rows in table.iter_batches(columns, entry_range):
        constituents = convert_particle_columns(
            {key: rows[name] for key, name in _MOMENTUM_COLUMNS.items()}
        )
        constituents = replace(constituents, pdg=_get_pdg_ids(rows, len(constituents.pdg)))
        if label_columns:
            labels = ak.to_numpy(rows[label_columns[0]])
        else:
            labels = np.argmax([ak.to_numpy(rows[name]) for name in _ONE_HOT_COLUMNS], axis=0)
        is_background = labels >= _FIRST_QCD_LABEL if "jet_label" in names else labels == 0
        yield select_labelled_jets(constituents, event_indices, labels, is_background, input_file)


def _get_pdg_ids(rows: ak.Array, particle_count: int) -> Ints:
    """Return the stored IDs, or those of the flags, with hadrons as charged pions and K0L."""
    if "part_pid" in rows.fields:
        return flatten_to_numpy(rows["part_pid"]).astype(np.int32)
    if "part_charge" not in rows.fields:
        return np.zeros(particle_count, np.int32)
    charge = np.sign(flatten_to_numpy(rows["part_charge"]))
    pdg = np.where(charge, 211, 130 if "part_isPhoton" in rows.fields else 0)
    for name in _FLAG_IDS.keys() & rows.fields:
        pdg[flatten_to_numpy(rows[name]) != 0] = _FLAG_IDS[name]
    return np.where(charge < 0, -pdg, pdg).astype(np.int32)
