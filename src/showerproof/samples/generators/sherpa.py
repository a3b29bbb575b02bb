"""Sherpa 2, which makes its own hard events."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from showerproof.errors import InputError
from showerproof.samples.generators.base import EventStream, Generator, ShowerRun
from showerproof.samples.generators.sherpa_card import SHERPA, check_process
from showerproof.samples.generators.variations import VariationName, describe_tune, parse_variation
from showerproof.samples.processes.base import Process
from showerproof.samples.processes.hard_source import HardSource
from showerproof.samples.programs import run_program
from showerproof.samples.showers import ShowerDescription

__all__ = ["SherpaShower"]

_HARD_EVENTS_NOTE = (
    "Sherpa makes its own leading-order hard events, with its own parton density and scales. Its "
    "shifts therefore include a change of the pT spectrum and of the mixture of quarks and gluons."
)


class SherpaShower(Generator):
    """Sherpa's Catani-Seymour shower, with its cluster hadronisation and its default tune."""

    shares_hard_events = False

    generator: str = "sherpa"
    shower: Literal["catani-seymour"] = "catani-seymour"
    variation: VariationName | None = None

    @model_validator(mode="after")
    def _check_variation(self) -> Self:
        if self.variation in ("ue-up", "ue-down"):
            raise ValueError("variation: Sherpa documents no variation of its underlying event")
        return self

    def start_events(self, source: HardSource, event_indices: range, run: ShowerRun) -> EventStream:
        from showerproof.samples.generators.sherpa_run import prepare_directory, run_sherpa

        # Making the grids takes minutes without an event, so it precedes the supervised run.
        prepare_directory(run.scratch_directory, source, self.get_program_version())
        return EventStream(run_sherpa(parse_variation(self.variation), event_indices, run))

    @classmethod
    def get_program_version(cls) -> str:
        executable = SHERPA.find_executable()
        match = re.search(r"\d+\.[\d.]+", run_program([executable, "--version"], Path.cwd()))
        if not (match and match[0].startswith("2.")):
            raise InputError(f"{executable} is not Sherpa 2, and other releases read other cards")
        return match[0]

    @classmethod
    def describe_installation(cls) -> str:
        return f"{cls.get_program_version()} at {SHERPA.find_executable()}"

    def check_process(self, process: Process) -> None:
        check_process(process)

    def get_shard_sizes(self) -> tuple[int, int]:
        return 300, 15_000

    def describe_program(self) -> ShowerDescription:
        tune = describe_tune("Sherpa's default", (), self.variation)
        return ShowerDescription("Sherpa", self.shower, tune, ("Sherpa:2019gpd", "Schumann:2007mg"))

    def describe_pdf(self) -> str:
        return "NNPDF3.0 NNLO"

    def get_notes(self) -> tuple[str, ...]:
        return (_HARD_EVENTS_NOTE,)
