"""Whether a tagger is universal: the degradation of each cell, and one verdict on all cells."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import TYPE_CHECKING, Literal, NamedTuple

from showerproof.analysis.statistics.formatting import format_number
from showerproof.analysis.statistics.margins import (
    MarginCheck,
    describe_jets_needed,
    estimate_jets_needed,
)
from showerproof.analysis.statistics.settings import VerdictSettings
from showerproof.models.rows import FIXED

if TYPE_CHECKING:
    from showerproof.analysis.statistics.differences import Difference

__all__ = [
    "CellKey",
    "Degradation",
    "Verdict",
    "check_separation",
    "compute_degradation",
    "decide_verdict",
]

CellKey = tuple[str, str]
"""The names of a training shower and a test shower."""

_METRICS = ("auc", "rejection50")
_MAX_USELESS_AUC = 0.6


class Degradation(NamedTuple):
    """A cell's degradation from the matched model, in AUC or as a fraction of its rejection."""

    model: str
    train: str
    test: str
    metric: str
    loss: float
    """The point estimate of the degradation. An improvement is negative."""
    low: float
    high: float
    test_error: float
    training_error: float
    matched: float = math.nan
    """The AUC or rejection of the matched model."""
    mismatched: float = math.nan

    def format_value(self, value: float) -> str:
        """Format `value` as a degradation of this metric: a difference in AUC, or a percentage."""
        return (
            format_number(value, "z.3f")
            if self.metric == "auc"
            else format_number(max(value, -9.99), "z.0%")
        )

    @property
    def comparison_text(self) -> str:
        """The two values that the degradation comes from, formatted for display."""
        format_spec = ".3f" if self.metric == "auc" else ".1f"
        return " against ".join(
            format_number(x, format_spec) for x in (self.mismatched, self.matched)
        )

    @property
    def interval_text(self) -> str:
        """The confidence interval, formatted for display."""
        return (
            "no interval"
            if math.isnan(self.low)
            else f"{self.format_value(self.low)} to {self.format_value(self.high)}"
        )


class Verdict(NamedTuple):
    """The verdict on one model."""

    model: str
    verdict: Literal[
        "universal", "not universal", "too few jets", "not compared", "inverted", "no separation"
    ]
    jets_needed: float
    """If there are too few jets, the approximate number per class that would decide the verdict."""
    reason: str
    stability: Literal["stable", "unstable", "too few jets", "not compared"] = "not compared"
    """Whether its efficiencies shift. The fields above are about retraining."""
    stability_jets_needed: float = math.nan
    stability_reason: str = ""
    cause: str = ""
    fit_summary: str = ""

    @property
    def headline(self) -> str:
        """The verdict, worded for display."""
        return self.verdict.replace("too few jets", "too few jets to tell")

    @property
    def is_defective(self) -> bool:
        """Whether the model fails to rank signal above background."""
        return self.verdict in ("inverted", "no separation")

    @property
    def stability_headline(self) -> str:
        """The stability, worded for display."""
        return self.stability.replace("too few jets", "too few jets to tell")


def compute_degradation(
    model: str,
    cell_key: CellKey,
    metric_index: int,
    difference: "Difference",
    settings: VerdictSettings,
) -> Degradation:
    """Convert `difference` to a degradation with its two-sided confidence interval."""
    value = difference.value
    half_width = difference.compute_half_width(settings.tail_probability)
    value_and_limits = [value, value - half_width, value + half_width]
    errors = [math.sqrt(difference.test_variance), math.sqrt(difference.training_variance)]
    if _METRICS[metric_index] == "rejection50":
        value_and_limits = [-math.expm1(min(-x, 700)) for x in value_and_limits]
        errors = [error * math.exp(-value) for error in errors]
    else:
        value_and_limits = [math.copysign(1, x) if abs(x) > 1 else x for x in value_and_limits]
    numbers = *value_and_limits, *errors, *difference.compared_values
    return Degradation(model, *cell_key, _METRICS[metric_index], *numbers)


def decide_verdict(
    model: str,
    differences: Mapping[CellKey, tuple["Difference", "Difference"]],
    settings: VerdictSettings,
    jets_per_class: int,
) -> Verdict:
    """Return the verdict on `model` from the `differences` of all its cells.

    The model is universal if the upper limit of every interval is below its margin. It is not
    universal if some degradation is above its margin after the Bonferroni correction for the number
    of comparisons. Otherwise the required sample size is extrapolated from `jets_per_class`.
    """
    if not differences:
        return Verdict(model, "not compared", math.nan, "It has no two trainings to compare.")
    margins = settings.auc, -math.log1p(-settings.rejection)
    alpha = 1 - settings.confidence
    tails = alpha / 2, alpha / (len(_METRICS) * len(differences))
    results = [
        (
            MarginCheck(d.value / margin, *(d.compute_half_width(tail) / margin for tail in tails)),
            compute_degradation(model, cell_key, metric_index, d, settings),
        )
        for cell_key, cell_differences in differences.items()
        for metric_index, (d, margin) in enumerate(zip(cell_differences, margins, strict=True))
    ]
    if failed := [result for result in results if result[0].has_failed]:
        _, worst = max(failed, key=lambda result: result[0].value - result[0].joint_half_width)
        return Verdict(model, "not universal", math.nan, _describe_degradation(worst))
    if inconclusive := [result for result in results if not result[0].has_passed]:
        jets_needed = estimate_jets_needed([check for check, _ in results], jets_per_class)
        reason = describe_jets_needed(jets_needed, jets_per_class)
        if finite := [result for result in inconclusive if math.isfinite(sum(result[0]))]:
            _, worst = max(finite, key=lambda r: (r[0].value - r[0].half_width > 1, r[0].value))
            reason = f"{_describe_degradation(worst)} {reason}"
        return Verdict(model, "too few jets", jets_needed, reason)
    worst_auc, worst_rejection = (
        max((d for _, d in results if d.metric == metric), key=lambda d: d.high)
        for metric in _METRICS
    )
    reason = (
        f"No mismatched training loses more than {worst_auc.format_value(max(worst_auc.high, 0))} "
        f"in AUC or {worst_rejection.format_value(max(worst_rejection.high, 0))} of its rejection"
        f"{_describe_training_sizes(worst_auc)}."
    )
    return Verdict(model, "universal", math.nan, reason)


def check_separation(
    verdict: Verdict, aucs: Mapping[str, tuple[float, float]], settings: VerdictSettings
) -> Verdict:
    """Replace `verdict` if the model does not rank signal above background on any shower.

    `aucs` has its AUC and the standard error on each shower, where a trained model is matched.
    """
    factor = NormalDist().inv_cdf(1 - settings.tail_probability / len(aucs))
    limits = {
        name: (auc - factor * error, auc + factor * error) for name, (auc, error) in aucs.items()
    }
    if any(not low <= 0.5 for low, _ in limits.values()):
        return verdict
    shower = min(limits, key=lambda name: limits[name][1])
    (low, high), auc = limits[shower], aucs[shower][0]
    finding = f"Its AUC on {shower} is {auc:.3f} ({low:.3f} to {high:.3f})"
    if high < 0.5:
        reason = (
            f"{finding}, so its score is inverted: a higher score must be more signal-like. "
            "Check whether its `signal` and `background`, or those files, are swapped."
        )
        return Verdict(verdict.model, "inverted", math.nan, reason)
    if max(high for _, high in limits.values()) < _MAX_USELESS_AUC:
        reason = f"{finding}, as for a random guess: it has learnt nothing."
        return Verdict(verdict.model, "no separation", math.nan, reason)
    if verdict.verdict == "universal":
        return Verdict(verdict.model, "too few jets", math.nan, f"{finding}, which may be chance.")
    return verdict


def _describe_degradation(degradation: Degradation) -> str:
    suffix = "in AUC" if degradation.metric == "auc" else "of its rejection"
    prefix = (
        "Tested" if degradation.train == FIXED else f"Trained on {degradation.train} and tested"
    )
    return (
        f"{prefix} on {degradation.test}, it loses {degradation.format_value(degradation.loss)} "
        f"{suffix} ({degradation.interval_text}): {degradation.comparison_text}"
        f"{_describe_training_sizes(degradation)}."
    )


def _describe_training_sizes(degradation: Degradation) -> str:
    """Return a clause on the compared fits. A fixed tagger is compared with a fit on all jets."""
    return "" if degradation.train == FIXED else ", in fits of equal size"
