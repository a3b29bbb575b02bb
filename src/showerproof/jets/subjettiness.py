"""N-subjettiness (Thaler and Van Tilburg, arXiv:1011.2268) on winner-take-all kt axes."""

import math

import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.compiled import compile_kernel
from showerproof.jets.kinematics import compute_delta_r2
from showerproof.jets.reclustering import BEAM, KT, WHOLE_JET_RADIUS, recluster_particles

__all__ = ["compute_subjettiness", "find_kt_axes"]


@compile_kernel
def find_kt_axes(offsets: Ints, p4: Floats, pt_y_phi: Floats) -> Ints:
    """Return constituent indices, ordered so that each jet's first N are its N exclusive kt axes.

    A winner-take-all axis lies along a constituent, and each merge removes one axis, so the sets
    of axes for successive N are nested.
    """
    axis_indices = np.empty(len(p4), np.int64)
    for jet in range(len(offsets) - 1):
        start, stop = offsets[jet], offsets[jet + 1]
        steps, _ = recluster_particles(
            p4[start:stop], pt_y_phi[start:stop], KT, WHOLE_JET_RADIUS, True
        )
        for step in range(stop - start):
            removed_index = steps[step, 0] if steps[step, 1] == BEAM else steps[step, 1]
            axis_indices[stop - 1 - step] = start + removed_index
    return axis_indices


@compile_kernel
def compute_subjettiness(
    offsets: Ints, pt_y_phi: Floats, axis_indices: Ints, n: int, beta: float, radius: float
) -> Floats:
    """Return tau_n: the sum of pT (Delta R to the nearest axis / R)^beta, divided by the sum of pT.

    tau_n is zero for a jet with at most `n` constituents.
    """
    tau = np.zeros(len(offsets) - 1)
    for jet in range(len(tau)):
        start, stop = offsets[jet], offsets[jet + 1]
        pt_sum = weighted_sum = 0.0
        for i in range(start, stop):
            min_delta_r2 = np.inf
            for axis_index in axis_indices[start : min(start + n, stop)]:
                delta_r2 = compute_delta_r2(
                    pt_y_phi[i, 1], pt_y_phi[i, 2], pt_y_phi[axis_index, 1], pt_y_phi[axis_index, 2]
                )
                min_delta_r2 = min(min_delta_r2, delta_r2)
            scaled_delta_r = math.sqrt(min_delta_r2) / radius
            weighted_sum += pt_y_phi[i, 0] * (
                scaled_delta_r if beta == 1 else math.pow(scaled_delta_r, beta)
            )
            pt_sum += pt_y_phi[i, 0]
        tau[jet] = weighted_sum / pt_sum
    return tau
