"""Functions common to the readers of labelled, pre-clustered jet datasets."""

from collections.abc import Mapping
from dataclasses import replace

import awkward as ak
import numpy as np

from showerproof.arrays import Floats, Ints, Mask, compute_offsets
from showerproof.jets.particles import Events, Particles, TruthCollections
from showerproof.samples.columns import convert_particle_columns
from showerproof.samples.readers.input_file import NO_HARD_EVENT_ID, InputFile

__all__ = ["JETS_PER_RANGE", "convert_padded_jets", "remove_padding", "select_labelled_jets"]

JETS_PER_RANGE = 20_000


def remove_padding(p4: Floats, pdg: Ints) -> Particles:
    """Return the particles of zero-padded `p4` (jets, slots, 4) and `pdg` (jets, slots)."""
    is_particle = (p4 != 0).any(axis=2)
    return Particles(
        compute_offsets(is_particle.sum(axis=1)),
        p4[is_particle].astype(np.float64),
        pdg[is_particle].astype(np.int32),
    )


def convert_padded_jets(columns: Mapping[str, Floats]) -> Particles:
    """Return the particles of columns of shape (jets, slots), in which padding has a pt of zero."""
    is_particle = columns["pt"] != 0
    counts = is_particle.sum(axis=1)
    return convert_particle_columns(
        {name: ak.unflatten(values[is_particle], counts) for name, values in columns.items()}
    )


def select_labelled_jets(
    constituents: Particles,
    event_indices: Ints,
    labels: Ints,
    is_background: Mask,
    input_file: InputFile,
    weight: Floats | None = None,
    declares_mev: bool = False,
) -> Events:
    """Return the jets of the class `input_file.label`, as events that need no clustering."""
    input_file.check_b_hadrons_not_required("pre-clustered jets contain no B hadrons")
    jet_count = len(constituents)
    events = Events(
        replace(constituents, p4=constituents.p4 * input_file.get_gev_factor(declares_mev)),
        TruthCollections(),
        np.ones(jet_count) if weight is None else weight,
        event_indices,
        np.full(jet_count, NO_HARD_EVENT_ID),
        np.ones(jet_count, bool),
    )
    return events.take(np.flatnonzero(input_file.compute_class_mask(labels, is_background)))
