"""Particle properties derived from PDG ids."""

from functools import cache

import numpy as np
from particle import pdgid

from showerproof.arrays import Floats, Ints, Mask
from showerproof.compiled import compile_kernel

__all__ = [
    "get_charges",
    "is_b_hadron",
    "is_c_hadron",
    "is_invisible",
    "is_parton",
    "is_shower_parton",
]

_TABLE_ID_LIMIT = 10_000
_IS_NEUTRAL_CODE = np.isin(
    np.arange(61), [12, 14, 16, 18, 22, 23, 25, 32, 33, 35, 36, 39, 45, 46, *range(51, 61)]
)
"""By the last digits of an ID, whether the particle is neutral and colourless."""
_PARTNER_FAMILIES = 10, 20, 40, 49, 50, 51, 52, 61, 62
"""The leading digits of supersymmetric, excited, hidden-valley and Kaluza-Klein partners."""
_CHARGED_FREE_IDS = (99, 24), (99, 41), (99, 42)


@compile_kernel
def is_invisible(pdg: Ints) -> Mask:
    """Return a mask of the neutrinos, and of the new particles that are neutral and colourless.

    >>> is_invisible(np.array([-12, 52, 1000022, 4900111, 22, 9010221, 1000015, 1000993])).tolist()
    [True, True, True, True, False, False, False, False]
    """
    mask = np.empty(len(pdg), np.bool_)
    for i in range(len(pdg)):
        family, digits = divmod(abs(pdg[i]), 100_000)
        if family == 0:
            mask[i] = digits <= 60 and _IS_NEUTRAL_CODE[digits] and digits not in (22, 23, 25)
        elif family in (1, 2, 3, 41) or family >= 100:  # excited hadrons, monopoles and nuclei
            mask[i] = False
        elif digits >= 100:  # only R-hadrons and exotic hadrons are visible
            mask[i] = family not in (10, 90, 91, 99)
        elif family in _PARTNER_FAMILIES and digits <= (16 if family == 49 else 42):
            mask[i] = _IS_NEUTRAL_CODE[digits]
        else:  # IDs that models assign freely
            mask[i] = (family, digits) not in _CHARGED_FREE_IDS
    return mask


def is_parton(pdg: Ints) -> Mask:
    """Return a mask of the ids in `pdg` that are quarks or gluons."""
    abs_pdg = np.abs(pdg)
    return np.asarray((abs_pdg >= 1) & (abs_pdg <= 6) | (abs_pdg == 21))


def is_shower_parton(pdg: Ints) -> Mask:
    """Return a mask of the gluons and of the quarks that hadronise, which excludes the top."""
    return np.asarray(is_parton(pdg) & (np.abs(pdg) != 6))


def is_b_hadron(pdg: Ints) -> Mask:
    """Return a mask of the mesons and baryons whose heaviest quark is a b. Diquarks are excluded.

    >>> is_b_hadron(np.array([511, -5122, 553, 5, 5101, 421])).tolist()
    [True, True, True, False, False, False]
    """
    return _has_heaviest_quark(pdg, 5)


def is_c_hadron(pdg: Ints) -> Mask:
    """Return a mask of the mesons and baryons whose heaviest quark is a c.

    >>> is_c_hadron(np.array([421, -4122, 443, 4, 4101, 541])).tolist()
    [True, True, True, False, False, False]
    """
    return _has_heaviest_quark(pdg, 4)


@compile_kernel
def _has_heaviest_quark(pdg: Ints, quark: int) -> Mask:
    mask = np.empty(len(pdg), np.bool_)
    for i in range(len(pdg)):
        quark_digits = abs(pdg[i]) % 10_000 // 10
        is_meson, is_baryon = quark_digits // 10 == quark, quark_digits // 100 == quark
        mask[i] = (is_meson or is_baryon) and quark_digits % 10 > 0 and abs(pdg[i]) < 1_000_000
    return mask


def get_charges(pdg: Ints) -> Floats:
    """Return the electric charge of each id in `pdg`. Id 0, an unknown species, has charge zero."""
    # Ids of up to four digits use a lookup table, which is much faster than sorting all ids.
    is_in_table, charge_table = np.abs(pdg) < _TABLE_ID_LIMIT, np.zeros(2 * _TABLE_ID_LIMIT)
    rows = np.where(is_in_table, pdg, 0) + _TABLE_ID_LIMIT
    used_rows = np.flatnonzero(np.bincount(rows))
    charge_table[used_rows] = [_get_charge(row - _TABLE_ID_LIMIT) for row in used_rows.tolist()]
    charges: Floats = charge_table[rows]
    charges[~is_in_table] = [_get_charge(pdg_id) for pdg_id in pdg[~is_in_table].tolist()]
    return charges


@cache
def _get_charge(pdg_id: int) -> float:
    return (pdgid.three_charge(pdg_id) or 0) / 3
