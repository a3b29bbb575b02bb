"""Tests of job monitoring, with stub commands that print each batch system's documented output."""

import os
import shlex
import signal
import subprocess
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from showerproof.engine.executors.batch import BatchPool
from showerproof.engine.executors.batch_systems import BATCH_SYSTEMS
from showerproof.engine.executors.executor import Executor
from showerproof.engine.executors.job_states import QueryError
from showerproof.engine.resources import Cluster, Resources
from showerproof.errors import InputError, WorkError

COMMANDS = {
    "slurm": ("sbatch", "squeue", "scancel"),
    "htcondor": ("condor_submit", "condor_q", "condor_rm"),
    "pbs": ("qsub", "qstat", "qdel"),
    "lsf": ("bsub", "bjobs", "bkill"),
    "sge": ("qsub", "qstat", "qdel"),
}
SUBMIT_OUTPUTS = {
    "slurm": "Submitted batch job 412",
    "htcondor": "Submitting job(s).\n1 job(s) submitted to cluster 412.",
    "pbs": "412.head.example.org",
    "lsf": "Job <412> is submitted to default queue <normal>.",
    "sge": 'Your job 412 ("showerproof-trees") has been submitted',
}
LIST_FORMATS = {
    "slurm": "412 {}",
    "htcondor": "412.0 {}",
    "pbs": "Job Id: 412.head.example.org\n    Job_Name = showerproof-trees\n    job_state = {}\n",
    "lsf": "412 {}",
    "sge": "job-ID  prior   name       user  state submit/start at     queue slots ja-task-ID\n"
    + "-" * 80
    + "\n    412 0.55500 showerproo user1 {}    01/02/2027 10:00:00       4",
}
LIVE_STATES = {
    "slurm": [
        "RUNNING None (cpu)",
        "PENDING Priority (cpu)",
        "PENDING PartitionDown (cpu)",
        "PENDING PartitionTimeLimit (short,long)",
        "PENDING QOSMaxJobsPerUserLimit (cpu)",
        "PENDING Dependency (cpu)",
    ],
    "htcondor": ["1 undefined", "2 undefined", "7 undefined", "5 Spooling input data files"],
    "pbs": ["Q", "R", "E", "W", "S", "H\n    depend = afterok:400.head"],
    "lsf": ["RUN -", "PEND Not enough job slot(s): 4 hosts;", "SSUSP -", "UNKWN -"],
    "sge": ["qw", "r", "t", "Rq", "hr", "S"],
}
DEAD_STATES = {
    "slurm": [
        "PENDING JobHeldAdmin (cpu)",
        "PENDING launch failed requeued held (cpu)",
        "PENDING DependencyNeverSatisfied (cpu)",
        "PENDING QOSMaxWallDurationPerJobLimit (cpu)",
        "SPECIAL_EXIT None (cpu)",
        "PENDING PartitionTimeLimit (cpu)",
    ],
    "htcondor": ["3 undefined", "4 undefined", "5 Failed to execute '/bin/bash'"],
    "pbs": [
        "C",
        "F",
        "Q\n    comment = Can Never Run: Insufficient amount of resource: ncpus",
        "H\n    comment = job held, too many fai\n\tled attempts to run",
    ],
    "lsf": ["EXIT -", "DONE -", "ZOMBI -", "PSUSP Job was suspended by the user while pending;"],
    "sge": ["dr", "hqw", "hRwq", "EhRqw", "Eqw"],
}
LAST_DEAD_STATE_REASONS = {
    "slurm": "PENDING PartitionTimeLimit .*cluster.trees.walltime is not set",
    "htcondor": "held Failed to execute",
    "pbs": "H job held, too many failed attempts to run",
    "lsf": "PSUSP Job was suspended",
    "sge": "Eqw .*can't chdir to /missing",
}
SGE_ERROR_DETAILS = "error reason    1:          01/02/2027 10:00:05 [1:2]: can't chdir to /missing"


def format_echo(text):
    return f"printf '%s\\n' {shlex.quote(text)}"


@pytest.fixture
def stub_command(tmp_path, monkeypatch):
    """A function that installs a shell script on the PATH. It logs arguments to NAME.calls."""

    def install_command(name, script):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >>"$0.calls"\n{script}\n')
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return install_command


@pytest.fixture
def stub_queue(stub_command):
    """A function that installs the commands of a system that lists every job in one state."""

    def install_commands(system, state, details=""):
        submit_command, list_command, cancel_command = COMMANDS[system]
        banner = "2048 MB reserved for project 7\n"
        stub_command(submit_command, format_echo(banner + SUBMIT_OUTPUTS[system]))
        listing = format_echo(LIST_FORMATS[system].format(state))
        stub_command(
            list_command, f'if [ "$1" = -j ]; then {format_echo(details)}; else {listing}; fi'
        )
        stub_command(cancel_command, "")

    return install_commands


@pytest.fixture
def open_pool(tmp_path):
    """A function that opens a pool of one job on loopback, with one pending task."""

    def open_pool_with_task(system, **options):
        cluster = Cluster(all={"scheduler_options": {"host": "127.0.0.1"}, **options})
        template = Executor(system).create_job_template(Resources(cluster, "cpu"), "trees")
        pool = cleanup.enter_context(closing(BatchPool(template, 1, tmp_path / "logs", tmp_path)))
        pool.submit("task", int)
        return pool

    with ExitStack() as cleanup:
        yield open_pool_with_task


def poll_pool(pool, poll_count):
    for _ in range(poll_count):
        pool._next_poll_time = time.monotonic()
        pool.wait(0)


def query_states(system):
    job = SimpleNamespace(job_id="412", submit_command=COMMANDS[system][0])
    return BATCH_SYSTEMS[system].query_job_states([job])


def read_calls(tmp_path, command):
    return (tmp_path / f"{command}.calls").read_text().splitlines()


@pytest.mark.parametrize("system", COMMANDS)
def test_states_are_classified_as_live_or_dead(stub_queue, system):
    for state in LIVE_STATES[system] + DEAD_STATES[system]:
        stub_queue(system, state)
        assert query_states(system)["412"].is_dead == (state in DEAD_STATES[system]), state


def test_sge_job_held_for_dependency_is_live(stub_queue):
    stub_queue("sge", "hqw", "jid_predecessor_list (req):  400\njid_predecessor_list:       400")
    assert not query_states("sge")["412"].is_dead


def test_array_is_live_while_any_element_is_live(stub_command):
    stub_command("squeue", format_echo("412_1 RUNNING None (a)\n412_[2-4] PENDING JobHeldUser (a)"))
    assert not query_states("slurm")["412"].is_dead


@pytest.mark.parametrize(
    ("system", "script", "expected_numbers"),
    [
        ("lsf", "echo No unfinished job found >&2; exit 255", []),
        ("lsf", "echo No unfinished job found; exit 255", []),
        ("lsf", "echo No unfinished job found >&2", []),
        ("pbs", "echo qstat: Unknown Job Id Error 412.head >&2; exit 153", []),
        (
            "pbs",
            format_echo(LIST_FORMATS["pbs"].format("R"))
            + "; echo qstat: Unknown Job Id 410.head >&2"
            + "; echo qstat: 411.head Job has finished, use -x or -H >&2; exit 35",
            ["412"],
        ),
        ("sge", "", []),
        ("htcondor", "", []),
    ],
)
def test_ended_jobs_are_not_query_failures(stub_command, system, script, expected_numbers):
    stub_command(COMMANDS[system][1], script)
    assert list(query_states(system)) == expected_numbers


@pytest.mark.parametrize("system", COMMANDS)
def test_server_outage_is_query_failure(stub_command, system):
    message = "qstat: Unknown Job Id 410.head\ncannot connect to server"
    stub_command(COMMANDS[system][1], f"{format_echo(message)} >&2; exit 255")
    with pytest.raises(QueryError, match="cannot connect to server"):
        query_states(system)


@pytest.mark.parametrize("system", COMMANDS)
def test_dead_jobs_are_replaced_and_third_stops_run_with_reason(
    tmp_path, stub_queue, open_pool, system
):
    stub_queue(system, DEAD_STATES[system][-1], SGE_ERROR_DETAILS)
    pool = open_pool(system)
    poll_pool(pool, 3)
    with pytest.raises(WorkError, match=f"3 consecutive jobs .*{LAST_DEAD_STATE_REASONS[system]}"):
        poll_pool(pool, 1)
    job_id = {"htcondor": "412.0", "pbs": "412.head.example.org"}.get(system, "412")
    assert read_calls(tmp_path, COMMANDS[system][2]) == [job_id] * 3


def test_query_failure_keeps_jobs_and_is_reported(tmp_path, stub_queue, stub_command, open_pool):
    stub_queue("lsf", "")
    stub_command("bjobs", "echo LSF is down >&2; exit 255")
    pool = open_pool("lsf")
    poll_pool(pool, 5)
    assert pool.get_status_message() == "`bjobs` failed: LSF is down"
    assert len(read_calls(tmp_path, "bsub")) == 1


def test_job_that_is_held_after_completing_task_is_not_failure(
    tmp_path, stub_queue, stub_command, open_pool
):
    stub_queue("slurm", "RUNNING None (cpu)")
    submit_output = format_echo(SUBMIT_OUTPUTS["slurm"])
    stub_command("sbatch", f'cp "$1" "$0.job"; {submit_output}')
    pool = open_pool("slurm", nanny=False)
    poll_pool(pool, 1)
    with subprocess.Popen(["bash", tmp_path / "sbatch.job"], start_new_session=True) as job:
        try:
            while not pool._count_tasks_by_job():
                assert job.poll() is None
                time.sleep(0.1)
            assert pool.wait(60)
        finally:
            os.killpg(job.pid, signal.SIGKILL)
    stub_queue("slurm", "PENDING JobHeldAdmin (cpu)")
    pool.submit("second task", int)
    poll_pool(pool, 3)
    with pytest.raises(WorkError, match="3 consecutive jobs"):
        poll_pool(pool, 1)


def test_lsf_reads_script_from_stdin_and_reports_rejection(stub_command, open_pool):
    stub_command("bsub", 'grep -q "#BSUB -q nope" && echo "nope: No such queue." >&2; exit 255')
    with pytest.raises(InputError, match="rejected the job: nope: No such queue"):
        poll_pool(open_pool("lsf", queue="nope"), 1)


def test_htcondor_queries_and_cancels_at_schedd_of_submission(tmp_path, stub_queue, open_pool):
    stub_queue("htcondor", "4 undefined")
    poll_pool(open_pool("htcondor", submit_command_extra=["-remote", "schedd2"]), 2)
    assert read_calls(tmp_path, "condor_q")[0].startswith("-name schedd2 ")
    assert read_calls(tmp_path, "condor_rm") == ["-name schedd2 412.0"]
