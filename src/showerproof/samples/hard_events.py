"""Hard events in Les Houches (LHE) format, the input of every shower generator."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np

from showerproof.arrays import Floats, Ints, Mask
from showerproof.samples.hard_setup import HardSetup

__all__ = ["HardEvents"]

_LHE_HEADER = """\
<LesHouchesEvents version="3.0">
<init>
2212 2212 {} {} 0 0 0 0 3 1
1.0 0.0 1.0 1
</init>
"""


@dataclass(frozen=True)
class HardEvents:
    """Some hard events of a stream, in order.

    The LHE text gives every event unit weight, so that no generator unweights or rescales them.
    """

    setup: HardSetup
    bodies: list[str]
    """The text of each `<event>` block."""
    weight: Floats
    event_indices: Ints
    """The index of each event in its stream."""
    hard_event_ids: Ints

    def __len__(self) -> int:
        return len(self.bodies)

    @property
    def start_index(self) -> int:
        """The index of the first event in its stream."""
        return int(self.event_indices[0])

    def get_scalars(self, index: int) -> tuple[int, int, float]:
        """Return the event index, the hard event ID and the weight of one of these events."""
        return int(self.event_indices[index]), self.hard_event_ids[index], self.weight[index]

    def select_events(self, mask: Mask) -> Self:
        """Return the events for which `mask` is true."""
        bodies, ids = list(compress(self.bodies, mask)), self.hard_event_ids[mask]
        return type(self)(self.setup, bodies, self.weight[mask], self.event_indices[mask], ids)

    def find_incoming_b_quarks(self) -> Mask:
        """Return a mask of the events that have an incoming b quark or antiquark."""
        return np.array([(5, -1) in _iter_entries(body) for body in self.bodies], bool)

    def find_particle_ids(self) -> set[int]:
        """Return the absolute PDG IDs of all entries."""
        return {pdg for body in self.bodies for pdg, _ in _iter_entries(body)}

    def find_decayed_ids(self) -> set[int]:
        """Return the absolute PDG IDs of the particles that are always decayed in these events."""
        entries = {entry for body in self.bodies[:50] for entry in _iter_entries(body)}
        return {pdg for pdg, status in entries if status == 2 and (pdg, 1) not in entries}

    def write_lhe(self, path: Path, template: str) -> None:
        """Write an LHE file. `template` formats each event from its `{body}` and `{number}`."""
        with path.open("w", encoding="ascii") as file:
            file.write(_LHE_HEADER.format(*self.setup.beam_energies))
            for number, body in enumerate(self.bodies, start=1):
                file.write(template.format(number=number, body=body))
            file.write("</LesHouchesEvents>\n")


def _iter_entries(body: str) -> Iterator[tuple[int, int]]:
    """Yield the absolute PDG ID and the status of each entry of an event."""
    for line in body.splitlines()[1:]:
        pdg, status, _ = line.split(None, 2)
        yield abs(int(pdg)), int(status)
