"""Running Sherpa: its cached grids, and its events, streamed from a subprocess."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from showerproof.errors import WorkError
from showerproof.hashing import compute_key, derive_seed
from showerproof.samples.generators.base import ShowerRun
from showerproof.samples.generators.hepmc_records import extract_hepmc_particles
from showerproof.samples.generators.sherpa_card import (
    SHERPA,
    build_sherpa_card,
    list_variation_options,
)
from showerproof.samples.generators.variations import Variation
from showerproof.samples.hepmc_text import split_events
from showerproof.samples.processes.hard_range import HardRange
from showerproof.samples.processes.hard_source import HardSource
from showerproof.samples.programs import run_program, stream_output
from showerproof.samples.records import Record

__all__ = ["prepare_directory", "prepare_underlying_event_grid", "run_sherpa"]

_GRID_TIMEOUT_SECONDS = 3600
_FIRST_HARD_EVENT_ID = 1 << 40
"""Above the index of any event that the other generators share."""


def prepare_underlying_event_grid(energy: float, version: str) -> Path:
    """Return the cached directory of the grid of multiple interactions, which any process uses."""
    card = build_sherpa_card("top-qcd", "background", energy, HardRange(100, 100, 200))
    return _make_cached_directory(version, card, ("MIG_*", "MPI_*"))


def prepare_directory(directory: Path, source: HardSource, version: str) -> None:
    """Fill `directory` with the card of `source`, the grid, and the integrals of its process."""
    process = source.process
    grid_directory = prepare_underlying_event_grid(process.energy, version)
    card = build_sherpa_card(process.name, source.label, process.energy, source.hard_range)
    patterns = "Run.dat", "Process", "Results.db"
    process_directory = _make_cached_directory(version, card, patterns, grid_directory)
    for cached_directory in grid_directory, process_directory:  # Sherpa rewrites what it reads
        shutil.copytree(cached_directory, directory, dirs_exist_ok=True)


def run_sherpa(
    variation: Variation | None, event_indices: range, run: ShowerRun
) -> Iterator[Record]:
    """Yield the events at `event_indices`, from the directory that `prepare_directory` filled."""
    directory, seed = run.scratch_directory, derive_seed(*run.seed_parts, event_indices.start)

    def prepare_command(output_path: str) -> list[str | Path]:
        (directory / "events.hepmc2g").symlink_to(output_path)
        options = "EVENT_OUTPUT=HepMC_GenEvent[events]", *list_variation_options(variation)
        return [SHERPA.find_executable(), f"-e{len(event_indices)}", f"-R{seed}", *options]

    with stream_output(prepare_command, directory) as stream:
        for event_text, event_index in zip(split_events(stream), event_indices, strict=False):
            event_text.check_complete()
            values, names = event_text.parse_weights()
            weights = dict(zip(names, values, strict=True))
            yield Record(
                event_index,
                _FIRST_HARD_EVENT_ID + event_index,
                weights["Weight"] / weights["WeightNormalisation"],
                *extract_hepmc_particles(event_text, run),
            )


def _make_cached_directory(
    version: str,
    card: str,
    patterns: tuple[str, ...],
    input_directory: Path | None = None,
) -> Path:
    """Return the directory of the files that match `patterns` after a run with a fixed seed.

    One process makes them, while any other that needs them waits.
    """
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "showerproof", "sherpa")
    directory = root / compute_key(version, card)
    if directory.is_dir():
        return directory
    try:
        root.mkdir(parents=True, exist_ok=True)
        with directory.with_suffix(".lock").open("w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            if directory.is_dir():
                return directory
            with tempfile.TemporaryDirectory(dir=root) as name:
                run_directory, result_directory = Path(name), Path(name, "result")
                if input_directory:
                    shutil.copytree(input_directory, run_directory, dirs_exist_ok=True)
                (run_directory / "Run.dat").write_text(card)
                command: list[str | Path] = [SHERPA.find_executable(), "-R1", "-e1"]
                run_program(command, run_directory, timeout=_GRID_TIMEOUT_SECONDS)
                result_directory.mkdir()
                for pattern in patterns:
                    if not (paths := list(run_directory.glob(pattern))):
                        raise WorkError(f"Sherpa exited without writing {pattern}")
                    for path in paths:
                        path.rename(result_directory / path.name)
                result_directory.rename(directory)
    except OSError as error:
        raise WorkError(
            f"{root}: cannot store Sherpa's grids: {error.strerror}. Set XDG_CACHE_HOME to a "
            "directory that the workers can write to"
        ) from error
    return directory
