"""Collider coordinates of four-momenta given as px, py, pz, E."""

import math

import numpy as np

from showerproof.arrays import Floats
from showerproof.compiled import compile_kernel

__all__ = [
    "compute_coordinates",
    "compute_delta_phi",
    "compute_delta_r2",
    "compute_mass",
    "compute_pt",
    "compute_pt_y_phi",
]


def compute_pt(p4: Floats) -> Floats:
    """Return the transverse momentum of each row of `p4`."""
    return np.sqrt(p4[:, 0] ** 2 + p4[:, 1] ** 2)


def compute_mass(p4: Floats) -> Floats:
    """Return the invariant mass of each row of `p4`, or zero where rounding error gives E < |p|."""
    px, py, pz, energy = p4.T
    mass_squared: Floats = (energy + pz) * (energy - pz) - px**2 - py**2
    return np.sqrt(np.maximum(mass_squared, 0))


@compile_kernel
def compute_pt_y_phi(px: float, py: float, pz: float, energy: float) -> tuple[float, float, float]:
    """Return (pT, rapidity, azimuth). As in FastJet, E < |p| is treated as massless."""
    pt2 = px * px + py * py
    mt2 = max(pt2, (energy + pz) * (energy - pz), 1e-300)
    rapidity = math.copysign(0.5 * math.log(max((energy + abs(pz)) ** 2, 1e-300) / mt2), pz)
    return math.sqrt(pt2), rapidity, math.atan2(py, px)


@compile_kernel
def compute_coordinates(p4: Floats) -> Floats:
    """Return a row of (pT, rapidity, azimuth) for each row of `p4`."""
    pt_y_phi = np.empty((len(p4), 3))
    for i in range(len(p4)):
        pt_y_phi[i, 0], pt_y_phi[i, 1], pt_y_phi[i, 2] = compute_pt_y_phi(
            p4[i, 0], p4[i, 1], p4[i, 2], p4[i, 3]
        )
    return pt_y_phi


@compile_kernel
def compute_delta_phi(phi: float, reference_phi: float) -> float:
    """Return `phi - reference_phi`, wrapped to [-pi, pi]."""
    difference = phi - reference_phi
    if abs(difference) > math.pi:
        return difference - math.copysign(2 * math.pi, difference)
    return difference


@compile_kernel
def compute_delta_r2(y1: float, phi1: float, y2: float, phi2: float) -> float:
    """Return the squared distance in the rapidity-azimuth plane."""
    abs_delta_phi = abs(phi1 - phi2)
    return (y1 - y2) ** 2 + min(abs_delta_phi, 2 * math.pi - abs_delta_phi) ** 2
