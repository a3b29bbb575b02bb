"""What a shower generator must know about all hard events of a class."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from showerproof.errors import InputError

__all__ = ["HardSetup", "ParticleData", "check_equal_beams", "merge_setups"]


class ParticleData(NamedTuple):
    """The properties of one species."""

    pdg: int
    mass: float
    width: float
    three_charge: int
    spin_states: int
    colour: int
    """The SU(3) representation, such as 1, 3 or 8."""
    has_antiparticle: bool
    is_in_pythia: bool
    fate: Literal["decayed", "stable", "decayed by Pythia"] = "decayed"
    """Whether the hard events contain its decay, and else what the shower must do with it."""


class HardSetup(NamedTuple):
    """The beams, the matching scheme and the new particles of some hard events."""

    beam_energies: tuple[float, float]
    """The energies of the two proton beams, in GeV."""
    is_powheg: bool = False
    """Whether the events include the hardest emission, so that showers must start below it."""
    matched_shower: str | None = None
    """For MC@NLO events, MadGraph's name of the shower whose emissions were subtracted."""
    born_parton_count: int = 0
    """For MC@NLO events, the outgoing coloured particles of the Born process."""
    new_particles: tuple[ParticleData, ...] = ()

    @classmethod
    def from_json(cls, values: Sequence[Any]) -> Self:
        """Restore a setup from the nested lists that JSON makes of it."""
        energies, *scheme, particles = values
        return cls._make([tuple(energies), *scheme, tuple(map(ParticleData._make, particles))])


def check_equal_beams(setups: Sequence[HardSetup], paths: Sequence[str]) -> None:
    """Raise `InputError` unless the files at `paths` have the same beam energies."""
    for setup, path in zip(setups, paths, strict=True):
        energies, first_energies = setup.beam_energies, setups[0].beam_energies
        if not np.allclose(energies, first_energies, rtol=1e-4):
            raise InputError(
                f"{path}: its beams have {energies[0]:g} and {energies[1]:g} GeV, but those of "
                f"{paths[0]} have {first_energies[0]:g} and {first_energies[1]:g} GeV"
            )


def merge_setups(setups: Sequence[HardSetup], paths: Sequence[str]) -> HardSetup:
    """Return the setup of a class's files. Raise `InputError` if no single one suits them all."""
    check_equal_beams(setups, paths)
    particles: dict[int, ParticleData] = {}
    for setup, path in zip(setups, paths, strict=True):
        if setup[1:-1] != setups[0][1:-1]:
            raise InputError(f"{path}: its NLO matching differs from that of {paths[0]}")
        for particle in setup.new_particles:
            known = particles.setdefault(particle.pdg, particle)
            if {known.fate, particle.fate} == {"stable", "decayed by Pythia"}:
                raise InputError(
                    f"{path}: the particle {particle.pdg} is stable in only some files"
                )
            particles[particle.pdg] = particle if known.fate == "decayed" else known
    return setups[0]._replace(new_particles=tuple(particles.values()))
