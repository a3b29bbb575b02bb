"""Training and scoring as separate tasks."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from support.flat_studies import IN_PROCESS_EXECUTOR
from support.studies import get_task_mtimes

from showerproof.errors import InputError
from showerproof.run import api

COUNTING_TAGGER = """
def load(log_file):
    def score(inputs):
        with open(log_file + ".calls", "a") as file:
            print(len(inputs), file=file)
        return -inputs[:, 0]
    return score
"""


def train_study(directory, *overrides):
    study = api.load_study(directory / "tiny.yaml", overrides)
    for stage in api.generate, api.process, api.train:
        stage(study, directory / "out", IN_PROCESS_EXECUTOR)
    return api.load_results(directory / "out")


def test_column_only_shower_retrains_and_rescores_nothing(study_copy):
    output_directory = study_copy / "out"
    before = api.load_results(output_directory)
    fits, scores = (get_task_mtimes(output_directory, stage) for stage in ("fits", "scores"))
    # This sample is the smallest, so it would set the training size if it trained.
    settings = "['PartonLevel:MPI = off', 'PartonLevel:ISR = off', 'PartonLevel:FSR = off']"
    column = f"showers.bare={{generator: pythia, settings: {settings}, train: false}}"
    after = train_study(study_copy, column)
    assert get_task_mtimes(output_directory, "fits") == fits
    assert get_task_mtimes(output_directory, "scores").items() > scores.items()
    assert after.matrix.trainings("bdt") == ["default", "strong"]
    assert after.matrix.showers == ["default", "strong", "bare"]
    assert [cell[:8] for cell in after.matrix if cell.test != "bare"] == [
        c[:8] for c in before.matrix
    ]
    assert after.get_table("losses").equals(before.get_table("losses"))
    assert after.verdicts["bdt"].reason == before.verdicts["bdt"].reason
    assert after.matrix["bdt", "default", "bare", "auc"].mean > 0.6
    shifts = after.get_table("behaviour").set_index(["train", "test"])
    assert shifts.fixed_on["strong", "bare"] == "strong"


def test_report_and_mixed_rows_allow_a_column_only_first_shower(study_copy):
    default = "{generator: pythia, settings: ['PartonLevel:MPI = off']"
    strong = (
        "{generator: pythia, settings: ['PartonLevel:MPI = off', 'TimeShower:alphaSvalue = 0.16']}"
    )
    overrides = [
        f"showers={{copy: {default}, train: false}}, default: {default}}}, strong: {strong}}}",
        "mixed_rows=[all-showers, all-but-tested]",
        "models={bdt: {}, cut: {kind: fixed, inputs: [mass], against: bdt}}",
    ]
    study = api.load_study(study_copy / "tiny.yaml", overrides)
    matrix, report = api.run(study, study_copy / "out", IN_PROCESS_EXECUTOR)
    for row in "default", "strong", "all-showers":
        assert matrix["bdt", row, "copy", "auc"].mean == matrix["bdt", row, "default", "auc"].mean
    all_rows, without_copy = (matrix["bdt", row, "copy", "auc"] for row in study.mixed_rows)
    assert all_rows.mean == without_copy.mean
    assert "trained on default, strong" in report.read_text()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            ["showers.default.train=false", "showers.strong.train=false"],
            "bdt needs one to train on",
        ),
        (["showers.strong.train=false", "mixed_rows=[all-showers]"], "two showers must train"),
    ],
)
def test_too_few_training_showers_are_rejected(completed_study, overrides, message):
    with pytest.raises(InputError, match=message):
        api.load_study(completed_study / "tiny.yaml", overrides)


def test_fixed_tagger_scores_each_jet_once(study_copy):
    (study_copy / "counting.py").write_text(COUNTING_TAGGER)
    (study_copy / "log").touch()
    tagger = "{kind: fixed, factory: 'counting:load', files: log, inputs: [tau21], against: bdt}"
    results = train_study(study_copy, f"models.cut={tagger}")
    frames = [results.get_scores("cut", "fixed", test) for test in results.matrix.showers]
    trial_count, *counts = np.loadtxt(study_copy / "log.calls")
    assert (trial_count, sum(counts)) == (8, sum(map(len, frames)))
    np.testing.assert_array_equal(frames[0].score, -frames[0].tau21)
    assert results.verdicts["cut"].verdict != "not compared"


def test_score_files_grow_linearly_and_copy_no_jet_column(completed_study, tmp_path):
    """Each shower is a different pair of the finished study's event files."""
    signal, background = (
        sorted(completed_study.glob(f"out/events/*-{label}-*/*/events.root"))
        for label in ("signal", "background")
    )
    pairs = [(s, b) for s in signal[:2] for b in background[:3]]
    file_counts = []
    for shower_count in 2, 6:
        lines = [f"  s{i}: {{signal: '{s}', background: '{b}'}}" for i, (s, b) in enumerate(pairs)]
        text = "\n".join(["showers:", *lines[:shower_count], "models: [perceptron]", "folds: 2"])
        directory = tmp_path / str(shower_count)
        directory.mkdir()
        (directory / "tiny.yaml").write_text(text + "\nselection: {mass: [30, 200], b_hadrons: 0}")
        train_study(directory, "verdict.repeats=1", "selection.truth_match=contained")
        files = list(directory.glob("out/scores/*/scores.parquet"))
        file_counts.append(len(files))
        assert len(files) <= 2 * shower_count
        assert not list(directory.glob("out/fits/**/*.parquet"))
    assert file_counts[1] <= 3 * file_counts[0]
    assert all(name.startswith("training") for name in pq.read_schema(files[0]).names[1:])


def test_scores_join_jets_across_several_tables(study_copy, monkeypatch):
    expected = api.load_results(study_copy / "out").get_scores("bdt", "strong", "default")
    monkeypatch.setattr("showerproof.run.stages.process._JETS_PER_CHUNK", 70)
    results = train_study(study_copy)
    assert len(get_task_mtimes(study_copy / "out", "scores")) > 12
    assert results.get_scores("bdt", "strong", "default").equals(expected)
