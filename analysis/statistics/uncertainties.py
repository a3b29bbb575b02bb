"""The uncertainty of each source, their total, and the total that statistical noise alone gives."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from showerproof.analysis.statistics.resampling import compute_bootstrap_variance
from showerproof.analysis.statistics.settings import NOISE, TOTAL, Comparison
from showerproof.analysis.statistics.shifts import Ratio
from showerproof.arrays import Floats

__all__ = ["Uncertainty", "combine_sources"]


class Uncertainty(NamedTuple):
    """A relative uncertainty."""

    source: str
    uncertainty: float
    error: float
    """Its standard error. For `NOISE`, the standard deviation of that total."""
    is_significant: bool
    """Whether identical showers would exceed it less often than the confidence level allows."""
    test: str = ""
    """The shower with the largest difference from its baseline."""


def combine_sources(ratios: Mapping[Comparison, Ratio], confidence: float) -> list[Uncertainty]:
    """Return each source's envelope, `TOTAL` and `NOISE`, from the ratios of a single quantity."""
    sources = list(dict.fromkeys(c.source for c in ratios if c.source))
    if not sources:
        return []
    rows, changes, null_envelopes = [], [], []
    for source in sources:
        members = {c: ratio for c, ratio in ratios.items() if c.source == source}
        shifts = np.array([ratio.value - 1 for ratio in members.values()])
        index = int(np.abs(shifts).argmax())  # an undefined shift makes the envelope undefined
        comparison, ratio = list(members.items())[index]
        changes.append(np.sign(shifts[index] or 1) * ratio.value * ratio.deviations)
        null_envelopes.append(np.abs([r.deviations for r in members.values()]).max(axis=0))
        row = _create_row(source, abs(shifts[index]), changes[-1], null_envelopes[-1], confidence)
        rows.append(row._replace(test=comparison.test))
    values = np.array([row.uncertainty for row in rows])
    total, null_totals = float(np.linalg.norm(values)), np.linalg.norm(null_envelopes, axis=0)
    total_changes = values @ np.array(changes) / (total or 1)
    defined_totals = null_totals[1:][np.isfinite(null_totals[1:])]
    noise = (defined_totals.mean(), defined_totals.std()) if len(defined_totals) else [math.nan] * 2
    return [
        *rows,
        _create_row(TOTAL, total, total_changes, null_totals, confidence),
        Uncertainty(NOISE, float(noise[0]), float(noise[1]), is_significant=False),
    ]


def _create_row(
    source: str, value: float, changes: Floats, null_values: Floats, confidence: float
) -> Uncertainty:
    is_significant = np.mean(null_values[1:] < value) > confidence
    error = math.sqrt(compute_bootstrap_variance(changes))
    return Uncertainty(source, float(value), error, bool(is_significant))
