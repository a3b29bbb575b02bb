"""Jets as particle clouds, in the same coordinate frame as the jet images."""

from typing import NamedTuple

import numpy as np

from showerproof.arrays import Floats, Ints, compute_offsets, compute_parent_indices
from showerproof.jets.settings import Images
from showerproof.jets.species import get_charges
from showerproof.jets.substructure import Substructure

__all__ = ["CLOUD_FEATURES", "ParticleClouds", "build_padded_features", "build_particle_clouds"]

CLOUD_FEATURES = (
    "z",
    "q1",
    "q2",
    "log_pt",
    "log_angle",
    "charge",
    "is_charged",
    "is_photon",
    "is_lepton",
    "jet_mass",
)


class ParticleClouds(NamedTuple):
    """Per-particle arrays. Jet `i` is the slice `offsets[i]:offsets[i + 1]`, by descending pT."""

    offsets: Ints
    pt: Floats
    q1: Floats
    q2: Floats
    pdg: Ints


def build_particle_clouds(
    substructure: Substructure, image_settings: Images, max_particles: int
) -> ParticleClouds:
    """Return the `max_particles` highest-pT constituents of each jet."""
    particles, pt = substructure.jets.constituents, substructure.pt_y_phi[:, 0]
    rank = np.arange(len(pt)) - particles.offsets[particles.parent_index]
    rows = np.lexsort((-pt, particles.parent_index))[rank < max_particles]
    columns = (pt, *substructure.compute_aligned_coordinates(image_settings).T)
    selected_pt, q1, q2 = (column[rows].astype(np.float32) for column in columns)
    offsets = compute_offsets(np.minimum(particles.counts, max_particles))
    return ParticleClouds(offsets, selected_pt, q1, q2, particles.pdg[rows])


def build_padded_features(clouds: ParticleClouds, jet_mass: Floats, max_particles: int) -> Floats:
    """Return a zero-padded float16 array of shape (jets, `max_particles`, len(CLOUD_FEATURES)).

    Each feature is of order one. z, the fraction of the jet's pT, is positive for every particle.
    The particle types are those that a detector can distinguish. The jet mass is an explicit
    feature, because a network needs far more training jets to learn it with a resolution
    comparable to the width of a resonance.
    """
    offsets, pt, q1, q2, pdg = clouds
    parent_index, charges = compute_parent_indices(offsets), get_charges(pdg)
    features = [
        np.maximum(pt / np.bincount(parent_index, pt)[parent_index], 1e-4),
        q1,
        q2,
        np.log(pt) / 2,
        np.log(np.hypot(q1, q2) + 0.02) + 1,
        charges,
        charges != 0,
        pdg == 22,
        (np.abs(pdg) == 11) | (np.abs(pdg) == 13),
        jet_mass[parent_index] / 100,
    ]
    padded = np.zeros((len(jet_mass), max_particles, len(CLOUD_FEATURES)), np.float16)
    padded[parent_index, np.arange(len(pt)) - offsets[parent_index]] = np.column_stack(features)
    return padded
