"""The truth collections of an event record, defined alike for every generator.

Only PDG IDs, momenta and the links from particles to their children are used, since each
generator has its own status codes.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from showerproof.arrays import Floats, Ints, Mask
from showerproof.jets.kinematics import compute_mass
from showerproof.jets.particles import B_HADRONS, C_HADRONS, PARTONS, RESONANCES
from showerproof.jets.settings import Selection
from showerproof.jets.species import is_b_hadron, is_c_hadron, is_shower_parton
from showerproof.jets.truth_labels import MIN_HADRON_PT
from showerproof.samples.records import ParticleList

__all__ = ["EventRecord", "select_truth"]

_DEFAULT_RESONANCE_IDS = 6, 23, 24, 25
_MIN_PARTON_PT = 10.0
_MASS_SQUARED_TOLERANCE = 1.0
"""In GeV squared, above the rounding error of momenta in single precision."""
_GLUON, _PHOTON = 21, 22


class EventRecord(Protocol):
    """All entries of one event."""

    @property
    def pdg(self) -> Ints:
        """The PDG ID of each entry."""

    def find_children(self, index: int) -> Sequence[int]:
        """Return the entries that come directly from the entry `index`."""

    def compute_pt(self, indices: Ints) -> Floats:
        """Return the transverse momentum of some entries."""

    def take_particles(self, indices: Ints) -> ParticleList:
        """Return some entries."""


def select_truth(
    record: EventRecord, selection: Selection, labels_flavour: bool
) -> dict[str, ParticleList]:
    """Return the truth collections. B* -> B, or a B that mixes, counts as one B hadron."""
    is_b = is_b_hadron(record.pdg)
    last_b_indices = [
        i for i in np.flatnonzero(is_b).tolist() if not is_b[record.find_children(i)].any()
    ]
    truth = {B_HADRONS: record.take_particles(np.array(last_b_indices, np.int64))}
    if selection.needs_match:
        ids = (selection.resonance,) if selection.resonance else _DEFAULT_RESONANCE_IDS
        truth[RESONANCES] = record.take_particles(np.fromiter(_iter_decays(record, ids), np.int64))
    if labels_flavour:
        truth[C_HADRONS] = _select_hard_particles(record, is_c_hadron(record.pdg), MIN_HADRON_PT)
        truth[PARTONS] = _select_hard_particles(
            record, is_shower_parton(record.pdg), _MIN_PARTON_PT
        )
    return truth


def _select_hard_particles(record: EventRecord, mask: Mask, min_pt: float) -> ParticleList:
    """Omit spacelike entries, such as the incoming partons of Herwig's shower."""
    indices = np.flatnonzero(mask)
    p4, pdg = record.take_particles(indices[record.compute_pt(indices) >= min_pt])
    is_timelike = p4[:, 3] >= (1 - 1e-5) * np.linalg.norm(p4[:, :3], axis=1)
    return ParticleList(p4[is_timelike], pdg[is_timelike])


def _iter_decays(record: EventRecord, resonance_ids: Sequence[int]) -> Iterator[int]:
    """Yield the last copy of each resonance that decays to partons alone, and those partons.

    A resonance from the decay of another, such as the W boson of a top quark, is left out.
    """
    decays, nested_indices = {}, set[int]()
    for index in np.flatnonzero(np.isin(np.abs(record.pdg), resonance_ids)).tolist():
        children = record.find_children(index)
        if record.pdg[index] not in record.pdg[children]:
            decays[index] = list(_iter_products(record, index, visited := {index}))
            nested_indices |= visited - {index}
    for index, products in decays.items():
        if (
            index not in nested_indices
            and products
            and is_shower_parton(record.pdg[products]).all()
        ):
            yield from (index, *products)


def _iter_products(record: EventRecord, index: int, visited: set[int]) -> Iterator[int]:
    """Yield the ends of a decay chain, without the radiation that some generators attach to it."""
    children = [child for child in record.find_children(index) if child not in visited]
    visited.update(children)
    main_children = [child for child in children if record.pdg[child] not in (_GLUON, _PHOTON)]
    for child in main_children or children:
        pdg = abs(record.pdg[child])
        is_resonance = pdg == 6 or _PHOTON < pdg < 100 or pdg > 1_000_000
        if is_resonance and len(record.find_children(child)):
            yield from _iter_products(record, child, visited)
        else:
            yield _find_last_on_shell_copy(record, child, visited)


def _find_last_on_shell_copy(record: EventRecord, index: int, visited: set[int]) -> int:
    """Follow a particle's copies until it branches or acquires the mass of its shower.

    In Herwig the first copy lacks the recoil of initial-state radiation. The last has the momentum
    of its whole shower, which points closer to the resonance.
    """
    while len(children := record.find_children(index)) == 1 and children[0] not in visited:
        p4, pdg = record.take_particles(np.array([index, *children]))
        if pdg[0] != pdg[1] or np.ptp(compute_mass(p4) ** 2) > _MASS_SQUARED_TOLERANCE:
            break
        visited.add(index := children[0])
    return index
