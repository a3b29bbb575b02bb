"""Conversion of Awkward arrays in Cartesian or collider coordinates to particles."""

from collections.abc import Mapping

import awkward as ak
import numpy as np
import vector

from showerproof.arrays import Floats, Ints, compute_offsets
from showerproof.errors import InputError
from showerproof.jets.particles import Particles

__all__ = ["convert_particle_columns", "flatten_to_numpy"]

_SPATIAL_QUANTITIES = ("px", "py", "pz"), ("pt", "eta", "phi")


def flatten_to_numpy(lists: ak.Array) -> np.ndarray:
    """Return the values of all `lists`, concatenated into one NumPy array."""
    return np.asarray(ak.to_numpy(ak.flatten(lists), allow_missing=False))


def convert_particle_columns(columns: Mapping[str, ak.Array], scale: float = 1.0) -> Particles:
    """Convert jagged `columns` to particles, with the four-momenta multiplied by `scale`.

    The columns are px, py, pz or pt, eta, phi; and optionally energy or mass, pdg and status.
    Entries whose momentum is None, or whose status is not 1, are omitted.
    """
    spatial_names = next(names for names in _SPATIAL_QUANTITIES if {*names} <= {*columns})
    offsets, values = _flatten_columns(columns, spatial_names[0])
    if "pt" in spatial_names and (values["pt"] < 0).any():
        raise InputError(f"a particle has the negative pt {values['pt'].min():g}; pad with zeros")
    p3 = np.column_stack([values[name] for name in spatial_names])
    if "pt" in spatial_names:
        with np.errstate(over="ignore", invalid="ignore"):
            momentum = vector.array({name: values[name] for name in spatial_names})
            p3 = np.column_stack([momentum.px, momentum.py, momentum.pz])
        p3[values["pt"] == 0] = 0  # eta is infinite along the beam axis
    energy_squared = np.einsum("ij,ij->i", p3, p3) + np.maximum(values.get("mass", 0.0), 0) ** 2
    p4 = np.column_stack([p3, values["energy"] if "energy" in values else np.sqrt(energy_squared)])
    pdg = values.get("pdg", np.zeros(len(p4))).astype(np.int32)
    return Particles(offsets, p4 * scale, pdg)


def _flatten_columns(
    columns: Mapping[str, ak.Array], momentum_name: str
) -> tuple[Ints, dict[str, Floats]]:
    """Return the offsets of the lists and the values of each column, for stable particles only."""
    for name, lists in columns.items():
        if lists.ndim != 2:
            raise InputError(f"the field {name!r} must have exactly one value per particle")
    counts, values = _get_list_lengths(columns[momentum_name]), {}
    for name, lists in columns.items():
        if not np.array_equal(_get_list_lengths(lists), counts):
            raise InputError(f"the field {name!r} must have exactly one value per particle")
        values[name] = ak.to_numpy(ak.flatten(lists))
    offsets, is_particle = compute_offsets(counts), ~np.ma.getmaskarray(values[momentum_name])
    if "status" in values and is_particle.any():
        is_particle &= np.ma.filled(values["status"], 0) == 1
        if not is_particle.any():
            raise InputError("no particle has status 1, which marks the stable particles")
    if not is_particle.all():
        offsets = compute_offsets(is_particle.astype(np.int64))[offsets]
        values = {name: column[is_particle] for name, column in values.items()}
    for name, column in values.items():
        if np.ma.is_masked(column):
            raise InputError(f"the field {name!r} is None for a particle that has a momentum")
    return offsets, {name: np.asarray(column, np.float64) for name, column in values.items()}


def _get_list_lengths(lists: ak.Array) -> Ints:
    return np.asarray(np.ma.filled(ak.to_numpy(ak.num(lists)), 0))
