"""The reader of flat files, using the user's column map or the built-in one for PFNano."""

from collections.abc import Iterator

import awkward as ak
import numpy as np

from showerproof.arrays import Ints
from showerproof.errors import InputError
from showerproof.jets.particles import B_HADRONS, Events, Particles, TruthCollections
from showerproof.samples.columns import convert_particle_columns
from showerproof.samples.event_checks import check_pdg_ids
from showerproof.samples.readers.branches import get_branch_name, read_event_values
from showerproof.samples.readers.input_file import NO_HARD_EVENT_ID, EntryRange, InputFile
from showerproof.samples.readers.pfnano import PFNANO_COLUMNS, check_gen_candidates
from showerproof.samples.readers.settings import Columns, Momenta
from showerproof.samples.readers.tables import Table, check_columns, open_table, split_table

__all__ = ["read_events", "read_table", "split_file"]


_NANOAOD_MESSAGE = (
    "the file is NanoAOD, whose GenPart collection is pruned: most stable particles are "
    "missing, so it cannot be clustered. Use PFNano, which has GenCands"
)

split_file = split_table


def read_events(input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the events in `entry_range` in batches."""
    with open_table(input_file) as table:
        yield from read_table(table, input_file, entry_range)


def read_table(table: Table, input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the events of an open table."""
    columns = input_file.reading.columns or _detect_columns(table.column_names)
    if weight_name := input_file.reading.weight:
        if input_file.reading.columns and columns.weight not in (None, weight_name):
            raise InputError("`weight` and `columns.weight` name different columns; remove one")
        columns = columns.model_copy(update={"weight": weight_name})
    if columns.pt == "GenPart_pt":
        raise InputError(_NANOAOD_MESSAGE)
    if columns.pt == PFNANO_COLUMNS.pt:
        check_gen_candidates(table, input_file.jets.radius)
    if not columns.b_hadrons:
        input_file.check_b_hadrons_not_required("the file contains only stable particles")
    names = [
        *columns.get_column_map().values(),
        columns.status,
        *map(get_branch_name, filter(None, [columns.weight, input_file.reading.weight_factor])),
        columns.hard_event,
    ]
    names += columns.b_hadrons.get_column_map().values() if columns.b_hadrons else []
    requested_columns = list(dict.fromkeys(filter(None, names)))
    check_columns(table, requested_columns)
    for event_indices, rows in table.iter_batches(requested_columns, entry_range):
        yield _convert_rows(rows, event_indices, columns, input_file)


def _detect_columns(column_names: list[str]) -> Columns:
    if "GenCands_pt" in column_names:
        return PFNANO_COLUMNS
    if "GenPart_pt" in column_names:
        raise InputError(_NANOAOD_MESSAGE)
    raise InputError(
        "unknown column layout; set `columns` to map the file's columns, which include "
        + ", ".join(column_names[:30])
    )


def _convert_rows(
    rows: ak.Array, event_indices: Ints, columns: Columns, input_file: InputFile
) -> Events:
    scale = input_file.get_gev_factor()

    def convert_particles(momenta: Momenta, status: str | None = None) -> Particles:
        names = momenta.get_column_map() | ({"status": status} if status else {})
        return convert_particle_columns({key: rows[name] for key, name in names.items()}, scale)

    particles = convert_particles(columns, columns.status)
    if columns.pdg:
        check_pdg_ids(particles, columns.pdg)
    return Events(
        particles,
        TruthCollections(
            {B_HADRONS: convert_particles(columns.b_hadrons)} if columns.b_hadrons else {}
        ),
        read_event_values(rows, columns.weight, 1.0).astype(np.float64)
        * read_event_values(rows, input_file.reading.weight_factor, 1.0),
        event_indices,
        read_event_values(rows, columns.hard_event, NO_HARD_EVENT_ID).astype(np.int64),
        np.full(len(rows), columns.rows == "jets"),
    )
