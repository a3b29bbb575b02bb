"""Anti-kt jet clustering with FastJet, with ghost-associated truth particles."""

from dataclasses import replace
from itertools import pairwise

import awkward as ak
import fastjet
import numpy as np

from showerproof.arrays import Floats, Ints, compute_offsets, compute_parent_indices
from showerproof.errors import InputError
from showerproof.jets.kinematics import compute_pt
from showerproof.jets.particles import Events, Jets, Particles, TruthCollections
from showerproof.jets.species import is_invisible

__all__ = ["build_four_vectors", "check_momenta", "find_jets"]

_GHOST_SCALE = 1e-18
_EVENTS_PER_BATCH = 200  # FastJet uses 400 bytes of memory per particle

fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)  # noqa: SLF001


def check_momenta(events: Events) -> None:
    """Raise `InputError` if a momentum or weight is not finite. FastJet crashes on such values."""
    for particles in events.particles, *events.truth.values():
        if not np.isfinite(particles.p4).all():
            row = particles.parent_index[np.argmin(np.isfinite(particles.p4).all(axis=1))]
            raise InputError(f"event {events.event_index[row]}: a four-momentum is NaN or infinite")
    if not np.isfinite(events.weight).all():
        row = np.argmin(np.isfinite(events.weight))
        raise InputError(f"event {events.event_index[row]}: the event weight is NaN or infinite")


def find_jets(events: Events, radius: float, min_pt: float = 0.0) -> Jets:
    """Return all anti-kt jets above `min_pt`, clustered from visible particles with pT > 0.

    `events.is_jet` must have the same value for all events.
    """
    check_momenta(events)
    stable = events.particles
    visible = stable.where(~is_invisible(stable.pdg) & (compute_pt(stable.p4) > 0))
    ghosts = TruthCollections(
        {name: truth.where(compute_pt(truth.p4) > 0) for name, truth in events.truth.items()}
    )

    if events.is_jet.any():
        input_jets = Jets(visible, ghosts, np.arange(len(events)), radius)
        is_selected = (visible.counts > 0) & (compute_pt(input_jets.p4) >= min_pt)
        return input_jets.take(np.flatnonzero(is_selected))

    collections = [visible, *ghosts.values()]
    p4 = np.concatenate([visible.p4, *(_GHOST_SCALE * truth.p4 for truth in ghosts.values())])
    parent_index = np.concatenate([particles.parent_index for particles in collections])
    event_order = np.argsort(parent_index, kind="stable")
    offsets = np.sum([particles.offsets for particles in collections], axis=0)
    constituent_rows, constituent_counts, event_indices = _cluster_anti_kt(
        p4.take(event_order, axis=0), offsets, radius, min_pt
    )

    rows = event_order[constituent_rows]
    pdg = np.concatenate([particles.pdg for particles in collections])
    clustered = Particles(compute_offsets(constituent_counts), p4.take(rows, axis=0), pdg[rows])
    first_rows = compute_offsets(np.array([len(particles.pdg) for particles in collections]))
    constituents, *jet_ghosts = (
        clustered.where((rows >= start) & (rows < stop)) for start, stop in pairwise(first_rows)
    )
    unscaled_ghosts = (replace(truth, p4=truth.p4 / _GHOST_SCALE) for truth in jet_ghosts)
    jet_truth = TruthCollections(zip(ghosts, unscaled_ghosts, strict=True))
    jets = Jets(constituents, jet_truth, event_indices, radius)
    order = np.lexsort((-compute_pt(jets.p4), jets.event))
    return jets.take(order[constituents.counts[order] > 0])


def build_four_vectors(p4: Floats, **fields: Floats | Ints) -> ak.Array:
    """Copy rows of (px, py, pz, E) into Momentum4D records, as used by FastJet and `vector`."""
    columns = dict(zip(("px", "py", "pz", "E"), p4.T.copy(), strict=True))
    return ak.zip(columns | fields, with_name="Momentum4D")


def _cluster_anti_kt(
    p4: Floats, offsets: Ints, radius: float, min_pt: float
) -> tuple[Ints, Ints, Ints]:
    """Return the `p4` row indices grouped by jet, and each jet's row count and event index."""
    definition = fastjet.JetDefinition(fastjet.antikt_algorithm, radius)
    batch_results: list[tuple[Ints, ...]] = [(np.empty(0, np.int64),) * 3]
    for batch_start in range(0, len(offsets) - 1, _EVENTS_PER_BATCH):
        batch_offsets = offsets[batch_start : batch_start + _EVENTS_PER_BATCH + 1]
        if batch_offsets[0] == batch_offsets[-1]:
            continue
        four_vectors = build_four_vectors(p4[batch_offsets[0] : batch_offsets[-1]])
        particles = ak.unflatten(four_vectors, np.diff(batch_offsets))
        indices = fastjet.ClusterSequence(particles, definition).constituent_index(min_pt)
        layout = ak.to_packed(indices).layout
        event_indices = batch_start + compute_parent_indices(layout.offsets.data)
        constituent_counts = np.diff(layout.content.offsets.data)
        indices_in_event = layout.content.content.data
        rows = indices_in_event + np.repeat(offsets[event_indices], constituent_counts)
        batch_results.append((rows, constituent_counts, event_indices))
    rows, constituent_counts, event_indices = map(np.concatenate, zip(*batch_results, strict=True))
    return rows, constituent_counts, event_indices
