import numpy as np
import pytest
from support.scores import make_jet_scores

from showerproof.analysis.statistics.scores import CellScores
from showerproof.analysis.statistics.working_points import (
    SelectedJets,
    compute_mass_sculpting,
    compute_profiles,
    compute_quantile_bins,
    compute_rank_correlations,
)

JET_COUNT = 60_000
IS_SIGNAL = np.arange(JET_COUNT) % 2 == 0


def make_gaussian_scores(seed):
    rng = np.random.default_rng(seed)
    mass, pt = rng.random((2, JET_COUNT))
    return make_jet_scores(rng.normal(IS_SIGNAL + 0.0), IS_SIGNAL, mass=mass, pt=pt)


def apply_median_cut(jets):
    return SelectedJets(jets, jets.score >= np.median(jets.score[jets.is_signal]))


def test_rank_correlation_is_per_class_and_invariant_under_monotonic_transform():
    matched, noise = make_gaussian_scores(0), np.random.default_rng(5).normal(size=JET_COUNT)
    mismatched = matched._replace(score=np.exp(matched.score + noise * IS_SIGNAL))
    signal, background = compute_rank_correlations(CellScores([mismatched]), CellScores([matched]))
    assert background == pytest.approx(1)
    assert signal == pytest.approx(6 / np.pi * np.arcsin(0.5**1.5), abs=0.01)


def test_mass_sculpting_is_one_for_mass_cut_and_zero_for_independent_score():
    jets = make_gaussian_scores(0)
    mass_scores = jets._replace(score=jets.mass)
    assert compute_mass_sculpting(apply_median_cut(jets)) < 0.04
    assert compute_mass_sculpting(apply_median_cut(mass_scores)) > 0.97
    profiles = compute_profiles(apply_median_cut(mass_scores), compute_quantile_bins(jets))
    assert profiles.background_by_mass[[0, -1], 0].tolist() == [0, 1]
    assert profiles.signal_by_pt[:, 0] == pytest.approx(0.5, abs=0.04)
