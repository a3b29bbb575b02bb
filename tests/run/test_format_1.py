"""Directories and programs from the format 1 release.

tests/data/format-1-study.tar.xz was written by commit 2008b35. It contains `study.yaml`, the
directory `out` from `showerproof run` without the report and figures, and `expected-scores.csv`
from `showerproof score` on the signal event file whose path sorts first.

tests/data/format-1-files.tar.xz has two directories from that commit's `train` on flat files. It
ignored the key `weight` of `weighted.yaml`.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support.final_states import make_final_state_hepmc
from support.flat_studies import IN_PROCESS_EXECUTOR
from support.studies import get_task_mtimes

from showerproof.errors import InputError
from showerproof.run import api
from showerproof.run.stages.fits import FitSpec

DATA_DIRECTORY = Path(__file__).parents[1] / "data"


@pytest.fixture
def old_directory(tmp_path):
    shutil.unpack_archive(DATA_DIRECTORY / "format-1-study.tar.xz", tmp_path)
    # The user's own file needs the changelog's upgrade step. The stored one does not.
    text = (tmp_path / "study.yaml").read_text()
    (tmp_path / "study.yaml").write_text(
        text.replace("selection: {", "selection: {truth_match: none, ")
    )
    return tmp_path / "out"


@pytest.fixture
def exactly_equal_sizes(monkeypatch):
    """Format 1 had no tolerance on the training sizes."""
    monkeypatch.setattr("showerproof.models.sizes._EQUAL_SIZE_TOLERANCE", 0)


def test_old_fits_score_as_before(old_directory, tmp_path):
    events = min(old_directory.glob("events/*signal*/00000/events.root"))
    api.write_scores(old_directory, [events], tmp_path / "scores.parquet")
    expected = pd.read_csv(tmp_path / "expected-scores.csv")
    assert len(expected.columns) == 8
    scores = pd.read_parquet(tmp_path / "scores.parquet")[expected.columns]
    pd.testing.assert_frame_equal(scores, expected, rtol=1e-6)


@pytest.mark.parametrize("study_file", ["study.yaml", "out/study.yaml"])
@pytest.mark.usefixtures("exactly_equal_sizes")
def test_old_directory_keeps_its_events_jets_and_fits(
    old_directory, tmp_path, monkeypatch, study_file
):
    """Its fits become those of equal size, so they give the same degradations in AUC."""

    def read_auc_losses():
        losses = api.load_results(old_directory).get_table("losses")
        return losses.query("metric == 'auc' and model == 'bdt'").loss.tolist()

    def record_fit(spec, directory):
        assert spec.fold.is_replica or not spec.size_limits, "a stored fit had to run again"
        return write_fit(spec, directory)

    expected, stored_tasks = read_auc_losses(), get_task_mtimes(tmp_path, "out")
    write_fit = FitSpec.write_fit
    monkeypatch.setattr(FitSpec, "write_fit", record_fit)
    api.train(api.load_study(tmp_path / study_file), old_directory, IN_PROCESS_EXECUTOR)
    assert read_auc_losses() == expected
    assert get_task_mtimes(tmp_path, "out").items() > stored_tasks.items()


def test_imported_fits_score_a_new_shower(old_directory, tmp_path):
    def train(*overrides):
        models = "models={bdt: {trees: 5, depth: 2, patience: null}}"
        study = api.load_study(tmp_path / "study.yaml", [models, *overrides])
        return api.train(study, old_directory, IN_PROCESS_EXECUTOR)

    expected = train()["bdt", "strong", "default", "auc"]
    fits = get_task_mtimes(old_directory, "fits")
    settings = "['PartonLevel:MPI = off', 'PartonLevel:ISR = off']"
    matrix = train(f"showers.copy={{generator: pythia, settings: {settings}, train: false}}")
    assert matrix["bdt", "strong", "copy", "auc"].mean == expected.mean
    assert get_task_mtimes(old_directory, "fits") == fits


@pytest.mark.parametrize(("name", "is_retrained"), [("plain", False), ("weighted", True)])
def test_old_fits_on_files_are_kept_unless_their_jets_change(
    tmp_path, monkeypatch, name, is_retrained
):
    shutil.unpack_archive(DATA_DIRECTORY / "format-1-files.tar.xz", tmp_path)
    directory, study = tmp_path / name, api.load_study(tmp_path / f"{name}.yaml")
    old_aucs = api.load_results(directory).get_table("matrix")["mean"]
    for path in *directory.glob("*.csv"), directory / "taggers.json":
        path.unlink()  # the archive lacks the files that mark them as showerproof's
    if not is_retrained:
        monkeypatch.setattr(FitSpec, "write_fit", lambda *_: pytest.fail("a fit had to run"))
    for command in api.generate, api.process, api.train:
        command(study, directory, IN_PROCESS_EXECUTOR)
    assert api.load_results(directory).get_table("matrix")["mean"].equals(old_aucs) != is_retrained
    entries = json.loads((directory / "taggers.json").read_text())["entries"]
    manifest = json.loads((directory / entries[0]["folds"][0] / "receipt.json").read_text())
    # Unequal weights make the effective size differ from a count.
    assert (manifest["result"]["effective_jets"]["signal"] % 1 > 0) == is_retrained


def test_old_shards_are_checked_against_the_stable_particles_of_a_new_file(
    old_directory, tmp_path, higgs_events
):
    for label, indices in ("signal", range(20)), ("background", range(20, 40)):
        events = higgs_events.take(np.array(indices))
        pdg = np.where(events.particles.pdg == 2112, 310, events.particles.pdg)
        (tmp_path / f"{label}.hepmc").write_bytes(make_final_state_hepmc(events, pdg=pdg))
    override = "showers.new={signal: signal.hepmc, background: background.hepmc}"
    study = api.load_study(tmp_path / "study.yaml", [override, "shared_events=independent"])
    with pytest.raises(InputError, match=r"stable in new signal .* decayed in default signal"):
        api.generate(study, old_directory, IN_PROCESS_EXECUTOR)


def test_old_results_open_without_a_write(old_directory):
    files = sorted(old_directory.rglob("*"))
    results = api.load_results(old_directory)
    for model, train in ("dnn", "strong"), ("cut", "fixed"):
        jets = results.get_scores(model, train, "default")
        pooled_auc = results.matrix[model, train, "default", "auc"].pooled
        assert roc_auc_score(jets.label, jets.score) == pytest.approx(pooled_auc, abs=1e-5)
    np.testing.assert_array_equal(jets.score, jets.mass)
    assert len(results.create_figure("matrix-auc").axes) >= 4
    assert sorted(old_directory.rglob("*")) == files


@pytest.mark.usefixtures("exactly_equal_sizes")
def test_current_code_gives_the_stored_events_jets_and_trees(old_directory, tmp_path):
    """If this fails, the change of code must raise a version in run/stages/versions.py."""
    study = api.load_study(
        tmp_path / "study.yaml", ["models={bdt: {trees: 5, depth: 2, patience: null}}"]
    )
    api.generate(study, tmp_path / "new", IN_PROCESS_EXECUTOR)
    for (path,) in api.process(study, tmp_path / "new", IN_PROCESS_EXECUTOR).values():
        expected = pd.read_parquet(old_directory / path.relative_to(tmp_path / "new"))
        pd.testing.assert_frame_equal(pd.read_parquet(path), expected, rtol=1e-6)
    api.train(study, tmp_path / "new", IN_PROCESS_EXECUTOR)
    new, old = (
        api.load_results(directory).get_table("losses").query("metric == 'auc' and model == 'bdt'")
        for directory in (tmp_path / "new", old_directory)
    )
    assert new.loss.tolist() == old.loss.tolist()


def test_script_for_the_released_interface_runs_unchanged(completed_study, tmp_path):
    study_copy = shutil.copytree(completed_study, tmp_path / "copy")  # coffea needs an ASCII path
    command = [sys.executable, DATA_DIRECTORY / "released_interface.py", "tiny.yaml", "out"]
    result = subprocess.run(command, cwd=study_copy, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert result.stdout.endswith("every released name works\n")
