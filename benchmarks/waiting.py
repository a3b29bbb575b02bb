"""The wall time of whole studies: the presets, Dask against futures, and each kind of input.

    python benchmarks/waiting.py [GROUP]... [--work DIR] [--old EXECUTABLE] [--size small|large]

`--old` is the command of another installation, such as one of commit 2008b35, whose `example` is
timed in the same run. Studies that differ only in the executor must give the same `shifts.csv`.
"""

import argparse
import re
import shutil
import sys
from datetime import datetime
from functools import partial
from pathlib import Path

import onnx
from interfaces import (
    EXECUTABLE,
    EXECUTORS,
    delete_output_directory,
    measure_cli_and_api,
    measure_command,
    write_study_file,
)
from stored_scores import write_ntuples

ONNX_MODEL = """
<ir_version: 8, opset_import: ["": 12]>
tagger (float[N, 2] jets) => (float[N, 1] score) <float[2, 1] weights = {-4, -0.05}> {
    score = MatMul(jets, weights)
}
"""
ONNX_TAGGER = "models: {tagger: {kind: onnx, file: model.onnx, inputs: [tau21, n_constituents]}}"
AUTO_STUDY = """\
process: {{name: w-qcd, pt: [450, 1100]}}
selection: {{jets_per_event: 2}}
showers:
  pythia: {{generator: pythia}}
  fsr-up: {{generator: pythia, variation: fsr-up}}
working_points: [0.8]
jets_per_class: auto
target_precision: {{signal: {0}, background: {0}}}
"""


def read_report_seconds(work_directory):
    """Return the time from the first line about the figures or the report to the last."""
    pattern = r"(?m)^([\d:]+) (?:figures|report): "
    times = re.findall(pattern, (work_directory / "log.txt").read_text())
    first, last = (datetime.strptime(times[i], "%H:%M:%S") for i in (0, -1))
    return (last - first).seconds


def measure_preset(work_directory, preset, executable=EXECUTABLE):
    """Return the seconds of a run with an empty numba cache, and those of its report."""
    delete_output_directory(work_directory)
    shutil.rmtree(cache := work_directory / "numba", ignore_errors=True)
    command = ["env", f"NUMBA_CACHE_DIR={cache}", executable, "run", preset, "--out", "out"]
    seconds = measure_command(work_directory, f"{preset}, cold", command)
    print(f"  of which the report: {(report_seconds := read_report_seconds(work_directory))} s")
    return seconds, report_seconds


def compare_example(work_directory, args):
    times = measure_preset(work_directory, "example")
    if args.old:
        old_times = measure_preset(work_directory, "example", args.old)
        print(f"Ratios to --old: {times[0] / old_times[0]:.2f}, and {times[1] / old_times[1]:.2f}")


def compare_dask(work_directory, _):
    studies = {
        "100,000 jets": [write_study_file(work_directory, 100_000)],
        "example with trees": ["example", "--set", "models=[bdt]"],
    }
    for title, arguments in studies.items():
        times, tables = [], set()
        for executor in "futures", "dask":
            delete_output_directory(work_directory)
            command = [EXECUTABLE, "run", *arguments, "--out", "out", "--executor", executor]
            times.append(measure_command(work_directory, f"{title} on {executor}", command))
            tables.add((work_directory / "out/shifts.csv").read_text())
        assert len(tables) == 1, f"{title}: the executors disagree"
        print(f"Dask takes {times[1] / times[0] - 1:+.0%} more time.")


def write_feature_study(work_directory, feature, is_large):
    """Return the text of a study, and write its input files."""
    onnx.save(onnx.parser.parse_model(ONNX_MODEL), work_directory / "model.onnx")
    if feature == "stored-scores":
        return write_ntuples(work_directory, 4_000_000 if is_large else 320_000)
    if feature == "auto":
        return AUTO_STUDY.format(0.08 if is_large else 0.3) + ONNX_TAGGER
    text = (work_directory / write_study_file(work_directory, 1000 * 100**is_large)).read_text()
    return re.sub("models: .*", ONNX_TAGGER, text)


def measure_feature(feature, work_directory, args):
    text = write_feature_study(work_directory, feature, args.size == "large")
    (work_directory / "study.yaml").write_text(text)
    tables = set()
    for executor in EXECUTORS:
        measure_cli_and_api(
            work_directory,
            f"{feature}, {args.size}, on {executor}",
            ["run", "study.yaml", "--out", "out", "--executor", executor],
            f"api.run(api.load_study('study.yaml'), 'out', api.Executor({executor!r}))",
            setup=partial(delete_output_directory, work_directory),
        )
        tables.add((work_directory / "out/shifts.csv").read_text())
    assert len(tables) == 1, f"{feature}: the executors disagree"
    measure_command(work_directory, "run again", [EXECUTABLE, "run", "study.yaml", "--out", "out"])
    measure_cli_and_api(work_directory, "clean", ["clean", "out"], "api.clean('out')")
    code = "from showerproof.run import api; r = api.load_results('out'); s = r.index.study.layout"
    code += "; r.get_scores(*s.trainings[0][:2], s.showers[1])"
    measure_command(work_directory, "get_scores", [sys.executable, "-c", code])


GROUPS = {
    "example": compare_example,
    "quick": lambda work_directory, _: measure_preset(work_directory, "quick"),
    "dask": compare_dask,
    **{name: partial(measure_feature, name) for name in ("onnx", "stored-scores", "auto")},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--work", metavar="DIR", type=Path, default=Path("results/stack"))
    parser.add_argument("--old", metavar="EXECUTABLE", type=Path)
    parser.add_argument("--size", choices=("small", "large"), default="small")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for group in args.groups or GROUPS:
        GROUPS[group](args.work.resolve(), args)


if __name__ == "__main__":
    main()
