"""The default walltimes, and their conversion to the format of each batch system."""

import math
import re
from typing import NamedTuple

from showerproof.engine.resources import ResourceClass

__all__ = ["DEFAULT_WALLTIMES", "WalltimeSyntax"]

DEFAULT_WALLTIMES: dict[ResourceClass, str] = {
    "generate": "04:00:00",
    "process": "04:00:00",
    "trees": "24:00:00",
    "networks": "24:00:00",
}
"""A fit is not checkpointed, and a full-size network takes about 8 hours on one core."""

_PORTABLE_PATTERNS = (r"(?:(\d+)[-:])?(\d+):(\d+):(\d+)", r"(\d+)-(\d+)(?::(\d+))?()")


class WalltimeSyntax(NamedTuple):
    """How the walltime is written in the job scripts of one batch system."""

    directive_prefix: str
    """The text before the value in the directive that dask-jobqueue writes."""
    directive_pattern: str
    """A regular expression that matches every spelling of that directive."""
    native_pattern: str
    """A regular expression for the system's own short formats, which need no conversion."""
    has_seconds: bool = True

    def format_walltime(self, walltime: object) -> str:
        """Return `walltime` in the system's format, rounded up. Raise `ValueError` if invalid."""
        text = str(walltime)
        for pattern in _PORTABLE_PATTERNS:
            if match := re.fullmatch(pattern, text):
                days, hours, minutes, seconds = (int(field or 0) for field in match.groups())
                minutes += 60 * (hours + 24 * days) + seconds // 60
                if self.has_seconds:
                    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds % 60:02}"
                minutes += math.ceil(seconds % 60 / 60)
                return f"{minutes // 60:02}:{minutes % 60:02}"
        if not re.fullmatch(self.native_pattern, text):
            raise ValueError(f"walltime: {walltime!r} is not of the form [DAYS-]HH:MM:SS")
        return text
