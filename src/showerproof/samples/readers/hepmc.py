"""The reader of HepMC 2 and 3 text files, uncompressed or compressed."""

from collections.abc import Iterator
from itertools import islice

from showerproof.errors import InputError
from showerproof.jets.particles import Events
from showerproof.samples.event_errors import add_event_to_errors
from showerproof.samples.hepmc_text import EventText, split_events
from showerproof.samples.opening import infer_compression, open_bytes
from showerproof.samples.readers.full_events import FullEvent, convert_events, select_weight
from showerproof.samples.readers.input_file import EVENTS_PER_RANGE, EntryRange, InputFile

__all__ = ["read_events", "split_file"]

# The first events of each range are parsed even if they have too few B hadrons, so that the unit
# and hadronisation checks always have input.
_ALWAYS_PARSED_EVENT_COUNT = 3


def split_file(input_file: InputFile, count_events: bool) -> list[EntryRange]:
    """Scan the file for the byte offset of each entry range. A compressed file has one range."""
    is_compressed = infer_compression(input_file.path)
    if is_compressed and not count_events:
        return [EntryRange()]
    entry_ranges, event_count = [], 0
    for event_index, event_text in _iter_event_texts(input_file, EntryRange()):
        if event_index % EVENTS_PER_RANGE == 0:
            entry_ranges.append(
                EntryRange(
                    event_index, None, event_text.offset, event_text.header.decode("latin-1")
                )
            )
        event_count = event_index + 1
    if is_compressed:
        return [EntryRange(0, event_count)]
    return [
        entry_range._replace(stop=min(entry_range.start + EVENTS_PER_RANGE, event_count))
        for entry_range in entry_ranges
    ]


def read_events(input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Return the events in `entry_range` in batches."""
    events = (
        _parse_event(
            input_file,
            event_index,
            event_text,
            event_index < entry_range.start + _ALWAYS_PARSED_EVENT_COUNT,
        )
        for event_index, event_text in _iter_event_texts(input_file, entry_range)
    )
    return convert_events(events, input_file)


def _iter_event_texts(
    input_file: InputFile, entry_range: EntryRange
) -> Iterator[tuple[int, EventText]]:
    event_index = entry_range.start
    event_count = None if entry_range.stop is None else entry_range.stop - entry_range.start
    with open_bytes(input_file.path) as stream:
        stream.seek(max(entry_range.offset - 1, 0))  # start at the newline before the event
        try:
            for event_text in islice(
                split_events(stream, entry_range.header.encode("latin-1")), event_count
            ):
                event_text.check_complete()
                yield event_index, event_text
                event_index += 1
        except (InputError, EOFError) as error:
            raise InputError(f"event {event_index}: {error}") from error


def _parse_event(
    input_file: InputFile, event_index: int, event_text: EventText, always_parse: bool
) -> FullEvent:
    with add_event_to_errors(event_index, "HepMC"):
        weight = select_weight(*event_text.parse_weights(), input_file.reading.weight)
        cross_section = event_text.parse_cross_section()
        if not (always_parse or event_text.may_contain_b_hadrons(input_file.selection.b_hadrons)):
            return FullEvent(
                event_index, event_text.event_number, weight, None, cross_section=cross_section
            )
        return FullEvent(
            event_index,
            event_text.event_number,
            weight,
            event_text.parse_graph(),
            event_text.declares_mev(),
            event_text.parse_momentum_fractions(),
            cross_section,
        )
