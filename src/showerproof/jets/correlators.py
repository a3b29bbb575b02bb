"""Energy correlation functions (Larkoski, Salam and Thaler, arXiv:1305.0007)."""

import math

import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.compiled import compile_kernel
from showerproof.jets.kinematics import compute_delta_r2

__all__ = ["compute_energy_correlators"]


@compile_kernel
def compute_energy_correlators(offsets: Ints, pt_y_phi: Floats, beta: float) -> Floats:
    """Return a row of (e2, e3) per jet, from constituent rows of (pT, rapidity, azimuth).

    With z the fraction of the scalar sum of pT and d = (Delta R)^beta, e2 is the sum over pairs of
    z_i z_j d_ij, and e3 the sum over triplets of z_i z_j z_k d_ij d_ik d_jk.
    """
    correlators = np.zeros((len(offsets) - 1, 2))
    for jet in range(len(correlators)):
        constituents = pt_y_phi[offsets[jet] : offsets[jet + 1]]
        constituent_count = len(constituents)
        z = constituents[:, 0] / constituents[:, 0].sum()
        y, phi = constituents[:, 1].copy(), constituents[:, 2].copy()
        d, z_times_d = np.empty((constituent_count, constituent_count)), np.empty(constituent_count)
        e2 = e3 = 0.0
        for i in range(constituent_count):
            d_i = d[i]
            for j in range(i):
                d_i[j] = compute_delta_r2(y[i], phi[i], y[j], phi[j])
            if beta == 1:
                for j in range(i):
                    d_i[j] = math.sqrt(d_i[j])
            elif beta != 2:
                for j in range(i):
                    d_i[j] = math.pow(d_i[j], beta / 2)
            for j in range(i):
                z_times_d[j] = z[j] * d_i[j]
                sum_over_k = 0.0
                for k in range(j):
                    sum_over_k += z_times_d[k] * d[j, k]
                e2 += z[i] * z_times_d[j]
                e3 += z[i] * z_times_d[j] * sum_over_k
        correlators[jet, 0], correlators[jet, 1] = e2, e3
    return correlators
