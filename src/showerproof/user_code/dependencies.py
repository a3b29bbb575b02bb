"""The files, directories and environment variables that users' code has read, and their state."""

import os
from collections.abc import Sequence
from pathlib import Path

from typing_extensions import TypedDict  # pydantic validates only this one before Python 3.12

from showerproof.checksums import compute_checksum
from showerproof.hashing import compute_key
from showerproof.user_code.references import get_code_directory

__all__ = [
    "Dependencies",
    "find_changed_dependency",
    "merge_dependencies",
    "read_state",
    "relocate_path",
    "relocate_states",
]


class Dependencies(TypedDict):
    """What the code of one reference read while a task ran."""

    directory: str
    """The directory that the code was in, or "" for an installed module."""
    states: dict[str, str | None]
    """By name, a hash of the content, or None for a file or variable that did not exist.

    A name is a path as the code gave it, a directory with a final slash, or `$VARIABLE`.
    """
    fixed_paths: list[str]
    """The absolute paths that the source spells out, which do not move with it."""


def read_state(name: str) -> str | None:
    """Return the current value for `Dependencies.states`."""
    if name.startswith("$"):
        return compute_key(os.environ[name[1:]]) if name[1:] in os.environ else None
    try:
        if name.endswith("/"):
            return compute_key(sorted(path.name for path in Path(name).iterdir() if path.is_file()))
        return compute_checksum(name)
    except OSError:
        return None


def relocate_states(dependencies: Dependencies, reference: str) -> dict[str, str | None]:
    """Return the states by the names that the code would read from its present directory."""
    old_directory, new_directory = dependencies["directory"], get_code_directory(reference)
    if old_directory == new_directory or not (old_directory and new_directory):
        return dependencies["states"]
    states = {}
    for name, state in dependencies["states"].items():
        is_movable = name.startswith("/") and not name.startswith(
            tuple(dependencies["fixed_paths"])
        )
        states[relocate_path(name, old_directory, new_directory) if is_movable else name] = state
    return states


def merge_dependencies(parts: Sequence[Dependencies], reference: str) -> Dependencies:
    """Return everything that several tasks of one run read, by the present names."""
    return Dependencies(
        directory=get_code_directory(reference),
        states={k: v for part in parts for k, v in relocate_states(part, reference).items()},
        fixed_paths=sorted({path for part in parts for path in part["fixed_paths"]}),
    )


def relocate_path(path: str, old_directory: str | Path, new_directory: str | Path) -> str:
    """Return the path that has the same relation to `new_directory`, if a file can be there."""
    relative_path = os.path.relpath(path, old_directory)
    new_path = os.path.normpath(Path(new_directory, relative_path)) + "/" * path.endswith("/")
    return new_path if not relative_path.startswith("..") or Path(new_path).exists() else path


def find_changed_dependency(dependencies: Dependencies, reference: str) -> str | None:
    """Return the name of something that has changed since the code of `reference` read it."""
    for name, state in relocate_states(dependencies, reference).items():
        # A file in a directory that only the workers have cannot be checked here.
        if read_state(name) != state and Path(name).parent.exists():
            return name
    return None
