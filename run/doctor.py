"""The command `doctor`: which programs and devices this machine has, and how to get the others."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

from showerproof.engine.executors.batch_systems import BATCH_SYSTEMS
from showerproof.errors import ShowerproofError
from showerproof.samples.detector import DELPHES, Detector
from showerproof.samples.generators.base import Generator
from showerproof.samples.generators.parton_densities import (
    BUILT_IN_PDF_TITLE,
    describe_pdf_installation,
)
from showerproof.samples.generators.registry import GENERATORS

__all__ = ["InstallationCheck", "check_installation"]

_KERAS_PROBE = (
    "from showerproof.models.algorithms.device import use_device; device = use_device('auto'); "
    "import keras; print(keras.backend.backend(), device)"
)


class InstallationCheck(NamedTuple):
    """One program or device that a study may need."""

    subject: str
    is_found: bool
    detail: str


def check_installation() -> list[InstallationCheck]:
    """Look for each generator, Delphes, the tunes' parton densities, a GPU and a batch system."""
    generators = [_check_generator(*entry) for entry in GENERATORS.classes.items()]
    return [
        *generators,
        _check_delphes(),
        *_check_tuned_pdfs(),
        _check_gpu(),
        _check_batch_system(),
    ]


def _check_generator(name: str, generator: type[Generator]) -> InstallationCheck:
    try:
        return InstallationCheck(name.title(), True, generator.describe_installation())
    except ShowerproofError as error:
        return InstallationCheck(name.title(), False, str(error))


def _check_delphes() -> InstallationCheck:
    from showerproof.samples.detector_step import check_card

    try:
        check_card(Detector(name="cms"))
        return InstallationCheck("Delphes", True, f"at {DELPHES.find_executable()}")
    except ShowerproofError as error:
        return InstallationCheck("Delphes", False, str(error))


def _check_tuned_pdfs() -> Iterator[InstallationCheck]:
    for name, generator in GENERATORS.classes.items():
        first_showers = {pdf: shower for shower, pdf in reversed([*generator.tuned_pdfs.items()])}
        for pdf, shower in first_showers.items():
            grid = generator.find_pdf(pdf)
            subject = f"{pdf}, with which {name.title()}'s {shower} shower was tuned"
            remedy = f"; {BUILT_IN_PDF_TITLE} replaces it. {describe_pdf_installation(pdf)}"
            detail = subject + (f", at {grid.parent}" if grid else remedy)
            yield InstallationCheck("PDF", bool(grid), detail)


def _check_gpu() -> InstallationCheck:
    probe = subprocess.run(
        [sys.executable, "-c", _KERAS_PROBE], capture_output=True, text=True, check=False
    )
    if probe.returncode:
        return InstallationCheck(
            "GPU", False, f"Keras does not start: {probe.stderr.strip()[-300:]}"
        )
    backend, device = probe.stdout.split()[-2:]
    if device == "gpu":
        return InstallationCheck("GPU", True, f"Keras on {backend} finds one")
    remedy = "With an NVIDIA card, install the `gpu` extra: uv sync --extra gpu"
    detail = f"Keras on {backend} finds none and will use the CPU. {remedy}"
    return InstallationCheck("GPU", False, detail)


def _check_batch_system() -> InstallationCheck:
    names = [name for name, system in BATCH_SYSTEMS.items() if shutil.which(system.submit_command)]
    detail = "run from a cluster's login node, or use this machine alone"
    if names:
        detail = f"use --executor {' or '.join(names)}"
    return InstallationCheck("Batch system", bool(names), detail)
