"""An event record as a graph of particles and their decays."""

from typing import NamedTuple, Self

import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.jets.kinematics import compute_pt
from showerproof.jets.species import is_parton
from showerproof.samples.records import ParticleList

__all__ = ["EventGraph"]


_MIN_SHOWERED_ENTRIES = 20


class EventGraph(NamedTuple):
    """A full event record. Only status 1 and the decay links are independent of the generator."""

    p4: Floats
    pdg: Ints
    status: Ints
    start_vertex: Ints
    """The ID of the vertex that produces each particle, or -1."""
    end_vertex: Ints
    """The ID of the vertex at which each particle ends, or -2."""

    @classmethod
    def from_links(cls, p4: Floats, pdg: Ints, status: Ints, source: Ints, target: Ints) -> Self:
        """Build the graph from HepMC's links, each of which points from `source` to `target`.

        Particle IDs count up from 1 and vertex IDs count down from -1.
        """
        is_outgoing, is_incoming = source < 0, source > 0
        start_vertex, end_vertex = np.full(len(pdg), -1), np.full(len(pdg), -2)
        start_vertex[target[is_outgoing] - 1] = -source[is_outgoing]
        end_vertex[source[is_incoming] - 1] = -target[is_incoming]
        return cls(p4, pdg, status, start_vertex, end_vertex)

    @classmethod
    def from_mothers(cls, p4: Floats, pdg: Ints, status: Ints, mother_index: Ints) -> Self:
        """Build the graph from the index of each particle's first mother (negative if it has none).

        Delphes files differ in how they list daughters, but a decay product always has one mother.
        """
        return cls(p4, pdg, status, mother_index, np.arange(len(pdg)))

    def lacks_particles(self) -> bool:
        """Return whether the stable particles of a hadronised event may be only part of all."""
        is_stable, is_beam = self.status == 1, self.status == 4
        if beam_p4 := self.p4[is_beam].tolist():
            # Sherpa lists each beam twice, so take the most energetic one of each direction.
            energy = sum(max([0, *(e for *_, pz, e in beam_p4 if pz * s > 0)]) for s in (1, -1))
            if self.p4[:, 3] @ is_stable > 0.9 * energy:
                return False
        elif is_stable.all():
            return False
        stable_pdg = self.pdg[is_stable]
        is_showered = len(self.pdg) >= _MIN_SHOWERED_ENTRIES or (np.abs(stable_pdg) < 100).all()
        return bool(is_showered and len(stable_pdg) and not is_parton(stable_pdg).any())

    def select_stable_particles(self) -> ParticleList:
        """Return the final-state particles, which have status 1."""
        return self.take_particles(np.flatnonzero(self.status == 1))

    def find_children(self, index: int) -> list[int]:
        """Return the particles that leave the vertex at which the particle `index` ends."""
        children: list[int] = np.flatnonzero(self.start_vertex == self.end_vertex[index]).tolist()
        return children

    def compute_pt(self, indices: Ints) -> Floats:
        """Return the transverse momentum of some particles."""
        return compute_pt(self.p4[indices])

    def take_particles(self, indices: Ints) -> ParticleList:
        """Return some particles."""
        return ParticleList(self.p4.take(indices, axis=0), self.pdg[indices])
