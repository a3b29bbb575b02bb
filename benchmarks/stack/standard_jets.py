"""Baseline implementations of jets, features and images with fastjet, Awkward and pyhepmc."""

from functools import cache

import awkward as ak
import fastjet
import numpy as np
import pyhepmc
import vector
from coffea import processor
from particle import pdgid

vector.register_awkward()

ANTI_KT = fastjet.JetDefinition(fastjet.antikt_algorithm, 1.0)
GHOST_SCALE = 1e-18
PIXEL_COUNT = 40

is_charged = cache(lambda pdg: bool(pdgid.three_charge(pdg)))
is_b_hadron = cache(lambda pdg: pdgid.is_hadron(pdg) and pdgid.has_bottom(pdg))


def build_momenta(px, py, pz, energy, pdg):
    return ak.zip({"px": px, "py": py, "pz": pz, "E": energy, "pdg": pdg}, with_name="Momentum4D")


def compute_features(constituents):
    """Return the paper's six features, from one reclustering of each jet."""
    sequence = fastjet.ClusterSequence(
        constituents, fastjet.JetDefinition(fastjet.cambridge_algorithm, 1000.0)
    )
    tau = sequence.njettiness("NormalizedMeasure", "WTA_KT_Axes", [1, 2], beta=1.0, R0=1.0)
    columns = [ak.sum(constituents, axis=1).mass, tau[:, 1] / tau[:, 0]]
    for name in "d2", "c2":
        for beta in 1, 2:
            correlator = sequence.exclusive_jets_energy_correlator(
                njets=1, beta=beta, func=name, normalized=True
            )
            columns.append(ak.ravel(correlator))
    return np.column_stack([ak.to_numpy(column) for column in columns])


def build_images(constituents):
    """Cluster the subjets of all jets in one call, and then fill three histograms for each jet."""
    sequence = fastjet.ClusterSequence(
        constituents, fastjet.JetDefinition(fastjet.antikt_algorithm, 0.2)
    )
    subjets = sequence.inclusive_jets()
    subjets = subjets[ak.argsort(subjets.pt, ascending=False)]

    def compute_coordinates(vectors):
        """Return rapidity + i * azimuth, relative to the leading subjet."""
        return vectors.rapidity - subjets[:, 0].rapidity + 1j * vectors.deltaphi(subjets[:, 0])

    second_subjet, third_subjet = ak.to_numpy(compute_coordinates(subjets[:, 1:3])).T
    rotation = -1j * abs(second_subjet) / second_subjet
    reflection = np.sign((third_subjet * rotation).real)
    counts = ak.to_numpy(ak.num(constituents))
    q = ak.to_numpy(ak.flatten(compute_coordinates(constituents))) * np.repeat(rotation, counts)
    q1, q2 = q.real * np.repeat(reflection, counts) + 1e-9, q.imag + 1e-9
    pt = ak.to_numpy(ak.flatten(constituents.pt))
    species, species_indices = np.unique(
        ak.to_numpy(ak.flatten(constituents.pdg)), return_inverse=True
    )
    charged_mask = np.array([is_charged(pdg) for pdg in species.tolist()])[species_indices]
    channel_weights = pt * charged_mask, pt * ~charged_mask, 1.0 * charged_mask
    images = np.zeros((len(counts), PIXEL_COUNT, PIXEL_COUNT, 3), np.float32)
    stops = np.cumsum(counts)
    for jet_index, rows in enumerate(map(slice, stops - counts, stops)):
        for channel, weights in enumerate(channel_weights):
            histogram, *_ = np.histogram2d(
                q2[rows], q1[rows], PIXEL_COUNT, [[-1, 1]] * 2, weights=weights[rows]
            )
            images[jet_index, :, :, channel] = histogram / (histogram.sum() or 1)
    return images


class BaselineProcessor(processor.ProcessorABC):
    """Clusters every event, and computes the features and images of the selected jets."""

    def process(self, events):
        """Return the features and images of one chunk, or None if it has no selected jet."""

        def read_particles(name, scale):
            """Return a collection with momenta times `scale`. Ghosts have the PDG ID 0."""
            px, py, pz, mass = (
                scale * ak.values_astype(events[f"{name}_{field}"], np.float64)
                for field in ("px", "py", "pz", "mass")
            )
            energy = np.sqrt(px**2 + py**2 + pz**2 + mass**2)
            return build_momenta(px, py, pz, energy, events[f"{name}_pdg"] * (scale == 1))

        stable = read_particles("Particle", 1)
        abs_pdg = abs(stable.pdg)
        visible = stable[(abs_pdg != 12) & (abs_pdg != 14) & (abs_pdg != 16)]
        particles = ak.concatenate([visible, read_particles("BHadron", GHOST_SCALE)], axis=1)
        sequence = fastjet.ClusterSequence(particles, ANTI_KT)
        jets, constituents = sequence.inclusive_jets(300.0), sequence.constituents(300.0)
        passes_cuts = (jets.pt <= 500) & (jets.mass >= 110) & (jets.mass <= 160)
        passes_cuts = passes_cuts & (ak.sum(constituents.pdg == 0, axis=2) >= 2)
        hardest_index = ak.argsort(jets.pt[passes_cuts], ascending=False)[:, :1]
        selected = ak.flatten(constituents[passes_cuts][hardest_index])
        selected = ak.to_packed(selected[selected.pdg != 0])
        arrays = (compute_features(selected), build_images(selected)) if len(selected) else None
        return {"chunks": {events.metadata["entrystart"]: arrays}}


def select_hepmc_jets(path):
    """Return the event number, pT and mass of each selected jet in the HepMC file `path`."""
    selected_jets = []
    with pyhepmc.open(path) as file:
        for event in file:
            pseudojets = []
            for particle in event.particles:
                pdg = particle.pid
                if particle.status == 1:
                    if abs(pdg) not in (12, 14, 16):
                        p4 = particle.momentum
                        pseudojets.append(fastjet._swig.PseudoJet(p4.px, p4.py, p4.pz, p4.e))
                elif is_b_hadron(pdg) and not any(is_b_hadron(c.pid) for c in particle.children):
                    ghost = fastjet._swig.PseudoJet(*(GHOST_SCALE * x for x in particle.momentum))
                    ghost.set_user_index(5)
                    pseudojets.append(ghost)
            sequence = fastjet._swig.ClusterSequence(pseudojets, ANTI_KT)
            for jet in sorted(sequence.inclusive_jets(300.0), key=lambda jet: -jet.pt()):
                is_in_windows = jet.pt() <= 500 and 110 <= jet.m() <= 160
                if is_in_windows and sum(p.user_index() == 5 for p in jet.constituents()) >= 2:
                    selected_jets.append((event.event_number, jet.pt(), jet.m()))
                    break
    return np.array(selected_jets)
