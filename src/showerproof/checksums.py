"""Checksums of whole files, remembered for as long as a file's metadata stays the same."""

import hashlib
import os
import time
from collections.abc import Mapping
from pathlib import Path

__all__ = ["compute_checksum", "list_requested_checksums", "load_checksums"]

_SETTLING_NANOSECONDS = 50_000_000
"""A file that changed this recently may change again without a new time stamp."""

_known_checksums: dict[str, str] = {}
_requested_signatures: set[str] = set()


def compute_checksum(path: str | Path, is_immutable: bool = False) -> str:
    """Return 16 hexadecimal digits of the SHA-256 of a file.

    `is_immutable` is for showerproof's own files, which nothing edits just after they are written.
    """
    status = os.stat(path)  # noqa: PTH116
    # The change time cannot be set, so it also reveals an edit that restores the modification time.
    signature = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    _requested_signatures.add(signature)
    if checksum := _known_checksums.get(signature):
        return checksum
    has_whole_seconds = status.st_ctime_ns % 10**9 == 0
    settling_time = 2 * 10**9 if has_whole_seconds else _SETTLING_NANOSECONDS
    is_settled = is_immutable or time.time_ns() - status.st_ctime_ns > settling_time
    with open(path, "rb") as file:  # noqa: PTH123
        checksum = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    if is_settled:
        _known_checksums[signature] = checksum
    return checksum


def load_checksums(checksums: Mapping[str, str]) -> None:
    """Remember the result of an earlier `list_requested_checksums`, and start a new list."""
    _known_checksums.update(checksums)
    _requested_signatures.clear()


def list_requested_checksums() -> dict[str, str]:
    """Return the checksums that were requested since `load_checksums`, by the files' metadata."""
    return {key: _known_checksums[key] for key in _requested_signatures & _known_checksums.keys()}
