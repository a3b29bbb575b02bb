"""Observables from the primary declusterings: soft drop, counts and single emissions."""

import numpy as np

from showerproof.arrays import Floats, Ints, Mask
from showerproof.jets.lund import Declusterings

__all__ = [
    "compute_outer_fraction",
    "count_emissions",
    "find_nth_hardest",
    "find_soft_drop_emission",
    "take_per_jet",
]

_SOFT_DROP_CUT = 0.1
_NO_EMISSION = -1


def find_soft_drop_emission(emissions: Declusterings) -> Ints:
    """Return the index of the emission at which soft drop with beta = 0 stops in each jet.

    The index is -1 if no emission passes the cut. Larkoski et al., arXiv:1402.2657.
    """
    passing_indices = np.flatnonzero(emissions.splitting_fraction > _SOFT_DROP_CUT)
    jet_indices, first_occurrences = np.unique(
        emissions.parent_index[passing_indices], return_index=True
    )
    emission_indices = np.full(len(emissions.offsets) - 1, _NO_EMISSION)
    emission_indices[jet_indices] = passing_indices[first_occurrences]
    return emission_indices


def find_nth_hardest(emissions: Declusterings, n: int) -> Ints:
    """Return the index of each jet's emission with the `n`-th largest kt, or -1 if it has none."""
    kt_order = np.append(np.lexsort((-emissions.kt, emissions.parent_index)), _NO_EMISSION)
    sorted_indices = emissions.offsets[:-1] + n - 1
    return kt_order[np.where(sorted_indices < emissions.offsets[1:], sorted_indices, _NO_EMISSION)]


def take_per_jet(values: Floats, emission_indices: Ints) -> Floats:
    """Return `values` at each jet's emission index, or zero where that index is -1."""
    return np.append(values, 0.0)[emission_indices]


def count_emissions(emissions: Declusterings, mask: Mask) -> Ints:
    """Return the number of emissions in each jet for which `mask` is true."""
    return np.bincount(emissions.parent_index[mask], minlength=len(emissions.offsets) - 1)


def compute_outer_fraction(emissions: Declusterings) -> Floats:
    """Return the fraction of each jet's pT in emissions at wider angles than the hardest one.

    The fraction is small for a colour singlet.
    """
    hardest_indices = find_nth_hardest(emissions, 1)
    is_outer = np.arange(len(emissions.z)) < hardest_indices[emissions.parent_index]
    jet_count = len(emissions.offsets) - 1
    fractions = np.bincount(emissions.parent_index, emissions.z * is_outer, jet_count)
    return fractions.astype(np.float64)
