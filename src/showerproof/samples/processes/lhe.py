"""A line-based parser for users' Les Houches (LHE) files, whose headers are often invalid XML."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np

from showerproof.arrays import Floats
from showerproof.errors import InputError
from showerproof.samples.event_errors import add_event_to_errors
from showerproof.samples.hard_event_ids import compute_hard_event_id
from showerproof.samples.processes.lhe_header import (
    UNNAMED_SHOWER_MESSAGE,
    LheHeader,
    check_not_merged,
    parse_lhe_header,
    parse_number,
)

__all__ = ["LheEvent", "read_lhe"]

_MAX_BLOCK_BYTES = 1 << 26
_ROW_FORMAT = "%d %d %d %d %d %d %.12e %.12e %.12e %.12e %.12e %g %g"


class LheEvent(NamedTuple):
    """An LHE event, reduced to the values that every generator reads."""

    weight: float
    scale: float
    couplings: Sequence[float]
    rows: Floats
    """Per particle: ID, status, 2 mothers, colour, anticolour, px, py, pz, E, m, ctau, spin."""
    is_real_emission: bool
    """Whether MC@NLO marks the event as having one more parton than the Born process."""

    def format_body(self) -> str:
        """Return the text of the event, with unit weight."""
        scales = (f"{value:.9e}" for value in (self.scale, *self.couplings))
        first_line = " ".join([f"{len(self.rows)} 1 1.0", *scales])
        return "\n".join([first_line, *(_ROW_FORMAT % tuple(row) for row in self.rows), ""])

    def compute_id(self) -> int:
        """Return the hard event ID, which the incoming partons determine."""
        energy1, energy2 = self.rows[self.rows[:, 1] == -1, 9]
        return compute_hard_event_id(energy1, energy2)

    def get_primary_rows(self) -> Floats:
        """Return the outgoing particles before resonance decays."""
        incoming_numbers = np.flatnonzero(self.rows[:, 1] == -1) + 1
        is_primary = (self.rows[:, 1] > 0) & np.isin(self.rows[:, 2], [0, *incoming_numbers])
        return self.rows[is_primary]

    def compute_scale(self) -> float:
        """Return Pythia's default factorisation scale for these kinematics.

        That is the lowest transverse mass or, from three particles on, the geometric mean of the
        lowest two.
        """
        masses = np.sort(np.linalg.norm(self.get_primary_rows()[:, [6, 7, 10]], axis=1))
        return float(masses[0] if len(masses) < 3 else math.sqrt(masses[0] * masses[1]))


def read_lhe(stream: IO[bytes]) -> Iterator[tuple[LheHeader, LheEvent]]:
    """Yield each event with the header of its run. The stream may concatenate several files."""
    header, event_count, is_closed = None, 0, False
    block, is_in_event = bytearray(), False
    while line := stream.readline(_MAX_BLOCK_BYTES):
        tag = line.lstrip()[:20]
        if header and re.match(rb"<event[\s>]", tag):
            if is_in_event:
                break
            block, is_in_event, is_closed = bytearray(line), True, False
        elif is_in_event and tag.startswith(b"</event"):
            assert header
            with add_event_to_errors(event_count, "LHE"):
                event = _parse_event(bytes(block), header)
            yield header, event
            block, is_in_event, event_count = bytearray(), False, event_count + 1
        elif header and tag.startswith(b"<eventgroup"):
            raise InputError(
                f"event {event_count}: <eventgroup> contains fixed-order events and their "
                "counter-events, which cannot be showered. Use events that are matched to a shower"
            )
        elif b"</init>" in line and not is_in_event:
            header, is_closed = parse_lhe_header(bytes(block + line)), False
            block = bytearray()
        elif len(block) > _MAX_BLOCK_BYTES:
            break
        else:
            block += line
            is_closed = tag.startswith(b"</LesHouchesEvents") or (
                is_closed and b"<LesHouchesEvents" not in line
            )
    if header is None:
        raise InputError("not an LHE file: found no </init> tag in the first 64 MB")
    if is_in_event or not is_closed:
        closing_tag = "</event>" if is_in_event else "</LesHouchesEvents>"
        raise InputError(f"event {event_count}: truncated file: {closing_tag} is missing")
    if not event_count:
        raise InputError("the file contains no events")


def _parse_event(text: bytes, header: LheHeader) -> LheEvent:
    check_not_merged(text[: text.index(b"\n")])
    mc_at_nlo_record = re.search(rb"#aMCatNLO\s+(\d)?", text)
    if mc_at_nlo_record and not header.setup.matched_shower:
        raise InputError(UNNAMED_SHOWER_MESSAGE)
    first_line, *lines = filter(bytes.strip, text.splitlines()[1:])
    particle_count, _, weight, scale, *couplings = map(parse_number, first_line.split()[:6])
    rows = np.array(
        [list(map(parse_number, lines[i].split()[:13])) for i in range(int(particle_count))]
    )
    is_real_emission = bool(mc_at_nlo_record and mc_at_nlo_record[1] == b"2")
    return LheEvent(weight, scale, couplings, rows.reshape(len(rows), 13), is_real_emission)
