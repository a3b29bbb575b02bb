import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from support.scores import make_jet_scores

from showerproof.analysis.results.evaluation import evaluate_cell
from showerproof.analysis.results.matrix import Cell, Matrix
from showerproof.analysis.statistics.metrics import (
    compute_auc,
    compute_max_sic,
    compute_rejection,
    compute_roc,
)
from showerproof.analysis.statistics.settings import VerdictSettings
from showerproof.errors import InputError


def make_gaussian_scores(jet_count, shift=1.5, seed=0):
    is_signal = np.arange(jet_count) % 2 == 0
    return make_jet_scores(
        np.random.default_rng(seed).normal(size=jet_count) + shift * is_signal, is_signal
    )


@given(st.integers(0, 10**6), st.sampled_from([1.0, 1e-12]))
def test_auc_matches_scikit_learn_with_ties_and_any_weight_scale(seed, scale):
    score, is_signal, *_ = make_gaussian_scores(60, seed=seed)
    weight = np.random.default_rng(seed).exponential(size=60)
    expected = roc_auc_score(is_signal, score.round(), sample_weight=weight)
    assert compute_auc(compute_roc(score.round(), is_signal, scale * weight)) == pytest.approx(
        expected
    )


def test_metrics_of_gaussian_scores_match_closed_forms():
    roc, cuts = make_gaussian_scores(400_000, shift=0.5).compute_roc(), np.linspace(-3, 3, 600)
    assert compute_auc(roc) == pytest.approx(norm.cdf(0.5 / math.sqrt(2)), abs=0.003)
    assert compute_rejection(roc) == pytest.approx(1 / norm.sf(0.5), rel=0.02)
    assert compute_max_sic(roc) == pytest.approx(
        max(norm.sf(cuts - 0.5) / np.sqrt(norm.sf(cuts))), rel=0.01
    )


def test_metrics_are_unchanged_by_jet_pairs_with_opposite_weights():
    jets, extra_jets = make_gaussian_scores(500), make_gaussian_scores(100, shift=-1, seed=1)
    signed_jets = jets.concatenate(
        [jets, extra_jets, extra_jets._replace(weight=-extra_jets.weight)]
    )
    for compute_metric in compute_auc, compute_rejection:
        assert compute_metric(signed_jets.compute_roc()) == pytest.approx(
            compute_metric(jets.compute_roc())
        )


def test_out_of_range_metric_is_nan_and_not_clipped():
    roc = compute_roc(
        np.array([3.0, 2.0, 1.0]), np.array([False, True, False]), np.array([-1.0, 1, 2])
    )
    assert np.isnan([compute_auc(roc), compute_rejection(roc)]).all()


def test_max_sic_ignores_cuts_below_background_floor():
    score = np.concatenate([np.full(100, 5.0), [5.0], np.linspace(0, 1, 999)])
    assert compute_max_sic(
        compute_roc(score, np.arange(1100) < 100, np.ones(1100))
    ) == pytest.approx(10)


def test_matrix_csv_notes_undefined_folds_and_contains_no_inf(tmp_path):
    folds = [
        make_gaussian_scores(10, shift=9),
        make_gaussian_scores(2000),
        make_gaussian_scores(2000, seed=1),
    ]
    Matrix(evaluate_cell("bdt", "a", "b", folds, VerdictSettings()).cells).write(
        tmp_path / "matrix.csv"
    )
    text = (tmp_path / "matrix.csv").read_text()
    assert text.startswith("model,train,test,metric,mean,std,")
    assert "inf" not in text
    matrix = Matrix.read(tmp_path / "matrix.csv")
    cell = matrix["bdt", "a", "b", "rejection50"]
    assert math.isnan(cell.mean)
    assert cell.pooled > 1
    assert "1 of 3 folds" in cell.note
    cell = matrix["bdt", "a", "b", "auc"]
    aucs = [roc_auc_score(fold.is_signal, fold.score) for fold in folds]
    expected = np.mean(aucs), np.std(aucs, ddof=1), np.std(aucs, ddof=1) / math.sqrt(3)
    assert (cell.mean, cell.std, cell.error) == pytest.approx(expected, rel=1e-5)


def test_matrix_read_rejects_newer_format_version(tmp_path):
    path = tmp_path / "matrix.csv"
    Matrix([Cell("bdt", "a", "a", "auc", 0.8, 0.1)]).write(path)
    assert Matrix.read(path)["bdt", "a", "a", "auc"].mean == 0.8
    path.write_text(path.read_text().replace(",1\n", ",2\n"))
    with pytest.raises(InputError, match="newer showerproof"):
        Matrix.read(path)
