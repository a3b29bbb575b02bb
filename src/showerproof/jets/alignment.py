"""The coordinate frame of network inputs: translated, rotated and reflected using the subjets."""

import math

import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.compiled import compile_kernel
from showerproof.jets.kinematics import compute_delta_phi
from showerproof.jets.reclustering import ANTI_KT, BEAM, recluster_particles

__all__ = ["align_constituents"]


@compile_kernel
def align_constituents(
    offsets: Ints,
    p4: Floats,
    pt_y_phi: Floats,
    jet_axes: Floats,
    subjet_radius: float,
    centre_on_jet_axis: bool,
) -> Floats:
    """Return a row of (Q1, Q2) per constituent, after translation, rotation and reflection."""
    q1_q2 = np.empty((len(p4), 2))
    for jet in range(len(offsets) - 1):
        start, stop = offsets[jet], offsets[jet + 1]
        steps, branches = recluster_particles(
            p4[start:stop], pt_y_phi[start:stop], ANTI_KT, subjet_radius, False
        )
        unsorted_subjets = branches[steps[:, 1] == BEAM, 0]
        subjets = unsorted_subjets[np.argsort(-unsorted_subjets[:, 0])]
        leading_subjet = subjets[0]
        # (unit_y, unit_phi) is the unit vector that the rotation maps to the negative Q2 axis.
        unit_y, unit_phi, reflection_sign = 0.0, -1.0, 1.0
        if len(subjets) > 1:
            unit_y = subjets[1, 1] - leading_subjet[1]
            unit_phi = compute_delta_phi(subjets[1, 2], leading_subjet[2])
            norm = math.hypot(unit_y, unit_phi)
            unit_y, unit_phi = unit_y / norm, unit_phi / norm
        if len(subjets) > 2:
            third_y = subjets[2, 1] - leading_subjet[1]
            third_phi = compute_delta_phi(subjets[2, 2], leading_subjet[2])
            reflection_sign = math.copysign(1.0, unit_y * third_phi - unit_phi * third_y)
        origin = jet_axes[jet] if centre_on_jet_axis else leading_subjet
        for i in range(start, stop):
            y, phi = pt_y_phi[i, 1] - origin[1], compute_delta_phi(pt_y_phi[i, 2], origin[2])
            q1_q2[i, 0] = reflection_sign * (unit_y * phi - unit_phi * y)
            q1_q2[i, 1] = -(unit_y * y + unit_phi * phi)
    return q1_q2
