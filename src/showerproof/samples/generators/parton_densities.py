"""Lookup of installed LHAPDF sets."""

import os
import sys
from pathlib import Path

from showerproof.errors import InputError

__all__ = [
    "BUILT_IN_PDF",
    "BUILT_IN_PDF_TITLE",
    "create_missing_pdf_error",
    "describe_pdf_installation",
    "find_pdf_grid",
    "list_pdf_directories",
]

BUILT_IN_PDF = "NNPDF23_lo_as_0130_qed"
"""The set that comes with Pythia, and that its default tune uses."""
BUILT_IN_PDF_TITLE = "NNPDF2.3 LO"


def list_pdf_directories() -> list[Path]:
    """Return the directories in $LHAPDF_DATA_PATH, and that of this Python environment."""
    names = filter(None, os.environ.get("LHAPDF_DATA_PATH", "").split(":"))
    return [*(Path(name).absolute() for name in names), Path(sys.prefix, "share", "LHAPDF")]


def find_pdf_grid(name: str, *other_directories: Path) -> Path | None:
    """Return the file of a set's central member, or None if the set is not installed."""
    directories = *list_pdf_directories(), *other_directories
    grids = (directory / name / f"{name}_0000.dat" for directory in directories)
    return next((grid for grid in grids if grid.is_file()), None)


def create_missing_pdf_error(name: str) -> InputError:
    """Return the error for a `pdf` that is not installed."""
    return InputError(f"pdf: {name} is not installed. {describe_pdf_installation(name)}")


def describe_pdf_installation(name: str) -> str:
    """Return the instructions for installing a set."""
    return (
        f"Unpack https://lhapdfsets.web.cern.ch/current/{name}.tar.gz in a directory, and add "
        "that directory to LHAPDF_DATA_PATH"
    )
