"""End-to-end tests of studies on generated events."""

import os
import re
import shutil
from itertools import product

import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot
from sklearn.metrics import roc_auc_score
from support.flat_studies import IN_PROCESS_EXECUTOR
from support.studies import delete_one_shard_per_class, get_task_mtimes, read_results, run_cli

from showerproof.errors import InputError
from showerproof.models import catalogue
from showerproof.models.folds import Fold, Population
from showerproof.processors.jet_table import read_columns
from showerproof.run import api
from showerproof.run.stages import shards
from showerproof.samples.generators.herwig import HerwigShower
from showerproof.samples.labels import LABELS


def load_tiny_study(directory, *overrides):
    return api.load_study(directory / "tiny.yaml", overrides)


def train_tiny_study(directory, *overrides):
    study = load_tiny_study(directory, *overrides)
    api.generate(study, directory / "out", IN_PROCESS_EXECUTOR)
    api.process(study, directory / "out", IN_PROCESS_EXECUTOR)
    return api.train(study, directory / "out", IN_PROCESS_EXECUTOR)


@pytest.mark.usefixtures("herwig")
def test_four_showers_and_three_taggers_fill_every_matrix_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(HerwigShower, "get_shard_sizes", lambda _: (200, 200))
    study = api.load_study(
        "quick",
        [
            "showers.herwig-angular={generator: herwig}",
            "showers.herwig-angular.settings=['set /Herwig/Shower/ShowerHandler:MPIHandler NULL']",
            "showers.pythia-vincia.settings=['PartonLevel:MPI = off']",
            "showers.pythia-dire.settings=['PartonLevel:MPI = off']",
            "process.pt=[300, 500]",
            "selection.mass=[20, 200]",
            "jets_per_class=70",
            "folds=2",
            "verdict.repeats=1",
            "models.dnn={layers: [16], epochs: 5}",
            "models.cnn={filters: [4, 4], layers: [8], epochs: 2, batch_size: 16}",
        ],
    )
    matrix, report_path = api.run(study, tmp_path, IN_PROCESS_EXECUTOR)
    assert len(matrix) == 3 * 4 * 4 * 3
    assert all(0 < cell.mean < 1 for cell in matrix if cell.metric == "auc")
    bdt_aucs = [cell.mean for cell in matrix if (cell.model, cell.metric) == ("bdt", "auc")]
    assert np.mean(bdt_aucs) > 0.55
    assert "herwig-angular" in report_path.read_text()
    assert "<pre>" in report_path.read_text()


def test_run_writes_all_outputs_and_logs_only_progress(completed_study):
    output_directory = completed_study / "out"
    figure_names = {path.name for path in (output_directory / "figures").iterdir()}
    for name in "features", "images-charged_pt", "images-shower-differences", "roc-strong":
        assert {f"{name}.png", f"{name}.pdf"} <= figure_names
    assert not re.findall(
        r'(?:src|href)="(?!data:|#)', (output_directory / "report.html").read_text()
    )
    assert api.load_study(output_directory / "study.yaml") == load_tiny_study(completed_study)
    with uproot.open(output_directory / "histograms.root") as file:
        assert file["strong/background/tau21"].values().sum() >= 200
    assert re.search(
        r"bdt +default +0\.\d{3} ± 0\.\d{3}", (completed_study / "stdout.txt").read_text()
    )
    for line in (completed_study / "stderr.txt").read_text().splitlines():
        assert re.match(r"\d\d:\d\d:\d\d (\w+|tree scores): [\d,]+ of [\d,]+ \w+", line), line


def test_matrix_auc_matches_scikit_learn_on_stored_scores(completed_study):
    scores = api.load_results(completed_study / "out").get_scores("bdt", "strong", "default")
    expected = [
        roc_auc_score(jets.label, jets.score, sample_weight=jets.weight)
        for _, jets in scores.groupby("fold")
    ]
    assert len(expected) == 2
    cell = api.Matrix.read(completed_study / "out/matrix.csv")["bdt", "strong", "default", "auc"]
    assert cell.mean == pytest.approx(np.mean(expected), abs=1e-5)
    assert cell.mean > 0.6


def test_training_and_test_sets_share_no_hard_event(study_copy):
    study, output_directory = load_tiny_study(study_copy), study_copy / "out"
    table_files = api.process(study, output_directory, IN_PROCESS_EXECUTOR)
    tables = {
        sample: pq.read_table(paths, columns=list(Population._fields))
        for sample, paths in table_files.items()
    }
    populations = {
        sample: Population(*(column.to_numpy() for column in table.columns))
        for sample, table in tables.items()
    }
    shared_ids = np.intersect1d(*(populations[name, "signal"].hard_event for name in study.showers))
    assert len(shared_ids) > 100, "the test is vacuous unless the showers share hard events"

    def get_training_ids(shower, label, fold):
        size = min(
            fold.compute_available_size(populations[name, label], label) for name in study.showers
        )
        (indices,) = fold.get_training_indices([populations[shower, label]], size, label)
        return set(populations[shower, label].hard_event[indices])

    results = api.load_results(output_directory)
    fits = [
        (entry.train, Fold(index, study.folds, study.seed), output_directory / fit_directory)
        for entry in api.load_taggers(output_directory).index.entries
        for index, fit_directory in enumerate(entry.folds)
    ]
    assert len(fits) == 4
    for (training_shower, fold, fit_directory), test_shower in product(fits, study.showers):
        scores = results.get_scores("bdt", training_shower, test_shower)
        test_jets = scores[scores.fold == fold.index]
        # The `fold` column is derived, so check that this fit produced these jets' stored scores.
        inputs = test_jets[list(study.models["bdt"].inputs)].to_numpy(np.float64)
        np.testing.assert_array_equal(catalogue.load(fit_directory).score(inputs), test_jets.score)
        for label in LABELS:
            training_ids = get_training_ids(training_shower, label, fold)
            test_ids = set(test_jets.hard_event[test_jets.label == int(label == "signal")])
            assert min(len(training_ids), len(test_ids)) > 50
            assert not training_ids & test_ids


def test_shuffled_labels_give_auc_of_one_half(study_copy, monkeypatch):
    """The jets of each shower are assigned to the two classes at random, before any fit."""
    table_files = api.process(load_tiny_study(study_copy), study_copy / "out", IN_PROCESS_EXECUTOR)
    rng, shuffled_tables = np.random.default_rng(0), {}
    for name in "default", "strong":
        table = pq.read_table([*table_files[name, "signal"], *table_files[name, "background"]])
        halves = np.array_split(rng.permutation(len(table)), 2)
        for label, indices in zip(LABELS, halves, strict=True):
            (path,) = table_files[name, label]
            shuffled_tables[path] = table.take(indices)

    def read_shuffled_columns(path, columns):
        if path.name == "scores.parquet":
            return read_columns(path, columns)
        return shuffled_tables[path].select(columns)

    for module in "models.scoring", "processors.jet_table":
        monkeypatch.setattr(f"showerproof.{module}.read_columns", read_shuffled_columns)
    # The stored training sizes are those of the original tables.
    shutil.rmtree(next(study_copy.glob("out/summaries/sizes-*")))
    matrix = train_tiny_study(study_copy, "models={other: {kind: bdt, trees: 200, patience: null}}")
    aucs = [cell.mean for cell in matrix if cell.metric == "auc"]
    assert aucs == pytest.approx([0.5] * 4, abs=0.085)  # three standard errors
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    "executor", [IN_PROCESS_EXECUTOR, api.Executor("dask", 2)], ids=["iterative", "dask"]
)
def test_executor_gives_same_jets_and_matrix_as_futures(completed_study, tmp_path, executor):
    shutil.copytree(completed_study / "out/events", tmp_path / "events")
    delete_one_shard_per_class(tmp_path)
    for run_stage in api.generate, api.process, api.train:
        run_stage(load_tiny_study(completed_study), tmp_path, executor)
    assert read_results(tmp_path) == read_results(completed_study / "out")


def test_rerun_of_moved_study_repeats_no_task(study_copy):
    initial_mtimes = get_task_mtimes(study_copy, "out")
    result = run_cli("run", "tiny.yaml", "--out", "out", cwd=study_copy)
    assert result.returncode == 0, result.stderr
    assert get_task_mtimes(study_copy, "out") == initial_mtimes


def test_study_edit_runs_only_affected_tasks(study_copy):
    output_directory = study_copy / "out"
    event_mtimes = get_task_mtimes(output_directory, "events")
    fit_mtimes = get_task_mtimes(output_directory, "fits")
    train_tiny_study(study_copy, "models.wide={kind: bdt, inputs: [mass, tau32]}")
    assert get_task_mtimes(output_directory, "events") == event_mtimes
    assert get_task_mtimes(output_directory, "fits").items() > fit_mtimes.items()
    assert len(get_task_mtimes(output_directory, "fits")) == 2 * len(fit_mtimes)

    train_tiny_study(study_copy, "jets_per_class=450")
    assert get_task_mtimes(output_directory, "events").items() > event_mtimes.items()


def test_looser_selection_generates_new_events(study_copy):
    study = load_tiny_study(study_copy, "selection.mass=[0, 200]", "jets_per_class=50")
    api.generate(study, study_copy / "out", IN_PROCESS_EXECUTOR)
    table_files = api.process(study, study_copy / "out", IN_PROCESS_EXECUTOR)
    assert min(pq.read_table(table_files["default", "background"])["mass"].to_numpy()) < 30


def test_stage_command_does_not_run_earlier_stages(study_copy):
    shutil.rmtree(study_copy / "out/events")
    with pytest.raises(InputError, match="Run `showerproof generate` first"):
        api.train(load_tiny_study(study_copy), study_copy / "out")


def test_empty_selection_error_includes_cut_flow(study_copy, monkeypatch):
    monkeypatch.setitem(shards._MAX_EVENTS_WITHOUT_JET, "signal", 200)
    fast_settings = "['PartonLevel:MPI = off', 'HadronLevel:all = off']"
    overrides = [
        "selection.mass=[3000, 3001]",
        f"showers={{a: {{generator: pythia, settings: {fast_settings}}}}}",
    ]
    with pytest.raises(InputError, match=r"(?s)no jet of a signal.*\d  jet pT.* 0  jet mass 3000"):
        api.generate(
            load_tiny_study(study_copy, *overrides), study_copy / "out", IN_PROCESS_EXECUTOR
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["quik"], "did you mean 'quick'"),
        (["missing.yaml"], "missing.yaml: No such file"),
        (["quick", "--set", "selection.mass=[160, 110]"], "selection.mass: the lower edge"),
        (["quick", "--set", "showers.h={generator: herwig}"], "showers.h: Herwig was not found"),
        (["quick", "--set", "showers.pythia-dire.settings=[Foo:bar=1]"], "'Foo:bar=1'"),
        (["quick", "--set", "models.bdt.inputs=[tau12]"], "models.bdt.inputs: unknown observable"),
        (["quick", "--executor", "slurn"], "did you mean 'slurm'"),
    ],
)
def test_invalid_study_is_rejected_before_any_task(tmp_path, arguments, message):
    environment = {**os.environ, "SHOWERPROOF_HERWIG": "no-such-herwig"}
    result = run_cli("run", *arguments, cwd=tmp_path, env=environment)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.rglob("events"))


def test_run_does_not_overwrite_user_study_file(tmp_path):
    study_text = run_cli("init", "quick").stdout
    (tmp_path / "study.yaml").write_text(study_text)
    result = run_cli("run", "study.yaml", "--out", ".", cwd=tmp_path)
    assert (result.returncode, (tmp_path / "study.yaml").read_text()) == (2, study_text)


def test_doctor_prints_installation_hint_for_missing_program():
    result = run_cli("doctor", env={**os.environ, "SHOWERPROOF_HERWIG": "no-such-herwig"})
    assert result.returncode == 0
    assert re.search(r"Pythia +found +8\.315", result.stdout)
    assert re.search(r"Herwig +missing .*conda-forge", result.stdout)
    assert re.search(r"GPU .*Keras on", result.stdout)
