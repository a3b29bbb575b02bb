"""Conversion of an entry range of a user's file to the event file format of the generators."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from showerproof.arrays import Ints
from showerproof.jets.particles import Events
from showerproof.samples.cross_sections import WeightTracker
from showerproof.samples.hard_event_ids import ID_FILE, is_record_id
from showerproof.samples.readers.formats import read_entry_range
from showerproof.samples.readers.input_file import EntryRange, EventIdPolicy, InputFile
from showerproof.samples.steps import SelectStep, create_detector_step, write_selected_events

__all__ = ["convert_entry_range"]


def convert_entry_range(
    input_file: InputFile, entry_range: EntryRange, id_policy: EventIdPolicy, path: Path
) -> dict[str, object]:
    """Write the events in `entry_range` that have a selected jet to an event file at `path`.

    Return a `GenerationSummary`, with the range's `RangeSummary` under the key "run". The
    IDs of all events that have a record are written beside `path`.
    """
    id_parts: list[Ints] = [np.empty((2, 0), np.int64)]

    def assign_ids(events: Events) -> Events:
        ids = id_policy.assign_ids(events.event_index, events.hard_event)
        if events.record_id is not None:
            id_parts.append(np.stack([ids, events.record_id])[:, is_record_id(events.record_id)])
        return replace(events, hard_event=ids)

    batches = map(assign_ids, read_entry_range(input_file, entry_range))
    tracker = WeightTracker()
    select_step = SelectStep(input_file.jets, input_file.selection, input_file.cut_functions)
    provenance = {**input_file.model_dump(), "events": entry_range[:2]}
    seed_parts = id_policy.first_id, entry_range.start
    detector_step = create_detector_step(input_file.detector, seed_parts, path.parent)
    summary = write_selected_events(tracker(batches), detector_step, select_step, path, provenance)
    np.save(path.with_name(ID_FILE), np.hstack(id_parts))
    return {**summary, "run": tracker.get_summary()}
