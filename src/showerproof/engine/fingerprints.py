"""The identities of input files in the keys of tasks."""

import hashlib
import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from showerproof.checksums import compute_checksum, list_requested_checksums, load_checksums
from showerproof.errors import InputError, add_path_to_errors
from showerproof.file_lists import is_url
from showerproof.files import write_text_atomically
from showerproof.hashing import compute_key

__all__ = ["FileIndex", "Fingerprint", "compute_input_checksum"]

_SAMPLED_BYTES = 1 << 16
_FORMAT = 1
_THREAD_COUNT = 8


class Fingerprint(NamedTuple):
    """The identity of a file's content."""

    content: int
    """62 bits from the size and both ends. Results may depend on it."""
    modified: str
    """A tag that distinguishes files with equal `content`, such as the modification time."""


class FileIndex:
    """The checksums that an output directory remembers, and the fingerprint of each input file.

    A content keeps the fingerprint with which it was first seen, so a file that is touched, copied
    or moved keeps its tasks. That fingerprint is also the one that format 1 used.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stored: dict[str, Any] = {"format": _FORMAT, "checksums": {}, "fingerprints": {}}
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(path.read_bytes())
            self._stored = {key: stored[key] for key in self._stored}
        self._fingerprints = {k: Fingerprint(*v) for k, v in self._stored["fingerprints"].items()}
        load_checksums(self._stored["checksums"])

    def identify_files(self, paths: Iterable[str]) -> dict[str, Fingerprint]:
        """Return the fingerprint of each file or URL. A new or changed file is read completely."""
        paths = list(dict.fromkeys(paths))
        threads = ThreadPoolExecutor(_THREAD_COUNT)
        try:
            checksums = list(threads.map(compute_input_checksum, paths))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        used_fingerprints = set(self._fingerprints.values())
        for path, checksum in zip(paths, checksums, strict=True):
            if checksum not in self._fingerprints:
                fingerprint = _compute_fingerprint(path)
                if fingerprint in used_fingerprints:
                    fingerprint = fingerprint._replace(modified=checksum)
                used_fingerprints.add(fingerprint)
                self._fingerprints[checksum] = fingerprint
        return {path: self._fingerprints[c] for path, c in zip(paths, checksums, strict=True)}

    def save(self, keeps_unused: bool) -> None:
        """Write the index if it has changed."""
        checksums = (self._stored["checksums"] if keeps_unused else {}) | list_requested_checksums()
        fingerprints = {key: list(value) for key, value in self._fingerprints.items()}
        values = {"format": _FORMAT, "checksums": checksums, "fingerprints": fingerprints}
        if values != self._stored:
            with suppress(OSError):
                self._path.parent.mkdir(exist_ok=True)
                write_text_atomically(self._path, json.dumps(values))


def compute_input_checksum(path: str) -> str:
    """Return the checksum of a file. That of a URL uses the server's version tag, if any."""
    if not is_url(path):
        try:
            return compute_checksum(path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
    fingerprint = _compute_fingerprint(path)
    if fingerprint.modified != "None":
        return compute_key(fingerprint)
    import fsspec

    with add_path_to_errors(path), fsspec.open(path, "rb") as file:
        digest = hashlib.sha256()
        while block := file.read(1 << 22):
            digest.update(block)
        return digest.hexdigest()[:16]


def _compute_fingerprint(path: str) -> Fingerprint:
    """Return a fingerprint from the two ends of a file or URL, and from its metadata."""
    if is_url(path):
        import fsspec

        with add_path_to_errors(path):
            file_system, name = fsspec.url_to_fs(path)
            info = file_system.info(name)
            tags = (info.get(key) for key in ("ETag", "mtime", "Last-Modified", "LastModified"))
            with file_system.open(name, "rb", block_size=_SAMPLED_BYTES) as file:
                return Fingerprint(_hash_ends(file), str(next(filter(None, tags), None)))
    try:
        with Path(path).open("rb") as file:
            return Fingerprint(_hash_ends(file), str(Path(path).stat().st_mtime_ns))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _hash_ends(file: IO[bytes]) -> int:
    head, size = file.read(_SAMPLED_BYTES), file.seek(0, 2)
    file.seek(max(size - _SAMPLED_BYTES, 0))
    return int.from_bytes(hashlib.sha256(b"%d" % size + head + file.read()).digest()[:8]) >> 2
