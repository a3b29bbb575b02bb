"""Progress reports."""

from typing import NamedTuple

__all__ = ["SILENT", "Monitor", "Progress", "format_duration"]


class Progress(NamedTuple):
    """The state of one stage."""

    stage: str
    done: int
    total: int
    item_name: str
    seconds_left: float | None = None
    status_message: str = ""

    def __str__(self) -> str:
        text = f"{self.stage}: {self.done:,} of {self.total:,} {self.item_name}"
        if self.seconds_left is not None and self.done < self.total:
            text += f", about {format_duration(self.seconds_left)} to go"
        return f"{text} ({self.status_message})" if self.status_message else text


class Monitor:
    """Receives progress reports. This base class discards them."""

    def update(self, progress: Progress) -> None:
        """Receive the state of a stage, when it changes and about once a second."""

    def log_message(self, message: str) -> None:
        """Receive a message for the user."""


SILENT = Monitor()


def format_duration(seconds: float) -> str:
    """Return a rounded duration with its unit.

    >>> [format_duration(s) for s in (20, 200, 20_000)]
    ['20 s', '3 min', '5.6 h']
    """
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
