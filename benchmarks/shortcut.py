"""Cost and selected jets of the same QCD hard events, with and without the early veto (`shortcut`).

    python benchmarks/shortcut.py CASE... --out DIR [--jets N] [--minutes M]

Shards with the veto off and on alternate, until each sample has N jets or the two have used M
CPU-minutes in total. Completed shards in DIR are reused, so a run can be resumed.
"""

import argparse
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.stats import kstwobign

from showerproof.analysis.statistics.limits import compute_upper_limit
from showerproof.jets.settings import PAPER_FEATURES
from showerproof.models.weights import compute_effective_size
from showerproof.processors.measurement import measure_events
from showerproof.processors.settings import Measurement
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.generators.shard import ShardSettings
from showerproof.samples.readers.formats import read_entry_range, split_input_file
from showerproof.samples.readers.input_file import InputFile


class Case(NamedTuple):
    """The settings of one comparison."""

    study_settings: dict[str, Any]
    """The keys `process`, `jets` and `selection` of a study."""
    shower: str
    pythia_settings: list[str]
    events_per_shard: int
    variation: str | None = None


class Shard(NamedTuple):
    """A generated shard."""

    settings: ShardSettings
    event_file: Path
    jet_count: int
    hard_event_weight: float
    """The sum of the weights of its hard events."""
    cpu_seconds: float


PAPER_SETTINGS: dict[str, Any] = {"process": {"pt": [250, 500]}, "jets": {}, "selection": {}}
SINGLE_B_SETTINGS: dict[str, Any] = {
    "process": {"pt": [380, 700]},
    "jets": {"radius": 0.6},
    "selection": {"pt": [400, 700], "mass": [40, 120], "b_hadrons": 1},
}
# With Vincia and Dire, few jets per hour pass the paper's selection, so its B-hadron cut and its
# kinematic cuts are also tested separately.
B_HADRON_CUT_ONLY = {**PAPER_SETTINGS, "selection": {"pt": [200, None], "mass": None}}
KINEMATIC_CUTS_ONLY = {**PAPER_SETTINGS, "selection": {"b_hadrons": 0}}
NARROW_JET_SETTINGS: dict[str, Any] = {
    "process": {"pt": [400, 650]},
    "jets": {"radius": 0.4},
    "selection": {"pt": [500, 550], "mass": None, "b_hadrons": 0},
}
NO_UNDERLYING_EVENT = ["PartonLevel:MPI = off"]
CASES = {
    "simple": Case(PAPER_SETTINGS, "simple", [], 25_000),
    "vincia": Case(PAPER_SETTINGS, "vincia", [], 2_500),
    "dire": Case(PAPER_SETTINGS, "dire", [], 1_500),
    "vincia-b": Case(B_HADRON_CUT_ONLY, "vincia", NO_UNDERLYING_EVENT, 5_000),
    "dire-b": Case(B_HADRON_CUT_ONLY, "dire", NO_UNDERLYING_EVENT, 2_000),
    "vincia-mass": Case(KINEMATIC_CUTS_ONLY, "vincia", NO_UNDERLYING_EVENT, 5_000),
    "dire-mass": Case(KINEMATIC_CUTS_ONLY, "dire", NO_UNDERLYING_EVENT, 2_000),
    "global-b": Case(B_HADRON_CUT_ONLY, "vincia-global", NO_UNDERLYING_EVENT, 10_000),
    "global-mass": Case(KINEMATIC_CUTS_ONLY, "vincia-global", [], 2_500),
    **{
        name: Case(KINEMATIC_CUTS_ONLY, "simple", [], 2_500, name)
        for name in ("fsr-up", "isr-up", "ue-up")
    },
    "strong-fsr": Case(KINEMATIC_CUTS_ONLY, "simple", ["TimeShower:alphaSvalue = 0.16"], 5_000),
    "narrow": Case(NARROW_JET_SETTINGS, "simple", [], 2_500),
    "second": Case(SINGLE_B_SETTINGS, "simple", [], 10_000),
    "simple-other": Case({**SINGLE_B_SETTINGS, "process": {}}, "simple", [], 25_000),
}


def load_or_generate_shard(case_name, shard_index, output_directory, uses_veto):
    case = CASES[case_name]
    shower = {"generator": "pythia", "shower": case.shower, "settings": case.pythia_settings}
    settings = ShardSettings.model_validate(
        {
            "seed": 2,
            "label": "background",
            "shower": shower | {"variation": case.variation},
            "generation": {"shortcut": uses_veto},
            **case.study_settings,
        }
    )
    veto_state = "on" if uses_veto else "off"
    event_file = output_directory / f"{case_name}-{shard_index:03}-{veto_state}.root"
    summary_file = event_file.with_suffix(".json")
    if not summary_file.exists():
        first_event = shard_index * case.events_per_shard
        event_indices = range(first_event, first_event + case.events_per_shard)
        start_time = sum(os.times()[:4])  # the generator runs in a child process
        result = generate_shard(settings, event_indices, event_file)
        seconds = sum(os.times()[:4]) - start_time
        summary_file.write_text(json.dumps({**result, "seconds": seconds}))
    summary = json.loads(summary_file.read_text())
    hard_event_weight = summary["cut_flow"]["hard events"]["sum_w"]
    return Shard(settings, event_file, summary["jets"], hard_event_weight, summary["seconds"])


def sum_cpu_seconds(shards):
    return sum(shard.cpu_seconds for shard in shards)


def measure_jets(shards):
    """Return a data frame of the selected jets of `shards`."""
    tables = []
    for shard in shards:
        jets, selection = shard.settings.jets, shard.settings.selection
        input_file = InputFile(path=str(shard.event_file), jets=jets, selection=selection)
        tables += [
            measure_events(events, Measurement(jets=jets, selection=selection)).table
            for entry_range in split_input_file(input_file)
            for events in read_entry_range(input_file, entry_range)
        ]
    return pa.concat_tables(tables).to_pandas()


def compute_max_differences(jets_off, jets_on):
    """Return the maxima over observables of the KS distance and of the shift of the mean.

    The shift is in standard errors of the mean of `jets_off`.
    """
    ks_distances, mean_shifts = [], []
    effective_size = compute_effective_size(jets_off.weight)
    for name in [*PAPER_FEATURES, "pt", "n_constituents"]:
        edges = np.append(np.unique(jets_off[name]), np.inf)
        histogram_off, histogram_on = (
            np.histogram(jets[name], edges, weights=jets.weight / jets.weight.sum())[0]
            for jets in (jets_off, jets_on)
        )
        ks_distances.append(np.abs(np.cumsum(histogram_off - histogram_on)).max())
        mean_off, mean_on = (
            np.average(jets[name], weights=jets.weight) for jets in (jets_off, jets_on)
        )
        mean_shifts.append(abs(mean_off - mean_on) / jets_off[name].std() * np.sqrt(effective_size))
    return max(ks_distances), max(mean_shifts)


def generate_shard_pairs(case_name, output_directory, target_jet_count, max_cpu_minutes):
    """Return the shards with the veto off, and the shards of the same events with it on."""
    shards_off: list[Shard] = []
    shards_on: list[Shard] = []
    while (
        sum(shard.jet_count for shard in shards_on) < target_jet_count
        and sum_cpu_seconds(shards_off + shards_on) < 60 * max_cpu_minutes
    ):
        for shards, uses_veto in (shards_off, False), (shards_on, True):
            shards.append(
                load_or_generate_shard(case_name, len(shards), output_directory, uses_veto)
            )
    return shards_off, shards_on


def print_comparison(case_name, shards_off, shards_on):
    jets_off, jets_on = measure_jets(shards_off), measure_jets(shards_on)
    assert jets_on.event.isin(jets_off.event).all(), (
        f"{case_name}: an event is selected with the veto on but not with it off"
    )
    event_count = len(shards_off) * CASES[case_name].events_per_shard
    hard_event_weight = sum(shard.hard_event_weight for shard in shards_off)
    cpu_minutes = sum_cpu_seconds(shards_off + shards_on) / 60
    print(f"{case_name}: {event_count:,} hard events, {cpu_minutes:.0f} CPU-minutes")

    seconds_per_jet = {}
    for veto_state, jets, shards in ("off", jets_off, shards_off), ("on", jets_on, shards_on):
        effective_size, cpu_seconds = compute_effective_size(jets.weight), sum_cpu_seconds(shards)
        acceptance = jets.weight.sum() / hard_event_weight
        seconds_per_jet[veto_state] = cpu_seconds / effective_size
        print(
            f"  {veto_state:3} {len(jets):5,} jets, acceptance {acceptance:.3%} ± "
            f"{acceptance / np.sqrt(effective_size):.3%}, "
            f"{1e3 * cpu_seconds / event_count:.2f} ms per event, "
            f"{seconds_per_jet[veto_state]:.2f} s per effective jet"
        )
    print(f"  gain {seconds_per_jet['off'] / seconds_per_jet['on']:.1f}")

    vetoed_jet_count = len(jets_off) - len(jets_on)
    print(
        f"  lost {vetoed_jet_count} = {vetoed_jet_count / len(jets_off):.2%}, "
        f"95% upper limit {compute_upper_limit(vetoed_jet_count, len(jets_off)):.2%}"
    )
    ks_distance, mean_shift = compute_max_differences(jets_off, jets_on)
    critical_distance = kstwobign.ppf(0.95) / np.sqrt(compute_effective_size(jets_off.weight))
    print(
        f"  largest KS distance {ks_distance:.4f} (95% critical value {critical_distance:.4f}); "
        f"largest shift of a mean {mean_shift:.2f} standard errors"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--out", dest="output_directory", metavar="DIR", type=Path, required=True)
    parser.add_argument("--jets", dest="target_jet_count", metavar="N", type=int, default=2000)
    parser.add_argument("--minutes", dest="max_cpu_minutes", metavar="M", type=float, default=60)
    args = parser.parse_args()
    args.output_directory.mkdir(parents=True, exist_ok=True)
    for case_name in args.cases:
        shards_off, shards_on = generate_shard_pairs(
            case_name, args.output_directory, args.target_jet_count, args.max_cpu_minutes
        )
        print_comparison(case_name, shards_off, shards_on)


if __name__ == "__main__":
    main()
