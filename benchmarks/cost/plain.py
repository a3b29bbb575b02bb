"""The baseline: a loop over plain Pythia or Herwig events, with FastJet and no early veto."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import awkward as ak
import fastjet
import numpy as np
import pyhepmc

from showerproof.samples.generators.herwig_card import RUN_FILE, write_run_file
from showerproof.samples.generators.herwig_setup import find_herwig
from showerproof.samples.generators.pythia_models import PYTHIA_MODELS
from showerproof.samples.processes.hard_source import HardSource
from showerproof.samples.pythia_setup import configure_pythia

sys.path.append(str(Path(__file__).parents[1] / "stack"))
from standard_jets import GHOST_SCALE, build_momenta, compute_features, is_b_hadron

PseudoJet = fastjet._swig.PseudoJet
SEED = 777
NEUTRINOS = 12, 14, 16


class PlainSample(NamedTuple):
    """The selected jets of some events, hardest first within each."""

    event_count: int
    cpu_seconds: float
    event: np.ndarray
    features: np.ndarray


def get_cpu_seconds():
    return sum(os.times()[:4])


def select_jets(study, visible, b_hadrons, decays):
    """Return the constituents of each selected jet. Arguments are lists of (px, py, pz, E).

    `decays` has the three quarks of each top quark, or is None if jets need no match.
    """
    selection, radius = study.selection, study.jets.radius
    particles = [PseudoJet(*p4) for p4 in visible]
    for p4 in b_hadrons:
        particles.append(PseudoJet(*(GHOST_SCALE * x for x in p4)))
        particles[-1].set_user_index(5)
    definition = fastjet._swig.JetDefinition(fastjet.antikt_algorithm, radius)
    sequence, selected = fastjet._swig.ClusterSequence(particles, definition), []
    for jet in sorted(sequence.inclusive_jets(selection.pt[0]), key=lambda jet: -jet.pt()):
        if (
            jet.pt() <= selection.pt[1]
            and selection.mass[0] <= jet.m() <= selection.mass[1]
            and abs(jet.rap()) < (selection.max_rapidity or np.inf)
            and sum(p.user_index() == 5 for p in jet.constituents()) >= selection.b_hadrons
            and (
                decays is None
                or any(all(jet.delta_R(PseudoJet(*q)) < radius for q in decay) for decay in decays)
            )
        ):
            constituents = (p for p in jet.constituents() if p.user_index() != 5)
            selected.append([(p.px(), p.py(), p.pz(), p.e()) for p in constituents])
    return selected[: selection.jets_per_event]


def compute_jet_features(jets):
    if not jets:
        return np.empty((0, 6))
    p4 = ak.Array(jets)
    return compute_features(build_momenta(*ak.unzip(p4), ak.zeros_like(p4["0"], dtype=int)))


def start_pythia(study, shower, label, *settings):
    lower, upper = study.process.pt
    pythia = configure_pythia(
        [
            *study.process.get_pythia_settings(label),
            *PYTHIA_MODELS[shower].lines,
            *(f"PhaseSpace:pTHatMin = {lower}", f"PhaseSpace:pTHatMax = {upper}"),
            *(f"Beams:eCM = {study.process.energy}", "Random:setSeed = on"),
            *(f"Random:seed = {SEED}", *settings),
        ]
    )
    pythia.init()
    return pythia


def select_pythia_jets(study, label, event):
    def get_momentum(particle):
        return particle.px(), particle.py(), particle.pz(), particle.e()

    particles, b_hadrons, decays = event.particles(), [], None
    if study.selection.b_hadrons:
        b_hadrons = [
            get_momentum(p)
            for p in particles
            if is_b_hadron(p.id()) and not is_b_hadron(particles[p.daughter1()].id())
        ]
    if len(b_hadrons) < study.selection.b_hadrons:
        return []
    if study.get_selection(label).needs_match:
        tops, decays = (event[event[index].iBotCopyId()] for index in (5, 6)), []
        for top in tops:
            w_boson, b_quark = sorted(top.daughterList(), key=lambda i: -event[i].idAbs())[:2]
            quarks = b_quark, *event[event[w_boson].iBotCopyId()].daughterList()
            decays.append([get_momentum(event[index]) for index in quarks])
    visible = [get_momentum(p) for p in particles if p.isFinal() and p.isVisible()]
    return select_jets(study, visible, b_hadrons, decays)


def select_hepmc_jets(study, label, event):
    def find_last_copy(particle):
        copies = [child for child in particle.children if child.pid == particle.pid]
        return find_last_copy(copies[0]) if copies else particle

    arrays, b_hadrons, decays = event.numpy.particles, [], None
    pdg = np.abs(arrays.pid)
    if study.selection.b_hadrons:
        particles = event.particles
        b_hadrons = [
            tuple(particles[i].momentum)
            for i in np.flatnonzero((pdg // 100 % 10 == 5) | (pdg // 1000 % 10 == 5)).tolist()
            if is_b_hadron(particles[i].pid)
            and not any(is_b_hadron(child.pid) for child in particles[i].children)
        ]
    if len(b_hadrons) < study.selection.b_hadrons:
        return []
    if study.get_selection(label).needs_match:
        particles, decays = event.particles, []
        for top_pdg in 6, -6:
            top = find_last_copy(particles[int(np.argmax(arrays.pid == top_pdg))])
            children = {child.abs_pid: child for child in top.children}
            quarks = [children[i] for i in children if i < 6] + find_last_copy(
                children[24]
            ).children
            decays.append([tuple(quark.momentum) for quark in quarks if quark.abs_pid < 6])
    p4 = np.column_stack([arrays.px, arrays.py, arrays.pz, arrays.e])
    visible = p4[(arrays.status == 1) & ~np.isin(pdg, NEUTRINOS)].tolist()
    return select_jets(study, visible, b_hadrons, decays)


def iter_pythia_jets(study, shower, label, event_count):
    pythia = start_pythia(study, shower.shower, label)
    yield None
    for _ in range(event_count):
        yield select_pythia_jets(study, label, pythia.event) if pythia.next() else []


def iter_herwig_jets(study, shower, label, event_count):
    herwig, source = find_herwig(), HardSource(study.process, label, SEED, study.selection)
    with tempfile.TemporaryDirectory() as name:
        directory, hard_events = Path(name), source.read_events(range(event_count + 50))
        write_run_file(herwig, directory, shower.build_card(), "events.hepmc", hard_events)
        yield None
        command = [herwig.executable, "run", RUN_FILE, "-q", f"-N{event_count}", f"-s{SEED}"]
        subprocess.run(
            command, cwd=directory, env=herwig.build_environment(), capture_output=True, check=True
        )
        with pyhepmc.open(directory / "events.hepmc") as file:
            yield from (select_hepmc_jets(study, label, event) for event in file)


def generate_plain_sample(study, shower_name, label, event_count):
    """Generate events and compute the jets' six features. The generator's setup is not timed."""
    shower = study.showers[shower_name]
    iter_jets = iter_herwig_jets if shower.generator == "herwig" else iter_pythia_jets
    events = iter_jets(study, shower, label, event_count)
    next(events)
    start_seconds, jets_by_event = get_cpu_seconds(), list(events)
    features = compute_jet_features([jet for jets in jets_by_event for jet in jets])
    event = np.repeat(np.arange(event_count), list(map(len, jets_by_event)))
    return PlainSample(event_count, get_cpu_seconds() - start_seconds, event, features)
