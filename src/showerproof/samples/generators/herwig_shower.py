"""Showering of hard events with Herwig, streamed from a subprocess."""

from collections.abc import Iterator
from pathlib import Path

from showerproof.hashing import derive_seed
from showerproof.samples.generators.base import ShowerRun
from showerproof.samples.generators.hepmc_records import extract_hepmc_particles
from showerproof.samples.generators.herwig_card import RUN_FILE, HerwigCard, write_run_file
from showerproof.samples.generators.herwig_setup import find_herwig
from showerproof.samples.generators.string_hadronisation import StringHadroniser
from showerproof.samples.hard_events import HardEvents
from showerproof.samples.hepmc_text import split_events
from showerproof.samples.programs import stream_output
from showerproof.samples.records import Record

__all__ = ["shower_with_herwig"]

# Herwig replaces a failed event by the next one, so it may read past the end of the LHE file.
_END_OF_INPUT_MESSAGE = "More events requested than available"


def shower_with_herwig(
    hard_events: HardEvents, card: HerwigCard, uses_strings: bool, run: ShowerRun
) -> Iterator[Record | None]:
    """Shower and hadronise `hard_events`."""
    herwig, directory = find_herwig(), run.scratch_directory
    seed = derive_seed(*run.seed_parts, hard_events.start_index)
    hadroniser = StringHadroniser(hard_events.setup, run) if uses_strings else None

    def prepare_command(output_path: str) -> list[str | Path]:
        write_run_file(herwig, directory, card, output_path, hard_events)
        return [herwig.executable, "run", RUN_FILE, "-q", f"-N{len(hard_events)}", f"-s{seed}"]

    environment, last_number = herwig.build_environment(), 0
    with stream_output(prepare_command, directory, environment, _END_OF_INPUT_MESSAGE) as stream:
        for event_text in split_events(stream):
            event_text.check_complete()
            # To replace a failed event, Herwig may restart from the beginning of the file.
            if event_text.event_number <= last_number:
                continue
            last_number = event_text.event_number
            event_index, hard_event_id, weight = hard_events.get_scalars(last_number - 1)
            if hadroniser:
                graph, colours = event_text.parse_graph(), event_text.parse_colours()
                content = hadroniser.hadronise(graph, colours, event_index)
            else:
                content = extract_hepmc_particles(event_text, run)
            yield content and Record(event_index, hard_event_id, weight, *content)
