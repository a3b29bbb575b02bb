"""Dask workers in batch jobs, with the job count scaled to the number of pending tasks.

dask-jobqueue's built-in scaling hangs silently when a job is rejected, fails at startup or exceeds
its time limit. This module therefore submits and monitors the jobs itself.
"""

import asyncio
import math
import time
import uuid
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import distributed

from showerproof.engine.executors.dask import DaskPool, silence_dask_logging
from showerproof.engine.executors.job_scripts import JobTemplate
from showerproof.engine.executors.job_states import JobState, QueryError, get_job_number
from showerproof.engine.executors.workers import block_interrupts
from showerproof.engine.logs import read_log_tail
from showerproof.engine.pool import TaskCompletion
from showerproof.errors import InputError, WorkError

__all__ = ["BatchPool"]

_MAX_JOB_FAILURES = 3  # consecutive; one faulty node must not abort a study
_JOB_CHUNK_SIZE = 50  # maximum number of jobs submitted per poll, or cancelled concurrently
_IDLE_TIMEOUT_SECONDS = 10  # new tasks often arrive after a short idle period


class BatchPool(DaskPool):
    """A Dask scheduler in this process, with batch jobs submitted and cancelled on demand."""

    def __init__(
        self, template: JobTemplate, max_workers: int, log_directory: Path, secrets_directory: Path
    ) -> None:
        self._template, self._log_directory = template, log_directory
        self._max_jobs = math.ceil(max_workers / template.workers_per_job)
        self._jobs: dict[str, Any] = {}
        self._connected_jobs: set[str] = set()
        self._productive_jobs: set[str] = set()
        """The jobs that had connected when the last task was completed."""
        self._failure_count = 0
        self._status_message = ""
        self._start_time = self._next_poll_time = self._last_no_surplus_time = time.monotonic()
        log_directory.mkdir(parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            silence_dask_logging(cleanup)
            with block_interrupts():
                self._cluster = cleanup.enter_context(template.start_scheduler(secrets_directory))
                client = distributed.Client(self._cluster, set_as_default=False)
                cleanup.enter_context(client)
                cleanup.callback(lambda: self._cancel_jobs(list(self._jobs)))
            super().__init__(client, cleanup.pop_all())

    def wait(self, timeout: float) -> TaskCompletion | None:
        task_counts = self._count_tasks_by_job()
        self._connected_jobs |= task_counts.keys()
        if time.monotonic() >= self._next_poll_time:
            self._remove_dead_jobs(task_counts)
            self._scale_jobs(task_counts)
            # Poll the batch system frequently at first, when configuration errors appear, and
            # then back off.
            now = time.monotonic()
            self._next_poll_time = now + min(1 + (now - self._start_time) / 30, 20)
        completion = super().wait(timeout)
        if completion and not completion.worker_died:
            self._failure_count = 0
            self._productive_jobs = self._connected_jobs & self._jobs.keys()
        return completion

    def get_status_message(self) -> str:
        return self._status_message

    def _count_tasks_by_job(self) -> Counter[str]:
        """Return the number of assigned tasks for each job that has a connected worker."""
        task_counts: Counter[str] = Counter()
        for worker in list(self._cluster.scheduler.workers.values()):
            task_counts[str(worker.name).split("-")[0]] += len(worker.processing)
        return task_counts

    def _remove_dead_jobs(self, task_counts: Counter[str]) -> None:
        jobs = list(self._jobs.values())
        try:
            states_by_number = self._template.system.query_job_states(jobs) if jobs else {}
        except QueryError as error:
            self._status_message = str(error)
            return
        states = {
            name: states_by_number.get(get_job_number(job.job_id))
            for name, job in self._jobs.items()
        }
        queued_counts = Counter(
            state.description for name, state in states.items() if state and name not in task_counts
        )
        self._status_message = "; ".join(
            f"{job_count} in the queue: {description}"
            for description, job_count in queued_counts.items()
        )
        dead_names = [name for name, state in states.items() if not state or state.is_dead]
        failure_message = ""
        for name in dead_names:
            if name in (self._productive_jobs if states[name] else self._connected_jobs):
                self._failure_count = 0
            else:
                self._failure_count += 1
                failure_message = self._describe_failure(name, states[name])
        self._cancel_jobs(dead_names)
        has_connected_job = bool(self._connected_jobs & self._jobs.keys())
        if failure_message and self._failure_count >= _MAX_JOB_FAILURES and not has_connected_job:
            raise WorkError(f"{self._failure_count} consecutive jobs {failure_message}")

    def _describe_failure(self, name: str, state: JobState | None) -> str:
        job_id, log_path = self._jobs[name].job_id, self._log_directory / f"{name}.log"
        sentences = ["ended before their worker connected."]
        if state:
            sentences = [
                f"could not run. The batch system reports job {job_id} as: {state.description}.",
                self._template.default_walltime_notice,
            ]
        if log_path.exists() or not state:
            log_tail = read_log_tail(log_path)
            sentences.append(f"Last lines of the log of job {job_id}, {log_path}:\n{log_tail}")
        return " ".join(filter(None, sentences))

    def _scale_jobs(self, task_counts: Counter[str]) -> None:
        required_job_count = math.ceil(len(self._pending_calls) / self._template.workers_per_job)
        surplus_job_count = len(self._jobs) - min(required_job_count, self._max_jobs)
        if surplus_job_count <= 0:
            self._last_no_surplus_time = time.monotonic()
            for _ in range(min(-surplus_job_count, _JOB_CHUNK_SIZE)):
                self._submit_job()
        elif time.monotonic() - self._last_no_surplus_time > _IDLE_TIMEOUT_SECONDS:
            idle_jobs = [name for name in self._jobs if not task_counts[name]]
            unconnected_first = sorted(idle_jobs, key=lambda name: name in self._connected_jobs)
            self._cancel_jobs(unconnected_first[:surplus_job_count])

    def _submit_job(self) -> None:
        name = f"job{uuid.uuid4().hex[:8]}"
        security = self._cluster.new_spec["options"]["security"]
        address = self._cluster.scheduler.contact_address or self._cluster.scheduler_address
        job = self._template.create_job(
            address, name, self._log_directory / f"{name}.log", security
        )
        with block_interrupts():
            try:
                self._cluster.sync(job.start)
            except RuntimeError as error:
                stderr_text = str(error).rpartition("stderr:")[2].strip()
                if self._connected_jobs & self._jobs.keys():
                    # The probable cause is a job limit, so continue with the existing jobs.
                    self._status_message = f"the batch system accepts no more jobs: {stderr_text}"
                    self._max_jobs = len(self._jobs)
                    return
                message = f"{stderr_text}\n{self._template.default_walltime_notice}".strip()
                raise InputError(f"the batch system rejected the job: {message}") from error
            except ValueError as error:  # the output of the submit command contains no job id
                raise WorkError(str(error)) from error
            self._jobs[name] = job

    def _cancel_jobs(self, names: list[str]) -> None:
        async def close_jobs() -> None:
            for start in range(0, len(names), _JOB_CHUNK_SIZE):
                chunk_names = names[start : start + _JOB_CHUNK_SIZE]
                await asyncio.gather(*(self._jobs.pop(name).close() for name in chunk_names))

        with block_interrupts():
            self._cluster.sync(close_jobs)
