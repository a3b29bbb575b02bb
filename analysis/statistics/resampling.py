"""The Poisson bootstrap: the counts by which each resample multiplies the jets' weights.

A jet's counts are determined by its hard event. All models and showers are thus resampled together,
and any difference is paired. Along an axis of resamples, index 0 is the original sample.
"""

from functools import cache

import numpy as np

from showerproof.analysis.statistics.scores import JetScores
from showerproof.arrays import Floats, Ints
from showerproof.compiled import compile_kernel
from showerproof.hashing import hash_to_uniform

__all__ = [
    "RESAMPLE_COUNT",
    "add_weighted_counts",
    "compute_bootstrap_variance",
    "compute_table_offsets",
    "get_multiplicities",
    "get_poisson_table",
]

RESAMPLE_COUNT = 512
_OFFSET_COUNT = 1 << 16


def get_multiplicities(jets: JetScores, resample_index: int) -> Floats:
    """Return the Poisson count of each jet in a resample, counted without the original sample."""
    return get_poisson_table()[compute_table_offsets(jets) + resample_index]


@cache
def get_poisson_table() -> Floats:
    """Return the table of counts. Each jet reads it at an offset, so none are stored per jet."""
    return np.random.default_rng(0).poisson(1, _OFFSET_COUNT + RESAMPLE_COUNT).astype(np.float64)


def compute_table_offsets(jets: JetScores) -> Ints:
    """Return the index of each jet's first count in the Poisson table."""
    ids = 2 * jets.hard_event.astype(np.uint64) + jets.is_signal
    return (hash_to_uniform(ids, "bootstrap") * _OFFSET_COUNT).astype(np.int64)


def compute_bootstrap_variance(values: Floats) -> Floats:
    """Return the variance along the last axis, over the resamples in which the value is defined.

    In a very small or very unevenly weighted sample, some resamples leave a class with no weight.
    """
    is_defined = np.isfinite(values[..., 1:])
    resamples, count = np.where(is_defined, values[..., 1:], 0), is_defined.sum(axis=-1)
    count = np.where(count > 1, count, np.nan)
    deviations = (resamples - (resamples.sum(axis=-1) / count)[..., None]) * is_defined
    return np.asarray(np.square(deviations).sum(axis=-1) / count)


@compile_kernel
def add_weighted_counts(totals: Floats, weight: float, counts: Floats) -> None:
    """Add one jet to the original sample and to every resample."""
    totals[0] += weight
    for i in range(len(totals) - 1):
        totals[i + 1] += weight * counts[i]
