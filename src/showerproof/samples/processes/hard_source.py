"""The stream of hard events of one class, from a built-in process or from LHE files."""

from typing import TYPE_CHECKING, NamedTuple

from showerproof.jets.settings import Selection
from showerproof.samples.hard_events import HardEvents
from showerproof.samples.labels import Label
from showerproof.samples.processes.base import Process
from showerproof.samples.processes.hard_range import HardRange

if TYPE_CHECKING:
    from showerproof.samples.processes.lhe_store import LheStream

__all__ = ["HardSource"]


class HardSource(NamedTuple):
    """All that determines the hard event at each index. `lhe_stream` replaces `process`."""

    process: Process
    label: Label
    seed: int
    selection: Selection
    lhe_stream: "LheStream | None" = None

    @property
    def hard_range(self) -> HardRange:
        """The pT range of the built-in process."""
        return self.process.compute_hard_range(self.selection)

    def read_events(self, event_indices: range) -> HardEvents:
        """Return the hard events at `event_indices`."""
        if self.lhe_stream:
            return self.lhe_stream.read_events(event_indices)
        return self.process.generate_events(self.hard_range, self.label, self.seed, event_indices)

    def describe_origin(self) -> dict[str, object]:
        """Return the entries for the provenance of an event file."""
        if self.lhe_stream:
            return {"lhe": [file.directory.name for file in self.lhe_stream.files]}
        return {"hard_pt": dict(zip(("lower", "knee", "upper"), self.hard_range, strict=True))}
