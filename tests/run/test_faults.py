"""Fault injection: a run must give the results of an undisturbed run, or report the cause."""

import os
import shutil
import signal
import subprocess
from functools import partial

import distributed
import psutil
import pyarrow.parquet as pq
import pytest
from support.studies import (
    get_task_mtimes,
    has_running_task,
    read_results,
    run_cli,
    start_cli,
    wait_until,
)

from showerproof.engine.tasks import Task
from showerproof.errors import WorkError
from showerproof.run import api
from showerproof.run.stages.context import open_study

RUN_ARGUMENTS = ["run", "tiny.yaml", "--out", "out"]
# Only tasks that the next run must repeat: a replica is not trained while its scores are stored.
TASK_PATTERNS = {
    "events": ["events/*/*"],
    "jets": ["jets/*"],
    "fits": ["fits/*/fold*"],
    "scores": ["scores/*"],
    "summaries": ["summaries/matrix-*", "summaries/folds-*"],
}


def delete_last_tasks(study_copy, stage):
    """Delete the last two tasks of `stage`, and the published `matrix.csv`."""
    output_directory = study_copy / "out"
    task_directories = sorted(
        path for pattern in TASK_PATTERNS[stage] for path in output_directory.glob(pattern)
    )
    assert len(task_directories) >= 2
    for task_directory in task_directories[-2:]:
        shutil.rmtree(task_directory)
    (output_directory / "matrix.csv").unlink()


def start_and_wait_for_task(study_copy, *options):
    """Start a driver, wait until a task is running, and return it with its child processes."""
    driver = start_cli(*RUN_ARGUMENTS, *options, cwd=study_copy)
    wait_until(lambda: has_running_task(study_copy / "out"))
    return driver, psutil.Process(driver.pid).children(recursive=True)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_rerun_recovers(study_copy, completed_study):
    result = run_cli(*RUN_ARGUMENTS, cwd=study_copy)
    assert result.returncode == 0, result.stderr
    assert read_results(study_copy / "out") == read_results(completed_study / "out")
    assert not list(study_copy.glob("out/.attempts/*"))


@pytest.mark.parametrize("executor", ["futures", "dask"])
def test_killed_worker_is_replaced(study_copy, completed_study, executor):
    delete_last_tasks(study_copy, "events")
    driver, child_processes = start_and_wait_for_task(study_copy, "--executor", executor)

    def find_busy_workers():
        return [
            process
            for process in child_processes
            if is_alive(process) and any("log.txt" in file.path for file in process.open_files())
        ]

    for worker in wait_until(find_busy_workers):
        worker.kill()
    _, stderr_text = driver.communicate(timeout=300)
    assert driver.returncode == 0, stderr_text
    assert "Traceback" not in stderr_text
    assert read_results(study_copy / "out") == read_results(completed_study / "out")


@pytest.mark.parametrize("stage", ["events", "jets", "fits", "scores", "summaries"])
def test_killed_driver_keeps_completed_tasks_and_leaves_no_worker(
    study_copy, completed_study, stage
):
    delete_last_tasks(study_copy, stage)
    initial_mtimes = get_task_mtimes(study_copy, "out")
    driver, child_processes = start_and_wait_for_task(study_copy)
    driver.kill()
    driver.communicate(timeout=30)
    wait_until(lambda: not any(map(is_alive, child_processes)), 20)
    assert api.read_status(study_copy / "out").state == "killed"
    assert_rerun_recovers(study_copy, completed_study)
    assert get_task_mtimes(study_copy, "out").items() >= initial_mtimes.items()


@pytest.mark.parametrize("executor", ["iterative", "futures", "dask"])
def test_sigint_stops_driver_and_workers_without_traceback(study_copy, completed_study, executor):
    delete_last_tasks(study_copy, "events")
    driver, child_processes = start_and_wait_for_task(study_copy, "--executor", executor)
    for process in filter(is_alive, [psutil.Process(driver.pid), *child_processes]):
        listen_addresses = [
            connection.laddr.ip
            for connection in process.net_connections()
            if connection.status == "LISTEN"
        ]
        assert set(listen_addresses) <= {"127.0.0.1"}
    os.killpg(driver.pid, signal.SIGINT)
    _, stderr_text = driver.communicate(timeout=15)
    assert driver.returncode == 130
    assert "Traceback" not in stderr_text
    wait_until(lambda: not any(map(is_alive, child_processes)), 5)
    assert api.read_status(str(study_copy / "out")).state == "interrupted"
    if executor == "futures":
        assert_rerun_recovers(study_copy, completed_study)


def test_deleted_and_truncated_files_are_regenerated(study_copy, completed_study):
    output_directory, expected_directory = study_copy / "out", completed_study / "out"
    # The report shows the shards' CPU time, so it is redrawn before a shard is generated again.
    os.truncate(output_directory / "report.html", 20)
    assert_rerun_recovers(study_copy, completed_study)
    for pattern in "events/*/*/events.root", "fits/*/fold*/receipt.json":
        os.truncate(next(output_directory.glob(pattern)), 20)
    for pattern in "jets/*/jets.parquet", "scores/*/scores.parquet", "matrix.csv":
        next(output_directory.glob(pattern)).unlink()
    assert_rerun_recovers(study_copy, completed_study)
    for expected_file in expected_directory.glob("scores/*/scores.parquet"):
        score_file = output_directory / expected_file.relative_to(expected_directory)
        assert pq.read_table(score_file) == pq.read_table(expected_file)
    report = (output_directory / "report.html").read_bytes()
    assert report == (expected_directory / "report.html").read_bytes()


def test_full_disk_is_reported_and_run_resumes_after_space_is_freed(
    study_copy, completed_study, tmp_path
):
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    mount_command = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", mount_point]
    if subprocess.run(mount_command, capture_output=True, check=False).returncode:
        pytest.skip("mounting a tmpfs requires root")
    try:
        delete_last_tasks(study_copy, "events")
        study_directory = shutil.copytree(study_copy, mount_point / "study")
        filler_file = mount_point / "filler"
        filler_file.write_bytes(bytes(shutil.disk_usage(mount_point).free - 150_000))
        result = run_cli(*RUN_ARGUMENTS, cwd=study_directory)
        assert result.returncode == 1
        assert "no space left" in result.stderr.lower()
        assert "Traceback" not in result.stderr
        filler_file.unlink()
        assert_rerun_recovers(study_directory, completed_study)
    finally:
        subprocess.run(["umount", "--lazy", mount_point], check=True)


def test_locked_directory_rejects_second_driver(study_copy):
    study = api.load_study(study_copy / "tiny.yaml")
    with open_study(study, study_copy / "out", api.Executor(), api.Monitor()):
        result = run_cli(*RUN_ARGUMENTS, cwd=study_copy)
        assert "running" in run_cli("status", study_copy / "out").stdout
    assert result.returncode == 2
    assert f"another showerproof is working here (process {os.getpid()}" in result.stderr


def test_status_reports_progress_of_completed_study(completed_study):
    lines = run_cli("status", "out", cwd=completed_study).stdout.splitlines()
    assert {"out: finished", "generate: 800 of 800 jets", "trees: 10 of 10 fits"} <= set(lines)


@pytest.mark.parametrize("executor", ["futures", "dask"])
def test_worker_crash_error_names_only_the_crashing_task(completed_study, tmp_path, executor):
    def write_index_or_crash(index, directory):
        import ctypes

        if index == 2:
            ctypes.string_at(0)
        (directory / "index").write_text(str(index))

    tasks = [
        Task(f"chunk {i}", tmp_path / "chunks" / str(i), partial(write_index_or_crash, i))
        for i in range(6)
    ]
    study = api.load_study(completed_study / "tiny.yaml")
    with (
        open_study(study, tmp_path, api.Executor(executor, 2), api.Monitor(), "process") as context,
        context.open_queue("process", "process") as queue,
        pytest.raises(WorkError, match=r"(?s)^chunk 2: its worker died.*Segm"),
    ):
        queue.run_tasks(tasks, "process", "chunks")
    assert [bool(task.read_result()) for task in tasks] == [True, True, False, True, True, True]


def test_external_scheduler_runs_tasks_and_is_not_shut_down(study_copy, completed_study):
    delete_last_tasks(study_copy, "jets")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options["worker_dashboard_address"] = "127.0.0.1:0"
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        result = run_cli(*RUN_ARGUMENTS, "--executor", cluster.scheduler_address, cwd=study_copy)
        assert result.returncode == 0, result.stderr
        assert len(cluster.scheduler.workers) == 1
    assert read_results(study_copy / "out") == read_results(completed_study / "out")
