"""From stored scores to shifts.csv, against an uproot and NumPy script with the same bootstrap.

python benchmarks/stored_scores.py --out DIR [--jets 10000000]

The ntuples have random scores, since the time does not depend on their physics. The script computes
only the tagging shifts, at three working points, for all jets and in three pT bins.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

from showerproof.analysis.statistics.resampling import RESAMPLE_COUNT
from showerproof.run import api
from showerproof.samples.labels import LABELS

SHOWERS = "nominal", "varied"
WORKING_POINTS, PT_EDGES = np.array([0.3, 0.5, 0.8]), [300, 400, 600, 100_000]
EVENTS_PER_BASKET = 100_000


def write_ntuple(path, jet_count, mean_score, seed):
    """Write events with no or one jet."""
    rng = np.random.default_rng(seed)
    types = {"FatJet_pt": "var * float32", "FatJet_score": "var * float32", "genWeight": "float32"}
    with uproot.recreate(path) as file:
        tree = file.mktree("Events", types)
        for _ in range(round(jet_count / 0.8 / EVENTS_PER_BASKET)):
            counts = 1 * (rng.random(EVENTS_PER_BASKET) < 0.8)
            pt, score = (
                300 + rng.exponential(200, counts.sum()),
                rng.normal(mean_score, 1, counts.sum()),
            )
            columns = ak.unflatten(np.float32(pt), counts), ak.unflatten(np.float32(score), counts)
            weight = np.where(rng.random(EVENTS_PER_BASKET) < 0.1, -1, 1).astype(np.float32)
            tree.extend(dict(zip(types, (*columns, weight), strict=True)))


def write_ntuples(directory, jet_count):
    """Write the files of both showers, and return the text of their study."""
    for seed, (shower, label) in enumerate((s, c) for s in SHOWERS for c in LABELS):
        mean_score = 1.5 * (label == "signal") + 0.1 * (shower == "varied")
        write_ntuple(directory / f"{shower}-{label}.root", jet_count // 4, mean_score, seed)
    columns = {"pt": "FatJet_pt", "tagger": "FatJet_score", "weight": "genWeight"}
    study = {
        "showers": {
            s: {c: f"{s}-{c}.root" for c in LABELS} | {"jet_columns": columns} for s in SHOWERS
        },
        "selection": {"pt": [300, None]},
        "pt_bins": PT_EDGES,
        "models": {"tagger": {"kind": "fixed", "inputs": ["tagger"]}},
    }
    return json.dumps(study)


def read_sorted_jets(path):
    with uproot.open(path) as file:
        events = file["Events"].arrays()
    events = events[ak.num(events.FatJet_pt) > 0]
    pt, score = (np.asarray(events[name][:, 0]) for name in ("FatJet_pt", "FatJet_score"))
    order = np.argsort(-score)
    return (
        -score[order],
        np.asarray(events.genWeight)[order],
        np.digitize(pt[order], PT_EDGES[1:-1]),
    )


def run_plain_script(directory):
    """Return the shift of each class, working point and bin, and its error."""
    samples = [read_sorted_jets(directory / f"{s}-{c}.root") for s in SHOWERS for c in LABELS]
    rng, all_shifts = np.random.default_rng(0), []
    for index in range(RESAMPLE_COUNT + 1):
        weights = [w * rng.poisson(1, len(w)) if index else w.astype(float) for _, w, _ in samples]
        cumulative = np.cumsum(weights[0])
        cuts = samples[0][0][[np.argmax(cumulative >= p * cumulative[-1]) for p in WORKING_POINTS]]
        efficiencies = []
        for (negated_score, _, bins), weight in zip(samples, weights, strict=True):
            stops = [0, *np.searchsorted(negated_score, cuts, "right"), len(weight)]
            parts = [np.bincount(bins[a:b], weight[a:b], 3) for a, b in pairwise(stops)]
            sums = np.cumsum(np.column_stack([np.sum(parts, axis=1), parts]), axis=0)
            efficiencies.append(sums[:-1] / sums[-1])
        all_shifts.append(np.divide(efficiencies[2:], efficiencies[:2]) - 1)
    return all_shifts[0], np.std(all_shifts[1:], axis=0)


def run_commands(directory, *stages):
    command, start = Path(sys.executable).with_name("showerproof"), time.perf_counter()
    for stage in stages:
        arguments = [command, stage, directory / "study.yaml", "--out", directory / "out"]
        subprocess.run(arguments, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--jets", type=int, default=10_000_000)
    args = parser.parse_args()
    shutil.rmtree(args.out / "out", ignore_errors=True)
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "study.yaml").write_text(write_ntuples(args.out, args.jets))

    seconds = run_commands(args.out, "generate", "process", "train")
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"showerproof: {seconds:.0f} s, with {gigabytes:.2f} GB in its largest process")
    print(f"The report takes a further {run_commands(args.out, 'run'):.0f} s", end="")
    print(f", and running the finished study again {run_commands(args.out, 'run'):.1f} s")
    start = time.perf_counter()
    shifts, errors = run_plain_script(args.out)
    script_seconds = time.perf_counter() - start
    print(f"The script: {script_seconds:.0f} s, or {script_seconds / seconds:.1f} times as long")
    table = (
        api.load_results(args.out / "out").get_table("comparisons").query("quantity == 'tagging'")
    )
    differences = np.abs(table["shift"] - shifts.ravel()) / errors.ravel()
    ratios = table.relative_error * (1 + table["shift"]) / errors.ravel()
    print(f"The shifts differ by up to {differences.max():.2f} standard errors", end="")
    print(f", and those errors by up to {np.abs(ratios - 1).max():.0%}")


if __name__ == "__main__":
    main()
