"""The queue that passes the tasks of one stage through a pool of workers."""

import os
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from showerproof.engine.pool import Pool, TaskCompletion
from showerproof.engine.progress import Progress
from showerproof.engine.tasks import MAX_ATTEMPTS, Task, TaskResult, read_task_result, run_task
from showerproof.errors import InputError, WorkError
from showerproof.hashing import compute_key
from showerproof.user_code.dependencies import read_state, relocate_states

__all__ = ["TaskHistory", "TaskQueue"]

K = TypeVar("K")

_MAX_RETRIES = 3 * MAX_ATTEMPTS
_MIN_REPORT_INTERVAL_SECONDS = 0.2


class TaskHistory:
    """The tasks that one run has used, which must all come from one version of the user's code."""

    def __init__(self) -> None:
        self.directories: set[Path] = set()
        self.cpu_seconds: dict[Path, float] = {}
        self._states: dict[str, str | None] = {}

    def add_result(self, task: Task, result: TaskResult) -> None:
        """Record a result. Raise `InputError` if an earlier one read another version of a file."""
        self.directories.add(task.directory)
        self.cpu_seconds[task.directory] = result.cpu_seconds
        for dependencies, reference in zip(result.dependencies, task.code_references, strict=True):
            for name, state in relocate_states(dependencies, reference).items():
                if self._states.setdefault(name, state) != state:
                    raise _create_change_error(name)


class TaskQueue:
    """A queue of tasks. It opens its pool when it is first given an incomplete task."""

    def __init__(
        self,
        open_pool: Callable[[], Pool],
        attempts_directory: Path,
        report_progress: Callable[[Progress], None],
        history: TaskHistory | None = None,
    ) -> None:
        self._open_pool, self._report_progress = open_pool, report_progress
        self._attempts_directory = attempts_directory
        self._history = history or TaskHistory()
        self._pool: Pool | None = None
        self._running_tasks: dict[str, Task] = {}
        self._stored_results: deque[TaskResult] = deque()
        self._retry_counts: Counter[str] = Counter()
        self._first_report: dict[str, tuple[float, float]] = {}
        """The time and the completed fraction from which each stage's rate is estimated."""
        self._reported_at = 0.0

    def add_task(self, task: Task) -> None:
        """Request a task. `iter_results` yields its result."""
        name = compute_key(str(task.directory))
        if name in self._running_tasks:
            return
        if result := task.read_result():
            self._history.add_result(task, result)
            self._stored_results.append(result)
        else:
            self._running_tasks[name] = task
            self._submit_task(name)

    def iter_results(self) -> Iterator[TaskResult | None]:
        """Yield results as tasks complete, and None for each second in which none does."""
        while self._stored_results or self._running_tasks:
            if self._stored_results:
                yield self._stored_results.popleft()
                continue
            assert self._pool
            completion = self._pool.wait(1.0)
            if completion is None:
                yield None
            elif result := self._read_new_result(completion):
                self._history.add_result(self._running_tasks.pop(completion.name), result)
                yield result
            else:
                self._retry_task(completion.name, completion.worker_died)

    def show_progress(self, progress: Progress, completed_fraction: float | None) -> None:
        """Report progress, with the remaining time if `completed_fraction` of the work is known."""
        now = time.monotonic()
        is_too_soon = now - self._reported_at < _MIN_REPORT_INTERVAL_SECONDS
        if progress.done < progress.total and is_too_soon:
            return
        self._reported_at = now
        if completed_fraction is not None and not self._stored_results:
            start, initial = self._first_report.setdefault(
                progress.stage, (now, completed_fraction)
            )
            if completed_fraction > initial:
                seconds = (now - start) * (1 - completed_fraction) / (completed_fraction - initial)
                progress = progress._replace(seconds_left=seconds)
        pool_status = self._pool.get_status_message() if self._pool else ""
        self._report_progress(
            progress._replace(status_message=pool_status or progress.status_message)
        )

    def run_tasks(self, tasks: Sequence[Task], stage: str, item_name: str) -> list[TaskResult]:
        """Run the incomplete tasks, and return the results of all tasks in order."""
        total = len({task.directory for task in tasks})
        results: dict[Path, TaskResult] = {}
        for task in tasks:
            self.add_task(task)
        if self._running_tasks:
            done = total - len(self._running_tasks)
            self.show_progress(Progress(stage, done, total, item_name), None)
        for result in self.iter_results():
            if result:
                results[result.directory] = result
            if not self._stored_results:
                done = len(results)
                self.show_progress(Progress(stage, done, total, item_name), done / total)
        return [results[task.directory] for task in tasks]

    def run_task_groups(
        self, groups: Mapping[K, Sequence[Task]], stage: str, item_name: str
    ) -> dict[K, list[TaskResult]]:
        """Run the tasks of all groups together, and return the results by group."""
        all_tasks = [task for tasks in groups.values() for task in tasks]
        results = iter(self.run_tasks(all_tasks, stage, item_name))
        return {name: [next(results) for _ in tasks] for name, tasks in groups.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Release the workers, and cancel the tasks that are still running."""
        if self._pool:
            self._pool.close()

    def _read_new_result(self, completion: TaskCompletion) -> TaskResult | None:
        task = self._running_tasks[completion.name]
        if completion.worker_died:
            return task.read_result()
        result = read_task_result(task.directory)
        if result and (name := task.find_changed_dependency(result)):
            raise _create_change_error(name)
        return result

    def _submit_task(self, name: str) -> None:
        task = self._running_tasks[name]
        names = [f"${variable}" for variable in os.environ] if task.code_references else []
        self._pool = self._pool or self._open_pool()
        call = partial(
            run_task, task, self._attempts_directory / name, {n: read_state(n) for n in names}
        )
        self._pool.submit(name, call)

    def _retry_task(self, name: str, worker_died: bool) -> None:
        self._retry_counts[name] += 1
        if self._retry_counts[name] > _MAX_RETRIES:
            task = self._running_tasks[name]
            cause = (
                "workers keep dying before they can start this task"
                if worker_died
                else f"a worker completed it, but {task.directory} is missing: is that disk shared?"
            )
            raise WorkError(f"{task.title}: {cause}")
        if not worker_died:
            time.sleep(0.5 * self._retry_counts[name])  # a network file system shows new files late
        self._submit_task(name)


def _create_change_error(name: str) -> InputError:
    return InputError(
        f"{name}, which your code reads, changed during the run or differs on the workers. "
        "Run the same command again"
    )
