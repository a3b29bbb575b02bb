"""Iteration over the entries of a ROOT tree, with reads in batches."""

from collections.abc import Iterator, Mapping
from typing import Any

import uproot

from showerproof.samples.readers.input_file import EntryRange

__all__ = ["iter_entries"]

_ENTRIES_PER_READ = 250


def iter_entries(
    branches: Mapping[str, uproot.TBranch], entry_range: EntryRange
) -> Iterator[dict[str, Any]]:
    """Yield each entry in `entry_range` as a dict of scalars and NumPy arrays."""
    assert entry_range.stop is not None
    for start in range(entry_range.start, entry_range.stop, _ENTRIES_PER_READ):
        range_options = {
            "entry_start": start,
            "entry_stop": min(start + _ENTRIES_PER_READ, entry_range.stop),
        }
        columns = [branch.array(library="np", **range_options) for branch in branches.values()]
        for values in zip(*columns, strict=True):
            yield dict(zip(branches, values, strict=True))
