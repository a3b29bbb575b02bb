"""End-to-end tests of studies on a real Slurm cluster."""

import os
import re
import shutil
import signal
import sys
import time

import pytest
from support.slurm import get_skip_reason, start_slurm
from support.studies import (
    delete_one_shard_per_class,
    has_running_task,
    read_results,
    run_cli,
    start_cli,
    wait_until,
)

pytestmark = pytest.mark.xdist_group("slurm")

SLURM_ARGUMENTS = ["tiny.yaml", "--out", "out", "--executor", "slurm", "--workers", "2"]
NETWORK_ARGUMENTS = ["--set", "models.dnn={layers: [8], epochs: 2}"]
GPU_JOB_ARGUMENTS = [
    "--set",
    "cluster.networks={queue: gpu, cores: 2, job_extra_directives: [--gres=gpu:1]}",
]


@pytest.fixture(scope="module")
def slurm():
    if reason := get_skip_reason():
        assert not os.environ.get("CI"), reason
        pytest.skip(reason)
    with start_slurm() as cluster:
        yield cluster


@pytest.fixture
def study_without_results(study_copy):
    """The tiny study with tasks to repeat in every stage."""
    delete_one_shard_per_class(study_copy / "out")
    for name in "jets", "fits", "scores", "summaries":
        shutil.rmtree(study_copy / "out" / name)
    (study_copy / "out/matrix.csv").unlink()
    return study_copy


def test_slurm_study_matches_local_study_after_job_cancellation(
    slurm, completed_study, study_without_results
):
    driver = start_cli(
        "run",
        *SLURM_ARGUMENTS,
        "--set",
        "cluster.all.queue=cpu",
        cwd=study_without_results,
        prefix=slurm.prefix,
    )
    wait_until(lambda: has_running_task(study_without_results / "out"))
    slurm("scancel", *slurm.list_jobs("--states=RUNNING"))
    _, stderr_text = driver.communicate(timeout=400)
    assert driver.returncode == 0, stderr_text
    assert read_results(study_without_results / "out") == read_results(completed_study / "out")
    assert "Traceback" not in stderr_text
    assert not list(study_without_results.glob("slurm-*"))
    wait_until(lambda: not slurm.list_jobs(), 20)
    job_names = set(re.findall(r"JobName=(\S+)", slurm("scontrol", "show", "jobs")))
    assert {"showerproof-generate", "showerproof-process", "showerproof-trees"} <= job_names


def test_networks_run_in_gpu_jobs_and_require_gpu_only_if_device_is_gpu(slurm, study_copy):
    arguments = "train", *SLURM_ARGUMENTS, *NETWORK_ARGUMENTS, *GPU_JOB_ARGUMENTS
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    options = {"cwd": study_copy, "prefix": slurm.prefix, "env": environment}
    gpu_required_result = run_cli(*arguments, "--set", "device=gpu", **options)
    assert gpu_required_result.returncode == 1
    assert "finds no GPU" in gpu_required_result.stderr
    result = run_cli(*arguments, **options)
    assert result.returncode == 0, result.stderr
    assert "dnn,default,strong,auc,0." in (study_copy / "out/matrix.csv").read_text()
    jobs = [
        job for job in slurm("scontrol", "-o", "show", "jobs").splitlines() if "-networks" in job
    ]
    assert jobs
    assert all("Partition=gpu" in job and "gpu:1" in job for job in jobs)


def test_scheduler_rejects_client_without_tls_and_sigint_cancels_all_jobs(
    slurm, study_without_results
):
    driver = start_cli("run", *SLURM_ARGUMENTS, cwd=study_without_results, prefix=slurm.prefix)
    wait_until(lambda: has_running_task(study_without_results / "out"))
    log_text = "".join(
        log_path.read_text() for log_path in study_without_results.glob("out/logs/*.log")
    )
    (address,) = set(re.findall(r"Registered to: +tls://(\S+)", log_text))
    client_script = (
        f"import distributed; distributed.Client('tcp://{address}', timeout=1); print('in')"
    )
    assert slurm(sys.executable, "-c", client_script) == ""
    os.killpg(driver.pid, signal.SIGINT)
    _, stderr_text = driver.communicate(timeout=20)
    assert driver.returncode == 130
    assert "Traceback" not in stderr_text
    wait_until(lambda: not slurm.list_jobs(), 20)


def test_invalid_partition_error_includes_partition_name(slurm, study_without_results):
    result = run_cli(
        "run",
        *SLURM_ARGUMENTS,
        "--set",
        "cluster.all.queue=nope",
        cwd=study_without_results,
        prefix=slurm.prefix,
    )
    assert result.returncode == 2
    assert "invalid partition specified: nope" in result.stderr


def test_job_startup_failure_error_includes_job_log(slurm, study_without_results):
    prologue = "cluster.all.job_script_prologue=['echo no module named root >&2', exit 1]"
    start_time = time.monotonic()
    result = run_cli(
        "run", *SLURM_ARGUMENTS, "--set", prologue, cwd=study_without_results, prefix=slurm.prefix
    )
    assert result.returncode == 1
    assert re.search(
        r"ended before their worker connected.*\n  no module named root", result.stderr
    )
    assert time.monotonic() - start_time < 90


def test_status_reports_pending_reason_of_queued_job(slurm, study_without_results):
    driver = start_cli(
        "run",
        *SLURM_ARGUMENTS,
        "--set",
        "cluster.all.queue=closed",
        cwd=study_without_results,
        prefix=slurm.prefix,
    )
    wait_until(lambda: "PartitionDown" in run_cli("status", study_without_results / "out").stdout)
    driver.terminate()
    _, stderr_text = driver.communicate(timeout=20)
    assert "2 in the queue: PENDING PartitionDown" in stderr_text
    wait_until(lambda: not slurm.list_jobs(), 20)
