"""Tasks: the one mechanism behind resuming, retrying and redoing only what changed.

A task is a pure function that fills a directory, whose name contains a key of its settings and
inputs. It runs under a temporary name, records a checksum in a manifest, and is renamed into place.
"""

import errno
import json
import os
import shutil
import threading
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from showerproof.checksums import compute_checksum
from showerproof.engine.logs import read_log_tail, redirect_output
from showerproof.errors import InputError, ShowerproofError, WorkError
from showerproof.hashing import compute_key
from showerproof.user_code.dependencies import (
    Dependencies,
    find_changed_dependency,
    merge_dependencies,
)
from showerproof.user_code.execution import get_dependencies, refresh_user_code

__all__ = ["MANIFEST_FILE", "MAX_ATTEMPTS", "Task", "TaskResult", "read_task_result", "run_task"]

MANIFEST_FILE = "receipt.json"
MAX_ATTEMPTS = 4

_FORMAT = 1
# Generators, Keras and the redirection of output all have process-wide state.
_TASK_LOCK = threading.Lock()


class TaskResult(NamedTuple):
    """A completed task."""

    directory: Path
    value: Any
    """The return value of the task's function, after a round trip through JSON."""
    cpu_seconds: float
    """Including subprocesses."""
    size_bytes: int
    dependencies: Sequence[Dependencies] = ()
    """What the code of each of the task's `code_references` read."""


class Task(NamedTuple):
    """A function, and the directory in which its output is stored."""

    title: str
    directory: Path
    function: Callable[[Path], object]
    """Fills the empty directory that it is given."""
    code_references: tuple[str, ...] = ()
    """The user's code that it runs. The task is outdated once anything that this read changes."""
    upstream: tuple[Path, ...] = ()
    """Tasks with the same `code_references`, whose dependencies this task inherits."""

    def read_result(self) -> TaskResult | None:
        """Return the result, or None if the task is incomplete or outdated."""
        result = read_task_result(self.directory)
        return None if not result or self.find_changed_dependency(result) else result

    def find_changed_dependency(self, result: TaskResult) -> str | None:
        """Return the name of something that has changed since the user's code read it."""
        if len(result.dependencies) != len(self.code_references):
            return "the record of what the code read"
        changes = map(find_changed_dependency, result.dependencies, self.code_references)
        return next(filter(None, changes), None)


def read_task_result(directory: Path) -> TaskResult | None:
    """Return the result in `directory`, or None unless every file matches the manifest."""
    try:
        manifest = json.loads((directory / MANIFEST_FILE).read_text())
        if manifest["format"] > _FORMAT:
            raise InputError(f"{directory}: this task was written by a newer showerproof")
        sizes = {name: (directory / name).stat().st_size for name in manifest["files"]}
        result = TaskResult(
            directory,
            manifest["result"],
            manifest["seconds"],
            sum(sizes.values()),
            manifest.get("dependencies", ()),
        )
        # The manifests of format 1 directories have only the sizes.
        is_intact = sizes == manifest["files"] and (
            "checksum" not in manifest or manifest["checksum"] == _compute_checksum(result, sizes)
        )
    except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError):
        return None
    return result if is_intact else None


def run_task(task: Task, attempts_directory: Path, environment: Mapping[str, str | None]) -> None:
    """Run a task unless it is complete. `attempts_directory` belongs to this task and this run.

    `environment` has the state of the driver's variables, with which later runs will compare.

    An attempt whose worker dies leaves a subdirectory there. Their count, not the executor's
    guess, distinguishes a task that crashes workers from one that ran beside it.
    """
    with _TASK_LOCK:
        if not task.code_references and task.read_result():
            return
        log_file = attempts_directory / "log.txt"
        try:
            attempts_directory.mkdir(exist_ok=True)
            attempt_count = len(list(attempts_directory.glob("attempt-*")))
            if attempt_count >= MAX_ATTEMPTS:
                raise WorkError(  # noqa: TRY301
                    f"its worker died {attempt_count} times: the task crashes, or needs more "
                    f"memory or time than a worker has. The end of {log_file}:\n"
                    + read_log_tail(log_file)
                )
            _run_attempt(
                task, attempts_directory / f"attempt-{attempt_count}", log_file, environment
            )
            shutil.rmtree(attempts_directory, ignore_errors=True)
        except Exception as error:  # noqa: BLE001
            raise _convert_error(error, task, log_file) from None


def _run_attempt(
    task: Task, directory: Path, log_file: Path, environment: Mapping[str, str | None]
) -> None:
    directory.mkdir()
    start_time = sum(os.times()[:4])
    for reference in task.code_references:
        refresh_user_code(reference)
    with redirect_output(log_file):
        value = json.loads(json.dumps(task.function(directory)))
    sizes = {path.name: path.stat().st_size for path in sorted(directory.iterdir())}
    cpu_seconds = round(sum(os.times()[:4]) - start_time, 2)
    result = TaskResult(directory, value, cpu_seconds, 0, _collect_dependencies(task, environment))
    manifest = {"format": _FORMAT, "files": sizes, "seconds": cpu_seconds, "result": value}
    manifest |= {"checksum": _compute_checksum(result, sizes), "dependencies": result.dependencies}
    (directory / MANIFEST_FILE).write_text(json.dumps(manifest))
    if task.code_references or not task.read_result():
        shutil.rmtree(task.directory, ignore_errors=True)
        task.directory.parent.mkdir(parents=True, exist_ok=True)
        directory.rename(task.directory)


def _collect_dependencies(task: Task, environment: Mapping[str, str | None]) -> list[Dependencies]:
    upstream_results = list(filter(None, map(read_task_result, task.upstream)))
    all_dependencies = []
    for index, reference in enumerate(task.code_references):
        parts = [get_dependencies(reference), *(r.dependencies[index] for r in upstream_results)]
        states = parts[0]["states"]
        states |= {name: environment.get(name) for name in states if name.startswith("$")}
        all_dependencies.append(merge_dependencies(parts, reference))
    return all_dependencies


def _compute_checksum(result: TaskResult, file_names: Iterable[str]) -> str:
    checksums = [
        compute_checksum(result.directory / name, is_immutable=True) for name in file_names
    ]
    return compute_key(checksums, result.value, list(result.dependencies))


def _convert_error(error: Exception, task: Task, log_file: Path) -> ShowerproofError:
    """Return an error for the user. The traceback of an unexpected one goes to the log."""
    with suppress(OSError):
        # Libraries and subprocesses report a full disk in many ways, or not at all.
        if (
            getattr(error, "errno", None) == errno.ENOSPC
            or shutil.disk_usage(log_file.parents[1]).free < 1 << 20
        ):
            shutil.rmtree(log_file.parent, ignore_errors=True)
            return WorkError(
                f"{task.title}: no space left on the disk that contains {task.directory.parent}. "
                "Free some and run the same command again"
            )
    cause = error  # coffea wraps the exception that a processor raises
    while not isinstance(cause, ShowerproofError) and isinstance(cause.__cause__, Exception):
        cause = cause.__cause__
    if isinstance(cause, ShowerproofError):
        return type(cause)(f"{task.title}: {cause}".removeprefix(": "))
    with suppress(OSError), log_file.open("a") as file:
        traceback.print_exception(error, file=file)
    return WorkError(
        f"{task.title}: {type(cause).__name__}: {cause} (more in {log_file})".removeprefix(": ")
    )
