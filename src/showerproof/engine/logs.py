"""The log files of tasks and batch jobs."""

import faulthandler
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

__all__ = ["read_log_tail", "redirect_output"]

_TAIL_LINE_COUNT = 12


def read_log_tail(log_path: Path) -> str:
    """Return the last lines of the log, indented for use in a message.

    If the log contains a fatal error, return the first lines of the last crash report instead.
    """
    text = log_path.read_text(errors="replace") if log_path.exists() else ""
    _, crash_header, crash_report = text.rpartition("Fatal Python error")
    if crash_header:
        excerpt = (crash_header + crash_report).splitlines()[:_TAIL_LINE_COUNT]
    else:
        excerpt = text.splitlines()[-_TAIL_LINE_COUNT:]
    return "\n".join(f"  {line[:300]}" for line in excerpt) or "  (empty)"


@contextmanager
def redirect_output(log_path: Path) -> Iterator[None]:
    """Redirect Python and C++ stdout and stderr, and any crash traceback, to `log_path`."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved_descriptors = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with log_path.open("a", buffering=1) as file, redirect_stdout(file), redirect_stderr(file):
        if not faulthandler.is_enabled():
            faulthandler.enable(2, all_threads=False)
        for descriptor in saved_descriptors:
            os.dup2(file.fileno(), descriptor)
        try:
            yield
        finally:
            for descriptor, saved_descriptor in saved_descriptors.items():
                os.dup2(saved_descriptor, descriptor)
                os.close(saved_descriptor)
