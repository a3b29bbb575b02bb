"""Configuration, initialisation and seeding of Pythia."""

import os
from collections.abc import Iterable
from functools import cache
from importlib.metadata import files
from pathlib import Path

import pythia8mc

from showerproof.errors import InputError, WorkError

__all__ = [
    "PYTHIA_COLOUR_TYPES",
    "apply_pythia_settings",
    "configure_pythia",
    "find_pythia_file",
    "initialise_pythia",
    "reseed_pythia",
]

PYTHIA_COLOUR_TYPES = {1: 0, 3: 1, -3: -1, 8: 2, 6: 3, -6: -3}
"""Pythia's `colType` of each SU(3) representation."""
_SEED_COUNT = 900_000_000
_SEED_STRIDE = 556_230_589  # coprime to _SEED_COUNT, so that each step of a stream has its own seed


@cache
def find_pythia_file(name: str) -> Path:
    """Return the path of the data file `name` in the Pythia installation."""
    return next(Path(file.locate()) for file in files("pythia8mc") or () if file.name == name)


def configure_pythia(settings: Iterable[str]) -> pythia8mc.Pythia:
    """Return an uninitialised Pythia instance with `settings` applied and printing turned off."""
    # Pythia prefers this variable to its argument, but another release's data does not load.
    data_directory = os.environ.pop("PYTHIA8DATA", None)
    try:
        pythia = pythia8mc.Pythia(str(find_pythia_file("Index.xml").parent), False)
    finally:
        if data_directory is not None:
            os.environ["PYTHIA8DATA"] = data_directory
    apply_pythia_settings(pythia, ["Print:quiet = on", *settings])
    return pythia


def apply_pythia_settings(pythia: pythia8mc.Pythia, settings: Iterable[str]) -> None:
    """Apply each line. Raise `InputError` for one that Pythia rejects."""
    for line in settings:
        if not pythia.readString(line, False):
            raise InputError(f"invalid Pythia setting {line!r}")


def initialise_pythia(pythia: pythia8mc.Pythia) -> None:
    """Initialise `pythia` with its fixed default seed, so that all shards start in one state."""
    if not pythia.init():
        raise WorkError("Pythia initialisation failed")


def reseed_pythia(pythia: pythia8mc.Pythia, stream_seed: int, step: int) -> None:
    """Reseed `pythia`, so that its next random numbers depend only on `stream_seed` and `step`."""
    pythia.rndm.init((stream_seed + step * _SEED_STRIDE) % _SEED_COUNT + 1)
