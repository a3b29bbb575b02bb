"""Shifts, uncertainties, causes and the files for fits, on the reference sample."""

import json
import re

import correctionlib
import numpy as np
import pyhf
import pytest
from correctionlib.schemav2 import CorrectionSet
from scipy.stats import binom
from support.flat_studies import train_study, write_flat_shower, write_study
from support.scores import make_jet_scores
from support.studies import run_cli

from showerproof.analysis.report.tables.table import Table, TableCell, format_latex
from showerproof.analysis.statistics.cuts import find_cuts
from showerproof.analysis.statistics.shifts import compute_ratio, measure_efficiencies
from showerproof.errors import InputError
from showerproof.run import api
from showerproof.samples.labels import LABELS

CODE = """
import awkward as ak, numpy as np
from scipy.special import expit
def tight(p): return ak.num(p) < 55
def logit(p): return 100 - ak.num(p)
def saturated(p): return expit(ak.to_numpy(logit(p)).astype(np.float32))
def network():
    import keras
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, activation="sigmoid")])
    model.set_weights([np.array([[-1.0]]), np.array([100.0])])
    return model
"""
STUDY = """
showers:
  h: {reference: herwig-angular, train: false}
  a: {reference: pythia-default}
  dire: {reference: pythia-dire, source: shower model, train: false}
  vincia: {reference: pythia-vincia, source: shower model, baseline: dire, train: false}
nominal: a
observables: {tight: 'mine:tight', logit: 'mine:logit', saturated: 'mine:saturated'}
models:
  bdt: {trees: 60, learning_rate: 0.1, patience: null}
  tight: {kind: fixed, inputs: [tight]}
  logit: {kind: fixed, inputs: [logit], score_thresholds: [30, 45]}
  saturated: {kind: fixed, inputs: [saturated]}
  network: {kind: fixed, factory: 'mine:network', inputs: [n_constituents]}
folds: 2
pt_bins: [300, 350, 500]
"""


@pytest.fixture(scope="module")
def results(create_cached_directory):
    def train_models(directory):
        (directory / "mine.py").write_text(CODE)
        (directory / "study.yaml").write_text(STUDY)
        train_study(directory)

    return api.load_results(create_cached_directory("answer", train_models) / "out")


def select_rows(results, name, **values):
    """Return the rows for all jets together that have `values`."""
    table = results.get_table(name).rename(columns={"class": "label"})
    table = table[table.pt_low.isna()] if "pt_low" in table else table
    return table[(table[list(values)] == list(values.values())).all(axis=1)]


def get_shift(results, model, label, quantity="tagging", test="h", working_point=0.5):
    values = {"label": label, "quantity": quantity, "test": test, "working_point": working_point}
    return select_rows(results, "shifts", model=model, **values).squeeze()


def test_every_tagging_shift_matches_a_count_of_the_stored_scores(results):
    shifts = results.get_table("shifts").query("quantity == 'tagging'")
    assert len(shifts) == (4 * 3 + 2) * 4 * 2 * 3

    def count_efficiency(jets, row):
        jets = jets[jets.label == (row["class"] == "signal")]
        jets = jets if np.isnan(row.pt_low) else jets[jets.pt.between(row.pt_low, row.pt_high)]
        return np.average(jets.score >= row.threshold, weights=jets.weight)

    for (model, train, test), rows in shifts.groupby(["model", "train", "test"]):
        jets, nominal_jets = (results.get_scores(model, train, shower) for shower in (test, "a"))
        for _, row in rows.iterrows():
            value, nominal_value = count_efficiency(jets, row), count_efficiency(nominal_jets, row)
            assert (row.value, row["shift"]) == pytest.approx(
                (value, value / nominal_value - 1), 1e-5
            )
            assert row.low <= row["shift"] <= row.high
    for working_point in 0.3, 0.5, 0.8:
        row = get_shift(results, "bdt", "signal", test="a", working_point=working_point)
        assert row.value == pytest.approx(working_point, abs=0.005)


def test_selection_is_the_acceptance_of_the_reference_sample_and_yield_the_product(results):
    tagging, selection, total = (
        get_shift(results, "bdt", "background", q) for q in ("tagging", "selection", "yield")
    )
    assert selection.value == pytest.approx(1553 / 303_850, 1e-5)
    assert selection["shift"] == pytest.approx(-0.39, abs=0.005)
    assert 1 + total["shift"] == pytest.approx(
        (1 + tagging["shift"]) * (1 + selection["shift"]), 1e-5
    )


def test_tied_scores_give_the_shifts_of_an_attainable_cut(results):
    signal, background = (get_shift(results, "tight", label) for label in LABELS)
    assert (signal.value, signal["shift"]) == pytest.approx((0.26, 1.18), abs=0.006)
    assert (background.value, background["shift"]) == pytest.approx((0.057, 1.61), abs=0.006)
    behaviour = select_rows(results, "behaviour", model="tight", test="h").squeeze()
    assert behaviour.signal_shift == signal["shift"]
    note = results.matrix["tight", "fixed", "a", "rejection50"].note
    assert re.search(r"signal efficiency of 12\.0% and a rejection of 45\.6", note)
    assert "At 12% Higgs efficiency" in results.verdicts["tight"].stability_reason
    assert get_shift(results, "saturated", "signal", test="a").value == pytest.approx(
        0.69, abs=0.01
    )


def test_keras_model_is_scored_by_its_logit_and_its_error_is_the_bootstraps(results):
    cell = results.matrix["network", "fixed", "a", "auc"]
    assert cell.pooled == results.matrix["logit", "fixed", "a", "auc"].pooled
    assert cell.pooled == pytest.approx(0.769, abs=0.001)
    # Hanley and McNeil's closed form, for 1,764 and 1,641 jets.
    auc = cell.pooled
    variance = (auc / (2 - auc) - auc**2) / 1641 + (2 * auc**2 / (1 + auc) - auc**2) / 1764
    assert cell.error == pytest.approx(np.sqrt(variance), rel=0.12)


def test_score_thresholds_replace_the_working_points(results):
    rows = select_rows(
        results, "shifts", model="logit", test="a", label="signal", quantity="tagging"
    )
    assert rows.threshold.tolist() == [30, 45]
    assert rows.working_point.tolist() == rows.value.tolist()


def test_uncertainty_is_the_largest_difference_from_a_baseline(results):
    values = {
        test: get_shift(results, "bdt", "background", "yield", test).value
        for test in results.matrix.showers
    }
    keys = {"model": "bdt", "label": "background", "quantity": "yield", "working_point": 0.5}
    rows = select_rows(results, "uncertainties", **keys).set_index("source")
    expected = [abs(values["h"] / values["a"] - 1), abs(values["vincia"] / values["dire"] - 1)]
    assert rows.index.tolist() == ["generator", "shower model", "total", "noise"]
    assert rows.uncertainty.tolist()[:3] == pytest.approx(
        [*expected, np.hypot(*expected)], abs=1e-4
    )


def test_cause_of_a_multiplicity_cut_is_the_multiplicity(results):
    causes = select_rows(results, "causes", model="network", test="h", label="background")
    assert causes.distance.is_monotonic_decreasing
    fractions = causes.set_index("observable").explained_fraction
    assert fractions["n_constituents"] == pytest.approx(1, abs=0.05)
    assert fractions["phi"] == pytest.approx(0, abs=0.1)
    assert results.verdicts["network"].stability == "unstable"
    shift = get_shift(results, "bdt", "signal")
    assert shift.low < 0 < shift.high
    rows = select_rows(results, "causes", model="bdt", test="h", label="signal")
    assert rows.explained_fraction.isna().all()


def test_correctionlib_evaluates_the_signed_factors(results):
    path = results.directory / "uncertainties.json"
    CorrectionSet.model_validate_json(path.read_text())
    corrections = correctionlib.CorrectionSet.from_file(str(path))
    arguments = "h", "background", "selection", "0.5"
    factor = 1 + get_shift(results, "bdt", "background", "selection")["shift"]
    down, central, up = (
        corrections["bdt"].evaluate(*arguments, name)
        for name in ("stat_down", "central", "stat_up")
    )
    assert central == pytest.approx(factor, 1e-5)
    assert down < central < up
    expected = results.get_table("shifts").query(
        "model == 'logit' and test == 'h' and quantity == 'tagging' and threshold == 30 "
        "and `class` == 'signal' and pt_low >= 0"
    )["shift"]
    factors = corrections["logit/pt"].evaluate(
        "h", "signal", "tagging", "30.0", "central", [310.0, 900.0]
    )
    assert factors - 1 == pytest.approx(expected.tolist(), 1e-5)


def test_pyhf_fits_a_workspace_with_the_modifiers_and_the_datacard_has_the_same(results):
    entry = json.loads((results.directory / "modifiers.json").read_text())["cuts"][1]
    assert (entry["model"], entry["working_point"], entry["quantity"]) == ("bdt", 0.5, "yield")
    samples = [
        {"name": c, "data": [100.0], "modifiers": entry["sources"][c] + entry["statistical"][c]}
        for c in LABELS
    ]
    samples[0]["modifiers"].append({"name": "mu", "type": "normfactor", "data": None})
    model = pyhf.Workspace(
        {
            "channels": [{"name": "tagged", "samples": samples}],
            "observations": [{"name": "tagged", "data": [250.0]}],
            "measurements": [{"name": "fit", "config": {"poi": "mu", "parameters": []}}],
            "version": "1.0.0",
        }
    ).model()
    parameters = pyhf.infer.mle.fit([250.0, *model.config.auxdata], model)
    assert parameters[model.config.poi_index] == pytest.approx(1.5, abs=0.02)
    parameters = np.array(model.config.suggested_init())
    parameters[model.config.par_slice("showerproof_generator")] = 1
    factors = [1 + get_shift(results, "bdt", label, "yield")["shift"] for label in LABELS]
    assert model.expected_actualdata(parameters)[0] == pytest.approx(100 * sum(factors), 1e-5)

    block = (results.directory / "datacard.txt").read_text().split("\n\n")[2].splitlines()
    lines = {line.split()[0]: line.split()[1:] for line in block if not line.startswith("#")}
    assert lines.keys() == set(model.config.parameters) - {"mu"}
    assert lines["showerproof_generator"] == ["lnN", *(f"{factor:.4g}" for factor in factors)]
    assert lines["showerproof_shower_model_stat_signal"][::2] == ["lnN", "-"]


def test_console_ends_with_the_answer_and_the_next_step(results):
    result = run_cli("train", results.directory)
    assert result.returncode == 0, result.stderr
    *_, scope, next_step = result.stdout.splitlines()
    assert re.search(
        r"bdt: unstable\. At 50% .* h passes \d+% more QCD jets \(\+\d+ to", result.stdout
    )
    assert "not a calibration to data" in scope
    assert re.search(r"--set jets_per_class=\d+`, for about \d+ CPU-hours", next_step)


def test_intervals_cover_zero_on_random_splits_of_pythia_jets(results):
    frame, rng, is_covered = results.get_scores("bdt", "a", "a"), np.random.default_rng(0), []
    columns = frame.score.to_numpy(), frame.label.to_numpy() == 1
    for _ in range(300):
        ids, in_first = rng.integers(1 << 40, size=len(frame)), rng.random(len(frame)) < 0.5
        jets = make_jet_scores(*columns, hard_event=ids)
        halves = jets.select_rows(~in_first), jets.select_rows(in_first)
        cuts = find_cuts(halves[1], [0.3, 0.5, 0.8])
        is_covered.append([])
        for label in LABELS:
            measured = (
                measure_efficiencies(h.select_class(label), cuts, np.arange(2.0)) for h in halves
            )
            low, high = compute_ratio(*measured).compute_limits(0.1)
            is_covered[-1] += list(((low < 1) & (high > 1))[0, :, 0])
    lower, upper = binom.interval(0.999, 300, 0.8)
    assert all(lower <= count <= upper for count in np.sum(is_covered, axis=0))


def test_jet_files_have_no_yield_and_pt_reweighting_takes_effect(tmp_path):
    text = "models: {m: {kind: fixed, inputs: [pt]}}\nshared_events: position"
    write_study(tmp_path, text)
    jets = train_study(tmp_path).get_scores("m", "fixed", "a")
    harder = write_flat_shower(tmp_path, "b", weight=(jets.pt[:300].to_numpy() / 300) ** 4)
    write_study(tmp_path, text, a=write_flat_shower(tmp_path, "a"), b=harder)
    plain, reweighted = (train_study(tmp_path, f"reweight={value}") for value in ("null", "pt"))
    assert get_shift(plain, "m", "signal", test="b")["shift"] > 0.3
    assert abs(get_shift(reweighted, "m", "signal", test="b")["shift"]) < 0.03
    assert np.isnan(get_shift(plain, "m", "signal", "yield", "b").value)


def test_own_seed_gives_an_independent_sample(study_copy):
    shower = "{generator: pythia, settings: ['PartonLevel:MPI = off'], train: false, seed: %d}"
    (study_copy / "study.yaml").write_text((study_copy / "tiny.yaml").read_text())
    results = train_study(study_copy, f"showers.same={shower % 1}", f"showers.other={shower % 2}")
    nominal, same, other = (
        results.get_scores("bdt", "default", s) for s in ("default", "same", "other")
    )
    assert same.equals(nominal)
    pairs = nominal.merge(other, on=["label", "event"])
    assert abs(np.corrcoef(pairs.rapidity_x, pairs.rapidity_y)[0, 1]) < 0.25
    rows = select_rows(results, "comparisons", test="same")
    assert set(rows.low) == set(rows.high) == {0}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["nominal=pythia-defualt"], "nominal: .*did you mean 'pythia-default'"),
        (["nominal=pythia-dire", "showers.pythia-dire.train=false"], "nominal: it trains"),
        (["showers.pythia-dire.baseline=x"], r"showers\.pythia-dire\.baseline: there is no such"),
        (["showers.pythia-dire.baseline=pythia-dire"], "its own baseline"),
        (["showers.pythia-dire.source=total"], "'total' is reserved"),
        (["showers.pythia-default.source=fsr"], "the nominal shower is compared with no other"),
        (["showers.pythia-dire.seed=2"], "seed"),
        (["working_points=[50]"], "working_points"),
        (["working_points=[0.5, 0.5]"], "listed twice"),
        (["pt_bins=[400, 300]"], "the edges must increase"),
        (["pt_bins=[400, 500, 600]"], "from 500 to 600 GeV is outside selection.pt"),
        (["reweight=mass"], "reweight"),
    ],
)
def test_setting_that_cannot_take_effect_is_rejected(overrides, message):
    with pytest.raises(InputError, match=message):
        api.load_study("example", overrides)


def test_latex_escapes_text_and_splits_wide_tables():
    cell = TableCell("\N{MINUS SIGN}5 ± 2%", ["a_b & \\input{c}"])
    text = format_latex(Table("t", "Two\nlines", ["Name", *"abcde"], 1, [["x", *[cell] * 5]]))
    assert text.startswith("% Two lines\n")
    assert text.count(r"\toprule") == 2
    assert r"$-$5 $\pm$ 2\%\\{\footnotesize a\_b \& \textbackslash{}input\{c\}}" in text
