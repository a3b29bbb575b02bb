"""User-defined observables: functions of an Awkward array of constituents."""

import awkward as ak
import numpy as np
import vector.backends.awkward

from showerproof.arrays import Floats
from showerproof.errors import InputError
from showerproof.jets.clustering import build_four_vectors
from showerproof.jets.particles import Jets, Particles
from showerproof.jets.species import get_charges
from showerproof.user_code.execution import load_user_code, refresh_user_code, run_user_code

__all__ = ["compute_user_observable", "convert_to_vectors"]


def convert_to_vectors(particles: Particles) -> ak.Array:
    """Return lists of four-vectors with the fields `pdg` and `charge`, as users' code gets them."""
    records = build_four_vectors(
        particles.p4, pdg=particles.pdg.copy(), charge=get_charges(particles.pdg)
    )
    return ak.unflatten(
        ak.Array(records, behavior=vector.backends.awkward.behavior), particles.counts
    )


def compute_user_observable(reference: str, jets: Jets) -> Floats:
    """Call the function `reference` on per-jet lists of four-vectors with `pdg` and `charge`."""
    if not len(jets):
        return np.empty(0)
    particles = jets.constituents
    refresh_user_code(reference)
    with run_user_code(reference):
        user_output = load_user_code(reference)(convert_to_vectors(particles))
        values = np.ma.filled(ak.to_numpy(user_output).astype(np.float64), np.nan)
    if values.shape != (len(jets),):
        raise InputError(
            f"{reference}: the function gave the shape {values.shape} for {len(jets)} jets; "
            "expected one value per jet"
        )
    if not np.isfinite(values).all():
        constituent_count = particles.counts[np.argmin(np.isfinite(values))]
        raise InputError(
            f"{reference}: the function returned no finite value for a jet with "
            f"{constituent_count} constituents"
        )
    return values
