"""A minimal study, and helpers that run the command line and inspect its output directory."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

COMMAND = str(Path(sys.executable).with_name("showerproof"))

TINY_STUDY = """\
showers:
  default: {generator: pythia, settings: ["PartonLevel:MPI = off"]}
  strong: {generator: pythia, settings: ["PartonLevel:MPI = off", "TimeShower:alphaSvalue = 0.16"]}
process: {pt: [300, 500]}
selection: {pt: [300, 500], mass: [30, 200], b_hadrons: 0}
jets_per_class: 200
models: [bdt]
folds: 2
verdict: {repeats: 1}
"""


def run_cli(*arguments, prefix=(), **options):
    """Run the installed command after `prefix`, and return the `CompletedProcess`."""
    command = [*prefix, COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=600, check=False, **options
    )


def start_cli(*arguments, prefix=(), **options):
    """Start the installed command in a new process group, as a shell does, and return it."""
    return subprocess.Popen(
        [*prefix, COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )


def wait_until(condition, timeout=120):
    """Poll `condition()` and return its first truthy value. Fail after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition is still false after {timeout} s"
        time.sleep(0.02)
    return value


def read_results(output_directory):
    """Return the text of `matrix.csv` and the jet tables, for comparison with ==."""
    jet_tables = {
        path.parent.name: pq.read_table(path)
        for path in output_directory.glob("jets/*/jets.parquet")
    }
    assert jet_tables, f"{output_directory} contains no jet tables"
    return (output_directory / "matrix.csv").read_text(), jet_tables


def get_task_mtimes(output_directory, stage):
    """Return the manifest's mtime in ns for the directory of each completed task of `stage`."""
    return {
        path.parent: path.stat().st_mtime_ns
        for path in (output_directory / stage).rglob("receipt.json")
    }


def has_running_task(output_directory):
    """Return whether an attempt of some task is in progress in `output_directory`."""
    try:
        return any(output_directory.glob(".attempts/*/*/attempt-*"))
    except FileNotFoundError:
        return False


def delete_one_shard_per_class(output_directory):
    """Delete a signal and a background shard, so that the next run generates them."""
    for label in "signal", "background":
        shutil.rmtree(max(output_directory.glob(f"events/*-{label}-*/00000")))
