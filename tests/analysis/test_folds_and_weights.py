import numpy as np
import pytest
from scipy.stats import chisquare, norm

from showerproof.models.folds import Fold, Population, is_for_tuning
from showerproof.models.sizes import SizeLimits
from showerproof.models.weights import compute_effective_size, resample_negative_weights
from showerproof.samples.labels import LABELS


def test_folds_partition_jets_uniformly():
    test_indices = [
        Fold(index, 7, seed=1).get_test_indices(np.arange(0, 70_000, 7), "signal")
        for index in range(7)
    ]
    assert sorted(np.concatenate(test_indices)) == list(range(10_000))
    assert chisquare([len(indices) for indices in test_indices]).pvalue > 0.001


def test_training_sets_have_equal_effective_size_in_every_shower():
    rng = np.random.default_rng(0)
    showers = [
        Population(np.arange(9000), np.ones(9000)),
        Population(np.arange(4000), rng.normal(1, 1, 4000)),
        Population(np.arange(0, 16_000, 2), rng.exponential(1e-12, 8000)),
    ]
    fold = Fold(2, 5, seed=1)
    sizes = {
        str(index): {"fold": {label: fold.compute_available_size(jets, label) for label in LABELS}}
        for index, jets in enumerate(showers)
    }
    size = SizeLimits(sizes, ["fold"]).get_limits(["0"], "fold")["signal"]
    effective_sizes = [
        compute_effective_size(jets.weight[fold.get_training_indices([jets], size, "signal")[0]])
        for jets in showers
    ]
    assert effective_sizes == pytest.approx([effective_sizes[1]] * 3, abs=2)
    assert effective_sizes[1] == pytest.approx(4000 * 0.8 / 2, rel=0.1)

    mixture = list(zip(showers, fold.get_training_indices(showers, size, "signal"), strict=True))
    normalised_weights = np.concatenate(
        [jets.weight[indices] / jets.weight[indices].sum() for jets, indices in mixture]
    )
    hard_events = np.concatenate([jets.hard_event[indices] for jets, indices in mixture])
    assert compute_effective_size(normalised_weights) == pytest.approx(effective_sizes[1], rel=0.03)
    assert len(set(hard_events)) == len(hard_events)


@pytest.mark.parametrize(
    "fold", [Fold(1, 3, 7, is_replica=True), Fold(1, 3, 7, tuning_fraction=0.25)]
)
def test_replica_and_tuning_folds_have_disjoint_training_and_test_sets(fold):
    jets = Population(np.arange(30_000), np.ones(30_000))
    size = fold.compute_available_size(jets, "signal")
    (training_indices,) = fold.get_training_indices([jets], size, "signal")
    test_indices = fold.get_test_indices(jets.hard_event, "signal")
    assert len(training_indices) == pytest.approx(10_000 if fold.is_replica else 5000, rel=0.04)
    expected = np.flatnonzero(is_for_tuning(jets.hard_event, fold.tuning_fraction)).tolist()
    assert sorted([*training_indices, *test_indices]) == expected


def test_negative_weight_resampling_preserves_distribution():
    """Use a wide Gaussian minus a narrow one, whose dip absolute weights would not reproduce."""
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.normal(0, 1, 20_000), rng.normal(0.5, 0.3, 3_000)])
    weight = np.where(np.arange(len(x)) < 20_000, 1.0, -1.0)
    resampled_weight = resample_negative_weights(
        weight, np.column_stack([x, rng.normal(size=len(x))])
    )
    edges = np.linspace(-3, 3, 13)
    expected = 20_000 * np.diff(norm.cdf(edges)) - 3_000 * np.diff(norm.cdf(edges, 0.5, 0.3))
    signed, resampled, unsigned = (
        np.histogram(x, edges, weights=weights)[0]
        for weights in (weight, resampled_weight, abs(weight))
    )
    assert resampled_weight.min() >= 0
    assert resampled_weight.sum() == pytest.approx(weight.sum())
    assert (abs(resampled - signed) <= np.sqrt(unsigned)).all()
    assert (abs(resampled - expected) < 4 * np.sqrt(unsigned)).all()
    assert abs(unsigned - expected).max() > 2000
