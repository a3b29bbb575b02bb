"""Herwig 7, with its angular-ordered and dipole showers, and with clusters or Pythia's strings."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import field_validator, model_validator

from showerproof.errors import InputError
from showerproof.samples.generators.base import Generator, PdfName, ShowerRun
from showerproof.samples.generators.herwig_card import HerwigCard, write_run_file
from showerproof.samples.generators.herwig_models import (
    HERWIG_MODELS,
    STRING_MODEL,
    HerwigModelName,
)
from showerproof.samples.generators.herwig_setup import find_herwig
from showerproof.samples.generators.parton_densities import (
    BUILT_IN_PDF,
    BUILT_IN_PDF_TITLE,
    create_missing_pdf_error,
    find_pdf_grid,
)
from showerproof.samples.generators.variations import VariationName, describe_tune, parse_variation
from showerproof.samples.hard_events import HardEvents
from showerproof.samples.hard_setup import HardSetup
from showerproof.samples.showers import ShowerDescription
from showerproof.settings import Line

if TYPE_CHECKING:
    from showerproof.samples.records import Record

__all__ = ["HerwigShower"]

_SUBSTITUTE_PDF_NOTE = (
    "Herwig ran with NNPDF2.3 LO in place of CT14 LO, with which its underlying event was tuned. "
    "A generated shower uses CT14 LO if it is installed; see showerproof doctor."
)
_DIPOLE_NOTE = (
    "Herwig's dipole shower cannot take incoming b quarks. Hard events that have one are left out "
    "of it, and out of any shower of the same hard process while the two are compared."
)
_STRING_NOTE = (
    "Herwig's shower with Pythia's strings is untuned, and has no colour reconnection. Its "
    "difference from clusters may therefore be larger than that between two tuned models."
)
# Herwig cannot save a run whose LHE file is empty.
_EXAMPLE_EVENT = """\
4 1 1.0 400 -1 -1
21 -1 0 0 501 502 0 0 400 400 0 0 9
21 -1 0 0 502 503 0 0 -400 400 0 0 9
21 1 1 2 501 504 400 0 0 400 0 0 9
21 1 1 2 504 503 -400 0 0 400 0 0 9
"""


class HerwigShower(Generator):
    """One of Herwig's showers. `pdf` names an installed LHAPDF set."""

    pinned_keys = {"pdf", "settings"}
    tuned_pdfs = {"angular": "CT14lo", "dipole": "CT14lo"}
    matched_showers = {"angular": "HERWIGPP"}

    generator: str = "herwig"
    shower: HerwigModelName = "angular"
    hadronisation: Literal["cluster", "string"] = "cluster"
    pdf: PdfName | None = None
    settings: tuple[Line, ...] = ()
    variation: VariationName | None = None

    @field_validator("settings")
    @classmethod
    def _check_repository_commands(cls, lines: tuple[str, ...]) -> tuple[str, ...]:
        for line in lines:
            if not line.startswith(("set ", "insert ", "erase ", "create ")):
                raise ValueError(f"{line!r} is not a set, insert, erase or create command")
        return lines

    @model_validator(mode="after")
    def _check_variation(self) -> Self:
        if not (variation := parse_variation(self.variation)):
            return self
        if variation.component == "ue":
            raise ValueError(
                "variation: Herwig documents no variation of its underlying event. Vary Pythia's, "
                "or change /Herwig/UnderlyingEvent/MPIHandler in `settings`"
            )
        if self.shower == "dipole":
            raise ValueError(
                "variation: the dipole shower has one scale factor for FSR and ISR. Set "
                "/Herwig/DipoleShower/DipoleShowerHandler:RenormalizationScaleFactor in `settings`"
            )
        switch = f":Do{variation.component.upper()} No"
        if any(switch in " ".join(line.split()) for line in self.settings):
            raise ValueError(f"variation: it has no effect, since the settings have {switch[1:]}")
        return self

    @property
    def excludes_incoming_b(self) -> bool:
        return self.shower == "dipole"

    def shower_events(self, hard_events: HardEvents, run: ShowerRun) -> "Iterator[Record | None]":
        from showerproof.samples.generators.herwig_shower import shower_with_herwig

        uses_strings = self.hadronisation == "string"
        return shower_with_herwig(hard_events, self.build_card(), uses_strings, run)

    def build_card(self) -> HerwigCard:
        """Return what these settings add to Herwig's default card."""
        models = [HERWIG_MODELS[self.shower], *[STRING_MODEL] * (self.hadronisation == "string")]
        lines = []
        if variation := parse_variation(self.variation):
            coupling = f"/Herwig/Shower/AlphaQCD{variation.component.upper()}"
            lines = [f"set {coupling}:ScaleFactor {variation.scale_factor}"]
        return HerwigCard(models, self.pdf, self.settings, lines)

    @classmethod
    def get_program_version(cls) -> str:
        return find_herwig().get_version()

    @classmethod
    def describe_installation(cls) -> str:
        return f"{cls.get_program_version()} at {find_herwig().executable}"

    @classmethod
    def find_pdf(cls, name: str) -> Path | None:
        with suppress(InputError):
            return find_pdf_grid(name, find_herwig().executable.parents[1] / "share" / "LHAPDF")
        return find_pdf_grid(name)

    def get_version(self) -> int:
        return 2 if any("EventHandlers/EventHandler:" in line for line in self.settings) else 1

    def check_hard_setup(self, setup: HardSetup) -> None:
        super().check_hard_setup(setup)
        for particle in setup.new_particles:
            if particle.fate == "decayed by Pythia":
                raise InputError(
                    f"Herwig has no decays for the particle {particle.pdg}. Add its DECAY table "
                    "to the header, with a width of zero if it is stable"
                )
            if self.shower == "dipole" and particle.colour != 1:
                raise InputError(
                    f"Herwig's dipole shower cannot radiate from the particle {particle.pdg}"
                )

    def check_settings(self) -> None:
        herwig = find_herwig()
        if self.pdf not in (None, BUILT_IN_PDF) and not self.find_pdf(self.pdf):
            raise create_missing_pdf_error(self.pdf)
        if self.settings:
            setup, ids = HardSetup((7e3, 7e3)), np.arange(3)
            events = HardEvents(setup, [_EXAMPLE_EVENT] * len(ids), np.ones(len(ids)), ids, ids)
            with tempfile.TemporaryDirectory() as name:
                write_run_file(herwig, Path(name), self.build_card(), os.devnull, events)

    def selects_pdf(self) -> bool:
        return bool(self.pdf or self._list_pdf_lines())

    def describe_program(self) -> ShowerDescription:
        models = self.build_card().models
        tune = describe_tune("; ".join(m.tune for m in models), self.settings, self.variation)
        citations = "Bahr:2008pv", "Bewick:2023tfi", *(c for m in models for c in m.citations)
        return ShowerDescription("Herwig", self.shower, tune, citations)

    def describe_pdf(self) -> str:
        if lines := self._list_pdf_lines():
            return f"the one that results from “{lines[-1]}”"
        return self.pdf or BUILT_IN_PDF_TITLE

    def get_shard_sizes(self) -> tuple[int, int]:
        return 500, 15_000

    def get_notes(self) -> tuple[str, ...]:
        conditions = {
            _SUBSTITUTE_PDF_NOTE: not self.selects_pdf(),
            _DIPOLE_NOTE: self.excludes_incoming_b,
            _STRING_NOTE: self.hadronisation == "string",
        }
        return tuple(note for note, applies in conditions.items() if applies)

    def _list_pdf_lines(self) -> list[str]:
        return [line for line in self.settings if ":PDFName" in line]
