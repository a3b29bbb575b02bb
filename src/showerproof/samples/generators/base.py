"""The interface of every generator.

The driver imports each generator to validate a study, so methods import the program's modules.
"""

import os
import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, NamedTuple, Self

from pydantic import Field

from showerproof.arrays import Floats
from showerproof.errors import InputError
from showerproof.jets.settings import JetDefinition, Selection
from showerproof.samples.generators.parton_densities import BUILT_IN_PDF, find_pdf_grid
from showerproof.samples.hard_events import HardEvents
from showerproof.samples.hard_setup import HardSetup
from showerproof.samples.processes.base import Process
from showerproof.samples.processes.hard_source import HardSource
from showerproof.samples.showers import Shower, ShowerDescription
from showerproof.samples.veto_record import VetoRecord
from showerproof.settings import Settings

if TYPE_CHECKING:
    from showerproof.samples.records import Record

__all__ = ["EventStream", "Generation", "Generator", "PdfName", "ShowerRun"]


PdfName = Annotated[str, Field(pattern=r"^[\w.+-]+$")]
"""The name of an LHAPDF set."""


class Generation(Settings):
    """Settings of the early veto.

    `shortcut` enables the veto where it is validated. `audit` is the fraction of events that are
    completed even if vetoed.
    """

    pinned_keys = {"shortcut", "audit"}

    shortcut: bool = True
    audit: float = Field(0.01, ge=0, le=1)


class ShowerRun(NamedTuple):
    """What a generator gets for one shard, besides the hard events and its own settings."""

    seed_parts: tuple[object, ...]
    """Arguments of `derive_seed` that identify the study, the class and the shower."""
    study_seed: int
    jets: JetDefinition
    selection: Selection
    """The generator may skip work on events that cannot pass this selection."""
    generation: Generation
    veto_record: VetoRecord
    scratch_directory: Path
    labels_flavour: bool = False
    """Whether the truth collections must include those that give jets their flavour."""


class EventStream(NamedTuple):
    """The events of one shard, which a child process iterates over."""

    records: "Iterator[Record | None]"
    """Each event, or None for one that fails or is vetoed. A long pause stops the generator."""
    hard_weights: Floats | None = None
    """Those of the hard events that it showers, or None if every event must give a record."""


class Generator(Shower):
    """The settings of a program that showers and hadronises hard events."""

    pinned_keys = {"generator", "shower"}
    excluded_keys = {"seed"}  # a shard has it in place of the study's seed
    has_early_veto: ClassVar[bool] = False
    shares_hard_events: ClassVar[bool] = True
    """False for a program that makes its own, and so overrides `start_events`."""
    is_bundled: ClassVar[bool] = False
    """Whether the program is installed with showerproof, so that it can always check settings."""
    tuned_pdfs: ClassVar[Mapping[str, str]] = {}
    """By shower, the LHAPDF set that becomes the default of the key `pdf` if it is installed."""
    matched_showers: ClassVar[Mapping[str, str]] = {}
    """By shower, its name in the headers of the MC@NLO events that it can shower."""

    generator: str
    shower: str
    """The shower model, which also begins the name of each sample's directory."""
    seed: int | None = Field(None, ge=0)
    """A seed in place of the study's, which gives an independent sample."""

    @property
    def excludes_incoming_b(self) -> bool:
        """Whether hard events with an incoming b quark are left out."""
        return False

    def start_events(self, source: HardSource, event_indices: range, run: ShowerRun) -> EventStream:
        """Return the stream of the showered events at `event_indices`."""
        hard_events = source.read_events(event_indices)
        self.check_resonances(hard_events.find_particle_ids())
        if self.excludes_incoming_b:
            hard_events = hard_events.select_events(~hard_events.find_incoming_b_quarks())
        records = self.shower_events(hard_events, run) if len(hard_events) else iter(())
        return EventStream(records, hard_events.weight)

    def shower_events(self, hard_events: HardEvents, run: ShowerRun) -> "Iterator[Record | None]":
        """Yield the `EventStream.records` of `hard_events`, if `shares_hard_events` is true."""
        raise NotImplementedError

    @classmethod
    @abstractmethod
    def get_program_version(cls) -> str:
        """Return the version of the installed program. Raise `InputError` if it is missing."""

    @classmethod
    def describe_installation(cls) -> str:
        """Return the text that `showerproof doctor` shows."""
        return cls.get_program_version()

    @classmethod
    def find_pdf(cls, name: str) -> Path | None:
        """Return the grid file of an LHAPDF set, or None if the program cannot find it."""
        return find_pdf_grid(name)

    def apply_tuned_pdf(self) -> Self:
        """Return these settings, with the tune's set if that is installed and none is selected."""
        name = self.tuned_pdfs.get(self.shower)
        is_used = name and not self.selects_pdf() and self.find_pdf(name)
        return self.model_copy(update={"pdf": name}) if is_used else self

    def get_identity(self) -> dict[str, object]:
        """Treat the built-in parton density as an unset `pdf`, since the events are the same."""
        if getattr(self, "pdf", None) == BUILT_IN_PDF:
            return self.model_copy(update={"pdf": None}).get_identity()
        return super().get_identity()

    def describe_program(self) -> ShowerDescription:
        return ShowerDescription(self.generator.title(), self.shower)

    def selects_pdf(self) -> bool:
        """Return whether the settings determine the parton density."""
        return True

    def list_input_files(self) -> list[Path]:
        """Return the files that the settings name, such as a grid of parton densities."""
        lines, pdf = getattr(self, "settings", ()), getattr(self, "pdf", None)
        values = (re.split(r"[=\s]|LHAGrid1:", line.strip())[-1] for line in lines)
        grid = self.find_pdf(pdf) if pdf not in (None, BUILT_IN_PDF) else None
        return [Path(value) for value in (*values, grid) if value and os.path.isfile(value)]  # noqa: PTH113

    def get_version(self) -> int:
        """Return a number that is raised when a change of code changes these settings' events."""
        return 1

    def find_unvalidated_setting(self) -> str | None:
        """Return the name of a setting with which the early veto's losses are not measured."""
        return None

    def check_hard_setup(self, setup: HardSetup) -> None:
        """Raise `InputError` if this shower would give wrong results for such hard events."""
        if setup.matched_shower not in (None, self.matched_showers.get(self.shower)):
            raise InputError(
                f"the events are matched with MC@NLO to {setup.matched_shower}. Their subtraction "
                f"terms cancel that shower's first emission only, so {self.generator}'s "
                f"{self.shower} shower would miscount it. PYTHIA8 events need Pythia's simple "
                "shower, and HERWIGPP events Herwig's angular-ordered one. To compare showers, use "
                "POWHEG or LO events"
            )

    def check_process(self, process: Process) -> None:
        """Raise `InputError` if this shower cannot run with the study's `process`."""
        if not process.signal:
            self.check_resonances([process.resonance])

    def check_resonances(self, pdg_ids: Collection[int | None]) -> None:
        """Raise `InputError` if this shower cannot process the decay of one of these particles."""

    def check_settings(self) -> None:
        """Raise `InputError` if the program is missing or rejects these settings."""
        self.get_program_version()

    def get_event_cost(self) -> float:
        """Return the CPU seconds of a typical event. A factor of two hardly matters."""
        return 0.04

    def get_shard_sizes(self) -> tuple[int, int]:
        """Return the hard events in the first shard (seconds) and in the largest (minutes)."""
        return 200, 10_000
