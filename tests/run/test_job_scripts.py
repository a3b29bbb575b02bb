"""Tests of the job scripts of every batch system. They need no batch system installed."""

import shlex
import subprocess
import sys

import dask
import pytest

from showerproof.engine.executors.batch_systems import BATCH_SYSTEMS
from showerproof.errors import InputError
from showerproof.run import api

STUDY_OVERRIDES = [
    "device=gpu",
    "cluster.all={memory: 6GB, job_script_prologue: [echo ready]}",
    "cluster.networks={job_extra_directives: GPU_DIRECTIVES}",
]
GPU_CASES = {
    "slurm": ("[--gres=gpu:1]", "#SBATCH --gres=gpu:1", "#SBATCH --cpus-per-task=4"),
    "pbs": ("[-l ngpus=1]", "#PBS -l ngpus=1", "ncpus=4"),
    "lsf": ("[-gpu num=1]", "#BSUB -gpu num=1", "#BSUB -n 4"),
    "sge": ("[-l gpu=1]", "#$ -l gpu=1", "#$ -N showerproof-networks"),
    "htcondor": ("{request_gpus: 1}", "request_gpus = 1", "MY.DaskWorkerCores = 4"),
}


def load_gpu_study(system):
    return api.load_study(
        "quick",
        [override.replace("GPU_DIRECTIVES", GPU_CASES[system][0]) for override in STUDY_OVERRIDES],
    )


@pytest.mark.parametrize("system", BATCH_SYSTEMS)
def test_dry_run_lists_tasks_and_requests_gpu_only_for_networks(tmp_path, system):
    description = api.describe_run(load_gpu_study(system), tmp_path / "out", api.Executor(system))
    other_sections, networks_section = description.split("== networks")
    assert "pythia-dire background: 0 of 80 jets" in other_sections
    assert "cnn: 9 fits" in networks_section
    assert all(line in networks_section for line in GPU_CASES[system][1:])
    assert "--nworkers 4" in networks_section
    assert GPU_CASES[system][1] not in other_sections
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("system", BATCH_SYSTEMS)
def test_job_script_runs_and_quotes_shell_metacharacters_in_path(tmp_path, system):
    log_directory = tmp_path / "it's $(touch injected) é"
    log_directory.mkdir()
    study = api.load_study(
        "quick", ["cluster.all={python: echo, job_script_prologue: [echo ready]}"]
    )
    script = (
        api.Executor(system)
        .create_job_template(study.resources, "generate")
        .render_script(log_directory)
    )
    if system == "htcondor":  # HTCondor escapes a nested quote of the same kind by doubling it
        arguments_line = next(line for line in script.splitlines() if line.startswith("Arguments"))
        script = arguments_line.removeprefix("Arguments = \"-c '").removesuffix("'\"")
        script = script.replace("''", "'").replace('""', '"').replace("$(DOLLAR)", "$")
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    prologue_output, command = (log_directory / "NAME.log").read_text().splitlines()
    assert prologue_output == "ready"
    assert shlex.split(command)[:3] == ["-m", "distributed.cli.dask_worker", "tls://SCHEDULER:PORT"]
    assert not (tmp_path / "injected").exists()


def test_job_option_precedence_is_study_then_dask_config_then_defaults(tmp_path):
    study = api.load_study("quick", ["cluster.generate.queue=long"])
    dask_config = {"queue": "short", "account": "hep", "cores": 8}
    with dask.config.set({f"jobqueue.slurm.{key}": value for key, value in dask_config.items()}):
        script = (
            api.Executor("slurm")
            .create_job_template(study.resources, "generate")
            .render_script(tmp_path)
        )
    for expected_fragment in (
        "-p long",
        "-A hep",
        "--cpus-per-task=8",
        "--nworkers 8",
        "--mem=30G",
        sys.executable,
    ):
        assert expected_fragment in script


def test_unknown_jobqueue_option_raises_error_with_option_name(tmp_path):
    study = api.load_study("quick", ["cluster.trees.partition=cpu"])
    with pytest.raises(InputError, match=r"cluster\.trees: .*'partition'"):
        api.describe_run(study, tmp_path, api.Executor("slurm"))
