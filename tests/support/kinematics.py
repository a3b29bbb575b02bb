"""Builders of test events and jets, and FastJet reference clusterings."""

from dataclasses import replace
from pathlib import Path

import awkward as ak
import fastjet
import numpy as np
import pytest

from showerproof.jets.particles import B_HADRONS, Jets, Particles, TruthCollections
from showerproof.samples.records import ParticleList, Record, batch_records


def get_public_file(name):
    """Return the path of the public sample `name`, or skip the test if the file is missing."""
    path = Path(__file__).parents[3] / "shared" / "files" / name
    if not path.exists():
        pytest.skip(f"the public sample {name} is missing: {path}")
    return path


def make_massless_p4(*pt_y_phi):
    """Return massless four-momenta from tuples of (pT, rapidity, azimuth)."""
    pt, y, phi = np.array(pt_y_phi, float).reshape(-1, 3).T
    return np.column_stack([pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(y), pt * np.cosh(y)])


def make_particle_list(pt_y_phi, pdg=211):
    return ParticleList(make_massless_p4(*pt_y_phi), np.broadcast_to(pdg, len(pt_y_phi)))


def make_events(*particle_lists, b_hadrons=()):
    """Return one event per ParticleList, all with the same `b_hadrons`."""
    truth = {B_HADRONS: make_particle_list(b_hadrons, 511)}
    records = (Record(i, i, 1.0, particles, truth) for i, particles in enumerate(particle_lists))
    return next(batch_records(records))


def make_jet(pt_y_phi, pdg=211, radius=1.0):
    p4, pdg_ids = make_particle_list(pt_y_phi, pdg)
    return Jets(Particles.from_lists([p4], [pdg_ids]), TruthCollections(), np.zeros(1, int), radius)


def boost_and_rotate(jets, angle, rapidity=0.0):
    """Rotate each jet about the beam axis by `angle`, and boost it along the axis by `rapidity`."""
    px, py, pz, energy = jets.constituents.p4.T
    rotated = (px + 1j * py) * np.exp(
        1j * np.broadcast_to(angle, len(jets))[jets.constituents.parent_index]
    )
    cosh, sinh = np.cosh(rapidity), np.sinh(rapidity)
    p4 = np.column_stack(
        [rotated.real, rotated.imag, cosh * pz + sinh * energy, cosh * energy + sinh * pz]
    )
    return replace(jets, constituents=replace(jets.constituents, p4=p4))


def convert_to_awkward(particles):
    columns = dict(zip(("px", "py", "pz", "E"), np.ascontiguousarray(particles.p4.T), strict=True))
    return ak.unflatten(ak.zip(columns, with_name="Momentum4D"), particles.counts)


def cluster_with_contrib(jets):
    """Return a FastJet cluster sequence in which each of `jets` is the single exclusive jet."""
    definition = fastjet.JetDefinition(fastjet.cambridge_algorithm, 1000.0)
    return fastjet.ClusterSequence(convert_to_awkward(jets.constituents), definition)


def split_particle_lists(particles):
    """Return an iterator over the four-momenta and PDG ids of each list."""
    split_indices = particles.offsets[1:-1]
    return zip(
        np.split(particles.p4, split_indices), np.split(particles.pdg, split_indices), strict=True
    )


def make_pseudojets(p4):
    return [fastjet._swig.PseudoJet(*row) for row in p4.tolist()]


def cluster_with_swig(p4, algorithm, radius):
    """Cluster with FastJet's classic interface, which shares no code path with the package's."""
    pseudojets = make_pseudojets(p4)
    for index, particle in enumerate(pseudojets):
        particle.set_user_index(index)
    return fastjet._swig.ClusterSequence(pseudojets, fastjet._swig.JetDefinition(algorithm, radius))
