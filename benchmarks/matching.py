"""The matched fraction and the soft-drop mass of each signal, in each shower.

python benchmarks/matching.py [--events 1000] [--processes top-qcd] [--showers pythia herwig]
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import uproot

from showerproof.jets.observables import compute_observables
from showerproof.jets.selection import select_jets
from showerproof.samples.event_file import TREE_NAME, convert_event_branches
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.generators.shard import ShardSettings
from showerproof.samples.processes.registry import PROCESSES

SHOWERS = {
    "pythia": {"generator": "pythia"},
    "vincia": {"generator": "pythia", "shower": "vincia"},
    "herwig": {"generator": "herwig"},
}


def measure_signal(process_name, shower, event_count, path):
    """Return the weighted fractions of events with a passing jet that have a matched one."""
    process_class = PROCESSES.classes[process_name]
    lower, upper = process_class.default_selection.pt
    process = process_class(pt=(0.9 * lower, 1.1 * upper))
    near, contained = (
        process.default_selection.model_copy(update={"b_hadrons": 0, "truth_match": match})
        for match in ("near", "contained")
    )
    jets, options = process.default_jets, {"seed": 1, "label": "signal", "generation": {}}
    shard = ShardSettings(process=process, shower=shower, jets=jets, selection=near, **options)
    *_, passing, is_near = generate_shard(shard, range(event_count), path)["cut_flow"].values()
    with uproot.open(path) as file:
        events = convert_event_branches(file[TREE_NAME].arrays())
    matched = select_jets(events, jets, contained).jets
    weight, mass = events.weight[matched.event], compute_observables(matched, ["sd_mass"])
    fraction = weight.sum() / passing["sum_w"]
    return {
        "near": is_near["sum_w"] / passing["sum_w"],
        "contained": fraction,
        "error": np.sqrt(fraction * (1 - fraction) * passing["sum_w2"]) / passing["sum_w"],
        "median sd_mass": np.quantile(mass["sd_mass"], 0.5, weights=weight, method="inverted_cdf"),
        "without a B hadron": np.average(matched.b_hadrons.counts == 0, weights=weight),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1000)
    parser.add_argument(
        "--processes", nargs="+", default=["top-qcd", "w-qcd", "z-qcd", "higgs-qcd"]
    )
    parser.add_argument("--showers", nargs="+", default=list(SHOWERS))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        rows = {
            (process, name): measure_signal(
                process, SHOWERS[name], args.events, Path(directory, "events.root")
            )
            for process, name in product(args.processes, args.showers)
        }
    print(pd.DataFrame(rows).T.astype(float).round(3).to_string())


if __name__ == "__main__":
    main()
