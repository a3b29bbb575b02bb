"""The properties of the particles in an LHE file, from its header or else from Pythia's table."""

from functools import cache

import numpy as np

from showerproof.errors import InputError
from showerproof.jets.species import is_invisible
from showerproof.samples.hard_setup import ParticleData
from showerproof.samples.processes.slha import DecayChannel, Slha
from showerproof.samples.pythia_setup import PYTHIA_COLOUR_TYPES, configure_pythia

__all__ = ["ParticleTable"]

_TOP, _HIGGS = 6, 25
_HEAVY_STANDARD_IDS = _TOP, 23, 24, _HIGGS
_DEFAULT_HIGGS_CHANNELS = [DecayChannel(1.0, (5, -5))]
_COLOURS_BY_TYPE = {colour_type: colour for colour, colour_type in PYTHIA_COLOUR_TYPES.items()}


class ParticleTable:
    """The particle data of a run, and the channels of the decays that precede showering."""

    def __init__(self, slha: Slha) -> None:
        self.slha = slha
        self._pythia = configure_pythia([])
        self._defaults = self._pythia.particleData
        self.describe_particle = cache(self._describe_particle)
        self.get_channels = cache(self._get_channels)

    def is_new(self, pdg: int) -> bool:
        """Return whether the particle is beyond the Standard Model."""
        is_hadron = abs(pdg) < 1_000_000 and self._defaults.isHadron(pdg)
        return not (is_hadron or abs(pdg) in (*range(1, 7), *range(11, 17), *range(21, 26)))

    def get_colour(self, pdg: int) -> int:
        """Return the SU(3) representation: 1, 3, -3 or 8."""
        colour = self.describe_particle(abs(pdg)).colour
        return -colour if pdg < 0 and abs(colour) == 3 else colour

    def get_mass(self, pdg: int) -> float:
        """Return the nominal mass. Light particles have Pythia's, which its shower assumes."""
        return self.describe_particle(abs(pdg)).mass

    def describe_undecayed(self, pdg: int) -> ParticleData:
        """Return the data of a new particle that remains undecayed, with what a shower must do."""
        particle, width = self.describe_particle(abs(pdg)), self.slha.widths.get(abs(pdg))
        has_default_decays = self._defaults.mayDecay(pdg) and self._defaults.canDecay(pdg)
        if width != 0 and has_default_decays and self._defaults.mWidth(pdg) > 0:
            return particle._replace(fate="decayed by Pythia")
        if width:
            raise InputError(
                f"the particle {abs(pdg)} is undecayed and has a width, but the header's DECAY "
                "table has no channels. Add them, or decay it in the matrix-element generator"
            )
        is_neutral = particle.colour == 1 and not particle.three_charge
        if not particle.is_in_pythia and is_neutral != is_invisible(np.array([pdg]))[0]:
            raise InputError(
                f"the new particle {abs(pdg)} is stable, and its ID does not tell whether jets "
                "contain it. Use the PDG's ID for a particle of its kind, such as 52 or 1000015"
            )
        return particle._replace(fate="stable")

    def _describe_particle(self, pdg: int) -> ParticleData:
        defaults, numbers = self._defaults, self.slha.quantum_numbers.get(pdg)
        if defaults.isParticle(pdg):
            colour = _COLOURS_BY_TYPE[defaults.colType(pdg)]
            numbers = {1: defaults.chargeType(pdg), 2: defaults.spinType(pdg), 3: colour}
            numbers[4] = defaults.hasAnti(pdg)
        elif numbers is None:
            raise InputError(
                f"the particle {pdg} is unknown, and the header has no QNUMBERS for it"
            )
        uses_header_mass = self.is_new(pdg) or pdg in _HEAVY_STANDARD_IDS
        return ParticleData(
            pdg=pdg,
            mass=(self.slha.masses if uses_header_mass else {}).get(pdg, defaults.m0(pdg)),
            width=self.slha.widths.get(pdg, defaults.mWidth(pdg)),
            three_charge=numbers.get(1, 0),
            spin_states=numbers.get(2, 1),
            colour=numbers.get(3, 1),
            has_antiparticle=bool(numbers.get(4, 0)),
            is_in_pythia=defaults.isParticle(pdg),
        )

    def _get_channels(self, pdg: int) -> list[DecayChannel]:
        """Return the channels in which to decay a particle, or none to leave it to the shower."""
        if not (self.is_new(pdg) or abs(pdg) in _HEAVY_STANDARD_IDS):
            return []
        channels = self.slha.channels.get(pdg) or [
            channel._replace(daughters=tuple(map(self._conjugate, channel.daughters)))
            for channel in self.slha.channels.get(-pdg, [])
        ]
        if self.is_new(pdg) and self.slha.widths.get(abs(pdg)) == 0:
            return []
        # The generators decay top quarks to bW with the correct angular correlations.
        if abs(pdg) == _TOP and channels and not self.get_channels(24):
            total = sum(channel.branching_ratio for channel in channels)
            ratios = (ratio for ratio, ids in channels if sorted(map(abs, ids)) == [5, 24])
            return [] if sum(ratios) > 0.99 * total else channels
        return channels or (_DEFAULT_HIGGS_CHANNELS if pdg == _HIGGS else [])

    def _conjugate(self, pdg: int) -> int:
        return -pdg if self.describe_particle(abs(pdg)).has_antiparticle else pdg
