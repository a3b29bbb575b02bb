"""The metrics of a ROC curve in every resample of the bootstrap."""

import numpy as np

from showerproof.analysis.statistics.metrics import REJECTION_EFFICIENCY, SIC_FLOOR
from showerproof.analysis.statistics.resampling import (
    RESAMPLE_COUNT,
    add_weighted_counts,
    compute_table_offsets,
    get_poisson_table,
)
from showerproof.analysis.statistics.scores import JetScores
from showerproof.arrays import Floats, Ints, Mask
from showerproof.compiled import compile_kernel
from showerproof.models.weights import compute_effective_size

__all__ = ["AUC", "EFFICIENCY", "MAX_SIC", "MEAN_EFFICIENCY", "MEAN_WINDOW", "bootstrap_metrics"]

AUC, MAX_SIC, EFFICIENCY, MEAN_EFFICIENCY = range(4)
"""The rows of `bootstrap_metrics`."""

MEAN_WINDOW = REJECTION_EFFICIENCY - 0.15, REJECTION_EFFICIENCY + 0.15
"""The signal efficiencies over which `MEAN_EFFICIENCY` averages the background efficiency."""

_POINT_WINDOW = REJECTION_EFFICIENCY - 1e-7, REJECTION_EFFICIENCY


def bootstrap_metrics(jets: JetScores) -> Floats:
    """Return a row for each metric, with a column for the original sample and for each resample.

    `EFFICIENCY` is the background efficiency at `REJECTION_EFFICIENCY`.
    """
    jets = jets.select_rows(np.argsort(-jets.score))
    background_size = compute_effective_size(jets.weight[~jets.is_signal])
    return _sweep_thresholds(
        jets.score,
        jets.is_signal,
        jets.weight,
        compute_table_offsets(jets),
        get_poisson_table(),
        np.array([_POINT_WINDOW, MEAN_WINDOW]),
        SIC_FLOOR * (1 - 1e-9) / max(background_size, 1),
    )


@compile_kernel
def _sweep_thresholds(
    score: Floats,
    is_signal: Mask,
    weight: Floats,
    offsets: Ints,
    poisson_table: Floats,
    windows: Floats,
    min_background: float,
) -> Floats:
    """Accumulate the metrics over descending scores, one group of tied scores at a time.

    The inner loops run over the resample index `i`.
    """
    count = RESAMPLE_COUNT + 1
    totals, groups = np.zeros((2, count)), np.zeros((2, count))
    for jet in range(len(score)):
        add_weighted_counts(totals[int(is_signal[jet])], weight[jet], poisson_table[offsets[jet] :])
    scales = np.where(totals > 0, 1 / totals, np.nan)
    metrics, signal, background = np.zeros((4, count)), np.zeros(count), np.zeros(count)
    area, max_sic_squared = metrics[AUC], metrics[MAX_SIC]
    has_signal = has_background = False
    for jet in range(len(score)):
        add_weighted_counts(groups[int(is_signal[jet])], weight[jet], poisson_table[offsets[jet] :])
        has_signal = has_signal or is_signal[jet]
        has_background = has_background or not is_signal[jet]
        if jet + 1 < len(score) and score[jet + 1] == score[jet]:
            continue
        group_background, group_signal = groups[0], groups[1]
        if has_background:
            for i in range(count):
                group_background[i] *= scales[0, i]
                area[i] += group_background[i] * (signal[i] + group_signal[i] * scales[1, i] / 2)
        if has_signal:
            for i in range(count):
                group_signal[i] *= scales[1, i]
            for k in range(len(windows)):
                _add_window_area(
                    metrics[2 + k], windows[k], signal, background, groups, has_background
                )
        for i in range(count):
            signal[i] += group_signal[i]
            background[i] += group_background[i]
            group_signal[i] = group_background[i] = 0
            is_higher = signal[i] * signal[i] > max_sic_squared[i] * background[i]
            if is_higher & (background[i] >= min_background):
                max_sic_squared[i] = signal[i] * signal[i] / background[i]
        has_signal = has_background = False
    metrics[MAX_SIC] = np.where(max_sic_squared > 0, np.sqrt(max_sic_squared), np.nan)
    metrics += 0 * scales[0] * scales[1]  # NaN in a resample that leaves a class without weight
    return metrics


@compile_kernel
def _add_window_area(
    means: Floats,
    window: Floats,
    signal: Floats,
    background: Floats,
    groups: Floats,
    is_mixed: bool,
) -> None:
    """Add the part of one straight segment of the ROC curve that lies within `window`."""
    lower, upper, scale = window[0], window[1], 1 / (window[1] - window[0])
    group_background, group_signal = groups[0], groups[1]
    for i in range(len(means)):
        start = min(max(signal[i], lower), upper)
        stop = min(max(signal[i] + group_signal[i], lower), upper)
        height = background[i]
        if is_mixed and stop != start:
            height += group_background[i] * ((start + stop) / 2 - signal[i]) / group_signal[i]
        means[i] += (stop - start) * scale * height
