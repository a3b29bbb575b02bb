"""The difference between a matched and a mismatched training, with test and training variances.

A matched model is trained on the test shower. docs/verdict.md gives the method.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri, ndtr

from showerproof.analysis.statistics.bootstrap import AUC, MEAN_EFFICIENCY, bootstrap_metrics
from showerproof.analysis.statistics.metrics import SIC_FLOOR
from showerproof.analysis.statistics.resampling import compute_bootstrap_variance
from showerproof.analysis.statistics.scores import CellScores
from showerproof.arrays import Floats
from showerproof.models.folds import REPLICA_COUNT
from showerproof.models.weights import compute_effective_size

__all__ = [
    "Difference",
    "ResampledMetrics",
    "compute_differences",
    "pool_training_variance",
    "resample_scores",
]

K = TypeVar("K", bound=tuple[str, str])

_QUANTILES = (np.arange(2000) + 0.5) / 2000
_METRIC_ROWS = [AUC, MEAN_EFFICIENCY]
_OUTLIER_PROBABILITY = 0.002


class ResampledMetrics(NamedTuple):
    """A cell's metrics. The last two axes are [AUC, mean background efficiency] and the resample.

    Resample 0 is the original sample.
    """

    mean: Floats
    """The mean over folds."""
    replica_pairs: Floats
    """Indexed by the replica fold, and then by the two replicas that are tested on that fold."""
    fold_count: int
    background_size: float
    """The effective number of background test jets in all folds."""


def resample_scores(cell: CellScores) -> ResampledMetrics:
    """Bootstrap the metrics of every fit in `cell` on its test jets."""
    replica_pairs = [
        [bootstrap_metrics(jets)[_METRIC_ROWS] for jets in pair]
        for pair in cell.get_replica_pairs()
    ]
    background_weight = np.concatenate([fold.weight[~fold.is_signal] for fold in cell.folds])
    mean = np.mean([bootstrap_metrics(fold)[_METRIC_ROWS] for fold in cell.folds], axis=0)
    return ResampledMetrics(
        mean, np.array(replica_pairs), len(cell.folds), compute_effective_size(background_weight)
    )


class Difference(NamedTuple):
    """The matched value minus the mismatched value, of the AUC or of the log rejection."""

    value: float
    test_variance: float
    replica_variance: float
    """The variance between replicas, scaled to the full sample."""
    replica_test_variance: float
    """The component of `replica_variance` that is due to the replicas' test jets."""
    degrees_of_freedom: float
    """The degrees of freedom of `replica_variance`."""
    compared_values: tuple[float, float] = (math.nan, math.nan)
    """The matched and the mismatched AUC or rejection."""

    @property
    def training_variance(self) -> float:
        """The point estimate of the variance due to the seed and the choice of training jets."""
        return float(np.maximum(self.replica_variance - self.replica_test_variance, 0))

    def compute_half_width(self, tail_probability: float) -> float:
        """Return the error that is exceeded in one direction with `tail_probability`.

        A few replicas constrain the training variance only weakly, so the normal tail probability
        is averaged over the variances compatible with them. If training is the only source of
        variance, the result is the quantile of Student's t distribution.
        """
        chi_squared = chdtri(self.degrees_of_freedom, _QUANTILES)
        variances = self.replica_variance * self.degrees_of_freedom / chi_squared
        sigma = np.sqrt(self.test_variance + np.maximum(variances - self.replica_test_variance, 0))
        if not np.isfinite(sigma).all():
            return math.nan
        if sigma.max() < 1e-9:
            return 0.0
        sigma = np.maximum(sigma, 1e-12)
        return float(
            brentq(lambda x: ndtr(-x / sigma).mean() - tail_probability, 0, 10 * sigma.max())
        )


def compute_differences(
    matched: ResampledMetrics, mismatched: ResampledMetrics
) -> tuple[Difference, Difference]:
    """Return the differences in AUC and in log rejection, paired on the same test jets."""
    efficiencies = matched.mean[1, 0], mismatched.mean[1, 0]
    log_ratio = math.log(efficiencies[1] / efficiencies[0]) if min(efficiencies) > 0 else math.nan
    matched_mean = _linearise_metrics(matched.mean, matched)
    mismatched_mean = _linearise_metrics(mismatched.mean, mismatched)
    mean_differences = matched_mean - mismatched_mean
    matched_replicas = _linearise_metrics(matched.replica_pairs, matched)
    mismatched_replicas = _linearise_metrics(mismatched.replica_pairs, mismatched)
    replica_differences = matched_replicas - mismatched_replicas
    contrasts = replica_differences[:, 0] - replica_differences[:, 1]
    # The variance due to the training jets is inversely proportional to their number. The variance
    # due to the seed is reduced by the average over folds.
    scale = 1 / min(REPLICA_COUNT, matched.fold_count) / 2
    replica_variance = scale * np.mean(contrasts[..., 0] ** 2, axis=0)
    replica_test_variance = scale * compute_bootstrap_variance(contrasts).mean(axis=0)
    test_variance = compute_bootstrap_variance(mean_differences)
    # The bootstrap is unreliable if few background jets pass, so use two unpaired Poisson counts.
    if (passing_count := min(efficiencies) * matched.background_size) < SIC_FLOOR:
        test_variance[1] = max(2 / max(passing_count, 1), test_variance[1])
    degrees_of_freedom = len(contrasts) // REPLICA_COUNT * (REPLICA_COUNT - 1)
    matched_rejection, rejection = (1 / value if value > 0 else math.nan for value in efficiencies)
    compared_values = (matched.mean[0, 0], mismatched.mean[0, 0]), (matched_rejection, rejection)
    auc_difference, rejection_difference = (
        Difference(
            value,
            test_variance[i],
            replica_variance[i],
            replica_test_variance[i],
            degrees_of_freedom,
            compared_values[i],
        )
        for i, value in enumerate([float(mean_differences[0, 0]), log_ratio])
    )
    return auc_difference, rejection_difference


def pool_training_variance(differences: Mapping[K, Difference]) -> dict[K, Difference]:
    """Give all cells of one model and metric the mean of their training variances.

    The keys are the row and the column. A cell whose own variance is significantly larger keeps it.
    """
    pool = {
        key: d
        for key, d in differences.items()
        if math.isfinite(d.replica_variance + d.replica_test_variance)
    }
    if len(pool) < 2:
        return dict(differences)
    variance, test_part = np.mean([d[2:4] for d in pool.values()], axis=0)
    training_part = max(variance - test_part, 0)
    cell_freedom = next(iter(pool.values())).degrees_of_freedom
    # Satterthwaite's approximation. The cells share their trainings, and a column its test jets.
    column_count = len({column for _, column in pool})
    training_freedom = cell_freedom * max(column_count - 1, 1)
    test_freedom = cell_freedom * column_count * REPLICA_COUNT / (REPLICA_COUNT - 1)
    fraction = training_part / ((training_part + test_part) or 1)
    freedom = 1 / (fraction**2 / training_freedom + (1 - fraction**2) / test_freedom)
    max_factor = chdtri(cell_freedom, _OUTLIER_PROBABILITY) / cell_freedom
    return dict(differences) | {
        key: d._replace(
            replica_variance=variance, replica_test_variance=test_part, degrees_of_freedom=freedom
        )
        for key, d in pool.items()
        if d.replica_variance <= max_factor * (training_part + d.replica_test_variance)
    }


def _linearise_metrics(metrics: Floats, cell: ResampledMetrics) -> Floats:
    """Return the AUC, and the log rejection to first order, which is finite if no jet passes."""
    efficiency = metrics[..., 1, 0].mean()
    return metrics * [[1], [-1 / max(efficiency, 1 / max(cell.background_size, 1))]]
