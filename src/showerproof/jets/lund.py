"""The primary Lund plane (Dreyer, Salam and Soyez, arXiv:1807.04758) and primary N-subjettiness."""

import math
from typing import NamedTuple

import numpy as np

from showerproof.arrays import Floats, Ints, compute_parent_indices
from showerproof.compiled import compile_kernel
from showerproof.jets.kinematics import compute_delta_r2, compute_mass, compute_pt
from showerproof.jets.particles import Jets
from showerproof.jets.reclustering import CAMBRIDGE, WHOLE_JET_RADIUS, recluster_particles

__all__ = ["Declusterings", "compute_primary_declusterings", "compute_primary_subjettiness"]


class Declusterings(NamedTuple):
    """Per-emission arrays. Jet `i` is the slice `offsets[i]:offsets[i + 1]`."""

    offsets: Ints
    delta: Floats
    """The rapidity-azimuth distance between the two branches."""
    kt: Floats
    """The softer branch's pT times `delta`, in GeV."""
    z: Floats
    """The softer branch's pT divided by the jet's pT."""
    splitting_fraction: Floats
    """The softer branch's pT divided by the sum of the pT of both branches."""
    mass: Floats
    """The invariant mass of the two branches."""

    @property
    def parent_index(self) -> Ints:
        """The jet index of each emission."""
        return compute_parent_indices(self.offsets)


def compute_primary_declusterings(jets: Jets) -> Declusterings:
    """Recluster with Cambridge/Aachen, then decluster along the harder branch, last merge first."""
    offsets, emission_rows = _decluster_jets(
        jets.constituents.offsets, jets.constituents.p4, jets.constituents.pt_y_phi
    )
    delta, softer_pt, harder_pt = emission_rows[:, :3].T
    jet_pt = np.repeat(compute_pt(jets.p4), np.diff(offsets))
    splitting_fraction = softer_pt / (softer_pt + harder_pt)
    return Declusterings(
        offsets,
        delta,
        softer_pt * delta,
        softer_pt / jet_pt,
        splitting_fraction,
        compute_mass(emission_rows[:, 3:]),
    )


def compute_primary_subjettiness(
    emissions: Declusterings, n: int, beta: float, radius: float
) -> Floats:
    """Return T_n, the sum of z (Delta / R)^beta over emissions, omitting the n - 1 largest terms.

    T_n is zero for a jet with fewer than `n` emissions. Kasieczka et al., arXiv:2007.04319.
    """
    return _sum_excluding_largest(
        emissions.offsets, emissions.z * (emissions.delta / radius) ** beta, n - 1
    )


@compile_kernel
def _decluster_jets(offsets: Ints, p4: Floats, pt_y_phi: Floats) -> tuple[Ints, Floats]:
    """Return the emission offsets, and rows of (Delta, softer pT, harder pT, px, py, pz, E).

    The four-momentum is the sum over both branches.
    """
    emission_offsets, emission_rows = np.zeros(len(offsets), np.int64), np.empty((len(p4), 7))
    for jet in range(len(offsets) - 1):
        start, stop = offsets[jet], offsets[jet + 1]
        branch_p4 = p4[start:stop].copy()
        steps, branches = recluster_particles(
            branch_p4, pt_y_phi[start:stop], CAMBRIDGE, WHOLE_JET_RADIUS, False
        )
        # A branch inherits its harder parent's index, so the primary branch has the jet's index.
        primary_index = steps[-1, 0]
        emission_count = np.sum(steps[:-1, 0] == primary_index)
        row = emission_offsets[jet + 1] = emission_offsets[jet] + emission_count
        for step in range(len(steps) - 1):
            for k in range(4):
                branch_p4[steps[step, 0], k] += branch_p4[steps[step, 1], k]
            if steps[step, 0] == primary_index:
                row -= 1
                harder, softer = branches[step, 0], branches[step, 1]
                delta_r2 = compute_delta_r2(harder[1], harder[2], softer[1], softer[2])
                emission_rows[row, 0] = math.sqrt(delta_r2)
                emission_rows[row, 1], emission_rows[row, 2] = softer[0], harder[0]
                for k in range(4):
                    emission_rows[row, 3 + k] = branch_p4[primary_index, k]
    return emission_offsets, emission_rows[: emission_offsets[-1]]


@compile_kernel
def _sum_excluding_largest(offsets: Ints, terms: Floats, excluded_count: int) -> Floats:
    """Return the sum of each jet's `terms`, omitting the `excluded_count` largest."""
    sums = np.zeros(len(offsets) - 1)
    for jet in range(len(sums)):
        sorted_terms = np.sort(terms[offsets[jet] : offsets[jet + 1]])
        sums[jet] = sorted_terms[: max(len(sorted_terms) - excluded_count, 0)].sum()
    return sums
