"""coffea's NanoEvents as a table, under any schema."""

from collections.abc import Iterator, Sequence

import awkward as ak
import numpy as np

from showerproof.arrays import Ints
from showerproof.samples.readers.input_file import EntryRange

__all__ = ["NanoEventsTable"]

_ROWS_PER_BATCH = 2000


class NanoEventsTable:
    """The branches of a chunk of events, by the names that they have in the file.

    A schema may have gathered `GenCands_pt` or `Particle.PID` into a collection. Only the branches
    that a reader requests are read.
    """

    def __init__(self, events: ak.Array, first_index: int) -> None:
        self._events = events
        # A mask or an index array leaves the original row numbers in the layout.
        is_indexed = events.layout.is_indexed
        rows = np.asarray(events.layout.index.data) if is_indexed else np.arange(len(events))
        self._event_indices = first_index + rows
        self._field_paths: dict[str, tuple[str, ...]] = {}
        for name in events.fields:
            self._field_paths[name.rpartition("/")[2]] = (name,)
            for member in events[name].fields:
                self._field_paths |= {
                    f"{name}{separator}{member}": (name, member) for separator in "_."
                }
        self.column_names = list(self._field_paths)

    def split_rows(self) -> list[EntryRange]:
        """Return one range of all rows."""
        return [EntryRange(0, len(self._events))]

    def iter_batches(
        self, column_names: Sequence[str], entry_range: EntryRange
    ) -> Iterator[tuple[Ints, ak.Array]]:
        """Yield the event indices and the rows of each batch."""
        columns = {
            name: ak.to_packed(ak.materialize(self._events[self._field_paths[name]]))
            for name in column_names
        }
        rows = ak.zip(columns, depth_limit=1)
        for start in range(entry_range.start, entry_range.stop or 0, _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            yield self._event_indices[batch], rows[batch]
