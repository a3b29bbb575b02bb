"""Single-event records from readers and generators, and their batching."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.jets.particles import Events, Particles, TruthCollections

__all__ = ["EVENTS_PER_BATCH", "NO_PARTICLES", "ParticleList", "Record", "batch_records"]

EVENTS_PER_BATCH = 500
"""The number of events in each batch that a reader or generator yields."""


class ParticleList(NamedTuple):
    """Four-momenta as rows of (px, py, pz, E) in GeV, and their PDG IDs."""

    p4: Floats
    pdg: Ints


NO_PARTICLES = ParticleList(np.empty((0, 4)), np.empty(0, np.int32))


class Record(NamedTuple):
    """One event. Its particles may be omitted if it has too few B hadrons for the selection."""

    event_index: int
    hard_event_id: int
    weight: float
    particles: ParticleList = NO_PARTICLES
    truth: Mapping[str, ParticleList] = {}
    """The truth collections by name, such as `B_HADRONS`."""


def batch_records(records: Iterable[Record]) -> Iterator[Events]:
    """Group `records` into batches of `EVENTS_PER_BATCH`, an efficient size for clustering."""
    iterator = iter(records)
    while batch := list(islice(iterator, EVENTS_PER_BATCH)):
        event_index, hard_event_id, weight, particles, truths = zip(*batch, strict=True)
        truth = TruthCollections()
        for name in dict.fromkeys(name for collections in truths for name in collections):
            lists = (collections.get(name, NO_PARTICLES) for collections in truths)
            truth[name] = Particles.from_lists(*zip(*lists, strict=True))
        yield Events(
            Particles.from_lists(*zip(*particles, strict=True)),
            truth,
            np.array(weight, np.float64),
            np.array(event_index, np.int64),
            np.array(hard_event_id, np.int64),
            np.zeros(len(batch), bool),
        )
