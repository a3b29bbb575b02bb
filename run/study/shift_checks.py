"""Checks of the settings that decide which shifts a study measures. Each raises `ValueError`."""

from collections.abc import Mapping
from itertools import pairwise

from showerproof.analysis.statistics.settings import NOISE, TOTAL, ShiftSettings
from showerproof.jets.settings import Selection
from showerproof.samples.showers import DEFAULT_SOURCE, Shower
from showerproof.spelling import suggest_name

__all__ = ["check_comparisons", "check_cuts"]


def check_comparisons(
    showers: Mapping[str, Shower], settings: ShiftSettings, trains_models: bool
) -> None:
    """Check that the nominal shower and each baseline exist, and that each source has an effect."""
    nominal = showers.get(settings.nominal)
    if nominal is None:
        raise ValueError(
            f"nominal: there is no such shower; {suggest_name(settings.nominal, [*showers])}"
        )
    if trains_models and not nominal.train:
        raise ValueError(
            f"nominal: it trains the quoted taggers, but {settings.nominal} has `train: false`"
        )
    if not nominal.baseline and nominal.source not in (DEFAULT_SOURCE, None):
        raise ValueError(
            f"showers.{settings.nominal}.source: the nominal shower is compared with no other. "
            "Remove the key, or set its `baseline`"
        )
    for test, baseline, source in settings.comparisons:
        if baseline not in showers:
            hint = suggest_name(baseline, [*showers])
            raise ValueError(f"showers.{test}.baseline: there is no such shower; {hint}")
        if baseline == test:
            raise ValueError(f"showers.{test}.baseline: a shower cannot be its own baseline")
        if source in (TOTAL, NOISE):
            raise ValueError(
                f"showers.{test}.source: {source!r} is reserved for a row of the table"
            )


def check_cuts(settings: ShiftSettings, selection: Selection) -> None:
    """Check that the cuts are distinct, and that every pT bin can contain jets."""
    lists = {f"models.{name}.score_thresholds": v for name, v in settings.score_thresholds.items()}
    for key, values in {"working_points": settings.working_points, **lists}.items():
        if len(set(values)) < len(values):
            raise ValueError(f"{key}: a value is listed twice")
    for lower, upper in pairwise(settings.pt_bins or ()):
        if lower >= upper:
            raise ValueError(f"pt_bins: the edges must increase, but {upper:g} follows {lower:g}")
        if upper <= selection.pt[0] or lower >= selection.pt[1]:
            raise ValueError(
                f"pt_bins: the bin from {lower:g} to {upper:g} GeV is outside selection.pt"
            )
