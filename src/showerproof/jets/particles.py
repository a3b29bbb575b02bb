"""Particles, events and jets as flat arrays with offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from showerproof.arrays import Floats, Ints, Mask, compute_offsets, compute_parent_indices
from showerproof.compiled import compile_kernel
from showerproof.jets.kinematics import compute_coordinates

__all__ = [
    "B_HADRONS",
    "C_HADRONS",
    "PARTONS",
    "RESONANCES",
    "Events",
    "Jets",
    "Particles",
    "TruthCollections",
]

B_HADRONS = "BHadron"
"""The truth collection of the bottom hadrons with no bottom hadron among their children."""
C_HADRONS, PARTONS = "CHadron", "Parton"
"""The truth collections of the charm hadrons, and of the hard quarks and gluons at every step."""
RESONANCES = "Resonance"
"""The truth collection in which each resonance is followed by the partons that it decays to."""


@dataclass(frozen=True)
class Particles:
    """A ragged array of particles. List `i` is the slice `offsets[i]:offsets[i + 1]`."""

    offsets: Ints
    p4: Floats
    """Rows of px, py, pz, E in GeV, as float64."""
    pdg: Ints

    @classmethod
    def from_lists(cls, p4: Sequence[Floats], pdg: Sequence[Ints]) -> Self:
        """Build the ragged array from one four-momentum array and one PDG id array per list."""
        return cls(
            compute_offsets(np.array([len(ids) for ids in pdg], np.int64)),
            np.concatenate([np.empty((0, 4)), *p4]),
            np.concatenate([np.empty(0, np.int32), *pdg]).astype(np.int32),
        )

    @classmethod
    def create_empty(cls, list_count: int) -> Self:
        """Return `list_count` empty lists."""
        return cls(np.zeros(list_count + 1, np.int64), np.empty((0, 4)), np.empty(0, np.int32))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the lists of `parts`, in order."""
        return cls(
            compute_offsets(np.concatenate([part.counts for part in parts])),
            np.concatenate([part.p4 for part in parts]),
            np.concatenate([part.pdg for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def counts(self) -> Ints:
        """The length of each list."""
        return np.diff(self.offsets)

    @cached_property
    def parent_index(self) -> Ints:
        """The list index of each particle."""
        return compute_parent_indices(self.offsets)

    @cached_property
    def pt_y_phi(self) -> Floats:
        """Rows of pT, rapidity and azimuth."""
        return compute_coordinates(self.p4)

    def sum(self, values: Floats | Mask) -> Floats:
        """Sum the per-particle `values` over each list."""
        return np.bincount(self.parent_index, values, len(self)).astype(np.float64)

    def take(self, indices: Ints) -> Self:
        """Return the lists at `indices`, in that order."""
        if np.array_equal(indices, np.arange(len(self))):
            return self
        offsets = compute_offsets(self.counts[indices])
        row_shifts = np.repeat(self.offsets[indices] - offsets[:-1], self.counts[indices])
        rows = np.arange(offsets[-1]) + row_shifts
        return type(self)(offsets, self.p4.take(rows, axis=0), self.pdg[rows])

    def where(self, mask: Mask) -> Self:
        """Return all lists, with only the particles for which `mask` is true."""
        if mask.all():
            return self
        cumulative_counts = compute_offsets(mask.astype(np.int64))
        offsets = cumulative_counts[self.offsets]
        return type(self)(offsets, self.p4.compress(mask, axis=0), self.pdg[mask])


class TruthCollections(dict[str, Particles]):
    """Named lists of generator-level particles, with one list for each event or jet.

    Jet finding associates them with jets as ghosts, and the event file stores each under its name.
    """

    def take(self, indices: Ints) -> Self:
        """Return the lists at `indices` of each collection."""
        return type(self)({name: particles.take(indices) for name, particles in self.items()})

    def get_collection(self, name: str, list_count: int) -> Particles:
        """Return one collection, or `list_count` empty lists if it is absent."""
        return self[name] if name in self else Particles.create_empty(list_count)


@dataclass(frozen=True)
class Events:
    """A batch of events: the input to jet finding."""

    particles: Particles
    """The stable particles."""
    truth: TruthCollections
    weight: Floats
    event_index: Ints
    """The zero-based index of each event in its file or stream."""
    hard_event: Ints
    """The hard-event id: equal for events from the same hard collision, across all showers."""
    is_jet: Mask
    """Whether the particles are the constituents of one jet, to be used without clustering."""
    cross_section: Floats | None = None
    """In a reader's batches, rows of the generator's running estimate and its error, in pb."""
    record_id: Ints | None = None
    """In a reader's batches, the ID from the incoming partons, even if `hard_event` is another."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the events of `parts`, in order."""
        truth = TruthCollections()
        for name in dict.fromkeys(name for part in parts for name in part.truth):
            collections = [part.truth.get_collection(name, len(part)) for part in parts]
            truth[name] = Particles.concatenate(collections)
        return cls(
            Particles.concatenate([part.particles for part in parts]),
            truth,
            np.concatenate([part.weight for part in parts]),
            np.concatenate([part.event_index for part in parts]),
            np.concatenate([part.hard_event for part in parts]),
            np.concatenate([part.is_jet for part in parts]),
        )

    @classmethod
    def create_empty(cls) -> Self:
        """Return a batch of no events."""
        ids = np.empty(0, np.int64)
        return cls(
            Particles.create_empty(0), TruthCollections(), np.empty(0), ids, ids, np.empty(0, bool)
        )

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def b_hadrons(self) -> Particles:
        """The truth collection `B_HADRONS`."""
        return self.truth.get_collection(B_HADRONS, len(self))

    def take(self, indices: Ints) -> Self:
        """Return the events at `indices`, in that order."""
        return type(self)(
            self.particles.take(indices),
            self.truth.take(indices),
            self.weight[indices],
            self.event_index[indices],
            self.hard_event[indices],
            self.is_jet[indices],
        )


@dataclass(frozen=True)
class Jets:
    """A batch of jets, sorted by event and then by descending pT."""

    constituents: Particles
    truth: TruthCollections
    """The truth particles that are ghost-associated with each jet."""
    event: Ints
    """The index of each jet's event in the batch that was clustered."""
    radius: float

    def __len__(self) -> int:
        return len(self.event)

    @property
    def b_hadrons(self) -> Particles:
        """The truth collection `B_HADRONS`."""
        return self.truth.get_collection(B_HADRONS, len(self))

    @cached_property
    def p4(self) -> Floats:
        """Rows of px, py, pz, E: the sums over constituents."""
        return _sum_four_momenta(self.constituents.offsets, self.constituents.p4)

    def take(self, indices: Ints) -> Self:
        """Return the jets at `indices`, in that order."""
        constituents, truth = self.constituents.take(indices), self.truth.take(indices)
        return type(self)(constituents, truth, self.event[indices], self.radius)


@compile_kernel
def _sum_four_momenta(offsets: Ints, p4: Floats) -> Floats:
    jet_p4 = np.zeros((len(offsets) - 1, 4))
    for jet in range(len(jet_p4)):
        for i in range(offsets[jet], offsets[jet + 1]):
            for k in range(4):
                jet_p4[jet, k] += p4[i, k]
    return jet_p4
