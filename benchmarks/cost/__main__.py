"""The CPU time from nothing to a shift of given precision, against a plain script.

    python benchmarks/cost CASE --out DIR [--set KEY=VALUE]... [--seconds N] [--reductions]

showerproof runs the case with `jets_per_class: auto`, and its time is that of every task of every
round. Meanwhile, another process runs the plain script for about N seconds for each sample. That
gives its cost per event, which is scaled to the equal sample sizes at which independent samples
have the intervals that showerproof reached. The plain script gets showerproof's tagger for free.
If `max_cpu_hours` ends the study, both sides are scaled to `target_precision` instead.
"""

import argparse
import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from plain import generate_plain_sample
from reductions import print_reductions
from studies import CASES, MODEL, NOMINAL, load_case, load_tagger

from showerproof.run import api
from showerproof.run.display import open_monitor
from showerproof.samples.labels import LABELS


class SampleCost(NamedTuple):
    """One class of one shower."""

    efficiency: float
    seconds: float
    plain_seconds_per_jet: np.ndarray
    """With only the hardest jet of each event, and with the study's jets."""


def check_agreement(name, plain_counts, count, event_count):
    """Assert that the jets per event agree within four standard errors, and return the pull."""
    rate = count / event_count
    variance = max(np.var(plain_counts), rate * (1 - rate)) * (
        1 / len(plain_counts) + 1 / event_count
    )
    pull = (np.mean(plain_counts) - rate) / math.sqrt(variance)
    assert abs(pull) < 4, f"{name}: {np.mean(plain_counts):.4f} per event, and {rate:.4f}"
    return pull


def describe_sample(results, shower, label, plain, tagger):
    """Print and return the cost of one sample, and check that both sides agree on its jets."""
    jets = results.get_scores(MODEL, NOMINAL, shower).query(f"label == {int(label == 'signal')}")
    origin = results.index.sample_origins[shower][label]
    event_count, passes = origin.generated_size, jets["score"] >= tagger.threshold
    pulls = [
        check_agreement(
            f"{shower} {label}", np.bincount(event, minlength=plain.event_count), count, event_count
        )
        for event, count in (
            (plain.event, len(jets)),
            (plain.event[tagger.apply_cut(plain.features)], passes.sum()),
        )
    ]
    seconds = plain.cpu_seconds / plain.event_count * event_count
    print(
        f"| {shower} {label} | {len(jets):,} | {passes.mean():.4f} "
        f"| {1e3 * seconds / len(jets):,.0f} | {1e3 * origin.cpu_seconds_per_jet:,.0f} "
        f"| {seconds / len(jets) / origin.cpu_seconds_per_jet:.2f} "
        f"| {pulls[0]:+.1f}, {pulls[1]:+.1f} |"
    )
    seconds_per_jet = seconds / jets["event"].nunique(), seconds / len(jets)
    return SampleCost(
        passes.mean(), origin.cpu_seconds_per_jet * len(jets), np.array(seconds_per_jet)
    )


def get_errors(study, results, label):
    """Return the standard error of the tagging shift's logarithm, as reached and as compared."""
    shifts = results.get_table("shifts").query("quantity == 'tagging' and test != train")
    row = shifts[shifts["pt_low"].isna() & (shifts["class"] == label)].iloc[0]
    print(f"{label}: {row['shift']:+.1%} ({row.low:+.1%} to {row.high:+.1%})")
    half_widths = [math.log((1 + row.high) / (1 + row.low)) / 2] * 2
    if results.index.sizing.limit != "target_precision":
        half_widths[1] = math.asinh(getattr(study.target_precision, label) / (1 + row["shift"]))
    return np.array(half_widths) / study.verdict.error_factor


def print_ratios(study, results, plain_samples):
    tagger, showers = load_tagger(results), list(study.showers)
    print("| Sample | Jets | Efficiency | Plain, ms per jet | showerproof | Ratio | Pulls |")
    costs = {s: describe_sample(results, *s, p, tagger) for s, p in plain_samples.items()}
    jet_count, factors = 0, {}
    for label in LABELS:
        reached_error, error = get_errors(study, results, label)
        variance = sum(1 / costs[shower, label].efficiency - 1 for shower in showers)
        jet_count, factors[label] = (
            max(jet_count, variance / error**2),
            (reached_error / error) ** 2,
        )
    print(f"The plain script needs {jet_count:,.0f} jets in each sample.")
    print("| Part | showerproof, CPU-hours | Ratio, hardest jet only | Ratio, the same jets |")
    for part, names in [*((shower, [shower]) for shower in showers), ("all tasks", showers)]:
        samples = [(name, label) for name in names for label in LABELS]
        seconds = sum(costs[s].seconds * factors[s[1]] for s in samples)
        if part == "all tasks":
            seconds *= results.index.sizing.cpu_seconds / sum(c.seconds for c in costs.values())
        ratios = jet_count * sum(costs[s].plain_seconds_per_jet for s in samples) / seconds
        print(f"| {part} | {seconds / 3600:.2f} | {ratios[0]:.1f} | {ratios[1]:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", metavar="CASE", choices=CASES, help=", ".join(CASES))
    parser.add_argument("--out", dest="directory", metavar="DIR", type=Path, required=True)
    parser.add_argument("--set", dest="overrides", action="append", default=[])
    parser.add_argument("--seconds", metavar="N", type=float, default=60)
    parser.add_argument("--reductions", action="store_true", help="evaluate other designs instead")
    args = parser.parse_args()
    study = load_case(args.case, args.overrides)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        futures = {
            (name, label): pool.submit(
                generate_plain_sample, study, name, label, int(args.seconds / s.get_event_cost())
            )
            for name, s in ({} if args.reductions else study.generated).items()
            for label in LABELS
        }
        with open_monitor() as monitor:
            api.generate(study, args.directory, monitor=monitor)
            api.process(study, args.directory)
            api.train(study, args.directory)
        plain_samples = {sample: future.result() for sample, future in futures.items()}
    results = api.load_results(args.directory)
    print(results.index.sizing.describe_outcome(study.class_names))
    if args.reductions:
        print_reductions(study, results)
    else:
        print_ratios(study, results, plain_samples)


if __name__ == "__main__":
    main()
