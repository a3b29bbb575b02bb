"""Wall time and peak memory of every command and its Python function, on small and large inputs.

    python benchmarks/interfaces.py [GROUP...] [--work DIR] [--jets N]

The inputs are Pythia jets, sampled with replacement, whose constituents are truncated or repeated
to a fixed count. Memory is the resident size of the largest single process. Python calls are timed
in a new interpreter, including their imports.
"""

import argparse
import shutil
import sys
import time
from functools import partial
from pathlib import Path

import awkward as ak
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from stack.inputs import BenchmarkInputs

EXECUTABLE = Path(sys.executable).with_name("showerproof")
EXECUTORS = "iterative", "futures", "dask"
COLUMNS = "{px: px, py: py, pz: pz, energy: energy, pdg: pdg, rows: jets}"
SELECTION = "{pt: null, mass: null, b_hadrons: 0}"
OVERRIDES = [f"columns={COLUMNS}", f"selection={SELECTION}"]
OVERRIDE_ARGUMENTS = [argument for override in OVERRIDES for argument in ("--set", override)]
JETS_PER_ROW_GROUP = 10_000
POLL_INTERVAL_SECONDS = 0.25


def measure_command(work_directory, title, command, jet_count=0):
    """Run `command` in `work_directory`, print its wall time and memory, and return the time."""
    start_time, peak_bytes = time.perf_counter(), 0
    log_path = work_directory / "log.txt"
    with log_path.open("w") as log_file:
        process = psutil.Popen(
            list(map(str, command)), stdout=log_file, stderr=log_file, cwd=work_directory
        )
        while True:
            try:
                process.wait(POLL_INTERVAL_SECONDS)
                break
            except psutil.TimeoutExpired:
                peak_bytes = max(peak_bytes, get_max_resident_bytes(process))
    seconds = time.perf_counter() - start_time
    if process.returncode:
        sys.exit(f"{title} failed with exit status {process.returncode}:\n{log_path.read_text()}")
    rate = f"{1e6 * seconds / jet_count:9.0f} µs per jet" if jet_count else ""
    print(f"{title:58} {seconds:7.2f} s {peak_bytes / 1e9:5.2f} GB {rate}", flush=True)
    return seconds


def get_max_resident_bytes(process):
    """Return the largest resident size among `process` and its descendants, or 0 if one exits."""
    try:
        return max(p.memory_info().rss for p in [process, *process.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


def measure_cli_and_api(work_directory, title, arguments, api_call, jet_count=0, setup=None):
    """Measure the command with `arguments`, then the code `api_call`. `setup` runs before each."""
    code = f"from showerproof.run import api\nif __name__ == '__main__': {api_call}"
    commands = {"command": [EXECUTABLE, *arguments], "Python": [sys.executable, "-c", code]}
    for interface, command in commands.items():
        if setup:
            setup()
        measure_command(work_directory, f"{title}, {interface}", command, jet_count)


def write_jet_files(work_directory, sample_name, jet_count, constituent_count, file_count=1):
    """Write a sample's parquet files unless they exist, and return their glob pattern."""
    directory = work_directory / f"{sample_name}-{jet_count}-{constituent_count}-{file_count}"
    if not directory.exists():
        particles = BenchmarkInputs(work_directory).jets.constituents
        rng = np.random.default_rng(len(sample_name))
        indices = select_constituents(particles, constituent_count)
        # The Higgs jets precede the QCD jets.
        first_half, second_half = np.split(indices, [len(indices) // 2])
        indices = first_half if sample_name.startswith("signal") else second_half
        directory.mkdir()
        jets_per_file = jet_count // file_count
        for file_index in range(file_count):
            tables = (
                sample_jets(particles, indices, min(jets_per_file - start, JETS_PER_ROW_GROUP), rng)
                for start in range(0, jets_per_file, JETS_PER_ROW_GROUP)
            )
            first_table = next(tables)
            with pq.ParquetWriter(
                directory / f"{file_index}.parquet", first_table.schema, use_dictionary=False
            ) as writer:
                writer.write_table(first_table)
                for table in tables:
                    writer.write_table(table)
    return f"{directory.name}/*.parquet"


def select_constituents(particles, constituent_count):
    """Return a row of `constituent_count` particle indices for each jet, by descending pT."""
    indices = ak.unflatten(np.arange(len(particles.pdg)), particles.counts)
    pt = ak.unflatten(particles.pt_y_phi[:, 0], particles.counts)
    sorted_indices = indices[ak.argsort(pt, ascending=False)]
    return np.array([np.resize(row, constituent_count) for row in sorted_indices.tolist()])


def sample_jets(particles, constituent_indices, jet_count, rng):
    """Return a table of `jet_count` jets. Momenta are smeared by 1%, so no two jets are equal."""
    indices = constituent_indices[rng.integers(len(constituent_indices), size=jet_count)].ravel()
    p3 = particles.p4[indices, :3] * rng.normal(1, 0.01, (len(indices), 3))
    columns = [
        *p3.T.astype(np.float32),
        np.linalg.norm(p3, axis=1).astype(np.float32),
        particles.pdg[indices],
    ]
    offsets = np.arange(0, len(indices) + 1, constituent_indices.shape[1], dtype=np.int32)
    list_columns = [pa.ListArray.from_arrays(offsets, column) for column in columns]
    return pa.table(list_columns, ["px", "py", "pz", "energy", "pdg"])


def write_study_file(work_directory, jet_count, files_per_sample=1):
    """Write a study of two showers with `jet_count` jets in total, and return the file's name.

    The BDT is limited to 100 trees, since early stopping never triggers on near-duplicate jets.
    """
    lines = [
        f"selection: {SELECTION}",
        "shared_events: independent",
        "models: {bdt: {trees: 100}}",
        "showers:",
    ]
    for shower in "a", "bb":  # the length of a sample's name is its random seed
        signal, background = (
            write_jet_files(work_directory, label + shower, jet_count // 4, 30, files_per_sample)
            for label in ("signal", "background")
        )
        lines.append(
            f"  {shower}: {{signal: '{signal}', background: '{background}', columns: {COLUMNS}}}"
        )
    file_name = f"{jet_count}-{files_per_sample}.yaml"
    (work_directory / file_name).write_text("\n".join(lines))
    return file_name


def delete_output_directory(work_directory):
    shutil.rmtree(work_directory / "out", ignore_errors=True)


def measure_jets_command(work_directory, max_jet_count):
    cases = (
        (1000, 30, 1),
        (1000, 300, 1),
        (20_000, 300, 1),
        (max_jet_count // 10, 30, 1),
        (max_jet_count // 10, 30, 1000),
        (max_jet_count, 30, 1),
    )
    for jet_count, constituent_count, file_count in cases:
        pattern = write_jet_files(
            work_directory, "signal", jet_count, constituent_count, file_count
        )
        measure_cli_and_api(
            work_directory,
            f"jets: {jet_count:,} of {constituent_count} in {file_count} files",
            ["jets", pattern, "-o", "j.parquet", *OVERRIDE_ARGUMENTS],
            f"api.write_jets([{pattern!r}], 'j.parquet', {OVERRIDES})",
            jet_count,
        )


def measure_small_study(work_directory):
    measure_both = partial(measure_cli_and_api, work_directory)
    study_file = write_study_file(work_directory, 1000)
    for executor in EXECUTORS:
        measure_both(
            f"run: 1,000 jets on {executor}",
            ["run", study_file, "--out", "out", "--executor", executor],
            f"api.run(api.load_study({study_file!r}), 'out', api.Executor({executor!r}))",
            setup=partial(delete_output_directory, work_directory),
        )
    measure_both(
        "run again",
        ["run", study_file, "--out", "out"],
        f"api.run(api.load_study({study_file!r}), 'out')",
    )
    pattern = write_jet_files(work_directory, "signal", 1000, 30)
    measure_both(
        "score: 1,000 jets",
        ["score", "out", pattern, "-o", "s.parquet", *OVERRIDE_ARGUMENTS],
        f"api.write_scores('out', [{pattern!r}], 's.parquet', {OVERRIDES})",
    )
    measure_both("plot", ["plot", "out", "mass"], "api.plot('out', ['mass'])")
    measure_both("status", ["status", "out"], "api.read_status('out')")
    measure_both("init", ["init", "quick"], "api.preset_text('quick')")
    measure_command(
        work_directory,
        "tune: 4 trials, command",
        [EXECUTABLE, "tune", study_file, "--out", "out", "--model", "bdt", "--trials", 4],
    )
    measure_command(work_directory, "doctor, command", [EXECUTABLE, "doctor"])
    measure_command(work_directory, "--help", [EXECUTABLE, "--help"])


def measure_stages(work_directory, jet_count, files_per_sample, executor="futures"):
    study_file = write_study_file(work_directory, jet_count, files_per_sample)
    delete_output_directory(work_directory)
    for stage in "generate", "process", "train", "report":
        title = f"{stage}: {jet_count:,} jets in {4 * files_per_sample} files on {executor}"
        command = [EXECUTABLE, stage, study_file, "--out", "out", "--executor", executor]
        measure_command(work_directory, title, command, jet_count)
    measure_command(work_directory, "run again", [EXECUTABLE, "run", study_file, "--out", "out"])


def measure_executors(work_directory, jet_count):
    study_file = write_study_file(work_directory, jet_count)
    for executor in EXECUTORS:
        delete_output_directory(work_directory)
        title = f"run: {jet_count:,} jets on {executor}"
        command = [EXECUTABLE, "run", study_file, "--out", "out", "--executor", executor]
        measure_command(work_directory, title, command, jet_count)


GROUPS = {
    "jets": measure_jets_command,
    "small": lambda directory, _: measure_small_study(directory),
    "middle": lambda directory, max_jet_count: measure_executors(directory, max_jet_count // 10),
    "many-files": lambda directory, max_jet_count: measure_stages(
        directory, max_jet_count // 10, files_per_sample=250
    ),
    "large": partial(measure_stages, files_per_sample=1),
}
"""The function of each group, which takes the work directory and the value of `--jets`."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument(
        "--work", dest="work_directory", metavar="DIR", type=Path, default=Path("results/stack")
    )
    parser.add_argument(
        "--jets",
        dest="max_jet_count",
        metavar="N",
        type=int,
        default=1_000_000,
        help="the number of jets in the largest inputs",
    )
    args = parser.parse_args()
    work_directory = args.work_directory.resolve()
    work_directory.mkdir(parents=True, exist_ok=True)
    for group in args.groups or GROUPS:
        GROUPS[group](work_directory, args.max_jet_count)


if __name__ == "__main__":
    main()
