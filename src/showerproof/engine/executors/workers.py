"""Helpers that executors use to configure, start and terminate worker processes."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from showerproof.errors import InputError

__all__ = ["block_interrupts", "check_worker_count", "kill_process_tree"]


def check_worker_count(worker_count: int | None) -> None:
    """Raise `InputError` if `worker_count` is less than 1."""
    if worker_count is not None and worker_count < 1:
        raise InputError(f"--workers {worker_count}: expected at least 1 worker")


@contextmanager
def block_interrupts() -> Iterator[None]:
    """Defer SIGINT (Ctrl-C) until the block exits.

    Processes started in the block inherit the signal mask and never receive SIGINT. The driver
    terminates them instead.
    """
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def kill_process_tree(pid: int) -> None:
    """Kill the process `pid` and all its descendants."""
    with suppress(psutil.NoSuchProcess):
        root_process = psutil.Process(pid)
        for process in [*root_process.children(recursive=True), root_process]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
