"""The reader of event files from another study or from the reference sample.

These files contain only the events that passed the selection with which they were written.
"""

import json
from collections.abc import Iterator
from typing import Any

from showerproof.errors import InputError
from showerproof.jets.cutflow import HARD_EVENTS_LABEL, CutFlow, WeightedCount
from showerproof.jets.particles import Events
from showerproof.jets.settings import JetDefinition, Selection
from showerproof.samples.event_file import FORMAT_VERSION, TREE_NAME, convert_event_branches
from showerproof.samples.opening import open_root
from showerproof.samples.readers.input_file import EntryRange, InputFile, split_entries
from showerproof.samples.readers.tables import Table
from showerproof.samples.records import EVENTS_PER_BATCH

__all__ = [
    "read_detector",
    "read_events",
    "read_generated_count",
    "read_provenance",
    "read_table",
    "read_truth_match",
    "split_file",
]


def split_file(input_file: InputFile, _count_events: bool) -> list[EntryRange]:
    """Split the tree into entry ranges."""
    _check_provenance(input_file)
    with open_root(input_file.path) as file:
        return split_entries(file[TREE_NAME].num_entries) or [EntryRange(0, 0)]


def read_events(input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the events in `entry_range`, with the event indices of the study that wrote them."""
    assert entry_range.stop is not None
    with open_root(input_file.path) as file:
        for start in range(entry_range.start, max(entry_range.stop, 1), EVENTS_PER_BATCH):
            stop = min(start + EVENTS_PER_BATCH, entry_range.stop)
            yield convert_event_branches(file[TREE_NAME].arrays(entry_start=start, entry_stop=stop))


def read_table(table: Table, input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the events of an open event tree."""
    _check_provenance(input_file)
    for _, rows in table.iter_batches(table.column_names, entry_range):
        yield convert_event_branches(rows)


def read_provenance(path: str) -> dict[str, Any]:
    """Return the record of how an event file was made."""
    with open_root(path) as file:
        return dict(json.loads(file.get("provenance", "{}")))


def read_detector(path: str) -> str | None:
    """Return the name of the detector that the file's events have passed through, if any."""
    detector = read_provenance(path).get("detector")
    return str(detector["name"]) if detector else None


def read_truth_match(path: str) -> dict[str, Any]:
    """Return the keys of the selection with which the file's jets were matched."""
    selection = read_provenance(path).get("selection", {})
    return {key: selection[key] for key in ("truth_match", "resonance") if key in selection}


def read_generated_count(input_file: InputFile) -> WeightedCount | None:
    """Return the hard events from which the file's events were selected, if it records them."""
    cut_flow: CutFlow = read_provenance(input_file.path).get("cut_flow", {})
    return cut_flow.get(HARD_EVENTS_LABEL)


def _check_provenance(input_file: InputFile) -> None:
    """Raise `InputError` if the file's own selection may have removed requested jets."""
    provenance = read_provenance(input_file.path)
    if not provenance.keys() >= {"format", "jets", "selection"}:
        raise InputError("the file has showerproof's branches, but not its `provenance` record")
    if provenance["format"] > FORMAT_VERSION:
        raise InputError(
            "the file was written by a newer showerproof: its format version is "
            f"{provenance['format']}, expected at most {FORMAT_VERSION}"
        )
    jet_definition = JetDefinition(**provenance["jets"])
    selection = Selection(**provenance["selection"])
    if jet_definition != input_file.jets or not selection.is_superset_of(input_file.selection):
        raise InputError(
            f"the file contains only events that passed {selection} with {jet_definition}, "
            "so it does not support a looser selection or a different radius"
        )
    if provenance.get("cut_down") and input_file.selection.leading_only > selection.leading_only:
        raise InputError(
            "the file does not support selection.leading_only: it contains one jet per event "
            "and does not record whether that is the leading jet"
        )
