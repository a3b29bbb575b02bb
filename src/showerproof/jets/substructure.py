"""The substructure of a batch of jets, with expensive intermediate results cached."""

from functools import cached_property

import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.jets.alignment import align_constituents
from showerproof.jets.correlators import compute_energy_correlators
from showerproof.jets.kinematics import compute_coordinates
from showerproof.jets.lund import (
    Declusterings,
    compute_primary_declusterings,
    compute_primary_subjettiness,
)
from showerproof.jets.particles import Jets
from showerproof.jets.settings import Images
from showerproof.jets.species import get_charges
from showerproof.jets.subjettiness import compute_subjettiness, find_kt_axes

__all__ = ["Substructure"]


class Substructure:
    """Per-jet observables of a batch of jets. A ratio with a zero denominator is zero."""

    def __init__(self, jets: Jets) -> None:
        self.jets = jets
        self._offsets = jets.constituents.offsets
        self.pt_y_phi = jets.constituents.pt_y_phi
        self._correlators_by_beta: dict[float, Floats] = {}
        self._aligned_coordinates: dict[Images, Floats] = {}

    @cached_property
    def axis(self) -> Floats:
        """Rows of each jet's pT, rapidity and azimuth."""
        return compute_coordinates(self.jets.p4)

    @cached_property
    def emissions(self) -> Declusterings:
        """The primary Lund declusterings."""
        return compute_primary_declusterings(self.jets)

    @cached_property
    def _kt_axes(self) -> Ints:
        return find_kt_axes(self._offsets, self.jets.constituents.p4, self.pt_y_phi)

    def compute_aligned_coordinates(self, image_settings: Images) -> Floats:
        """Return a row of (Q1, Q2) per constituent: its coordinates in the jet image."""
        if image_settings not in self._aligned_coordinates:
            arrays = self._offsets, self.jets.constituents.p4, self.pt_y_phi, self.axis
            self._aligned_coordinates[image_settings] = align_constituents(
                *arrays, image_settings.subjet_radius, image_settings.centre == "jet-axis"
            )
        return self._aligned_coordinates[image_settings]

    def count_charged_constituents(self) -> Ints:
        """Return the number of charged constituents of each jet."""
        particles = self.jets.constituents
        return particles.sum(get_charges(particles.pdg) != 0).astype(np.int64)

    def compute_ptd(self) -> Floats:
        """Return pTD: the square root of the sum of pT^2, divided by the sum of pT."""
        particles, pt = self.jets.constituents, self.pt_y_phi[:, 0]
        return np.sqrt(particles.sum(pt**2)) / particles.sum(pt)

    def compute_tau(self, n: int, beta: float) -> Floats:
        """Return N-subjettiness, using exclusive kt axes with winner-take-all recombination."""
        return compute_subjettiness(
            self._offsets, self.pt_y_phi, self._kt_axes, n, beta, self.jets.radius
        )

    def compute_primary_tau(self, n: int, beta: float) -> Floats:
        """Return the primary N-subjettiness T_n."""
        return compute_primary_subjettiness(self.emissions, n, beta, self.jets.radius)

    def compute_tau_ratio(self, n: int, m: int) -> Floats:
        """Return tau_n / tau_m at beta = 1."""
        return _divide_or_zero(self.compute_tau(n, 1.0), self.compute_tau(m, 1.0))

    def compute_correlator(self, n: int, beta: float) -> Floats:
        """Return the energy correlation function e_n, for `n` equal to 2 or 3."""
        if beta not in self._correlators_by_beta:
            self._correlators_by_beta[beta] = compute_energy_correlators(
                self._offsets, self.pt_y_phi, beta
            )
        return self._correlators_by_beta[beta][:, n - 2]

    def compute_c2(self, beta: float) -> Floats:
        """Return C2 = e3 / e2^2."""
        return _divide_or_zero(
            self.compute_correlator(3, beta), self.compute_correlator(2, beta) ** 2
        )

    def compute_d2(self, beta: float) -> Floats:
        """Return D2 = e3 / e2^3."""
        return _divide_or_zero(
            self.compute_correlator(3, beta), self.compute_correlator(2, beta) ** 3
        )


def _divide_or_zero(numerator: Floats, denominator: Floats) -> Floats:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
