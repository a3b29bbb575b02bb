"""The matrix cells and the mean ROC curve, computed from the scores of each fold."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from showerproof.analysis.results.matrix import Cell
from showerproof.analysis.statistics.bootstrap import AUC, EFFICIENCY, MAX_SIC, bootstrap_metrics
from showerproof.analysis.statistics.metrics import METRICS, REJECTION_EFFICIENCY, Roc
from showerproof.analysis.statistics.resampling import compute_bootstrap_variance
from showerproof.analysis.statistics.scores import JetScores
from showerproof.analysis.statistics.settings import VerdictSettings
from showerproof.arrays import Floats
from showerproof.models.rows import FIXED
from showerproof.models.weights import compute_effective_size
from showerproof.samples.labels import LABELS

__all__ = ["EFFICIENCIES", "Evaluation", "evaluate_cell"]

EFFICIENCIES = np.arange(2, 101) / 100
"""The signal efficiencies at which ROC curves are stored."""

_BOOTSTRAP_ROWS = {"auc": AUC, "rejection50": EFFICIENCY, "max_sic": MAX_SIC}
_MAX_EFFICIENCY_GAP = 0.025
_SLOPE_RANGE = 0.05


class Evaluation(NamedTuple):
    """The performance of a model that is trained on one shower and tested on another."""

    cells: list[Cell]
    curve: Floats
    """Row 0 is the mean background efficiency at `EFFICIENCIES`, and row 1 its standard error."""


def evaluate_cell(
    model: str, train: str, test: str, folds: Sequence[JetScores], settings: VerdictSettings
) -> Evaluation:
    """Average each metric over `folds`.

    A metric that is undefined in any fold is undefined in the cell, because the mean of the other
    folds would be biased.
    """
    rocs = [fold.compute_roc() for fold in folds]
    jets = JetScores.concatenate(folds)
    pooled_roc = jets.compute_roc()
    resampled = np.mean([bootstrap_metrics(fold) for fold in folds], axis=0)
    errors = np.sqrt(compute_bootstrap_variance(resampled))
    sqrt_fold_count = math.sqrt(len(folds))
    cells = []
    for metric, compute_metric in METRICS.items():
        values = np.array([compute_metric(roc) for roc in rocs])
        mean, std = float(values.mean()), float(values.std(ddof=1))
        nan_count = int(np.isnan(values).sum())
        note = f"undefined in {nan_count} of {len(folds)} folds: too few jets" if nan_count else ""
        test_error = float(errors[_BOOTSTRAP_ROWS[metric]]) if not nan_count else math.nan
        if metric == "rejection50" and not nan_count:
            test_error *= mean / resampled[EFFICIENCY, 0]
            note = _describe_ties(pooled_roc)
        # A fixed tagger's folds differ only by their jets, which the bootstrap measures better.
        error = test_error if train == FIXED else std / sqrt_fold_count
        numbers = mean, std, error, compute_metric(pooled_roc)
        cells.append(
            Cell(model, train, test, metric, *numbers, note, settings.error_factor * test_error)
        )
    background = np.mean([roc.interpolate_background(EFFICIENCIES) for roc in rocs], axis=0)
    return Evaluation(cells, np.stack([background, _compute_curve_error(background, jets)]))


def _compute_curve_error(background: Floats, jets: JetScores) -> Floats:
    """Return the binomial error of each background efficiency, with that of its threshold."""
    signal_size, background_size = (
        max(compute_effective_size(jets.select_class(label).weight), 1) for label in LABELS
    )
    lower, upper = np.clip([EFFICIENCIES - _SLOPE_RANGE, EFFICIENCIES + _SLOPE_RANGE], 0, 1)
    slope = np.diff(np.interp([lower, upper], EFFICIENCIES, background), axis=0)[0] / (
        upper - lower
    )
    variance = np.abs(background * (1 - background)) / background_size
    return np.asarray(
        np.sqrt(variance + slope**2 * EFFICIENCIES * (1 - EFFICIENCIES) / signal_size)
    )


def _describe_ties(roc: Roc) -> str:
    """Return a note if no cut has about the signal efficiency of the metric `rejection50`."""
    if len(roc.signal) < 3:
        return "interpolated: all scores are equal"
    signal, background = roc.signal[1:-1], roc.background[1:-1]
    distances = np.abs(signal - REJECTION_EFFICIENCY)
    if distances.min() < _MAX_EFFICIENCY_GAP:
        return ""
    index = int(distances.argmin())
    rejection = f"{1 / background[index]:.3g}" if background[index] > 0 else "infinity"
    return (
        "interpolated between tied scores: the nearest cut has a signal efficiency of "
        f"{signal[index]:.1%} and a rejection of {rejection}"
    )
