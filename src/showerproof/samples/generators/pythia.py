"""Pythia 8, with its simple, Vincia and Dire showers."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationInfo, field_validator

from showerproof.errors import InputError
from showerproof.samples.generators.base import Generator, PdfName, ShowerRun
from showerproof.samples.generators.parton_densities import BUILT_IN_PDF, BUILT_IN_PDF_TITLE
from showerproof.samples.generators.pythia_lines import (
    RESERVED_PREFIXES,
    RESERVED_REASON,
    expand_cards,
    parse_pythia_lines,
)
from showerproof.samples.generators.pythia_models import PYTHIA_MODELS, PythiaModelName
from showerproof.samples.generators.variations import VariationName, describe_tune, parse_variation
from showerproof.samples.hard_events import HardEvents
from showerproof.samples.hard_setup import HardSetup
from showerproof.samples.showers import ShowerDescription
from showerproof.settings import Line

if TYPE_CHECKING:
    import pythia8mc

    from showerproof.samples.records import Record

__all__ = ["PythiaShower"]

_DIRE_PDF = "MMHT2014nlo68cl"
_PDF_LINE_PATTERN = r"pdf:pset|tune:pp|include"
_DIRE_TUNE_PATTERN = r"(time|space)shower|string|multiparton|colourrec|beamrem|tune:|include"
_VETO_NEUTRAL_PATTERN = r"(print|init|next|stat|check|particledecays|taudecays):|\d+:maydecay"
"""Settings that cannot add momentum to a jet after the veto tests."""
_DECAY_SHOWER_PATTERN = r"partonlevel:fsr(inresonances)?$|6:maydecay"
_MAX_VETO_ALPHA_S = 0.16


class PythiaShower(Generator):
    """One of Pythia's showers. The user's `settings` are applied after its own tune."""

    pinned_keys = {"settings"}
    has_early_veto = True
    is_bundled = True
    tuned_pdfs = {"dire": _DIRE_PDF}
    matched_showers = {"simple": "PYTHIA8"}

    generator: str = "pythia"
    shower: PythiaModelName = "simple"
    settings: tuple[Line, ...] = ()
    pdf: PdfName | None = None
    variation: VariationName | None = None

    @field_validator("settings")
    @classmethod
    def _expand_and_check(cls, lines: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        """Copy included cards into the settings, so that keys and seeds cover their content."""
        context = info.context or {}
        if context.get("checks_files", True):
            lines = tuple(expand_cards(lines, [context.get("directory", Path()), Path()]))
        for line in lines:
            if line.strip().lower().startswith(RESERVED_PREFIXES):
                raise ValueError(f"{line!r} {RESERVED_REASON}")
        return lines

    def shower_events(self, hard_events: HardEvents, run: ShowerRun) -> "Iterator[Record | None]":
        from showerproof.samples.generators.pythia_shower import shower_with_pythia

        configure = partial(self._configure, hard_events.setup)
        return shower_with_pythia(configure, hard_events, self.shower, self.settings, run)

    @classmethod
    def get_program_version(cls) -> str:
        return metadata.version("pythia8mc")

    @classmethod
    def describe_installation(cls) -> str:
        return f"{cls.get_program_version()}, with Vincia and Dire"

    def get_version(self) -> int:
        return 2 if self.shower == "dire" and self._find_lines(_DIRE_TUNE_PATTERN) else 1

    def check_resonances(self, pdg_ids: Collection[int | None]) -> None:
        if self.shower == "dire" and 6 in pdg_ids and not self._find_lines(_DECAY_SHOWER_PATTERN):
            raise InputError(
                "Dire fails in the decay of a top quark in about 12% of events. The failures "
                "depend on the colour flow, so the other events would be a biased sample. Use "
                "another shower for top quarks"
            )

    def check_settings(self) -> None:
        if self.settings or self.pdf:
            self._configure()

    def get_event_cost(self) -> float:
        return PYTHIA_MODELS[self.shower].event_cost

    def get_shard_sizes(self) -> tuple[int, int]:
        return PYTHIA_MODELS[self.shower].shard_sizes

    def find_unvalidated_setting(self) -> str | None:
        if self.variation and (self.shower != "simple" or self.settings):
            return f"the variation {self.variation} of this shower"
        for line in parse_pythia_lines(self.settings):
            if re.match(r"partonlevel:(mpi|isr)$", line.key):
                continue
            is_coupling = self.shower == "simple" and line.key == "timeshower:alphasvalue"
            with suppress(ValueError):
                if is_coupling and float(line.value) <= _MAX_VETO_ALPHA_S:
                    continue
            if not re.match(_VETO_NEUTRAL_PATTERN, line.key):
                return f"the setting {line.text!r}"
        return f"the parton density {self.pdf}" if self.pdf not in (None, BUILT_IN_PDF) else None

    def describe_program(self) -> ShowerDescription:
        model = PYTHIA_MODELS[self.shower]
        tune = describe_tune(model.tune, self.settings, self.variation)
        citations = "Bierlich:2022pfr", *model.citations
        return ShowerDescription("Pythia", self.shower, tune, citations)

    def describe_pdf(self) -> str:
        if self.pdf in (None, BUILT_IN_PDF) and (lines := self._find_lines(_PDF_LINE_PATTERN)):
            return f"the one that results from “{lines[-1]}”"
        return self.pdf or BUILT_IN_PDF_TITLE

    def selects_pdf(self) -> bool:
        return bool(self.pdf or self._find_lines(_PDF_LINE_PATTERN))

    def get_notes(self) -> tuple[str, ...]:
        if self.shower != "dire" or self.selects_pdf():
            return ()
        return (
            f"Dire ran with {BUILT_IN_PDF_TITLE} in place of {_DIRE_PDF}, with which it was tuned.",
        )

    def _configure(self, setup: HardSetup | None = None) -> "pythia8mc.Pythia":
        from showerproof.samples.generators.pythia_card import configure_shower

        variation = parse_variation(self.variation)
        return configure_shower(self.shower, self.pdf, self.settings, setup, variation)

    def _find_lines(self, key_pattern: str) -> list[str]:
        lines = parse_pythia_lines(self.settings)
        return [line.text for line in lines if re.match(key_pattern, line.key)]
