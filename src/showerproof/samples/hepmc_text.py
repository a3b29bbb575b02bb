"""Splitting and parsing of HepMC 2 and 3 text, one event at a time.

pyhepmc parses HepMC 3 events, but stops without an error at input that it cannot read. This module
therefore splits the stream into events and checks each against the counts that it declares. In
HepMC 2, pyhepmc drops every vertex that has no incoming particle, so a kernel parses those lines.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import IO

import numpy as np
import pyhepmc

from showerproof.arrays import Ints
from showerproof.errors import InputError
from showerproof.samples.event_graph import EventGraph
from showerproof.samples.text_lines import count_lines, find_line_starts, parse_fields

__all__ = [
    "EventText",
    "get_cross_section",
    "get_momentum_fractions",
    "split_events",
]

_READ_BLOCK_BYTES = 1 << 20
_MAX_EVENT_BYTES = 1 << 28

_B_HADRON_LINE_PATTERNS = {
    2: re.compile(rb"\nP \d+ -?\d*5\d\d\d? "),
    3: re.compile(rb"\nP \d+ -?\d+ -?\d*5\d\d\d? "),
}
_PARTICLE_FIELD_COUNTS = {2: 13, 3: 10}


@dataclass(frozen=True)
class EventText:
    """The text of one event, and the header of the listing that contains it."""

    header: bytes
    body: bytes
    offset: int
    """The byte offset of the event in its stream."""

    @property
    def version(self) -> int:
        """The HepMC format version: 2 or 3."""
        return 3 if b"HepMC::Asciiv3" in self.header else 2

    @property
    def event_number(self) -> int:
        """The event number that the generator assigned."""
        return int(self.body[:80].split()[1])

    @cached_property
    def _particle_count(self) -> int:
        return count_lines(np.frombuffer(self.body, np.uint8), ord("P"))

    def parse_weights(self) -> tuple[list[float], list[str]]:
        """Return the event's weights and their names. Unnamed weights give an empty name list."""
        if self.version == 3:
            values = self._find_line(b"W").split()
            match = re.search(rb"^W (.*)", self.header, re.MULTILINE)
            names = match[1].split(rb"\|") if match else []
        else:
            fields = self.body[: self.body.index(b"\n")].split()
            values = fields[13 + int(fields[11]) :]  # after the random states and the weight count
            names = re.findall(rb'"([^"]*)"', self._find_line(b"N"))
        return list(map(float, values)), [name.decode(errors="replace") for name in names]

    def declares_mev(self) -> bool:
        """Return whether the event declares MeV as its momentum unit."""
        return self._find_line(b"U").upper().startswith(b"MEV")

    def parse_momentum_fractions(self) -> tuple[float, float]:
        """Return the momentum fractions of the incoming partons, or zeros if they are missing."""
        return get_momentum_fractions(
            self._find_line(b"A 0 GenPdfInfo" if self.version == 3 else b"F").split()
        )

    def parse_cross_section(self) -> tuple[float, float]:
        """Return the cross section and its error in pb, or zeros if they are missing."""
        return get_cross_section(
            self._find_line(b"A 0 GenCrossSection" if self.version == 3 else b"C").split(None, 2)
        )

    def _find_line(self, key: bytes) -> bytes:
        """Return the rest of the line that starts with `key`, searching before the particles."""
        start = self.body.find(b"\n" + key + b" ", 0, self.body.find(b"\nP "))
        return (
            self.body[start + len(key) + 2 : self.body.index(b"\n", start + 1)]
            if start >= 0
            else b""
        )

    def may_contain_b_hadrons(self, min_count: int) -> bool:
        """Return False only if the event has fewer than `min_count` B hadrons.

        This text search is 20 times faster than parsing the event.
        """
        matches = islice(_B_HADRON_LINE_PATTERNS[self.version].finditer(self.body), min_count)
        return len(list(matches)) == min_count

    def check_complete(self) -> None:
        """Raise `InputError` if the event has fewer or more lines than it declares."""
        try:
            self._check_declared_counts()
        except (IndexError, ValueError):
            raise InputError(
                "truncated or malformed event: cannot parse the counts in an E or V line"
            ) from None

    def _check_declared_counts(self) -> None:
        event_fields = self.body[: self.body.index(b"\n")].split()
        particle_count = self._particle_count
        last_particle = self.body[self.body.rfind(b"\nP ") + 1 :].split(b"\n", 1)[0]
        field_count = len(last_particle.split())
        if particle_count and field_count < _PARTICLE_FIELD_COUNTS[self.version]:
            raise InputError(
                f"truncated event: expected {_PARTICLE_FIELD_COUNTS[self.version]} fields in the "
                f"last particle line, found {field_count}"
            )
        if self.body[-80:].rstrip().endswith(b"\nE"):
            raise InputError("truncated event: the text ends with an incomplete E line")
        if self.version == 3:
            _check_line_count("particle lines", int(event_fields[3]), particle_count)
            return
        vertex_count = count_lines(np.frombuffer(self.body, np.uint8), ord("V"))
        _check_line_count("vertex lines", int(event_fields[8]), vertex_count)
        if not particle_count:
            if vertex_count:
                raise InputError(
                    f"truncated event: found {vertex_count} vertex lines and no particle lines"
                )
            return
        last_vertex = self.body[self.body.rindex(b"\nV ") + 1 :]
        orphan_count, outgoing_count = last_vertex.split(maxsplit=9)[7:9]
        _check_line_count(
            "particle lines after the last vertex",
            int(orphan_count) + int(outgoing_count),
            last_vertex.count(b"\nP "),
        )

    def parse_graph(self) -> EventGraph:
        """Return the event's particles and decay links, in the units of the file."""
        return self._parse_version_3() if self.version == 3 else self._parse_version_2()

    def parse_colours(self) -> Ints:
        """Return the colour and anticolour tags of each particle of a HepMC 2 event, or zeros."""
        text = np.frombuffer(self.body, np.uint8)
        # Up to two pairs follow field 12: 1 for colour or 2 for anticolour, and the tag.
        fields = parse_fields(text, find_line_starts(text, ord("P")), np.arange(13, 17))
        kinds, tags = fields[:, ::2], fields[:, 1::2]
        columns = [np.where(kinds == kind, np.abs(tags), 0).sum(axis=1) for kind in (1, 2)]
        return np.column_stack(columns).astype(np.int64)

    def _parse_version_2(self) -> EventGraph:
        """Parse the P lines. Each follows its production vertex, and names its end vertex."""
        text = np.frombuffer(self.body, np.uint8)
        vertex_starts, particle_starts = (find_line_starts(text, ord(key)) for key in "VP")
        vertices = parse_fields(text, vertex_starts, np.array([1, 7, 8]))
        particles = parse_fields(text, particle_starts, np.array([2, 3, 4, 5, 6, 8, 11]))
        if np.isnan(vertices).any() or np.isnan(particles).any():
            raise InputError("the event is not valid HepMC: a field is missing or not a number")
        _check_line_count("particle lines", int(vertices[:, 1:].sum()), len(particles))
        pdg, status, end_vertex = np.ascontiguousarray(particles[:, [0, 5, 6]].T, np.int32)
        vertex = vertices[np.searchsorted(vertex_starts, particle_starts) - 1, 0]
        # Vertex IDs are negative. A beam is listed under the vertex at which it ends.
        start_vertex = np.where(vertex == end_vertex, -1, np.abs(vertex)).astype(np.int64)
        end_vertex = np.where(end_vertex == 0, -2, np.abs(end_vertex))
        return EventGraph(particles[:, 1:5], pdg, status, start_vertex, end_vertex)

    def _parse_version_3(self) -> EventGraph:
        stream = pyhepmc.io.pyiostream(io.BytesIO(self.header + self.body))
        event, data = pyhepmc.GenEvent(), pyhepmc.GenEventData()
        pyhepmc.io.ReaderAscii(stream).read_event(event)
        event.write_data(data)
        particles = data.particles
        if len(particles) != self._particle_count:
            raise InputError(
                f"the event is not valid HepMC: expected {self._particle_count} particles, "
                f"parsed {len(particles)}"
            )
        p4 = np.column_stack([particles[field] for field in ("px", "py", "pz", "e")])
        pdg, status = particles["pid"].copy(), particles["status"].copy()
        return EventGraph.from_links(p4, pdg, status, np.array(data.links1), np.array(data.links2))


def get_momentum_fractions(pdf_info: Sequence[str | bytes]) -> tuple[float, float]:
    """Return x1 and x2 from the fields of HepMC's PDF record, or zeros if they are missing."""
    return (float(pdf_info[2]), float(pdf_info[3])) if len(pdf_info) > 3 else (0.0, 0.0)


def get_cross_section(fields: Sequence[str | bytes]) -> tuple[float, float]:
    """Return the value and error from the fields of HepMC's cross-section record, or zeros."""
    return (float(fields[0]), float(fields[1])) if len(fields) > 1 else (0.0, 0.0)


def split_events(stream: IO[bytes], header: bytes = b"") -> Iterator[EventText]:
    """Yield the events of `stream`, which need not be seekable.

    The stream may concatenate listings of one format. To start in the middle of a listing, pass
    its `header` and a stream positioned at the newline before an event.
    """
    for offset, text in _split_at_event_lines(stream):
        body, marker, trailer = text.replace(b"\r", b""), b"", b""
        if b":" in body:  # a single-byte search is 20 times faster than the partition
            body, marker, trailer = body.partition(b"HepMC::")
        if offset:
            yield EventText(header, b"".join([b"E ", body.removesuffix(b"\n"), b"\n"]), offset - 2)
        if formats := re.findall(rb"(\w+)-START_EVENT_LISTING", trailer):
            if unsupported := set(formats) - {b"IO_GenEvent", b"Asciiv3"}:
                raise InputError(
                    f"the HepMC listing has the obsolete format {min(unsupported).decode()}; "
                    "expected IO_GenEvent or Asciiv3"
                )
            header = (marker + trailer)[
                (marker + trailer).rindex(b"HepMC::" + formats[-1] + b"-START") :
            ] + b"\n"
        elif not header:
            raise InputError("no HepMC START_EVENT_LISTING line precedes the event")
        elif marker and offset:
            header = b""


def _check_line_count(description: str, expected: int, actual: int) -> None:
    if actual != expected:
        problem = "truncated" if actual < expected else "malformed"
        raise InputError(f"{problem} event: expected {expected} {description}, found {actual}")


def _split_at_event_lines(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Split `stream` at the start of each E line, and yield each segment's byte offset and text."""
    offset, buffer = 0, b""
    while block := stream.read(max(_READ_BLOCK_BYTES, len(buffer))):
        buffer, start = buffer + block, 0
        for end in find_line_starts(np.frombuffer(buffer, np.uint8), ord("E")).tolist():
            yield offset + start, buffer[start:end]
            start = end + 3
        offset, buffer = offset + start, buffer[start:]
        if len(buffer) > _MAX_EVENT_BYTES:
            raise InputError(f"the event exceeds the size limit of {_MAX_EVENT_BYTES >> 20} MB")
    yield offset, buffer
