"""Random access to users' stored hard events, as one stream for each class."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from showerproof.engine.keys import remove_version
from showerproof.samples.cross_sections import RunSummary, group_runs
from showerproof.samples.hard_event_ids import EventIds
from showerproof.samples.hard_events import HardEvents
from showerproof.samples.hard_setup import HardSetup, merge_setups

__all__ = ["ROW_GROUP_SIZE", "STORE_FILE", "LheFile", "LheStream", "StoredLhe", "StoredRun"]

STORE_FILE = "hard.parquet"
ROW_GROUP_SIZE = 2_000


class StoredRun(RunSummary):
    """One generator run in a stored LHE file."""

    setup: HardSetup


class StoredLhe(TypedDict):
    """The metadata of a stored LHE file."""

    runs: list[StoredRun]
    changes: list[str]
    """The kinds of preparation, beyond the default Higgs decay, that its events needed."""


class LheFile(NamedTuple):
    """A user's LHE file, and where its events are stored."""

    path: str
    directory: Path
    metadata: StoredLhe


class _Segment(NamedTuple):
    """The stored events of one run."""

    directory: Path
    first_row: int
    first_position: int
    """The index of its first event in the concatenation of the class's files."""
    event_count: int


class LheStream:
    """The hard events of one class.

    The runs of one process follow each other. Processes with different cross sections are
    interleaved in proportion to their event counts, so that every part of the stream has all.
    """

    def __init__(
        self, files: Sequence[LheFile], uses_index_as_id: bool, first_index: int = 0
    ) -> None:
        """If `uses_index_as_id` is false, the incoming partons determine the hard event ID."""
        self.first_index = first_index
        self.files, self._uses_index_as_id = files, uses_index_as_id
        runs, paths, segments, self.event_count = [], [], [], 0
        for path, directory, metadata in files:
            first_position = self.event_count
            for run in metadata["runs"]:
                first_row = self.event_count - first_position
                segments.append(_Segment(directory, first_row, self.event_count, run["events"]))
                runs.append(run)
                paths.append(path)
                self.event_count += run["events"]
        self.setup = merge_setups([HardSetup.from_json(run["setup"]) for run in runs], paths)
        self._processes = [
            ([segments[index] for index in indices], scale)
            for indices, scale in group_runs(runs, paths)
        ]

    @property
    def has_several_processes(self) -> bool:
        """Whether the runs have different cross sections."""
        return len(self._processes) > 1

    def get_identity(self) -> list[object]:
        """Return the values that identify the stream in the key of a shard.

        As with settings, only what departs from the default is included. A change to the
        preparation of some events therefore renames their entry in `changes`.
        """
        changes = sorted({change for file in self.files for change in file.metadata["changes"]})
        scales = [scale for _, scale in self._processes if self.has_several_processes]
        names = (remove_version(file.directory.name) for file in self.files)
        return [self._uses_index_as_id, *names, *changes, *scales]

    def split_by_file(self) -> list["LheStream"]:
        """Return consecutive parts of the stream, whose events do not depend on the later files."""
        parts, first_index = [], 0
        for file in self.files:
            parts.append(LheStream([file], self._uses_index_as_id, first_index))
            first_index += parts[-1].event_count
        return [self] if any(part.has_several_processes for part in (self, *parts)) else parts

    def read_ids(self) -> EventIds:
        """Return each event's index in the concatenated files, and the ID of its record."""
        tables = (
            pq.read_table(file.directory / STORE_FILE, columns=["identity"]) for file in self.files
        )
        return EventIds(
            np.arange(self.event_count), pa.concat_tables(tables)["identity"].to_numpy()
        )

    def read_events(self, event_indices: range) -> HardEvents:
        """Return the events at `event_indices`."""
        indices, slots = np.array(event_indices) - self.first_index, np.arange(len(event_indices))
        remaining_count, tables = self.event_count, []
        for segments, scale in self._processes:
            event_count = sum(segment.event_count for segment in segments)
            # Of the first k remaining events, floor(k * fraction) belong to this process.
            process_indices = indices * event_count // remaining_count
            is_in_process = (indices + 1) * event_count // remaining_count > process_indices
            if is_in_process.any():
                table = _read_rows(
                    segments,
                    process_indices[is_in_process][0],
                    process_indices[is_in_process][-1] + 1,
                )
                table = table.append_column("scale", pa.repeat(scale, len(table)))
                tables.append(table.append_column("slot", pa.array(slots[is_in_process])))
            indices, slots = (indices - process_indices)[~is_in_process], slots[~is_in_process]
            remaining_count -= event_count
        table = pa.concat_tables(tables).sort_by("slot")
        return HardEvents(
            self.setup,
            table["body"].to_pylist(),
            table["weight"].to_numpy() * table["scale"].to_numpy(),
            np.array(event_indices),
            table["position"].to_numpy() + self.first_index
            if self._uses_index_as_id
            else table["identity"].to_numpy(),
        )


def _read_rows(segments: Sequence[_Segment], start: int, stop: int) -> pa.Table:
    """Return the rows from `start` to `stop` of the concatenation of `segments`."""
    tables = []
    offsets = accumulate((segment.event_count for segment in segments), initial=0)
    for segment, offset in zip(segments, offsets, strict=False):
        indices = np.arange(max(start - offset, 0), min(stop - offset, segment.event_count))
        if len(indices):
            first, last = (segment.first_row + indices[[0, -1]]).tolist()
            with pq.ParquetFile(segment.directory / STORE_FILE) as file:
                groups = range(first // ROW_GROUP_SIZE, last // ROW_GROUP_SIZE + 1)
                table = file.read_row_groups(groups).slice(first % ROW_GROUP_SIZE, len(indices))
            positions = pa.array(segment.first_position + indices)
            tables.append(table.append_column("position", positions))
    return pa.concat_tables(tables)
