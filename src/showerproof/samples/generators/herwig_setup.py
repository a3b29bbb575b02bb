"""Lookup and setup of Herwig, with a built-in parton density so that it runs offline."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from showerproof.samples.generators.parton_densities import BUILT_IN_PDF, list_pdf_directories
from showerproof.samples.programs import Program, run_program

__all__ = ["Herwig", "find_herwig"]

_PDF_INFO = """\
SetDesc: The central member of NNPDF2.3 QED LO from Pythia, without top and photon
Format: lhagrid1
DataVersion: 1
NumMembers: 1
Particle: 2212
Flavors: [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 21]
OrderQCD: 0
FlavorScheme: variable
NumFlavors: 5
ErrorType: replicas
XMin: 1e-9
XMax: 1
QMin: 1
QMax: 10000
AlphaS_MZ: 0.130
AlphaS_OrderQCD: 0
AlphaS_Type: analytic
AlphaS_Lambda3: 0.25
AlphaS_Lambda4: 0.22
AlphaS_Lambda5: 0.167
"""  # LHAPDF requires the AlphaS entries, but Herwig uses its own coupling.


@dataclass(frozen=True)
class Herwig:
    """A Herwig installation."""

    executable: Path

    @property
    def data_directory(self) -> Path:
        """The directory of Herwig's default cards and snippets."""
        return self.executable.parents[1] / "share" / "Herwig"

    def get_version(self) -> str:
        """Return the program name and version, such as 'Herwig 7.3.0'."""
        return self.run_command(["--version"], Path.cwd()).splitlines()[0].strip()

    def build_environment(self) -> dict[str, str]:
        """Return the environment variables for running Herwig in a prepared directory."""
        paths = ["pdf", *map(str, list_pdf_directories())]
        return {**os.environ, "LHAPDF_DATA_PATH": ":".join(paths)}

    def run_command(self, arguments: list[str], directory: Path) -> str:
        """Run Herwig with `arguments` in `directory`, wait for it to exit and return its stdout."""
        return run_program([self.executable, *arguments], directory, self.build_environment())

    def build_repository(self, directory: Path, pdf: str | None) -> Path:
        """Build a repository of Herwig's defaults in `directory`, with `pdf` instead of CT14.

        Return its path. The default repository fails to load if CT14 is not installed.
        """
        prefix, data_directory = self.executable.parents[1], self.data_directory
        if pdf in (None, BUILT_IN_PDF):
            _write_built_in_pdf(directory / "pdf" / BUILT_IN_PDF)
        shutil.copytree(
            data_directory / "defaults", directory / "defaults", copy_function=shutil.copyfile
        )
        card = directory / "defaults" / "PDF.in"
        card.write_text(re.sub(r"(:PDFName) \S+", rf"\1 {pdf or BUILT_IN_PDF}", card.read_text()))
        # Herwig splits paths at spaces, and resolves a bare file name in its own installation.
        repository = (
            Path("/proc/self/cwd" if sys.platform == "linux" else directory) / "defaults.rpo"
        )
        library_directory = prefix / "lib" / "Herwig"
        search_options = ["-i", "defaults", "-i", str(data_directory), "-L", str(library_directory)]
        self.run_command(
            ["init", f"--repo={repository}", *search_options, "defaults/HerwigDefaults.in"],
            directory,
        )
        return repository


def find_herwig() -> Herwig:
    """Return the installed Herwig. Raise `InputError` if there is none."""
    return Herwig(Program("Herwig", "Herwig").find_executable())


def _write_built_in_pdf(directory: Path) -> None:
    from showerproof.samples.pythia_setup import find_pythia_file

    lines = find_pythia_file(f"{BUILT_IN_PDF}_0000.dat").read_text().splitlines()
    header, table = lines[:5], [line.split() for line in lines[5:-1]]
    column_indices = [i for i, flavour in enumerate(table[0]) if abs(int(flavour)) not in (6, 22)]
    rows = [" ".join(row[i] for i in column_indices) for row in table]
    directory.mkdir(parents=True)
    (directory / f"{directory.name}_0000.dat").write_text("\n".join([*header, *rows, "---\n"]))
    (directory / f"{directory.name}.info").write_text(_PDF_INFO)
