"""Synthetic scores, and a toy model of Gaussian jets whose true degradation has a closed form."""

import numpy as np
from scipy.stats import binom, norm

from showerproof.analysis.statistics.bootstrap import MEAN_WINDOW
from showerproof.analysis.statistics.scores import CellScores, JetScores
from showerproof.models.folds import REPLICA_COUNT, Fold


def make_jet_scores(score, is_signal, weight=None, **columns):
    zeros = np.zeros(len(score))
    defaults = {"hard_event": np.arange(len(score)), "fold": zeros, "mass": zeros, "pt": zeros}
    weight = np.ones(len(score)) if weight is None else weight
    return JetScores(score, is_signal, weight, **defaults | columns)


def assert_coverage(is_covered, confidence):
    """The count must be within the central 99.8% of its binomial distribution."""
    lower, upper = binom.interval(0.998, len(is_covered), confidence)
    counts = np.sum(is_covered, axis=0)
    assert ((lower <= counts) & (counts <= upper)).all(), counts / len(is_covered)


class GaussianToyModel:
    """Background is N(0, 1) in each dimension. Signal is shifted, at one of `angles` per shower.

    A tagger projects on the difference of the class means of its training jets. Gaussian noise of
    width `seed_noise` on that axis models the dependence on the seed.
    """

    DIMENSION_COUNT, SHIFT, FOLD_COUNT = 4, 1.5, 3

    def __init__(self, angles, jets_per_class, seed_noise=0.0, is_weighted=False):
        self.jets_per_class = jets_per_class
        self.seed_noise, self.is_weighted = seed_noise, is_weighted
        axes = np.eye(self.DIMENSION_COUNT)
        self.shifts = [
            self.SHIFT * (np.cos(angle) * axes[0] + np.sin(angle) * axes[1]) for angle in angles
        ]

    def simulate_study(self, seed, repeats=2):
        """Sample each shower independently, and return the scores of each (train, test) cell."""
        rng, jet_count = np.random.default_rng(seed), 2 * self.jets_per_class
        is_signal = np.arange(jet_count) < self.jets_per_class
        shape = jet_count, self.DIMENSION_COUNT
        samples = [rng.normal(size=shape) + np.outer(is_signal, shift) for shift in self.shifts]
        weights = [self._sample_weights(rng) for _ in samples]
        hard_event = np.arange(jet_count) + jet_count * seed
        folds = [Fold(index, self.FOLD_COUNT, seed) for index in range(self.FOLD_COUNT)]
        folds += [
            Fold(index, REPLICA_COUNT, -repeat - 1, is_replica=True)
            for repeat in range(repeats)
            for index in range(REPLICA_COUNT)
        ]
        fits_by_cell = {}
        for fold in folds:
            fold_indices = fold.assign_folds(hard_event, "signal")
            test_indices = fold.get_test_indices(hard_event, "signal")
            for train, (inputs, weight) in enumerate(zip(samples, weights, strict=True)):
                training_weight = weight.copy()
                training_weight[test_indices] = 0
                means = [
                    np.average(inputs[in_class], 0, training_weight[in_class])
                    for in_class in (is_signal, ~is_signal)
                ]
                axis = means[0] - means[1] + self.seed_noise * rng.normal(size=self.DIMENSION_COUNT)
                for test, (test_inputs, test_weight) in enumerate(
                    zip(samples, weights, strict=True)
                ):
                    jets = make_jet_scores(
                        test_inputs[test_indices] @ axis,
                        is_signal[test_indices],
                        test_weight[test_indices],
                        hard_event=hard_event[test_indices],
                        fold=fold_indices[test_indices],
                    )
                    fits_by_cell.setdefault((train, test), []).append(jets)
        return {
            cell_key: CellScores(fits[: self.FOLD_COUNT], fits[self.FOLD_COUNT :])
            for cell_key, fits in fits_by_cell.items()
        }

    def compute_true_degradation(self, train, test):
        """Return the degradation in AUC and as a fraction of rejection, averaged over trainings."""
        training_size = (
            self.jets_per_class * (1 - 1 / self.FOLD_COUNT) / (1.49 if self.is_weighted else 1)
        )
        noise = np.random.default_rng(0).normal(size=(200_000, self.DIMENSION_COUNT))
        metrics = []
        for shower in test, train:
            axis = self.shifts[shower] + np.sqrt(2 / training_size + self.seed_noise**2) * noise
            separation = axis @ self.shifts[test] / np.linalg.norm(axis, axis=1)
            thresholds = norm.isf(np.linspace(*MEAN_WINDOW, 11)) + separation[:20_000, None]
            metrics.append((norm.cdf(separation / np.sqrt(2)).mean(), norm.sf(thresholds).mean()))
        (matched_auc, matched_efficiency), (mismatched_auc, mismatched_efficiency) = metrics
        return matched_auc - mismatched_auc, 1 - matched_efficiency / mismatched_efficiency

    def _sample_weights(self, rng):
        """Return unit weights or, if `is_weighted`, Gaussian weights of which 8% are negative."""
        return rng.normal(1, 0.7 * self.is_weighted, 2 * self.jets_per_class)
