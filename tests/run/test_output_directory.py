"""No file of the user's is replaced, and a directory never mixes the results of two studies."""

import shutil

import pytest
from support.flat_studies import (
    IN_PROCESS_EXECUTOR,
    read_directory,
    score_shower,
    train_study,
    write_flat_shower,
    write_study,
)
from support.studies import get_task_mtimes, run_cli

from showerproof.errors import InputError
from showerproof.run import api
from showerproof.run.stages.publication import _REPORT_PATTERN
from showerproof.run.theory import run_theory_study

BDT_STUDY = "models: {bdt: {trees: 5, patience: null}}"


@pytest.mark.parametrize(
    "name",
    [
        *("histograms.root", "matrix.csv", "losses.csv", "report.html", "status.json"),
        *("taggers.json", "figures/features.pdf", "figures/roc-a.png", "published.json"),
        *("shifts.csv", "datacard.txt", "tables/shifts.tex"),
    ],
)
def test_directory_with_a_users_file_is_rejected_and_unchanged(tmp_path, name):
    write_study(tmp_path, BDT_STUDY)
    (tmp_path / "out" / name).parent.mkdir(parents=True)
    (tmp_path / "out" / name).write_text("my work")
    with pytest.raises(InputError, match=f"{name} is not showerproof's"):
        api.run(api.load_study(tmp_path / "study.yaml"), tmp_path / "out")
    assert read_directory(tmp_path / "out") == {name: b"my work"}


def test_every_figure_and_table_name_is_checked_before_any_work(completed_study):
    names = [
        f"{d}/{p.name}" for d in ("figures", "tables") for p in completed_study.glob(f"out/{d}/*")
    ]
    assert len(names) > 20
    assert [name for name in names if not _REPORT_PATTERN.fullmatch(name)] == []


def test_theory_keeps_a_users_file(study_copy):
    (study_copy / "report.html").write_text("my work")
    with pytest.raises(InputError, match=r"report\.html is not showerproof's"):
        run_theory_study(study_copy)
    assert (study_copy / "report.html").read_text() == "my work"


@pytest.mark.parametrize("name", ["study.yaml", "matrix.csv"])
def test_edited_output_is_not_replaced(tmp_path, name):
    write_study(tmp_path, BDT_STUDY)
    train_study(tmp_path)
    path = tmp_path / "out" / name
    path.write_text(path.read_text().replace("trees: 5", "trees: 6").replace(",0.", ",1."))
    expected = read_directory(tmp_path / "out")
    with pytest.raises(InputError, match=f"{name} has changed since showerproof wrote it"):
        train_study(tmp_path)
    assert read_directory(tmp_path / "out") == expected


def test_edited_stored_study_runs_in_its_own_directory(tmp_path):
    write_study(tmp_path, BDT_STUDY)
    initial_matrix = train_study(tmp_path).get_table("matrix")
    path = tmp_path / "out/study.yaml"
    path.write_text(text := path.read_text().replace("trees: 5", "trees: 2") + "# my note\n")
    results = train_study(tmp_path / "out", output_name=".")
    assert not results.get_table("matrix").equals(initial_matrix)
    assert path.read_text() == text


def test_score_replaces_only_its_own_tables(tmp_path):
    write_study(tmp_path, BDT_STUDY)
    train_study(tmp_path)
    assert score_shower(tmp_path).equals(score_shower(tmp_path))
    for source in tmp_path / "a-b.parquet", min(tmp_path.glob("out/jets/*/jets.parquet")):
        shutil.copy(source, tmp_path / "scores.parquet")
        with pytest.raises(InputError, match="is not a table from `jets` or `score`"):
            score_shower(tmp_path)
        assert (tmp_path / "scores.parquet").read_bytes() == source.read_bytes()


def test_changed_study_removes_the_outdated_results(study_copy):
    output_directory = study_copy / "out"
    (output_directory / "figures/mine.pdf").write_text("my work")
    study = api.load_study(study_copy / "tiny.yaml", ["models.bdt.trees=3"])
    api.train(study, output_directory, IN_PROCESS_EXECUTOR)
    assert not (output_directory / "report.html").exists()
    assert [path.name for path in output_directory.glob("figures/*")] == ["mine.pdf"]
    assert api.read_status(output_directory).state == "finished; left to do: report"
    api.generate(api.load_study(study_copy / "tiny.yaml"), output_directory)
    assert not list(output_directory.glob("*.csv"))
    assert "left to do: process, train, report" in api.read_status(output_directory).state


def test_rejected_command_changes_nothing(study_copy):
    expected = read_directory(study_copy)
    with pytest.raises(InputError, match="lacks the results of `generate`"):
        api.report(api.load_study(study_copy / "tiny.yaml", ["seed=2"]), study_copy / "out")
    assert read_directory(study_copy) == expected
    assert api.read_status(study_copy / "out").state == "finished"


def test_report_command_accepts_an_output_directory(study_copy):
    result = run_cli("report", "out", cwd=study_copy)
    assert result.returncode == 0, result.stderr
    assert result.stdout.endswith(f"Report: {study_copy}/out/report.html\n")


def test_clean_deletes_exactly_the_superseded_tasks(tmp_path):
    write_study(tmp_path, BDT_STUDY, a=write_flat_shower(tmp_path, "a", range(300, 600)))
    train_study(tmp_path)
    user_file = min(tmp_path.glob("out/fits/*/*")) / "notes.txt"
    user_file.write_text("my work")
    write_study(tmp_path, BDT_STUDY.replace("5", "4"))
    for name in "out", "new":
        train_study(tmp_path, output_name=name)
    files = read_directory(tmp_path / "out")
    listing = run_cli("clean", "out", "--dry-run", cwd=tmp_path).stdout
    assert read_directory(tmp_path / "out") == files
    tasks = api.clean(tmp_path / "out")
    assert f"Would delete {len(tasks)} tasks" in listing
    mtimes = get_task_mtimes(tmp_path, "out")
    assert {path.relative_to(tmp_path / "out") for path in mtimes} == {
        path.relative_to(tmp_path / "new") for path in get_task_mtimes(tmp_path, "new")
    }
    assert user_file.read_text() == "my work"
    train_study(tmp_path)
    assert get_task_mtimes(tmp_path, "out") == mtimes
