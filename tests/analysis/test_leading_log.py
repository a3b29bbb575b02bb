import csv

import numpy as np
import pytest
from scipy.integrate import dblquad
from scipy.stats import kstest, poisson
from sklearn.metrics import roc_auc_score
from support.studies import run_cli

from showerproof.analysis.leading_log import (
    C_A,
    C_F,
    LeadingLog,
    primary_auc,
    primary_gluon_efficiency,
)
from showerproof.analysis.results.matrix import Matrix
from showerproof.analysis.statistics.metrics import compute_auc

PRIMARY, STANDARD = LeadingLog(), LeadingLog(primary=False)
JETS_PER_CLASS = 200_000  # the error on an AUC is then 0.0008


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_primary_auc_matches_known_values_and_area_under_closed_form_roc():
    expected = [0.69231, 0.77424, 0.82660, 0.86377, 0.89149]
    assert [primary_auc(n) for n in range(1, 6)] == pytest.approx(expected, abs=5e-6)
    quark_efficiency = np.linspace(0, 1, 20_001)
    areas = [
        1 - np.trapezoid(primary_gluon_efficiency(quark_efficiency, n), quark_efficiency)
        for n in range(1, 6)
    ]
    assert areas == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("n", range(1, 6))
def test_primary_sampler_matches_closed_form_auc_and_cdf(n, rng):
    theory = LeadingLog(alpha_s=0.15, beta=2)
    assert compute_auc(theory.best_roc(n, JETS_PER_CLASS, rng)) == pytest.approx(
        primary_auc(n), abs=0.0025
    )
    nth_values = theory.sample(C_A, n, 20_000, rng)[:, -1]
    assert kstest(nth_values, lambda cut: theory.cumulative(cut, C_A, n)).pvalue > 0.001


def test_standard_sampler_matches_known_aucs(rng):
    aucs = [compute_auc(STANDARD.best_roc(n, JETS_PER_CLASS, rng)) for n in (1, 2, 3)]
    assert aucs == pytest.approx([0.692, 0.744, 0.769], abs=0.003)


def test_sum_of_emissions_has_higher_auc_than_its_largest_term(rng):
    sums = [PRIMARY.sample(colour, 30, 50_000, rng)[:, 2:].sum(axis=1) for colour in (C_F, C_A)]
    assert roc_auc_score(np.repeat([0, 1], 50_000), np.concatenate(sums)) == pytest.approx(
        0.855, abs=0.004
    )


@pytest.mark.parametrize("theory", [PRIMARY, STANDARD])
def test_density_integrates_to_cumulative_distribution(theory):
    def compute_density(second_log, first_log):  # in L = ln(1 / tau)
        values = np.exp(-np.array([[first_log, second_log]]))
        return np.exp(theory.log_density(values, C_F)[0] - first_log - second_log)

    integral, _ = dblquad(compute_density, 0, 5, lambda first_log: first_log, 5, epsabs=1e-5)
    assert 1 - integral == pytest.approx(theory.cumulative(np.exp(-5), C_F, 2), abs=5e-4)
    assert theory.log_density(np.array([[0.1, 0.2]]), C_F) == [-np.inf]


def test_primary_likelihood_ratio_equals_closed_form_neuron(rng):
    values, (weights, bias) = PRIMARY.sample(C_F, 4, 100, rng), PRIMARY.log2_minimum(4)
    np.testing.assert_allclose(
        PRIMARY.log_likelihood_ratio(values), np.log(values) ** 2 @ weights + bias
    )


def test_theory_command_writes_report_and_results_that_match_theory(tmp_path):
    result = run_cli("theory", "--out", tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    with (tmp_path / "perceptron.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:4] == ["n", "inputs", "auc", "optimal_auc"]
    rows_at_n3 = {row["inputs"]: row for row in rows if row["n"] == "3"}
    auc_deficits = {
        transform: float(row["optimal_auc"]) - float(row["auc"])
        for transform, row in rows_at_n3.items()
    }
    assert max(abs(auc_deficits["log2"]), abs(auc_deficits["log"])) < 0.003
    assert min(auc_deficits["linear"], auc_deficits["ratio"]) > 0.01
    minimum_aucs = {transform: float(row["minimum_auc"]) for transform, row in rows_at_n3.items()}
    assert minimum_aucs == pytest.approx(
        {"log2": 0.826, "log": 0.826, "linear": 0.797, "ratio": 0.717}, abs=0.003
    )

    weights, bias = PRIMARY.log2_minimum(3)
    for prefix, tolerance in ("", 0.002), ("minimum_", 0.0002):
        fitted_weights = np.array(rows_at_n3["log2"][f"{prefix}weights"].split(), float)
        np.testing.assert_allclose(fitted_weights, weights, atol=tolerance)
        assert float(rows_at_n3["log2"][f"{prefix}bias"]) == pytest.approx(bias, abs=15 * tolerance)

    couplings = Matrix.read(tmp_path / "couplings.csv")
    for model in couplings.models:
        aucs = [
            [couplings[model, train, test, "auc"].mean for test in couplings.showers]
            for train in couplings.showers
        ]
        assert np.ptp(aucs, axis=0).max() < 0.1 * np.ptp(aucs, axis=1).min()
    emission_counts = np.arange(40)
    quark_pmf, gluon_pmf = (
        poisson.pmf(emission_counts, PRIMARY.k * colour * np.log(1e-3) ** 2)
        for colour in (C_F, C_A)
    )
    counting_auc = couplings["emission counting", "alpha_s 0.15", "alpha_s 0.09", "auc"].mean
    assert counting_auc == pytest.approx(
        gluon_pmf @ (np.cumsum(quark_pmf) - quark_pmf / 2), abs=0.005
    )
    assert (tmp_path / "report.html").read_text().count("<img") == 4
    assert (tmp_path / "figures/theory-roc.pdf").exists()
