"""The command `clean`: deletion of the stored tasks that a directory's study no longer uses."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from showerproof.engine.directory import OutputDirectory, read_status
from showerproof.engine.publishing import RECORD_FILE, PublishedFiles
from showerproof.engine.tasks import MANIFEST_FILE
from showerproof.errors import InputError

__all__ = ["UnusedTask", "clean"]

_STAGE_BY_DIRECTORY = {
    **dict.fromkeys(("inputs", "events"), "generate"),
    "jets": "process",
    **dict.fromkeys(("links", "fits", "scores", "summaries", "tuning"), "train"),
}


class UnusedTask(NamedTuple):
    """A stored task that the study does not need."""

    directory: Path
    size_bytes: int


def clean(directory: str | Path, dry_run: bool = False) -> list[UnusedTask]:
    """Delete the tasks that the last successful command's study does not use, and return them.

    The tasks of a stage that has not run for that study are kept, and so are any newer tasks.
    """
    output_directory = OutputDirectory(Path(directory))
    read_status(output_directory.path)
    if dry_run:
        return _find_unused_tasks(output_directory.path)
    with output_directory.lock_directory():
        tasks = _find_unused_tasks(output_directory.path)
        for task in tasks:
            _delete_task(task.directory)
    return tasks


def _find_unused_tasks(directory: Path) -> list[UnusedTask]:
    groups = PublishedFiles(directory).groups
    if not any(group.key and group.tasks for group in groups.values()):
        raise InputError(
            f"{directory}: it is not recorded which tasks its study uses; run that study first"
        )
    used_tasks = {directory / task for group in groups.values() for task in group.tasks}
    published_at, tasks = (directory / RECORD_FILE).stat().st_mtime_ns, []
    for name, stage in _STAGE_BY_DIRECTORY.items():
        if stage not in groups or not groups[stage].key:
            continue
        for manifest in sorted((directory / name).rglob(MANIFEST_FILE)):
            if manifest.parent not in used_tasks and manifest.stat().st_mtime_ns <= published_at:
                files = _list_task_files(manifest.parent)
                if files:
                    tasks.append(UnusedTask(manifest.parent, sum(f.stat().st_size for f in files)))
    return tasks


def _list_task_files(directory: Path) -> list[Path]:
    """Return the files that a task wrote, and so none that a user has added."""
    try:
        names = [*json.loads((directory / MANIFEST_FILE).read_bytes())["files"], MANIFEST_FILE]
    except (ValueError, LookupError, TypeError):
        return []
    return [path for path in directory.iterdir() if path.name in names and path.is_file()]


def _delete_task(directory: Path) -> None:
    for path in sorted(_list_task_files(directory), key=lambda path: path.name == MANIFEST_FILE):
        path.unlink()
    for path in directory, directory.parent:
        with suppress(OSError):  # it is not empty
            path.rmdir()
