"""Weights, units, B hadrons and hard event IDs for the readers of full event records."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from showerproof.errors import InputError
from showerproof.jets.particles import Events
from showerproof.jets.species import is_parton
from showerproof.samples.event_checks import check_only_forward_particles_missing
from showerproof.samples.event_graph import EventGraph
from showerproof.samples.hard_event_ids import compute_hard_event_id
from showerproof.samples.readers.input_file import NO_HARD_EVENT_ID, InputFile
from showerproof.samples.records import Record, batch_records
from showerproof.samples.truth import select_truth
from showerproof.spelling import suggest_name

__all__ = ["FullEvent", "convert_events", "select_weight"]

_NOMINAL_WEIGHT_NAMES = ("weight", "default", "nominal", "0", "central", "baseline", "")
_MIN_HADRONS_FOR_DECAY_CHECK = 15
"""A full event record with at least this many stable hadrons also contains decayed hadrons."""
_MIN_COLLISION_ENERGY = 50.0
"""In GeV. A lower energy in a file that declares MeV indicates that its momenta are in GeV."""


class FullEvent(NamedTuple):
    """A full event record, in the units of its file."""

    event_index: int
    event_number: int
    weight: float
    graph: EventGraph | None
    """None if the event was not parsed because it has too few B hadrons."""
    declares_mev: bool = False
    momentum_fractions: tuple[float, float] = (0.0, 0.0)
    """x1 and x2 of the incoming partons, or zeros if the file does not contain them."""
    cross_section: tuple[float, float] = (0.0, 0.0)
    """The generator's estimate and its error in pb, or zeros if the file does not contain them."""


def select_weight(values: Sequence[float], names: Sequence[str], weight_name: str | None) -> float:
    """Return the weight named `weight_name`, or the nominal weight if that is None.

    The nominal weight is found by name, since generators such as Sherpa sort theirs alphabetically.
    """
    if names and values and len(names) != len(values):
        raise InputError(f"the event has {len(values)} weights but {len(names)} weight names")
    if weight_name is not None:
        if weight_name not in names or not values:
            raise InputError(
                f"the event has no weight {weight_name!r}; {suggest_name(weight_name, names[:20])}"
            )
        return values[names.index(weight_name)]
    if len(values) < 2 or not names:
        return values[0] if values else 1.0
    normalised_names = [name.strip().lower() for name in names]
    # MadGraph appends the merging scale to the names.
    for candidates in (
        normalised_names,
        [name.partition("_merging=")[0] for name in normalised_names],
    ):
        for name in _NOMINAL_WEIGHT_NAMES:
            if candidates.count(name) == 1:
                return values[candidates.index(name)]
    raise InputError(
        f"cannot identify the nominal weight among {len(names)} named weights; "
        "set `weight` to one of " + ", ".join(map(repr, names[:8]))
    )


def convert_events(events: Iterable[FullEvent], input_file: InputFile) -> Iterator[Events]:
    """Convert `events` to batches of stable particles, last B hadrons and hard event IDs.

    Momenta are converted to GeV.
    """
    cross_sections, is_incomplete, event_numbers = [], [], []

    def iter_records() -> Iterator[Record]:
        for event in events:
            cross_sections.append(event.cross_section)
            event_numbers.append(event.event_number)
            is_incomplete.append(event.graph is not None and event.graph.lacks_particles())
            yield _build_record(event, input_file)

    required_rapidity = (input_file.selection.max_rapidity or np.inf) + input_file.jets.radius
    for batch in batch_records(iter_records()):
        if any(is_incomplete):
            incomplete_events = batch.particles.take(np.flatnonzero(is_incomplete))
            check_only_forward_particles_missing(incomplete_events, required_rapidity)
        yield replace(
            batch,
            hard_event=np.array(event_numbers)
            if input_file.identity == "number"
            else batch.hard_event,
            cross_section=np.array(cross_sections, np.float64),
            record_id=batch.hard_event,
        )
        for values in cross_sections, is_incomplete, event_numbers:
            values.clear()


def _build_record(event: FullEvent, input_file: InputFile) -> Record:
    if event.graph is None or not len(event.graph.pdg):
        return Record(event.event_index, NO_HARD_EVENT_ID, event.weight)
    graph = event.graph._replace(p4=event.graph.p4 * input_file.get_gev_factor(event.declares_mev))
    stable_particles = graph.select_stable_particles()
    if not len(stable_particles.pdg):
        raise InputError(
            f"event {event.event_index}: no particle has status 1, which marks the stable particles"
        )
    hadron_statuses = graph.status[(np.abs(graph.pdg) > 100) & (graph.status != 4)]
    if len(hadron_statuses) >= _MIN_HADRONS_FOR_DECAY_CHECK and (hadron_statuses == 1).all():
        input_file.check_b_hadrons_not_required("the event record contains no decayed hadrons")
    if event.declares_mev and not input_file.reading.unit:
        energy = max(graph.p4[graph.status == 4, 3].sum(), stable_particles.p4[:, 3].sum())
        if 0 < energy < _MIN_COLLISION_ENERGY:
            raise InputError(
                f"event {event.event_index}: the file declares MeV, which implies a "
                f"{energy:.3g} GeV collision. If the momenta are in GeV, set `unit: GeV` "
                "(--set unit=GeV)"
            )
    hard_event_id = _infer_hard_event_id(graph, event.momentum_fractions)
    truth = select_truth(graph, input_file.selection, labels_flavour=True)
    return Record(event.event_index, hard_event_id, event.weight, stable_particles, truth)


def _infer_hard_event_id(graph: EventGraph, momentum_fractions: tuple[float, float]) -> int:
    """Return the hard event ID from the energies of the incoming partons.

    These are Pythia 8's status-21 partons if present, else `momentum_fractions` of the beam energy.
    """
    energies = graph.p4[(graph.status == 21) & is_parton(graph.pdg), 3][:2]
    if len(energies) < 2:
        beam_energies = graph.p4[(graph.status == 4) & (np.abs(graph.pdg) == 2212), 3]
        energies = np.array(momentum_fractions) * beam_energies.max(initial=0)
    is_valid = ((energies > 0) & np.isfinite(energies)).all()
    return compute_hard_event_id(*energies) if is_valid else NO_HARD_EVENT_ID
