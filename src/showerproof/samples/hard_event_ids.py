"""IDs that match the same hard event across the records of different generators."""

import math
from typing import NamedTuple

import numpy as np

from showerproof.arrays import Ints, Mask

__all__ = [
    "ID_FILE",
    "EventIds",
    "compute_hard_event_id",
    "find_offset",
    "has_contradicting_records",
    "has_unmatched_shared_events",
    "is_record_id",
]

_LOG_ENERGY_BIN_WIDTH = 0.01
_BIN_OFFSET, _BIN_BITS = 2**20, 24
_MIN_EVENT_COUNT = 5

ID_FILE = "ids.npy"
"""The file beside converted events that contains their `EventIds`."""


def compute_hard_event_id(energy1: float, energy2: float) -> int:
    """Return an ID from the energies, in GeV, of the two incoming partons of the hard process.

    Generators preserve these energies but round them differently, so they are binned in steps of
    1%. An ID collision only assigns unrelated events to the same fold. At a relative precision of
    1e-6, one event in 5,000 falls on different sides of a bin edge in two generators.
    """
    low_bin, high_bin = sorted(
        math.floor(math.log(energy) / _LOG_ENERGY_BIN_WIDTH) + _BIN_OFFSET
        for energy in (energy1, energy2)
    )
    return low_bin << _BIN_BITS | high_bin


def is_record_id(hard_event_ids: Ints) -> Mask:
    """Return a mask of the IDs that `compute_hard_event_id` made."""
    return np.asarray(np.abs((hard_event_ids >> _BIN_BITS) - _BIN_OFFSET) < 10_000)


class EventIds(NamedTuple):
    """For each event of a sample, the ID that `shared_events` gives it, and that of its record."""

    assigned: Ints
    record: Ints


def has_unmatched_shared_events(first: EventIds, second: EventIds) -> bool:
    """Return whether more events than chance explains have one record but different assigned IDs.

    Chance is measured in the neighbouring bins of rapidity, at an equal mass of the hard process.
    """
    records, counts = np.unique(first.record, return_counts=True)
    if len(records) < _MIN_EVENT_COUNT:
        return False
    step, sorted_records = (1 << _BIN_BITS) - 1, np.sort(second.record)
    below, same, above = (
        counts
        * (np.searchsorted(sorted_records, ids, "right") - np.searchsorted(sorted_records, ids))
        for ids in (records - step, records, records + step)
    )
    chance_count = (below.sum() + above.sum()) / 2
    error = math.sqrt(1 + np.square(above - below, dtype=np.float64).sum())
    excess = same.sum() - _count_agreeing_pairs(first, second) - chance_count
    return bool(excess > max(5 * error, 0.05 * chance_count))


def has_contradicting_records(first: EventIds, second: EventIds) -> bool:
    """Return whether the events with equal assigned IDs nearly all have different records."""
    common_count = len(np.intersect1d(first.assigned, second.assigned))
    return (
        common_count >= _MIN_EVENT_COUNT
        and _count_agreeing_pairs(first, second) < 0.02 * common_count
    )


def find_offset(first: EventIds, second: EventIds) -> int | None:
    """Return the most frequent difference of the assigned IDs of equal records, if dominant."""
    _, first_rows, second_rows = np.intersect1d(first.record, second.record, return_indices=True)
    differences = second.assigned[second_rows] - first.assigned[first_rows]
    offsets, counts = np.unique(differences[differences != 0], return_counts=True)
    is_clear = len(counts) and counts.max() >= max(3, 0.05 * counts.sum())
    return int(offsets[counts.argmax()]) if is_clear else None


def _count_agreeing_pairs(first: EventIds, second: EventIds) -> int:
    pairs = np.concatenate([np.column_stack(first), np.column_stack(second)])
    indices = np.unique(pairs, axis=0, return_inverse=True)[1].ravel()
    first_counts, second_counts = (
        np.bincount(part, minlength=len(pairs)) for part in np.split(indices, [len(first.record)])
    )
    return int(first_counts @ second_counts)
