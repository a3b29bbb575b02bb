"""The width of each shift's interval, and the samples from which it comes."""

from typing import NamedTuple

import numpy as np

from showerproof.analysis.statistics.binned_sums import divide_positive
from showerproof.analysis.statistics.resampling import compute_bootstrap_variance
from showerproof.analysis.statistics.shifts import Efficiencies, Ratio, compute_ratio
from showerproof.arrays import Floats

__all__ = ["IntervalWidths", "compute_interval_widths"]


class IntervalWidths(NamedTuple):
    """The intervals of one comparison and class, for each quantity and cut, of all jets."""

    half_widths: Floats
    """Infinite for a shift that has no interval yet."""
    fractions: Floats
    """Of each variance, along a last axis: from the test sample, the baseline and the threshold."""


def compute_interval_widths(
    ratio: Ratio, test: Efficiencies, baseline: Efficiencies, tail_probability: float
) -> IntervalWidths:
    """Describe `ratio`. `test` and `baseline` have its cuts with constant thresholds."""
    low, high = ratio.compute_limits(tail_probability)
    test_variance, baseline_variance = (
        compute_bootstrap_variance(divide_positive(sample.values, sample.values[..., :1]))
        + sample.unseen_variance
        for sample in (test, baseline)
    )
    test_share = divide_positive(test_variance, test_variance + baseline_variance)
    sample_share = divide_positive(
        compute_ratio(test, baseline).relative_error, ratio.relative_error
    )
    test_share = np.nan_to_num(test_share, nan=0.5)
    sample_share = np.minimum(np.nan_to_num(sample_share, nan=1) ** 2, 1)
    shares = sample_share * test_share, sample_share * (1 - test_share), 1 - sample_share
    has_yields = np.isfinite(test.generated_size + baseline.generated_size)
    quantities = slice(None if has_yields else 1)
    return IntervalWidths(
        np.nan_to_num((high - low) / 2, nan=np.inf, posinf=np.inf)[quantities, :, 0].ravel(),
        np.stack(shares, axis=-1)[quantities, :, 0].reshape(-1, len(shares)),
    )
