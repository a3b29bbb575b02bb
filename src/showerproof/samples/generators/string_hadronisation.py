"""Hadronisation of another generator's partons with Pythia's strings, and the hadrons' decays."""

import numpy as np

from showerproof.arrays import Ints
from showerproof.hashing import derive_seed
from showerproof.jets.kinematics import compute_mass
from showerproof.jets.particles import B_HADRONS, C_HADRONS
from showerproof.samples.event_graph import EventGraph
from showerproof.samples.generators.base import ShowerRun
from showerproof.samples.generators.pythia_card import list_event_settings
from showerproof.samples.generators.pythia_record import extract_particles
from showerproof.samples.hard_setup import HardSetup
from showerproof.samples.pythia_setup import configure_pythia, initialise_pythia, reseed_pythia
from showerproof.samples.records import ParticleList
from showerproof.samples.truth import select_truth

__all__ = ["StringHadroniser"]

_OUTGOING_STATUS = 23


class StringHadroniser:
    """A Pythia instance that only hadronises. It does not reconnect colours."""

    def __init__(self, setup: HardSetup, run: ShowerRun) -> None:
        self._pythia = configure_pythia(["ProcessLevel:all = off", *list_event_settings(setup)])
        initialise_pythia(self._pythia)
        self._run, self._stream_seed = run, derive_seed(*run.seed_parts, "strings")
        self._hadron_run = run._replace(selection=run.selection.drop_truth_match())

    def hadronise(
        self, graph: EventGraph, colours: Ints, event_index: int
    ) -> tuple[ParticleList, dict[str, ParticleList]] | None:
        """Return the stable particles and the truth collections, or None if Pythia fails.

        `colours` has the colour and anticolour tags of each entry of `graph`. Every final entry is
        passed on with its mass, including the remnants' diquarks and Herwig's massive gluons.
        """
        event, indices = self._pythia.event, np.flatnonzero(graph.status == 1)
        p4, pdg = graph.take_particles(indices)
        event.reset()
        momenta = np.column_stack([p4, compute_mass(p4)]).tolist()
        for pdg_id, tags, row in zip(pdg.tolist(), colours[indices].tolist(), momenta, strict=True):
            event.append(pdg_id, _OUTGOING_STATUS, *tags, *row)
        reseed_pythia(self._pythia, self._stream_seed, event_index)
        if not self._pythia.next():
            return None
        particles, hadron_truth = extract_particles(event, self._hadron_run)
        if not hadron_truth:
            return particles, {}
        truth = select_truth(graph, self._run.selection, self._run.labels_flavour)
        return particles, truth | {n: hadron_truth[n] for n in (B_HADRONS, C_HADRONS) if n in truth}
