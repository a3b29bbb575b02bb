"""The output directory: its lock and its status."""

import fcntl
import json
import os
import shutil
import socket
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from showerproof.engine.progress import Progress
from showerproof.errors import InputError
from showerproof.files import write_text_atomically

__all__ = ["STUDY_FILE", "OutputDirectory", "Status", "has_status", "read_status"]

STUDY_FILE = "study.yaml"

_FORMAT = 1
_STATUS_FILE = "status.json"


class Status(NamedTuple):
    """What `showerproof status` shows."""

    state: str
    stages: list[Progress]


class OutputDirectory:
    """A directory in which one driver process at a time may run tasks."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.attempts_directory = self.path / ".attempts" / uuid.uuid4().hex[:8]
        """This run's incomplete tasks. A worker left from an earlier run cannot write here."""
        self.remaining_stages: Sequence[str] = ()
        """The stages that the study still needs after this run."""
        self._stages: dict[str, Progress] = {}
        self._saved_at = 0.0

    @contextmanager
    def lock_directory(self) -> Iterator[None]:
        """Lock the directory, which is created if necessary and removed again if it stays empty."""
        new_directories = [path for path in (self.path, *self.path.parents) if not path.exists()]
        lock_path = self.path / ".lock"
        is_lock_new = not lock_path.exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock_file = lock_path.open("a+")
        except OSError as error:
            raise InputError(f"{self.path}: cannot write there: {error.strerror}") from error
        with lock_file:
            self._acquire_lock(lock_file)
            try:
                yield
            finally:
                lock_file.truncate(0)
                if is_lock_new and not has_status(self.path):
                    lock_path.unlink(missing_ok=True)
                    for path in new_directories:
                        with suppress(OSError):  # it is not empty
                            path.rmdir()

    @contextmanager
    def record_run(self) -> Iterator[None]:
        """Record how the run ends. After an `InputError`, the last run's status remains."""
        status_path = self.path / _STATUS_FILE
        if status_path.exists() and not has_status(self.path):
            raise InputError(
                f"{status_path} is not showerproof's, and would be overwritten. Move or delete it, "
                "or choose another directory with --out"
            )
        previous_status = status_path.read_text() if status_path.exists() else None
        self._delete_attempts()
        self.attempts_directory.mkdir(parents=True)
        try:
            self._save_status("running")
            yield
        except InputError:
            self._delete_attempts()
            status_path.unlink(missing_ok=True)
            if previous_status:
                write_text_atomically(status_path, previous_status)
            raise
        except BaseException as error:
            is_failure = isinstance(error, Exception)
            self._save_status(f"failed: {error}" if is_failure else "interrupted")
            raise
        self._delete_attempts()
        stages = ", ".join(self.remaining_stages)
        self._save_status(f"finished; left to do: {stages}" if stages else "finished")

    def record_progress(self, progress: Progress) -> None:
        """Store the progress of a stage for `showerproof status`."""
        is_boundary = progress.stage not in self._stages or progress.done == progress.total
        self._stages[progress.stage] = progress
        if is_boundary or time.monotonic() - self._saved_at > 1:
            self._save_status("running")

    def _acquire_lock(self, lock_file: IO[str]) -> None:
        if not _try_lock(lock_file, fcntl.LOCK_EX):
            time.sleep(0.2)  # `status` holds the lock briefly
            if not _try_lock(lock_file, fcntl.LOCK_EX):
                lock_file.seek(0)
                raise InputError(
                    f"{self.path}: another showerproof is working here ({lock_file.read()})"
                )
        lock_file.truncate(0)
        lock_file.write(f"process {os.getpid()} on {socket.gethostname()}")
        lock_file.flush()

    def _delete_attempts(self) -> None:
        """Rename before deleting, so that a leftover worker cannot complete a partial task."""
        for run_directory in list(self.attempts_directory.parent.glob("*")):
            renamed = run_directory.rename(run_directory.with_suffix(".old"))
            shutil.rmtree(renamed, ignore_errors=True)
        with suppress(OSError):
            self.attempts_directory.parent.rmdir()

    def _save_status(self, state: str) -> None:
        self._saved_at = time.monotonic()
        status = {"format": _FORMAT, "state": state, "stages": list(self._stages.values())}
        with suppress(OSError):
            write_text_atomically(self.path / _STATUS_FILE, json.dumps(status))


def has_status(directory: Path) -> bool:
    """Return whether a directory has a status file that showerproof wrote."""
    try:
        return bool(
            json.loads((directory / _STATUS_FILE).read_bytes()).keys()
            == {"format", "state", "stages"}
        )
    except (OSError, ValueError, AttributeError):
        return False


def read_status(folder: str | Path) -> Status:
    """Return the state of the last run in an output directory, and of each stage it reached."""
    directory = Path(folder)
    if not has_status(directory):
        raise InputError(f"{directory}: no study has been run in this directory")
    stored, has_driver = json.loads((directory / _STATUS_FILE).read_bytes()), False
    with suppress(FileNotFoundError), (directory / ".lock").open() as lock_file:
        has_driver = not _try_lock(lock_file, fcntl.LOCK_SH)
    state, stages = stored["state"], [Progress(*stage) for stage in stored["stages"]]
    if has_driver:
        return Status("running", stages)
    stages = [stage._replace(seconds_left=None, status_message="") for stage in stages]
    return Status("killed" if state == "running" else state, stages)


def _try_lock(file: IO[str], operation: int) -> bool:
    try:
        fcntl.flock(file, operation | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        raise InputError(
            f"{file.name}: flock failed: {error.strerror}. The lock prevents two runs from "
            "writing to one directory. Use an output directory (--out) on a file system that "
            "supports flock, or ask the administrator to enable it, as with Lustre's mount "
            "option `flock`"
        ) from error
    return True
