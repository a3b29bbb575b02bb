"""Leading-order hard events from Pythia, as a seeded stream."""

import math
from collections.abc import Sequence

import numpy as np
import pythia8mc

from showerproof.errors import WorkError
from showerproof.samples.hard_events import HardEvents
from showerproof.samples.hard_setup import HardSetup
from showerproof.samples.processes.hard_range import BIAS_POWER, SEED_BLOCK_SIZE, HardRange
from showerproof.samples.pythia_setup import configure_pythia, initialise_pythia, reseed_pythia

__all__ = ["generate_hard_events"]


def generate_hard_events(
    process_settings: Sequence[str],
    collision_energy: float,
    hard_range: HardRange,
    stream_seed: int,
    event_indices: range,
) -> HardEvents:
    """Generate the events at `event_indices` of one stream, independent of earlier calls."""
    if event_indices.start % SEED_BLOCK_SIZE:
        raise ValueError(
            f"event_indices must start at a multiple of {SEED_BLOCK_SIZE}, "
            f"found {event_indices.start}"
        )
    settings = [
        *process_settings,
        "PartonLevel:all = off",
        f"Beams:eCM = {collision_energy}",
        f"PhaseSpace:pTHatMin = {hard_range.lower}",
        f"PhaseSpace:pTHatMax = {hard_range.upper if math.isfinite(hard_range.upper) else -1}",
    ]
    if hard_range.is_biased:
        settings += [
            "PhaseSpace:bias2Selection = on",
            f"PhaseSpace:bias2SelectionPow = {BIAS_POWER}",
            f"PhaseSpace:bias2SelectionRef = {hard_range.bias_reference_pt}",
        ]
    pythia = configure_pythia(settings)
    initialise_pythia(pythia)

    bodies, weights = [], []
    for event_index in event_indices:
        if event_index % SEED_BLOCK_SIZE == 0:
            reseed_pythia(pythia, stream_seed, event_index // SEED_BLOCK_SIZE)
        weights.append(_generate_event(pythia, hard_range.is_biased))
        bodies.append(_format_lhe_event(pythia))
    setup = HardSetup((collision_energy / 2, collision_energy / 2))
    indices = np.array(event_indices)
    return HardEvents(setup, bodies, np.array(weights), indices, hard_event_ids=indices)


def _generate_event(pythia: pythia8mc.Pythia, is_biased: bool) -> float:
    """Generate one event and return its weight.

    Pythia biases the entire pT range. Above the bias reference pT, rejection sampling removes the
    bias, which leaves unit weights.
    """
    for _ in range(100_000):
        if pythia.next():
            weight: float = pythia.infoPython().weight() if is_biased else 1.0
            if weight >= 1 or pythia.rndm.flat() < weight:
                return max(weight, 1.0)
    raise WorkError("Pythia generated no hard event in the requested pT range in 100,000 attempts")


def _format_lhe_event(pythia: pythia8mc.Pythia) -> str:
    """Return the current event as LHE lines, without Pythia's first 3 entries (system, beams)."""
    particles = pythia.process.particles()[3:]
    lines = [f"{len(particles)} 1 1.0 {pythia.process.scale():.9e} -1 -1\n"]
    for particle in particles:
        status = {-21: -1, -22: 2}.get(particle.status(), 1)
        mother1 = max(particle.mother1() - 2, 0)
        mother2 = max(particle.mother2() - 2, mother1)
        lines.append(
            f"{particle.id()} {status} {mother1} {mother2} {particle.col()} {particle.acol()} "
            f"{particle.px():.12e} {particle.py():.12e} {particle.pz():.12e} "
            f"{particle.e():.12e} {particle.m():.12e} 0 9\n"
        )
    return "".join(lines)
