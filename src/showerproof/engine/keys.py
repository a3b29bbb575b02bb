"""Versioned keys of stored tasks."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from showerproof.hashing import compute_key

__all__ = ["TaskKind", "remove_version"]


class TaskKind(NamedTuple):
    """A kind of stored task. A change of code that changes its result must raise `version`."""

    name: str
    version: int

    def compute_key(self, *identity: object, class_versions: Sequence[int] = ()) -> str:
        """Return the key of the task with this identity.

        `class_versions` are those of the generator or process that the task runs. While all
        versions are 1, they add nothing to the identity, and the key is that of format 1.
        """
        versions = [self.version, *class_versions]
        return compute_key(*identity, *([self.name, versions] if max(versions) > 1 else []))

    def format_name(self, prefix: str, *identity: object) -> str:
        """Return a directory name whose version is a suffix, which `remove_version` removes.

        Without the suffix, the name identifies the input file for tasks that a new version of this
        one may leave unchanged.
        """
        return f"{prefix}-{compute_key(*identity)}" + (f"-v{self.version}" * (self.version > 1))


def remove_version(name: str) -> str:
    """Return a name from `TaskKind.format_name` as it was at version 1."""
    return re.sub(r"-v\d+$", "", name)
