"""Decays of the resonances that an LHE event leaves undecayed, so that all showers share them.

Decays are uniform in phase space, and daughters have their nominal masses.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import vector

from showerproof.arrays import Floats
from showerproof.errors import InputError
from showerproof.samples.processes.particle_table import ParticleTable

__all__ = ["decay_resonances"]

_MAX_DAUGHTERS = 6
_MAX_CLOSED_FRACTION = 1e-3
_PARENT = -1


def decay_resonances(rows: Floats, table: ParticleTable, rng: np.random.Generator) -> Floats:
    """Return the LHE `rows`, with the products of every particle that has a decay table."""
    index = 0
    while index < len(rows):
        if rows[index, 1] == 1 and table.get_channels(int(rows[index, 0])):
            daughters = _choose_daughters(int(rows[index, 0]), rows[index, 10], table, rng)
            masses = [table.get_mass(pdg) for pdg in daughters]
            parent = vector.obj(
                **dict(zip("xyz", rows[index, 6:9], strict=True)), tau=rows[index, 10]
            )
            new_rows = np.zeros((len(daughters), rows.shape[1]))
            new_rows[:, 0], new_rows[:, 1:4] = daughters, (1, index + 1, index + 1)
            new_rows[:, 4:6] = _assign_colours(rows, index, daughters, table)
            new_rows[:, 6:10] = [(p.x, p.y, p.z, p.t) for p in _sample_momenta(parent, masses, rng)]
            new_rows[:, 10], new_rows[:, 12] = masses, 9
            rows = np.vstack([rows, new_rows])
            rows[index, 1] = 2
        index += 1
    return rows


def _choose_daughters(
    pdg: int, mass: float, table: ParticleTable, rng: np.random.Generator
) -> tuple[int, ...]:
    """Sample a channel that is open at `mass`, which may be in the tail of the resonance."""
    channels = table.get_channels(pdg)
    ratios = np.array([channel.branching_ratio for channel in channels])
    thresholds = np.array([sum(map(table.get_mass, channel.daughters)) for channel in channels])
    is_closed = thresholds >= mass
    is_always_closed = is_closed & (thresholds >= table.slha.masses.get(abs(pdg), mass))
    if is_closed.all() or ratios @ is_always_closed > _MAX_CLOSED_FRACTION * ratios.sum():
        channel = channels[np.argmax(ratios * is_closed)]
        raise InputError(
            f"the mass of the particle {pdg}, {mass:.3g} GeV, is too low for its decay to "
            f"{list(channel.daughters)}. Give it a DECAY table with open channels in the header"
        )
    probabilities = ratios * ~is_closed / (ratios @ ~is_closed)
    daughters = channels[
        rng.choice(len(ratios), p=probabilities) if len(ratios) > 1 else 0
    ].daughters
    if len(daughters) > _MAX_DAUGHTERS:
        raise InputError(f"a decay of the particle {pdg} has more than {_MAX_DAUGHTERS} daughters")
    return daughters


def _sample_momenta(parent: Any, masses: Sequence[float], rng: np.random.Generator) -> list[Any]:
    """Return the daughters' four-vectors, from two-body decays through intermediate systems."""
    system_masses = _sample_system_masses(parent.tau, np.array(masses), rng)
    momenta = []
    for index in range(len(masses) - 1):
        remainder_mass, direction = system_masses[index + 1], rng.normal(size=3)
        size = _compute_momentum(system_masses[index], masses[index], remainder_mass)
        x, y, z = direction / np.linalg.norm(direction) * size
        momenta.append(vector.obj(x=x, y=y, z=z, tau=masses[index]).boost_p4(parent))
        parent = vector.obj(x=-x, y=-y, z=-z, tau=remainder_mass).boost_p4(parent)
    return [*momenta, parent]


def _sample_system_masses(parent_mass: float, masses: Floats, rng: np.random.Generator) -> Floats:
    """Return, for each daughter, the invariant mass of the system of it and all later ones."""
    minima = np.cumsum(masses[::-1])[::-1]
    free_energy = parent_mass - minima[0]
    max_weight = _compute_momentum(minima[:-1] + free_energy, masses[:-1], minima[1:]).prod()
    while True:
        fractions = np.sort(rng.random(len(masses) - 2))[::-1]
        systems: Floats = minima + free_energy * np.array([1, *fractions, 0])
        weight = _compute_momentum(systems[:-1], masses[:-1], systems[1:]).prod()
        if len(masses) == 2 or rng.random() * max_weight < weight:
            return systems


def _compute_momentum(mass: Any, mass1: Any, mass2: Any) -> Any:
    """Return the momentum of the products of a two-body decay at rest."""
    product = (mass**2 - (mass1 + mass2) ** 2) * (mass**2 - (mass1 - mass2) ** 2)
    return np.sqrt(np.maximum(product, 0)) / (2 * mass)


def _assign_colours(
    rows: Floats, index: int, daughters: Sequence[int], table: ParticleTable
) -> Floats:
    """Return each daughter's colour and anticolour tags.

    The parent counts as an outgoing particle of the conjugate representation. All octets lie on
    the first string, and further triplets are paired with antitriplets in their order.
    """
    pdg = int(rows[index, 0])
    colours = {_PARENT: table.get_colour(-pdg), **dict(enumerate(map(table.get_colour, daughters)))}
    triplets, antitriplets, octets = ([i for i in colours if colours[i] == c] for c in (3, -3, 8))
    if abs(colours[_PARENT]) == 3:  # the heaviest daughter of its kind continues its colour line
        partners = triplets if _PARENT in antitriplets else antitriplets
        partners.sort(key=lambda i: -table.get_mass(daughters[i]))
    has_valid_strings = len(triplets) == len(antitriplets) and (triplets or len(octets) != 1)
    if not has_valid_strings or set(colours.values()) - {1, 3, -3, 8}:
        raise InputError(
            f"the colour flow of the decay {pdg} -> {list(daughters)} is not supported; "
            "decay the particle in the matrix-element generator"
        )
    first_string = [*triplets[:1], *octets, *(antitriplets[:1] or octets[:1])]
    links = [*pairwise(first_string), *zip(triplets[1:], antitriplets[1:], strict=True)]
    tags, first_new_tag = np.zeros((len(daughters) + 1, 2)), max(rows[:, 4:6].max(), 500) + 1
    for offset, (source, target) in enumerate(links):
        parent_tags = {source: rows[index, 5], target: rows[index, 4]}
        tags[source, 0] = tags[target, 1] = parent_tags.get(_PARENT, first_new_tag + offset)
    return tags[:_PARENT]
