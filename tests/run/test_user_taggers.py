"""Tests of user-defined observables and models, and of tuning."""

import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import uproot
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support.flat_studies import IN_PROCESS_EXECUTOR
from support.studies import TINY_STUDY, get_task_mtimes, run_cli

from showerproof.errors import InputError
from showerproof.models.algorithms.forest import Forest
from showerproof.models.folds import is_for_tuning
from showerproof.models.taggers.bdt import Bdt
from showerproof.run import api
from showerproof.samples.labels import LABELS

MANUAL_TEXT = (Path(__file__).parents[2] / "docs/own-taggers.md").read_text()
EXAMPLE_CODE, EXAMPLE_STUDY, FIXED_STUDY, *_ = re.findall(r"(?s)```\w+\n(.*?)```", MANUAL_TEXT)

NETWORK_CODE = """
import keras
from sizes import WIDTH

class HalvingLayer(keras.Layer):
    def call(self, x):
        return x / 2

def build_network(shape, depth):
    hidden_layers = [keras.layers.Dense(WIDTH, activation="relu") for _ in range(depth)]
    output_layer = keras.layers.Dense(1, activation="sigmoid")
    return keras.Sequential([keras.Input(shape), HalvingLayer(), *hidden_layers, output_layer])
"""


def write_study(directory, models_yaml, code=EXAMPLE_CODE):
    """Write `code` to `mine.py`, and the tiny study with `models_yaml` to `user.yaml`."""
    (directory / "mine.py").write_text(code)
    (directory / "user.yaml").write_text(TINY_STUDY.replace("models: [bdt]\n", models_yaml))


def train_study(directory, *overrides, executor=IN_PROCESS_EXECUTOR):
    study = api.load_study(directory / "user.yaml", overrides)
    api.process(study, directory / "out", executor)
    return api.train(study, directory / "out", executor)


def score_signal_events(directory):
    event_file = min(directory.glob("out/events/*signal*/00000/events.root"))
    api.write_scores(directory / "out", [event_file], directory / "scores.parquet")
    return pd.read_parquet(directory / "scores.parquet")


def test_manual_example_is_short_and_gives_same_matrix_on_every_executor(study_copy):
    assert len((EXAMPLE_CODE + EXAMPLE_STUDY).splitlines()) < 20
    write_study(study_copy, EXAMPLE_STUDY)
    result = run_cli("run", study_copy / "user.yaml", "--out", study_copy / "out", cwd="/")
    assert result.returncode == 0, result.stderr
    assert "forest: too few jets to tell." in result.stdout
    matrix_file = study_copy / "out/matrix.csv"
    expected_text = matrix_file.read_text()
    assert api.Matrix.read(matrix_file)["forest", "strong", "default", "auc"].mean > 0.6
    with uproot.open(study_copy / "out/histograms.root") as file:
        assert file["strong/signal/girth"].values().sum() > 195
    for executor in IN_PROCESS_EXECUTOR, api.Executor("dask", 2):
        for stage in "jets", "fits", "scores", "summaries":
            for manifest_file in (study_copy / "out" / stage).rglob("receipt.json"):
                manifest_file.unlink()
        train_study(study_copy, executor=executor)
        assert matrix_file.read_text() == expected_text
    assert score_signal_events(study_copy).score_forest_default.between(0, 1).all()


def test_code_edit_invalidates_only_dependent_fits_and_blocks_scoring(study_copy):
    write_study(study_copy, EXAMPLE_STUDY + "  bdt: {}\n")
    initial_auc = train_study(study_copy)["forest", "default", "default", "auc"].mean
    bdt_mtimes = {
        fit_directory: mtime
        for fit_directory, mtime in get_task_mtimes(study_copy / "out", "fits").items()
        if "/bdt-" in str(fit_directory)
    }
    (study_copy / "mine.py").write_text(EXAMPLE_CODE.replace("leaf=10", "leaf=40"))
    with pytest.raises(InputError, match="has changed since"):
        score_signal_events(study_copy)
    assert train_study(study_copy)["forest", "default", "default", "auc"].mean != initial_auc
    assert get_task_mtimes(study_copy / "out", "fits").items() > bdt_mtimes.items()


def test_keras_model_with_custom_layer_trains_and_tracks_helper_module(study_copy):
    (study_copy / "sizes.py").write_text("WIDTH = 16")
    settings = (
        "kind: keras, factory: 'mine:build_network', options: {depth: 2}, learning_rate: 0.01"
    )
    write_study(study_copy, f"models: {{net: {{{settings}, epochs: 8}}}}\n", NETWORK_CODE)
    assert train_study(study_copy)["net", "default", "strong", "auc"].mean > 0.6
    scores = score_signal_events(study_copy).score_net_default
    assert scores.min() < 0.5 < scores.max(), "a second sigmoid would map every score above 0.5"
    (study_copy / "sizes.py").write_text("WIDTH = 12")
    with pytest.raises(InputError, match="has changed since"):
        score_signal_events(study_copy)


def test_fixed_taggers_and_mixed_rows_give_expected_cells(study_copy):
    pretrained_model = LogisticRegression().fit(
        [[125, 0.3], [120, 0.2], [60, 0.6], [70, 0.7]], [1, 1, 0, 0]
    )
    joblib.dump(pretrained_model, study_copy / "run2.joblib")
    extra_yaml = (
        "  count: {kind: fixed, inputs: [mass]}\nmixed_rows: [all-showers, all-but-tested]\n"
    )
    write_study(study_copy, FIXED_STUDY + extra_yaml)
    study = api.load_study(study_copy / "user.yaml")
    results = api.run(study, study_copy / "out", IN_PROCESS_EXECUTOR)
    matrix = results.matrix
    table_files = api.process(study, study_copy / "out", IN_PROCESS_EXECUTOR)

    tables = [
        pq.read_table(table_files["strong", label]).to_pandas()
        for label in ("background", "signal")
    ]
    inputs = pd.concat(tables)[["mass", "tau21"]].to_numpy()
    labels = np.repeat([0, 1], list(map(len, tables)))
    expected = roc_auc_score(labels, pretrained_model.predict_proba(inputs)[:, 1])
    assert matrix["run2", "fixed", "strong", "auc"].pooled == pytest.approx(expected, abs=1e-5)
    assert results.verdicts["count"].verdict == "not compared"
    degradations = pd.read_csv(study_copy / "out/losses.csv").set_index(
        ["model", "train", "test", "metric"]
    )
    assert degradations.loss["run2", "fixed", "strong", "auc"] == pytest.approx(
        matrix["bdt", "strong", "strong", "auc"].mean
        - matrix["run2", "fixed", "strong", "auc"].mean,
        abs=1e-5,
    )
    assert matrix.trainings("bdt") == ["default", "strong", "all-showers", "all-but-tested"]
    leave_one_out_cell = matrix["bdt", "all-but-tested", "strong", "auc"]
    assert leave_one_out_cell.mean == matrix["bdt", "default", "strong", "auc"].mean
    assert matrix["bdt", "all-showers", "strong", "auc"].mean > 0.6


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def forest(:", r"mine\.py:girth: SyntaxError"),
        ("def girth(p): return 1", "has no function 'forest'"),
        ("forest = 1\ndef girth(p):\n    return p.ptt", r"mine\.py:girth, line 3: AttributeError"),
        ("forest = 1\ndef girth(p): return p.pt[:, :2]", r"gave the shape \(\d+, 2\)"),
        ("forest = 1\ndef girth(p): return p.pt[:, 0] * float('nan')", "no finite value"),
        ("forest = dict\ndef girth(p): return p.pt[:, 0]", "expected a scikit-learn estimator"),
    ],
)
def test_user_code_error_names_its_cause(study_copy, code, message):
    write_study(study_copy, EXAMPLE_STUDY, code)
    with pytest.raises(InputError, match=message):
        train_study(study_copy)


def record_bdt_inputs(monkeypatch):
    """Return two lists that receive the input array of each BDT fit and of each scoring call."""
    training_inputs, test_inputs = [], []
    fit_bdt, score_forest = Bdt.fit, Forest.score

    def record_and_fit(tagger, training_set, seed):
        training_inputs.append(training_set.inputs)
        return fit_bdt(tagger, training_set, seed)

    def record_and_score(forest, inputs):
        test_inputs.append(inputs)
        return score_forest(forest, inputs)

    monkeypatch.setattr(Bdt, "fit", record_and_fit)
    monkeypatch.setattr(Forest, "score", record_and_score)
    return training_inputs, test_inputs


def test_tuning_resumes_and_uses_only_jets_that_results_exclude(study_copy, monkeypatch):
    output_directory = study_copy / "out"
    study = api.load_study(study_copy / "tiny.yaml", ["models.bdt.trees=30"])

    def tune_bdt(trial_count):
        search = api.Search("bdt", trials=trial_count, share=0.4)
        return api.tune(study, output_directory, search, IN_PROCESS_EXECUTOR)

    with monkeypatch.context() as patch:
        training_inputs, test_inputs = record_bdt_inputs(patch)
        initial_result = tune_bdt(6)
        initial_mtimes = get_task_mtimes(output_directory, "tuning")
        result = tune_bdt(10)
    assert result.trials[:7] == initial_result.trials
    assert get_task_mtimes(output_directory, "tuning").items() > initial_mtimes.items()
    assert len({trial.changes for trial in result.trials}) == 11
    assert result.best.auc == max(trial.auc for trial in result.trials)

    table_files = api.process(study, output_directory, IN_PROCESS_EXECUTOR)
    jets = pd.concat(pq.read_table(table_files["default", label]).to_pandas() for label in LABELS)
    is_tuning_jet = is_for_tuning(jets.hard_event.to_numpy(), 0.4)
    tuning_inputs = jets.loc[is_tuning_jet, list(study.models["bdt"].inputs)].to_numpy(np.float64)
    tuning_rows = set(map(tuple, tuning_inputs))
    assert len(training_inputs) == len(test_inputs) == 11 * 3  # trials times folds
    assert set(map(tuple, np.concatenate(training_inputs))) <= tuning_rows
    assert set(map(tuple, np.concatenate(test_inputs))) == tuning_rows

    write_study(study_copy, result.settings)
    cell = train_study(study_copy)["bdt", "default", "default", "auc"]
    scores = api.load_results(output_directory).get_scores("bdt", "default", "default")
    assert sorted(scores.hard_event) == sorted(jets.hard_event[~is_tuning_jet])
    fold_aucs = [roc_auc_score(fold.label, fold.score) for _, fold in scores.groupby("fold")]
    assert cell.mean == pytest.approx(np.mean(fold_aucs), abs=1e-5)


@pytest.mark.parametrize("model", ["dnn: {layers: [8]", "cnn: {layers: [8], filters: [2, 2]"])
def test_tune_command_prints_valid_network_settings(study_copy, model):
    write_study(study_copy, f"models: {{{model}, epochs: 1}}}}\nimages: {{pixels: 16}}\n")
    arguments = ["user.yaml", "--out", "out", "--model", model[:3], "--trials", 1, "--workers", 1]
    result = run_cli("tune", *arguments, cwd=study_copy)
    assert result.returncode == 0, result.stderr
    write_study(study_copy, result.stdout)
    (tagger,) = api.load_study(study_copy / "user.yaml").models.values()
    assert (tagger.kind, tagger.tuned_on, tagger.epochs) == (model[:3], 0.25, 1)
