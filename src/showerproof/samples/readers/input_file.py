"""An input file with its read settings, and the entry ranges that workers read."""

from typing import Literal, NamedTuple

import numpy as np

from showerproof.arrays import Ints, Mask
from showerproof.errors import InputError
from showerproof.jets.settings import CutFunctions, JetDefinition, Selection
from showerproof.samples.detector import Detector
from showerproof.samples.labels import Label
from showerproof.samples.readers.settings import ReaderOptions

__all__ = [
    "EVENTS_PER_RANGE",
    "NO_HARD_EVENT_ID",
    "EntryRange",
    "EventIdPolicy",
    "InputFile",
    "split_entries",
]

NO_HARD_EVENT_ID = -1
"""The hard event ID of an event whose file does not identify the hard event."""

EVENTS_PER_RANGE = 2_000


class InputFile(CutFunctions):
    """The path of an input file, and the settings for reading and selecting its events."""

    pinned_keys = {"reading", "jets", "selection", "identity", "label", "labels"}
    excluded_keys = {"path"}

    path: str
    reading: ReaderOptions = ReaderOptions()
    jets: JetDefinition = JetDefinition()
    selection: Selection = Selection()
    """A reader may omit the particles of an event that has too few B hadrons for this selection."""
    identity: Literal["record", "number"] = "record"
    label: Label | None = None
    """The class to select from a labelled jet dataset, or None for all jets."""
    labels: dict[Label, tuple[int, ...]] = {}
    detector: Detector | None = None

    def get_gev_factor(self, declares_mev: bool = False) -> float:
        """Return the factor that converts momenta to GeV. A set unit overrides `declares_mev`."""
        is_mev = self.reading.unit == "MeV" or (declares_mev and not self.reading.unit)
        return 1e-3 if is_mev else 1.0

    def check_b_hadrons_not_required(self, reason: str) -> None:
        """Raise `InputError` if the selection requires B hadrons, which are absent for `reason`."""
        if self.selection.b_hadrons:
            raise InputError(
                f"the selection requires {self.selection.b_hadrons} B hadrons, but the file has "
                f"no B information: {reason}. Set selection.b_hadrons to 0"
            )

    def compute_class_mask(self, labels: Ints, is_background: Mask) -> Mask:
        """Return a mask of the jets whose `labels` belong to the class `self.label`.

        A class that is not in `self.labels` follows the dataset's own split, `is_background`,
        without the labels that are assigned to the other class.
        """
        if self.label is None:
            return np.ones(len(labels), bool)
        if self.label in self.labels:
            return np.isin(labels, self.labels[self.label])
        is_assigned = np.isin(
            labels, [value for values in self.labels.values() for value in values]
        )
        return (is_background if self.label == "background" else ~is_background) & ~is_assigned


class EntryRange(NamedTuple):
    """A range of consecutive events in a file."""

    start: int = 0
    stop: int | None = None
    """The exclusive end, or None for the end of the file."""
    offset: int = 0
    """For text formats, the byte offset of the first event."""
    header: str = ""
    """For text formats, the header of the listing that contains the first event."""


def split_entries(entry_count: int, range_size: int = EVENTS_PER_RANGE) -> list[EntryRange]:
    """Split the `entry_count` entries of a random-access file into ranges of `range_size`."""
    return [
        EntryRange(start, min(start + range_size, entry_count))
        for start in range(0, entry_count, range_size)
    ]


class EventIdPolicy(NamedTuple):
    """The rule that assigns hard event IDs as `first_id` plus the event index in the file."""

    first_id: int
    overrides_existing_ids: bool
    """Whether the assigned ID also replaces an ID that the event already has."""

    def assign_ids(self, event_indices: Ints, existing_ids: Ints) -> Ints:
        """Return the hard event IDs of the events at `event_indices`."""
        uses_index = self.overrides_existing_ids | (existing_ids == NO_HARD_EVENT_ID)
        return np.where(uses_index, self.first_id + event_indices, existing_ids)
