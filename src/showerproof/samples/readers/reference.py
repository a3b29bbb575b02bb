"""The packaged reference sample: jets from five showers that pass the paper's selection."""

from pathlib import Path
from typing import Literal, NamedTuple

from showerproof.samples.generators.base import Generator
from showerproof.samples.generators.herwig import HerwigShower
from showerproof.samples.generators.parton_densities import BUILT_IN_PDF_TITLE
from showerproof.samples.generators.pythia import PythiaShower
from showerproof.samples.labels import LABELS, Label
from showerproof.samples.processes.higgs_qcd import HiggsQcd
from showerproof.samples.readers.settings import FileShower
from showerproof.samples.showers import Shower, ShowerDescription

__all__ = [
    "REFERENCE_DIRECTORY",
    "REFERENCE_PROCESS",
    "REFERENCE_SEED",
    "ReferenceShower",
    "get_reference_file",
]

REFERENCE_DIRECTORY = Path(__file__).parents[2] / "reference"
REFERENCE_PROCESS = HiggsQcd(pt=(250, 500))
REFERENCE_SEED = 1


class _Origin(NamedTuple):
    generator: Generator
    cpu_seconds_per_jet: tuple[float, float]
    """For signal and background: the times per event over the acceptances in the manual."""


_ORIGINS = {
    "herwig-angular": _Origin(HerwigShower(), (0.10, 5.5)),
    "pythia-default": _Origin(PythiaShower(), (0.04, 0.23)),
    "pythia-vincia": _Origin(PythiaShower(shower="vincia"), (0.26, 5.5)),
    "pythia-vincia-global": _Origin(PythiaShower(shower="vincia-global"), (0.19, 1.6)),
    "pythia-dire": _Origin(PythiaShower(shower="dire"), (0.45, 2.8)),
}


def get_reference_file(shower: str, label: Label) -> Path:
    """Return the path of the reference event file for `shower` and the class `label`."""
    return REFERENCE_DIRECTORY / f"{shower}-{label}.root"


class ReferenceShower(Shower):
    """One shower of the reference sample."""

    reference: Literal[
        "herwig-angular", "pythia-default", "pythia-vincia", "pythia-vincia-global", "pythia-dire"
    ]

    @property
    def files(self) -> FileShower:
        """The shower's event files in the installed package."""
        return FileShower(
            signal=(str(get_reference_file(self.reference, "signal")),),
            background=(str(get_reference_file(self.reference, "background")),),
        )

    def describe_pdf(self) -> str:
        return BUILT_IN_PDF_TITLE

    def describe_program(self) -> ShowerDescription:
        return _ORIGINS[self.reference].generator.describe_program()

    def get_notes(self) -> tuple[str, ...]:
        return _ORIGINS[self.reference].generator.get_notes()

    def estimate_cpu_seconds_per_jet(self, label: Label) -> float:
        """Return what one more selected jet would cost to generate."""
        return _ORIGINS[self.reference].cpu_seconds_per_jet[LABELS.index(label)]
