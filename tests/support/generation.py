"""Helpers that generate a few events of a built-in process, and programs that misbehave."""

import shlex
from typing import NamedTuple

import numpy as np

from showerproof.jets.observables import compute_observables
from showerproof.jets.particles import Events, Jets
from showerproof.jets.selection import select_jets
from showerproof.run.study.settings import Study
from showerproof.samples.event_file import read_event_file
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.generators.shard import ShardSettings

HARD_PT = [450, 1100]


class GeneratedSample(NamedTuple):
    """One shard."""

    cut_flow: dict
    events: Events
    jets: Jets

    def count_particles(self, min_pt):
        """Return the number of particles above `min_pt` in each selected event."""
        particles = self.events.particles
        return particles.sum(particles.pt_y_phi[:, 0] > min_pt)

    def compute_observable(self, name):
        """Return an observable of the selected jets."""
        return compute_observables(self.jets, [name])[name]


def make_shard_settings(**keys):
    """Return the settings of Pythia's signal events with the paper's selection, except `keys`."""
    defaults = {"seed": 1, "label": "signal", "shower": {"generator": "pythia"}}
    defaults |= {"process": {}, "jets": {}, "selection": {}, "generation": {}}
    return ShardSettings(**defaults | keys)


def generate_sample(directory, shower, event_count, label="background", **study_keys):
    """Generate one class of a study, by default of top against QCD jets, without the early veto."""
    process = {"name": "top-qcd", "pt": HARD_PT} | study_keys.pop("process", {})
    study = Study(showers={"only": shower}, process=process, **study_keys)
    shard = ShardSettings(
        seed=study.seed,
        label=label,
        process=study.process,
        shower=study.showers["only"],
        jets=study.jets,
        selection=study.get_selection(label),
        generation={"shortcut": False},
        labels_flavour=True,
        detector=study.get_detector(),
    )
    summary = generate_shard(shard, range(event_count), directory / "events.root")
    events = read_event_file(directory / "events.root")
    jets = select_jets(events, shard.jets, shard.selection).jets
    return GeneratedSample(summary["cut_flow"], events, jets)


def compute_significance(higher, lower):
    """Return the difference of two samples' means, in standard errors."""
    variance = sum(np.var(values) / len(values) for values in (higher, lower))
    return (np.mean(higher) - np.mean(lower)) / np.sqrt(variance)


def write_wrapper(directory, executable, script):
    """Return a shell script that runs `script`, in which $REAL is `executable`."""
    path = directory / executable.name
    path.write_text(f"#!/bin/bash\nREAL={shlex.quote(str(executable))}\n{script}\n")
    path.chmod(0o755)
    return path
