"""The step that streams events through Delphes, and returns what a detector knows of them."""

import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, cast

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.csv

from showerproof.arrays import compute_offsets
from showerproof.errors import WorkError
from showerproof.jets.clustering import check_momenta
from showerproof.jets.kinematics import compute_mass
from showerproof.jets.particles import Events, Particles
from showerproof.jets.species import is_invisible
from showerproof.samples.columns import flatten_to_numpy
from showerproof.samples.detector import DELPHES, Detector
from showerproof.samples.opening import open_root
from showerproof.samples.programs import describe_failure

__all__ = ["DetectorStep", "check_card"]

BATCH_TIMEOUT_SECONDS = 600.0
"""A batch of events takes Delphes about a second."""
_ERROR_PATTERN = re.compile(r"\*\* (ERROR:(?s:.*)|Break.*)")
_MASSES = {11: 0.000511, 13: 0.10566, 211: 0.13957}
_BRANCHES = "PF.PT", "PF.Eta", "PF.Phi", "PF.Charge", "PF.PID"
_CSV_OPTIONS = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")


@dataclass(frozen=True)
class DetectorStep:
    """Replaces each event's particles by particle-flow objects. Its truth is unchanged."""

    detector: Detector
    seed: int
    directory: Path | None = None
    """Where the temporary files are written."""

    def __call__(self, batches: Iterable[Events]) -> Iterator[Events]:
        """Yield the batches once Delphes has read them all, since it writes a ROOT file."""
        with tempfile.TemporaryDirectory(dir=self.directory) as name:
            directory, pending = Path(name), []
            with _run_delphes(self.detector.build_card(self.seed), directory) as write_text:
                for events in batches:
                    check_momenta(events)
                    visible = events.particles.where(~is_invisible(events.particles.pdg))
                    write_text(_format_hepmc(visible))
                    empty_events = replace(events, particles=Particles.create_empty(len(events)))
                    pending.append((empty_events, visible.counts > 0))
            with open_root(str(directory / "out.root")) as file:
                tree, start = file["Delphes"], 0
                if tree.num_entries != (expected := sum(mask.sum() for _, mask in pending)):
                    raise WorkError(f"Delphes wrote {tree.num_entries} of {expected} events")
                for events, is_simulated in pending:
                    stop = start + int(is_simulated.sum())
                    objects = _convert_objects(tree, start, stop)
                    counts = np.zeros(len(events), np.int64)
                    counts[is_simulated], start = objects.counts, stop
                    particles = replace(objects, offsets=compute_offsets(counts))
                    yield replace(events, particles=particles)


def check_card(detector: Detector) -> None:
    """Raise `InputError` if Delphes is missing, or cannot run the card."""
    with tempfile.TemporaryDirectory() as name, _run_delphes(detector.build_card(1), Path(name)):
        pass


@contextmanager
def _run_delphes(card: str, directory: Path) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that sends HepMC text to Delphes, which writes out.root in `directory`."""
    (directory / "card.tcl").write_text(card, "utf-8")
    command = DELPHES.find_executable(), "card.tcl", "out.root", "-"
    log_path = directory / "output.txt"
    with log_path.open("w") as log_file:
        process = subprocess.Popen(
            command, cwd=directory, stdin=subprocess.PIPE, stdout=log_file, stderr=log_file
        )
    stdin = cast("IO[bytes]", process.stdin)

    def write_text(text: bytes) -> None:
        with _supervise_delphes(process, log_path):
            stdin.write(text)
            stdin.flush()

    try:
        yield write_text
        with _supervise_delphes(process, log_path):
            process.communicate()
    finally:
        process.kill()
        process.communicate()


@contextmanager
def _supervise_delphes(process: subprocess.Popen[bytes], log_path: Path) -> Iterator[None]:
    """Kill `process` if the block times out. Raise `WorkError` then, or if `process` has failed."""
    deadline = time.monotonic() + BATCH_TIMEOUT_SECONDS
    timer = threading.Timer(BATCH_TIMEOUT_SECONDS, process.kill)
    timer.start()
    try:
        with suppress(BrokenPipeError):
            yield
    finally:
        timer.cancel()
    if time.monotonic() >= deadline:
        raise WorkError(f"Delphes made no progress in {BATCH_TIMEOUT_SECONDS:g} s, and was stopped")
    if process.poll():
        # It always reports an error of ROOT's interpreter first, which is harmless.
        match = _ERROR_PATTERN.search(log_path.read_text(errors="replace"))
        raise WorkError(describe_failure("Delphes", process.returncode, match[0] if match else ""))


def _format_hepmc(particles: Particles) -> bytes:
    """Return the HepMC 2 text of the lists that are not empty, each from one vertex."""
    row_count, sink = len(particles.pdg), pa.BufferOutputStream()
    # Delphes reads an event's lines in order, and needs no distinct barcodes of stable particles.
    momenta = np.vstack([particles.p4.T, compute_mass(particles.p4)]).astype(np.float32)
    columns = [particles.pdg, *momenta]
    pyarrow.csv.write_csv(pa.table(columns, names=list("abcdef")), sink, _CSV_OPTIONS)
    lines = sink.getvalue().to_pybytes().split(b"\n", row_count)
    return b"".join(
        b"E 0 0 0 0 0 0 0 1 0 0 0 0\nU GEV MM\nV -1 0 0 0 0 0 0 %d 0\nP 1 %b 1 0 0 0 0\n"
        % (stop - start, b" 1 0 0 0 0\nP 1 ".join(lines[start:stop]))
        for start, stop in pairwise(particles.offsets.tolist())
        if stop > start
    )


def _convert_objects(tree: Any, start: int, stop: int) -> Particles:
    """Return the objects of some entries, with only the five species that a detector tells apart.

    Delphes leaves each track its true ID and mass, which would reveal kaons and protons.
    """
    lists = [tree[name].array(entry_start=start, entry_stop=stop) for name in _BRANCHES]
    pt, eta, phi, charge, true_pdg = (flatten_to_numpy(x).astype(np.float64) for x in lists)
    is_lepton = np.isin(np.abs(true_pdg), (11, 13))
    neutral_pdg = np.where(true_pdg == 22, 22, 130)
    pdg = np.select([charge == 0, is_lepton], [neutral_pdg, true_pdg], 211 * np.sign(charge))
    mass = np.select([np.abs(pdg) == species for species in _MASSES], list(_MASSES.values()))
    momentum = pt * np.array([np.cos(phi), np.sin(phi), np.sinh(eta)])
    p4 = np.column_stack([*momentum, np.hypot(pt * np.cosh(eta), mass)])
    return Particles(compute_offsets(ak.to_numpy(ak.num(lists[0]))), p4, pdg.astype(np.int32))
