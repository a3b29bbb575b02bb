"""The reader of the generator-level particles in a Delphes file."""

from collections.abc import Collection, Iterator, Mapping

import awkward as ak
import numpy as np

from showerproof.arrays import Ints
from showerproof.errors import InputError
from showerproof.jets.particles import Events
from showerproof.samples.columns import convert_particle_columns, flatten_to_numpy
from showerproof.samples.event_graph import EventGraph
from showerproof.samples.opening import open_root
from showerproof.samples.readers.full_events import FullEvent, convert_events
from showerproof.samples.readers.input_file import EntryRange, InputFile, split_entries
from showerproof.samples.readers.tables import Table, open_table

__all__ = ["read_events", "read_table", "split_file"]

_TREE_NAME = "Delphes"
_MOMENTUM_BRANCHES = {"px": "Particle.Px", "py": "Particle.Py", "pz": "Particle.Pz"}
_EVENT_BRANCHES = [
    f"Event.{leaf}"
    for leaf in ("Weight", "Number", "X1", "X2", "CrossSection", "CrossSectionError")
]


def split_file(input_file: InputFile, _count_events: bool) -> list[EntryRange]:
    """Split the Delphes tree into entry ranges."""
    with open_root(input_file.path) as file:
        _check_particle_branch(file[_TREE_NAME])
        return split_entries(file[_TREE_NAME].num_entries)


def read_events(input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the events in `entry_range` in batches, without pile-up particles."""
    with open_table(input_file, _TREE_NAME) as table:
        yield from read_table(table, input_file, entry_range)


def read_table(table: Table, input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the events of an open Delphes tree."""
    _check_particle_branch(table.column_names)
    branches = {**_MOMENTUM_BRANCHES, "pdg": "Particle.PID"}
    # coffea's DelphesSchema omits the energy.
    has_energy = "Particle.E" in table.column_names
    branches |= {"energy": "Particle.E"} if has_energy else {"mass": "Particle.Mass"}
    optional_names = [n for n in (*_EVENT_BRANCHES, "Particle.IsPU") if n in table.column_names]
    names = [*branches.values(), "Particle.Status", "Particle.M1", *optional_names]
    for event_indices, rows in table.iter_batches(names, entry_range):
        yield from convert_events(_iter_full_events(rows, event_indices, branches), input_file)


def _check_particle_branch(branch_names: Collection[str]) -> None:
    if "Particle.PID" not in branch_names:
        raise InputError("the Delphes tree has no Particle branch")


def _iter_full_events(
    rows: ak.Array, event_indices: Ints, branches: Mapping[str, str]
) -> Iterator[FullEvent]:
    particles = convert_particle_columns({key: rows[name] for key, name in branches.items()})
    status, mother_index = (flatten_to_numpy(rows[f"Particle.{key}"]) for key in ("Status", "M1"))
    if "Particle.IsPU" in rows.fields:
        status = np.where(flatten_to_numpy(rows["Particle.IsPU"]), 0, status)
    defaults: list[float | Ints] = [1.0, event_indices, 0.0, 0.0, 0.0, 0.0]
    weight, event_number, x1, x2, cross_section, error = (
        _get_event_values(rows, name, default)
        for name, default in zip(_EVENT_BRANCHES, defaults, strict=True)
    )
    for row, event_index in enumerate(event_indices.tolist()):
        entries = slice(*particles.offsets[row : row + 2])
        graph = EventGraph.from_mothers(
            particles.p4[entries], particles.pdg[entries], status[entries], mother_index[entries]
        )
        yield FullEvent(
            event_index,
            int(event_number[row]),
            float(weight[row]),
            graph,
            momentum_fractions=(x1[row], x2[row]),
            cross_section=(cross_section[row], error[row]),
        )


def _get_event_values(rows: ak.Array, name: str, default: float | Ints) -> np.ndarray:
    """Return a leaf of the `Event` branch, which Delphes stores as a list of one entry."""
    defaults = np.broadcast_to(default, len(rows))
    if name not in rows.fields:
        return defaults
    values = ak.to_numpy(ak.firsts(rows[name]) if rows[name].ndim > 1 else rows[name])
    return np.where(np.ma.getmaskarray(values), defaults, np.ma.getdata(values))
