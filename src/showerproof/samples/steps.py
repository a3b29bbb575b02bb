"""The chain of steps from a source of events to an event file.

A generated sample passes through shower, detector, select and write. A user's file is read in
place of the first two. Each step streams batches of events.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from showerproof.hashing import derive_seed
from showerproof.jets.cutflow import add_cut_flows
from showerproof.jets.particles import Events
from showerproof.jets.selection import select_jets
from showerproof.jets.settings import JetDefinition, Selection
from showerproof.samples.detector import Detector
from showerproof.samples.event_file import (
    GenerationSummary,
    round_to_storage_precision,
    write_events,
)
from showerproof.samples.stable_particles import count_species
from showerproof.samples.veto_record import VetoRecord

__all__ = ["SelectStep", "Step", "create_detector_step", "write_selected_events"]

_SPECIES_PARTICLE_COUNT = 10_000

Step = Callable[[Iterable[Events]], Iterable[Events]]
"""A step that changes or drops events. It must keep their indices, weights and truth."""


class SelectStep:
    """Keeps the events that have a selected jet, and counts the events after each cut.

    Events in `veto_record.vetoed` are dropped. They arrive only if they are audited.
    """

    def __init__(
        self,
        jets: JetDefinition,
        selection: Selection,
        cut_functions: Mapping[str, str],
        veto_record: VetoRecord | None = None,
    ) -> None:
        self._select_jets = partial(
            select_jets, definition=jets, selection=selection, functions=cut_functions
        )
        self._veto_record = veto_record or VetoRecord()
        self.summary = GenerationSummary(jets=0, cut_flow={}, stopped=0, audited=0, lost=0)

    def __call__(self, batches: Iterable[Events]) -> Iterator[Events]:
        """Yield the selected events of each batch, rounded as the event file will store them."""
        summary, vetoed, audited = self.summary, self._veto_record.vetoed, self._veto_record.audited
        for batch in map(round_to_storage_precision, batches):
            is_vetoed = np.array([index in vetoed for index in batch.event_index.tolist()], bool)
            accepted_events = batch.take(np.flatnonzero(~is_vetoed))
            jets, cut_flow = self._select_jets(accepted_events)
            selected_events = accepted_events.take(np.unique(jets.event))
            summary["jets"] += len(jets)
            summary["entries"] = summary.get("entries", 0) + len(selected_events)
            summary["cut_flow"] = add_cut_flows([summary["cut_flow"], cut_flow])
            event_indices = accepted_events.event_index[jets.event].tolist()
            summary["audited"] += sum(index in audited for index in event_indices)
            if is_vetoed.any():
                lost_count = len(self._select_jets(batch.take(np.flatnonzero(is_vetoed))).jets)
                summary["audited"] += lost_count
                summary["lost"] += lost_count
            yield selected_events
        summary["stopped"] = len(vetoed)


def create_detector_step(
    detector: Detector | None, seed_parts: Sequence[object], directory: Path
) -> Step:
    """Return the step of `detector`, or one that changes nothing."""
    if detector is None:
        return iter
    from showerproof.samples.detector_step import DetectorStep

    return DetectorStep(detector, derive_seed(*seed_parts, "detector", detector), directory)


def write_selected_events(
    batches: Iterable[Events],
    detector_step: Step,
    select_step: SelectStep,
    path: Path,
    provenance: Mapping[str, object],
) -> GenerationSummary:
    """Pass `batches` through both steps, and write the result to an event file."""
    species = Counter[str]()

    def add_species(events: Events) -> Events:
        """Count the generator's stable particles, which a detector does not tell apart."""
        if species.total() < _SPECIES_PARTICLE_COUNT:
            species.update(count_species(events.particles.pdg))
        return events

    write_events(path, select_step(detector_step(map(add_species, batches))), provenance)
    return select_step.summary | {"species": dict(species)}
