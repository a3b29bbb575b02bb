"""Lists of paths, globs and URLs in settings."""

import glob
import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

__all__ = [
    "FileList",
    "SingleFile",
    "expand_patterns",
    "expand_relative_to_study",
    "is_url",
    "resolve_single_file",
]


_MAX_FILES = 50_000


def is_url(name: str) -> bool:
    """Return whether `name` is a URL rather than a local path."""
    return "://" in name


def expand_patterns(patterns: tuple[str, ...], base_directory: Path) -> tuple[str, ...]:
    """Expand the paths and globs in `patterns` to absolute file paths. URLs are unchanged."""
    files: dict[object, str] = {}
    for pattern in patterns:
        if is_url(pattern):
            names = [pattern]
        else:
            names = _find_matching_files(os.path.expanduser(pattern), base_directory)  # noqa: PTH111
        for name in names:
            file_id = name if is_url(name) else Path(name).stat()[1:3]  # inode and device
            if file_id in files:
                suffix = "" if files[file_id] == name else f", once as {files[file_id]}"
                raise ValueError(f"{name} is listed twice{suffix}")
            files[file_id] = name
    if len(files) > _MAX_FILES:
        raise ValueError(f"at most {_MAX_FILES:,} files can be listed, found {len(files):,}")
    return tuple(files.values())


def _find_matching_files(pattern: str, base_directory: Path) -> list[str]:
    is_literal_path = (base_directory / pattern).exists()
    if is_literal_path:
        names = [pattern]
    else:
        names = sorted(glob.glob(pattern, root_dir=base_directory, recursive=True))  # noqa: PTH207
    paths = [(base_directory / name).absolute() for name in names]
    if is_literal_path and paths[0].is_dir():
        raise ValueError(f"{paths[0]} is a directory; use a glob, such as {pattern}/*.hepmc")
    if not any(path.is_file() for path in paths):
        raise ValueError(f"no file matches {(base_directory / pattern).absolute()}")
    return [str(path) for path in paths if path.is_file()]


def expand_relative_to_study(patterns: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    """Expand `patterns` in the directory of the study that is being validated."""
    context = info.context or {}
    if not context.get("checks_files", True):
        return patterns
    return expand_patterns(patterns, context.get("directory", Path()))


FileList = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names),
    AfterValidator(expand_relative_to_study),
]
"""Paths relative to the study file, globs and URLs."""


def resolve_single_file(pattern: str, info: ValidationInfo) -> str:
    """Return the one local file that `pattern` names in the directory of the study."""
    paths = expand_relative_to_study((pattern,), info)
    if len(paths) > 1 or is_url(paths[0]):
        raise ValueError(f"expected one local file, found {', '.join(paths[:3])}")
    return paths[0]


SingleFile = Annotated[str, AfterValidator(resolve_single_file)]
"""A path relative to the study file."""
