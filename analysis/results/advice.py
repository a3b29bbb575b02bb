"""The sentences that follow the verdicts: the next step with its cost, and the study's scope."""

import math
from collections.abc import Iterable

from showerproof.analysis.results.index import ResultIndex
from showerproof.analysis.results.sizing import Sizing, format_cpu_time
from showerproof.analysis.results.tables import CORRECTION_FILE, DATACARD_FILE, MODIFIER_FILE
from showerproof.analysis.statistics.verdict import Verdict

__all__ = ["describe_next_step", "describe_scope"]

_MAX_LISTED_NAMES = 3


def describe_scope(index: ResultIndex) -> str:
    """Return the sentences that qualify every result."""
    study = index.study
    outcome = f"{index.sizing.describe_outcome(study.class_nouns)} " if index.sizing else ""
    return (
        f"{outcome}Each range in brackets, ±, error bar and band is a "
        f"{study.verdict.interval_title}. "
        "This compares simulations with each other, and is not a calibration to data."
    )


def describe_next_step(verdicts: Iterable[Verdict], index: ResultIndex) -> str:
    """Return what to do next, as a setting or a command. Code is in backticks."""
    study = index.study
    if not study.shifts.comparisons and study.measurement.stored:
        return "Add a shower to compare with: other files, or a `base` with a `weight_factor`."
    if not study.shifts.comparisons:
        return (
            "Add a shower to compare with, as with "
            "`--set 'showers.vincia={generator: pythia, shower: vincia-global, train: false}'`. "
            "Its pilot prints the cost within minutes."
        )
    jet_count = index.count_smallest_sample(study.layout.showers)
    if undecided := [v for v in verdicts if v.stability == "too few jets"]:
        estimates = [v.stability_jets_needed for v in undecided]
        target = max(filter(math.isfinite, estimates), default=100 * jet_count)
        return f"To decide the stability, {_describe_larger_sample(int(target), index)}."
    target = 4 * jet_count
    larger_sample = _describe_larger_sample(round(target, 1 - int(math.log10(target))), index)
    refinement = f"To halve the intervals, {larger_sample}."
    if not any(comparison.source for comparison in study.shifts.comparisons):
        return f"Give a shower a `source`, for a table of uncertainties. {refinement}"
    return (
        f"Put the variations in your fit, from `{DATACARD_FILE}` (Combine), `{MODIFIER_FILE}` "
        f"(pyhf) or `{CORRECTION_FILE}` (correctionlib). {refinement}"
    )


def _describe_larger_sample(jet_count: int, index: ResultIndex) -> str:
    if index.sizing and index.sizing.limit != "inputs":
        factor = jet_count / index.count_smallest_sample(index.study.layout.showers)
        return _describe_tighter_target(index.sizing, factor)
    study, seconds, steps = index.study, 0.0, []
    for shower, origins in index.sample_origins.items():
        for label, origin in origins.items():
            kept_count = index.sample_sizes[shower][label].jet_count * (
                shower in study.generated_showers
            )
            seconds += (origin.cpu_seconds_per_jet or 0) * max(jet_count - kept_count, 0)
    if study.reference_showers:
        steps.append("replace each `reference` by its generator (see `showerproof init paper`)")
    own_showers = *study.reference_showers, *study.generated_showers
    if own_showers and not index.sizing:
        cost = format_cpu_time(seconds)
        steps.append(f"run with `--set jets_per_class={jet_count}`, for about {cost} of generation")
    if names := [name for name in study.layout.showers if name not in own_showers]:
        subject = ", ".join(names) if len(names) <= _MAX_LISTED_NAMES else "every shower from files"
        steps.append(f"add files to {subject} until each class has {jet_count:,} selected jets")
    return " and ".join(steps) or "add LHE files"


def _describe_tighter_target(sizing: Sizing, size_factor: float) -> str:
    """Return the settings of `jets_per_class: auto` that give `size_factor` times the jets."""
    half_widths = ", ".join(
        f"{label}: {max(min((width or 1) / math.sqrt(size_factor), 0.9), 1e-3):.2g}"
        for label, width in sizing.half_widths.items()
    )
    seconds = size_factor * sizing.cpu_seconds
    return (
        f"run with `--set 'target_precision={{{half_widths}}}' "
        f"--set max_cpu_hours={math.ceil(2 * seconds / 3600)}`, "
        f"for about {format_cpu_time(seconds)} in all"
    )
