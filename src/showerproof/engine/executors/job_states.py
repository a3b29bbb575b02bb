"""Queries for the states of jobs in each batch system.

Each query returns states by job number, and omits the jobs that have left the queue.
"""

import re
import subprocess
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from showerproof.errors import summarise_error

__all__ = [
    "JobState",
    "QueryError",
    "get_job_number",
    "query_htcondor",
    "query_lsf",
    "query_pbs",
    "query_sge",
    "query_slurm",
    "run_query",
    "select_schedd_arguments",
]

_QUERY_TIMEOUT_SECONDS = 60

# A job that lists several partitions reports the limit of one, and may still start in another.
_SLURM_DEAD_STATE = (
    r"SPECIAL_EXIT|RESV_DEL_HOLD|REQUEUE_HOLD"
    r"|PENDING (JobHeld|JobHoldMaxRequeue|.*requeued.*held|DependencyNeverSatisfied|Invalid)"
    r"|PENDING (BadConstraints|Partition(TimeLimit|Config)|MaxMemPerLimit|\w+NotAllowed|QOSMin\w+"
    r"|(QOS|Assoc)Max\w+Per(Job|Node)\w*) \([^,]*\)$"
)
_HTCONDOR_STATUS_NAMES = {
    "1": "idle",
    "2": "running",
    "3": "removed",
    "4": "completed",
    "5": "held",
    "6": "transferring output",
    "7": "suspended",
}


class JobState(NamedTuple):
    """The state of a job that the batch system lists."""

    description: str
    """The batch system's state code, followed by its reason."""
    is_dead: bool
    """Whether the job has ended, or cannot start without manual intervention."""


class QueryError(Exception):
    """A query command failed, so the states of the jobs are unknown."""


def get_job_number(job_id: str) -> str:
    """Return the leading digits of a job id such as `412.server`, `412[]` or `412_3`."""
    return re.split(r"\D", job_id)[0]


def run_query(command: Sequence[str], no_job_pattern: str | None = None) -> str:
    """Return the stdout of `command`, or its stderr if stdout is empty.

    Raise `QueryError` if it fails, unless its error message matches `no_job_pattern`.
    """
    try:
        result = subprocess.run(
            command,
            capture_output=True,
            check=False,
            text=True,
            errors="replace",
            timeout=_QUERY_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise QueryError(f"`{command[0]}` timed out") from error
    except OSError as error:
        raise QueryError(f"`{command[0]}` failed: {summarise_error(error)}") from error
    message = (result.stderr or result.stdout).strip()
    if result.returncode and not (no_job_pattern and re.search(no_job_pattern, message)):
        raise QueryError(f"`{command[0]}` failed: {' '.join(message.split())[:200]}")
    return result.stdout or result.stderr


def query_slurm(_jobs: Sequence[Any]) -> dict[str, JobState]:
    """Return the states of the user's Slurm jobs."""
    output = run_query(["squeue", "--me", "--all", "--noheader", "--format=%i %T %r (%P)"])
    return _classify_states(_split_rows(output), _SLURM_DEAD_STATE)


def query_htcondor(jobs: Sequence[Any]) -> dict[str, JobState]:
    """Return the states of the user's jobs in the HTCondor schedd that received `jobs`."""
    schedd_arguments = select_schedd_arguments(jobs[0].submit_command.split())
    output = run_query(["condor_q", *schedd_arguments, "-af:j", "JobStatus", "HoldReason"])
    rows = []
    for job_id, text in _split_rows(output):
        status, _, reason = text.removesuffix("undefined").partition(" ")
        rows.append((job_id, f"{_HTCONDOR_STATUS_NAMES.get(status, status)} {reason}"))
    return _classify_states(rows, r"removed|completed|held(?! Spooling input)")


def select_schedd_arguments(submit_arguments: Sequence[str]) -> list[str]:
    """Return the arguments of `condor_q` and `condor_rm` for the schedd of `condor_submit`."""
    flags = {"-name": "-name", "-remote": "-name", "-pool": "-pool"}
    pairs = pairwise(submit_arguments)
    return [word for flag, value in pairs if flag in flags for word in (flags[flag], value)]


def query_pbs(jobs: Sequence[Any]) -> dict[str, JobState]:
    """Return the states of `jobs` in PBS Professional, OpenPBS or Torque.

    Only the long format has the scheduler's comment, and ids that are never truncated.
    """
    output = run_query(
        ["qstat", "-f", *(job.job_id for job in jobs)],
        no_job_pattern=r"\A(.*(Unknown Job Id|Job has finished).*(\n+|\Z))+\Z",
    )
    rows = []
    for record in re.split(r"(?m)^Job Id: *", output.replace("\n\t", ""))[1:]:
        attributes = dict(re.findall(r"(?m)^ +(\S+) = (.*)", record))
        state = attributes.get("job_state", "")
        if state == "H" and "depend" in attributes:
            state = "waiting for a dependency"
        rows.append((record.split()[0], f"{state} {attributes.get('comment', '')}"))
    return _classify_states(rows, r"[CFHX]\b|Q Can Never Run")


def query_lsf(_jobs: Sequence[Any]) -> dict[str, JobState]:
    """Return the states of the user's LSF jobs."""
    output = run_query(
        ["bjobs", "-noheader", "-o", "jobid stat pend_reason"],
        no_job_pattern=r"No (unfinished )?job found",
    )
    rows = [(job_id, text.removesuffix(" -")) for job_id, text in _split_rows(output)]
    return _classify_states(rows, r"DONE|EXIT|ZOMBI|PSUSP|PEND Dependency condition invalid")


def query_sge(jobs: Sequence[Any]) -> dict[str, JobState]:
    """Return the states of `jobs` in Grid Engine."""
    job_ids = {job.job_id for job in jobs}
    rows = []
    for job_id, text in _split_rows(run_query(["qstat", "-u", "$user"])):
        # The state is the column before the date.
        if job_id in job_ids and (match := re.search(r"(\w+) +\d+[/-]\d+[/-]\d+ ", text)):
            rows.append((job_id, _describe_sge_state(job_id, match[1])))
    return _classify_states(rows, r"[dEz]|hR?(qw|wq)")


def _describe_sge_state(job_id: str, state: str) -> str:
    if not state.startswith(("E", "h")):
        return state
    details = run_query(["qstat", "-j", job_id], no_job_pattern="do not exist")
    if reason := re.search(r"(?m)^error reason.*?: +(.*)", details):
        return f"{state} {reason[1]}"
    is_dependent = state.startswith("h") and "jid_predecessor_list:" in details
    return "waiting for a dependency" if is_dependent else state


def _split_rows(output: str) -> list[tuple[str, str]]:
    """Return the job id and the remaining text of each line that starts with a job id."""
    return re.findall(r"(?m)^ *(\d\S*) +(.*\S)", output)


def _classify_states(rows: Iterable[tuple[str, str]], dead_pattern: str) -> dict[str, JobState]:
    states: dict[str, JobState] = {}
    for job_id, text in rows:
        number, description = get_job_number(job_id), " ".join(text.split())
        if number not in states or states[number].is_dead:  # an array lives while any element does
            states[number] = JobState(description, bool(re.match(dead_pattern, description)))
    return states
