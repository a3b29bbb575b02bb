"""The particles of an event in Pythia's record."""

import ctypes

import numpy as np
import pythia8mc

from showerproof.arrays import Floats, Ints
from showerproof.errors import WorkError
from showerproof.jets.kinematics import compute_pt
from showerproof.jets.particles import B_HADRONS
from showerproof.samples.generators.base import ShowerRun
from showerproof.samples.records import NO_PARTICLES, ParticleList
from showerproof.samples.truth import select_truth

__all__ = ["extract_particles"]


_ENTRY_TYPE = np.dtype(
    {
        "names": ["id", "status", "p4"],
        "formats": [np.int32, np.int32, (np.float64, 4)],
        "offsets": [8, 12, 40],
        "itemsize": 168,
    }
)
"""Part of the C++ class Particle in Pythia 8.315."""


class _PythiaRecord:
    """Pythia's event as an `EventRecord`.

    Calling Pythia for each entry would take a third as long as generating the event, and so would
    its `nextBatch`. The entries are therefore copied from the memory of its vector.
    """

    def __init__(self, event: pythia8mc.Event) -> None:
        self._event, first, last = event, event[0], event.back()
        start, size_bytes = _get_address(first), event.size() * _ENTRY_TYPE.itemsize
        if _get_address(last) + _ENTRY_TYPE.itemsize != start + size_bytes:
            raise WorkError("this build of pythia8mc has another layout of its event record")
        self._entries = np.frombuffer(ctypes.string_at(start, size_bytes), _ENTRY_TYPE)
        self.pdg: Ints = self._entries["id"].copy()

    def find_children(self, index: int) -> list[int]:
        children: list[int] = self._event[index].daughterList()
        return children

    def compute_pt(self, indices: Ints) -> Floats:
        return compute_pt(self._entries["p4"][indices])

    def take_particles(self, indices: Ints) -> ParticleList:
        return ParticleList(self._entries["p4"][indices], self.pdg[indices])

    def select_stable_particles(self) -> ParticleList:
        return self.take_particles(np.flatnonzero(self._entries["status"] > 0))


def _get_address(particle: pythia8mc.Particle) -> int:
    """Return the address of the C++ object, which pybind11 stores after the object's header."""
    return ctypes.c_size_t.from_address(id(particle) + object.__basicsize__).value


def extract_particles(
    event: pythia8mc.Event, run: ShowerRun
) -> tuple[ParticleList, dict[str, ParticleList]]:
    """Return the stable particles and the truth collections, or none for too few B hadrons."""
    record = _PythiaRecord(event)
    truth = select_truth(record, run.selection, run.labels_flavour)
    if len(truth[B_HADRONS].pdg) < run.selection.b_hadrons:
        return NO_PARTICLES, {}
    return record.select_stable_particles(), truth
