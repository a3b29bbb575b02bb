"""Tests of the directives in job scripts, against the syntax in each batch system's manual."""

import os
import re
import subprocess
from unittest.mock import Mock

import dask
import pytest

from showerproof.engine.executors.executor import Executor
from showerproof.engine.resources import Cluster, Resources
from showerproof.errors import InputError
from showerproof.run import api
from showerproof.run.stages.context import open_study

WALLTIME_PREFIXES = {
    "slurm": "#SBATCH -t ",
    "pbs": "#PBS -l walltime=",
    "lsf": "#BSUB -W ",
    "sge": "#$ -l h_rt=",
}


def create_template(system, resource_class="trees", **options):
    resources = Resources(Cluster(all=options), "cpu")
    return Executor(system).create_job_template(resources, resource_class)


def render_lines(system, **options):
    job = create_template(system, **options).create_job("tls://ADDRESS", "NAME", "NAME.log")
    return job.job_script().splitlines()


@pytest.mark.parametrize(
    ("system", "walltime", "expected"),
    [
        ("lsf", "04:00:00", "04:00"),
        ("lsf", "00:59:01", "01:00"),
        ("lsf", "2-01:30:00", "49:30"),
        ("lsf", "4:30", "4:30"),
        ("lsf", 90, "90"),
        ("pbs", "1-12:00:00", "36:00:00"),
        ("pbs", "1:12:00:00", "36:00:00"),
        ("sge", "2-0", "48:00:00"),
        ("sge", "1::1", "1::1"),
        ("slurm", "1-02:30", "26:30:00"),
        ("slurm", "UNLIMITED", "UNLIMITED"),
        ("slurm", 0, "0"),
    ],
)
def test_walltime_is_converted_to_format_of_system(system, walltime, expected):
    assert WALLTIME_PREFIXES[system] + expected in render_lines(system, walltime=walltime)
    assert not create_template(system, walltime=walltime).default_walltime_notice


@pytest.mark.parametrize("system", WALLTIME_PREFIXES)
def test_dry_run_states_default_walltime_of_each_resource_class(tmp_path, system):
    description = api.describe_run(api.load_study("example"), tmp_path, Executor(system))
    for resource_class, hours in ("process", "04"), ("trees", "24"):
        section = description.split(f"== {resource_class}")[1].split("\n== ")[0]
        assert (
            f"{resource_class}.walltime is not set, so each job requests {hours}:00:00" in section
        )
        assert f"{WALLTIME_PREFIXES[system]}{hours}:00" in section


def test_run_states_default_walltime_when_it_opens_pool(tmp_path, monkeypatch):
    monkeypatch.setattr(Executor, "check_resources", Mock())
    monkeypatch.setattr(Executor, "open_pool", Mock())
    monitor, study = Mock(), api.load_study("example")
    with open_study(study, tmp_path, Executor("slurm"), monitor, "train") as context:
        context.open_queue("train", "trees").add_task(Mock(read_result=lambda: None))
    monitor.log_message.assert_called_once_with(
        "cluster.trees.walltime is not set, so each job requests 24:00:00."
    )


def test_configured_walltime_applies_even_if_equal_to_library_default(monkeypatch):
    with dask.config.set({"jobqueue.lsf.walltime": "02:00:00"}):
        assert "#BSUB -W 02:00" in render_lines("lsf")
    monkeypatch.setenv("DASK_JOBQUEUE__SLURM__WALLTIME", "00:30:00")
    assert "#SBATCH -t 00:30:00" in render_lines("slurm")


@pytest.mark.parametrize(
    ("system", "options"),
    [
        ("slurm", {"job_extra_directives": ["--time=1:00:00"]}),
        ("lsf", {"job_extra_directives": ["-W 1:00"]}),
        ("sge", {"resource_spec": "h_rt=1:00:00"}),
        ("pbs", {"job_directives_skip": ["walltime"]}),
    ],
)
def test_user_directive_replaces_default_walltime(system, options):
    assert not any("24:00" in line for line in render_lines(system, **options))
    assert not create_template(system, **options).default_walltime_notice


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["-S /bin/bash", "-l mem_free=3815M"]),
        ({"cores": 4}, ["-S /bin/bash", "-pe smp 4", "-l mem_free=3815M"]),
        ({"processes": 2, "memory": "2GiB"}, ["-S /bin/bash", "-pe smp 2", "-l mem_free=1024M"]),
        (
            {"parallel_environment": "mp", "shebang": "#!/bin/zsh", "resource_spec": "h_vmem=8G"},
            ["-S /bin/zsh", "-pe mp 1"],
        ),
        (
            {"cores": 4, "job_extra_directives": ["-pe mp 4", "-S /bin/sh", "-l m_mem_free=1G"]},
            ["-pe mp 4", "-S /bin/sh", "-l m_mem_free=1G"],
        ),
        ({"cores": 4, "job_directives_skip": ["-pe", "mem_free"]}, ["-S /bin/bash"]),
    ],
)
def test_sge_requests_slots_shell_and_memory(options, expected):
    script = "\n".join(render_lines("sge", **options))
    assert sorted(re.findall(r"#\$ ((?:-S|-pe|-l \w*mem_free).*)", script)) == sorted(expected)


@pytest.mark.parametrize(
    ("version_command", "options", "expected"),
    [
        ("echo pbs_version = 23.06.06", {}, "select=1:ncpus=4:mem=15GB"),
        ("echo Version: 6.1.3; echo Commit: 0", {}, "nodes=1:ppn=4,mem=15259mb"),
        ("echo version: 2.5.13 >&2", {"memory": "1GiB"}, "nodes=1:ppn=4,mem=1024mb"),
        ("echo Version: 6.1.3", {"resource_spec": "nodes=1:ppn=4:gpus=1"}, "nodes=1:ppn=4:gpus=1"),
    ],
)
def test_pbs_resource_syntax_follows_qstat_version(
    tmp_path, monkeypatch, version_command, options, expected
):
    (tmp_path / "qstat").write_text(f"#!/bin/sh\n{version_command}\n")
    (tmp_path / "qstat").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    lines = render_lines("pbs", cores=4, **options)
    assert {f"#PBS -l {expected}", "#PBS -S /bin/bash"} <= set(lines)


@pytest.mark.parametrize(
    ("system", "options"),
    [
        ("lsf", {"walltime": "4 hours"}),
        ("sge", {"walltime": "04:00"}),
        ("htcondor", {"walltime": "04:00:00"}),
        ("htcondor", {"job_extra_directives": ["request_gpus = 1"]}),
        ("slurm", {"parallel_environment": "smp"}),
        ("slurm", {"job_extra_directives": ["--clusters=other"]}),
        ("slurm", {"queue": "cpu --exclusive"}),
        ("slurm", {"cores": 0}),
        ("slurm", {"memory": 8}),
        ("slurm", {"memory": "8 gigs"}),
        ("slurm", {"processes": 4, "cores": 2}),
        ("slurm", {"env_extra": ["a"], "job_script_prologue": ["b"]}),
        ("sge", {"shebang": "bash"}),
        ("pbs", {"memory": "8GB", "resource_spec": "select=1:ncpus=1"}),
    ],
)
def test_option_that_cannot_take_effect_is_rejected_by_name(system, options):
    with pytest.raises(InputError, match=rf"cluster\.trees: .*{next(iter(options))}"):
        render_lines(system, **options)


def test_deprecated_option_names_take_effect():
    lines = render_lines("slurm", env_extra=["module load root"], job_extra=["--qos=long"])
    assert {"module load root", "#SBATCH --qos=long"} <= set(lines)


def test_newline_in_htcondor_directive_is_rejected():
    with pytest.raises(ValueError, match="not a single line"):
        Cluster(all={"job_extra_directives": {"request_gpus": "1\nQueue 100"}})


def test_htcondor_passes_prologue_to_bash_unchanged(tmp_path):
    prologue = ["# a comment", "source /dev/null", "echo $(echo \"it's\") 'a  b'"]
    lines = render_lines("htcondor", python="true", job_script_prologue=prologue, job_name="fits")
    assert {"Executable = /bin/bash", "batch_name = fits"} <= set(lines)
    arguments = next(line for line in lines if line.startswith("Arguments"))
    assert "$" not in arguments.replace("$(DOLLAR)", "")
    command = arguments.removeprefix("Arguments = \"-c '").removesuffix("'\"")
    command = command.replace("''", "'").replace('""', '"').replace("$(DOLLAR)", "$")
    subprocess.run(["bash", "-c", command], cwd=tmp_path, check=True)
    assert (tmp_path / "NAME.log").read_text() == "it's a  b\n"
