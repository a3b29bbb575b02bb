"""The widths and the coverage of the intervals, on independent samples of one Pythia shower.

python benchmarks/intervals.py --out DIR [--baseline PATH/TO/OTHER/showerproof]

The true loss and the true shift are zero. The baseline is the command of another release, which
then trains on the same events.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from showerproof.run import api
from showerproof.run.display import open_monitor
from showerproof.samples.labels import LABELS

COMMON_SETTINGS = {"selection": {"b_hadrons": 0}, "models": ["bdt"]}


def generate_samples(directory, sample_count, jets_per_class):
    """Return showers that read the event files of independently seeded samples."""
    shower = {"generator": "pythia", "settings": ["PartonLevel:MPI = off"]}
    showers = {f"s{i}": {**shower, "seed": 10 + i} for i in range(1, sample_count + 1)}
    study = {"showers": showers, "process": {"pt": [250, 500]}, "jets_per_class": jets_per_class}
    path = directory / "generation.yaml"
    path.write_text(json.dumps(study | COMMON_SETTINGS))
    with open_monitor() as monitor:
        files = api.generate(api.load_study(path), directory / "generation", monitor=monitor)
    return {name: {c: list(map(str, files[name, c])) for c in LABELS} for name in showers}


def read_losses(command, study_file, output_directory):
    for stage in "generate", "process", "train":
        arguments = [command, stage, study_file, "--out", output_directory]
        subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
    losses = pd.read_csv(output_directory / "losses.csv")
    losses["half_width"] = (losses.high - losses.low) / 2
    losses["covers"] = (losses.low <= 0) & (losses.high >= 0)
    return losses.groupby("metric").agg(
        widest=("half_width", "max"),
        mean=("half_width", "mean"),
        scatter=("loss", lambda loss: 1.96 * np.sqrt(np.mean(loss**2))),
        covering=("covers", "sum"),
        cells=("covers", "size"),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--baseline", metavar="COMMAND")
    parser.add_argument("--samples", type=int, default=4)
    parser.add_argument("--jets", type=int, default=6000)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    showers = generate_samples(args.out, args.samples, args.jets)
    study_file = args.out / "study.yaml"
    study_file.write_text(
        json.dumps({"showers": showers, "shared_events": "independent"} | COMMON_SETTINGS)
    )

    current = read_losses(
        Path(sys.executable).with_name("showerproof"), study_file, args.out / "current"
    )
    print("Half-widths of the losses, and 1.96 times their scatter:", current, sep="\n")
    if args.baseline:
        baseline = read_losses(args.baseline, study_file, args.out / "baseline")
        print("The baseline:", baseline, "Its half-widths over ours:", sep="\n")
        print((baseline / current)[["widest", "mean"]].round(2))
    results = api.load_results(args.out / "current")
    shifts = results.get_table("shifts").query("train != test and quantity == 'tagging'")
    print(
        f"{((shifts.low <= 0) & (shifts.high >= 0)).mean():.1%} of {len(shifts)} shifts cover zero."
    )
    for verdict in results.verdicts.values():
        print(f"{verdict.model}: stability {verdict.stability}; retraining {verdict.verdict}")


if __name__ == "__main__":
    main()
