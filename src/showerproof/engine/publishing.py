"""Files with fixed names, such as `report.html`, and the record of which ones showerproof wrote.

A file is replaced or deleted only while it has the content that was written.
"""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from showerproof.checksums import compute_checksum
from showerproof.errors import InputError
from showerproof.files import write_atomically, write_text_atomically

__all__ = ["RECORD_FILE", "FileGroup", "PublishedFiles", "list_files", "stage_files"]

RECORD_FILE = "published.json"

_FORMAT = 1
_HEAD_BYTES = 64
_INCOMPLETE_GROUP = "incomplete"


class FileGroup(NamedTuple):
    """The published files of one step, such as a stage."""

    key: str | None
    """The identity of their content, or None if it is unknown."""
    names: Sequence[str] = ()
    tasks: Sequence[str] = ()
    """The directories of the stored tasks that the step used."""


class PublishedFiles:
    """The files that showerproof has written in one directory."""

    def __init__(self, directory: Path) -> None:
        self.directory, self._path = directory, directory / RECORD_FILE
        self.groups: dict[str, FileGroup] = {}
        self._versions: dict[str, list[list[str]]] = {}
        """For each name, the checksum and the first bytes of each content that it may have."""
        self.has_record = self._path.exists()
        if self.has_record:
            try:
                record = json.loads(self._path.read_bytes())
                self.groups = {name: FileGroup(*group) for name, group in record["groups"].items()}
                self._versions, version = dict(record["files"]), int(record["format"])
            except (ValueError, LookupError, TypeError, AttributeError):
                raise self._create_error(RECORD_FILE) from None
            if version > _FORMAT:
                raise InputError(f"{self._path}: the file was written by a newer showerproof")

    def adopt_files(self, group: str, key: str | None, names: Iterable[str]) -> None:
        """Treat files as showerproof's own. Format 1 directories have no record of them."""
        names = [name for name in names if (self.directory / name).is_file()]
        self._versions |= {name: [_describe_file(self.directory / name)] for name in names}
        self.groups[group] = FileGroup(key, names)

    def is_intact(self, name: str) -> bool:
        """Return whether a file exists and has the content that was written."""
        path = self.directory / name
        checksums = [checksum for checksum, _ in self._versions.get(name, [])]
        return bool(checksums) and path.is_file() and compute_checksum(path) in checksums

    def check_replaceable(self, names: Iterable[str]) -> None:
        """Raise `InputError` if writing one of these files would destroy a user's content."""
        for name in names:
            path = self.directory / name
            if (path.exists() or path.is_symlink()) and not (
                self.is_intact(name) or self._is_truncated(name)
            ):
                raise self._create_error(name)

    def publish_groups(
        self,
        groups: Mapping[str, FileGroup],
        sources: Mapping[str, Path],
        outdated_groups: Iterable[str] = (),
    ) -> None:
        """Replace and delete groups. A name without a source keeps its present file."""
        removed_groups = {*groups, *outdated_groups, _INCOMPLETE_GROUP}
        kept_groups = {name: g for name, g in self.groups.items() if name not in removed_groups}
        all_groups = kept_groups | dict(groups)
        names = {name for group in all_groups.values() for name in group.names}
        new_versions = {name: _describe_file(source) for name, source in sources.items()}
        written_names = [
            name
            for name, version in new_versions.items()
            if not (self.is_intact(name) and self._versions[name] == [version])
        ]
        deleted_names = sorted(self._versions.keys() - names)
        self.check_replaceable(written_names)
        if written_names or deleted_names:
            # If the process is killed here, the next one must recognise the old and the new files.
            for name in written_names:
                self._versions[name] = [*self._versions.get(name, []), new_versions[name]]
            self._save_record(kept_groups | {_INCOMPLETE_GROUP: FileGroup(None, [*self._versions])})
        for name in deleted_names:
            if self.is_intact(name):
                (self.directory / name).unlink()
            del self._versions[name]
        for name in written_names:
            (self.directory / name).parent.mkdir(exist_ok=True)
            with write_atomically(self.directory / name) as temporary_path:
                shutil.copyfile(sources[name], temporary_path)
            self._versions[name] = [new_versions[name]]
        self._save_record(all_groups)

    def _is_truncated(self, name: str) -> bool:
        """Return whether a file is only the first few bytes of what was written."""
        path = self.directory / name
        if not path.is_file() or path.stat().st_size >= _HEAD_BYTES:
            return False
        return any(
            head.startswith(path.read_bytes().hex()) for _, head in self._versions.get(name, [])
        )

    def _create_error(self, name: str) -> InputError:
        cause = (
            "has changed since showerproof wrote it"
            if name in self._versions
            else "is not showerproof's"
        )
        return InputError(
            f"{self.directory / name} {cause}, and would be overwritten. Move or delete it, or "
            "choose another directory with --out"
        )

    def _save_record(self, groups: dict[str, FileGroup]) -> None:
        self.groups, self.has_record = groups, True
        text = json.dumps(
            {"format": _FORMAT, "files": self._versions, "groups": groups}, sort_keys=True
        )
        if not self._path.exists() or self._path.read_text() != text:
            write_text_atomically(self._path, text)
        else:
            self._path.touch()  # `clean` keeps the tasks that are newer than this file


@contextmanager
def stage_files(published: PublishedFiles, group: str | None) -> Iterator[Path]:
    """Yield a temporary directory, and then publish its files, which may be in subdirectories.

    They replace `group`. Without one, each file is a group of its own.
    """
    try:
        published.directory.mkdir(parents=True, exist_ok=True)
        staging = tempfile.TemporaryDirectory(prefix=".showerproof-", dir=published.directory)
    except OSError as error:
        raise InputError(f"{published.directory}: cannot write there: {error.strerror}") from error
    with staging as staging_path:
        yield Path(staging_path)
        sources = list_files(Path(staging_path))
        groups = {group: list(sources)} if group else {name: [name] for name in sources}
        published.publish_groups(
            {g: FileGroup(None, names) for g, names in groups.items()}, sources
        )


def list_files(directory: Path) -> dict[str, Path]:
    """Return the files in `directory` and below it, by their relative paths."""
    paths = sorted(filter(Path.is_file, directory.rglob("*")))
    return {str(path.relative_to(directory)): path for path in paths}


def _describe_file(path: Path) -> list[str]:
    with path.open("rb") as file:
        return [compute_checksum(path, is_immutable=True), file.read(_HEAD_BYTES).hex()]
