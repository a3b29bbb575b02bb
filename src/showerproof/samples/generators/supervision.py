"""Running a generator in a child process, so that one that hangs or crashes can be stopped.

Pythia's C++ code never returns to Python while it loops, so no timeout works within its process.
"""

import ctypes
import os
import signal
import sys
import time
import traceback
from collections.abc import Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

import psutil

from showerproof.errors import InputError, ShowerproofError, WorkError
from showerproof.samples.records import Record
from showerproof.samples.veto_record import VetoRecord

__all__ = ["MAX_CPU_SECONDS_PER_EVENT", "StalledError", "supervise_generator"]

MAX_CPU_SECONDS_PER_EVENT = 60
"""This includes initialisation. The slowest ordinary event takes a few seconds."""
_PR_SET_PDEATHSIG = 1
_SEND_INTERVAL_SECONDS = 0.25
_POLL_SECONDS = 1.0
_MAX_POLL_COUNT = 1800
"""The limit for a generator that waits without using the CPU. A suspended job does not poll."""


class StalledError(InputError):
    """A generator completes no event. With the same seeds, a retry would stall again."""


def supervise_generator(
    records: Iterator[Record | None], veto_record: VetoRecord
) -> Generator[Record, None, None]:
    """Yield the records that a child process takes from `records`, and update `veto_record`."""
    receiver, sender = Pipe(duplex=False)
    if not (pid := os.fork()):
        receiver.close()
        _send_records(records, veto_record, sender)
    sender.close()
    child = psutil.Process(pid)
    try:
        while (message := _receive_message(receiver, child)) is not None:
            if isinstance(message, Exception):
                raise message
            completed_records, vetoed, audited = message
            veto_record.vetoed |= vetoed
            veto_record.audited |= audited
            yield from completed_records
    finally:
        receiver.close()
        for process in *child.children(recursive=True), child:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        os.waitpid(pid, 0)


def _send_records(
    records: Iterator[Record | None], veto_record: VetoRecord, sender: Connection
) -> NoReturn:
    try:
        if sys.platform == "linux":  # a stalled generator would not notice that its worker died
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        for group in _group_by_time(records):
            sender.send((group, veto_record.vetoed, veto_record.audited))
            veto_record.vetoed.clear()
            veto_record.audited.clear()
        sender.send(None)
    except ShowerproofError as error:
        sender.send(error)
    except Exception as error:  # noqa: BLE001
        os.write(2, traceback.format_exc().encode())
        sender.send(WorkError(f"{type(error).__name__}: {error}"))
    finally:
        os._exit(0)


def _group_by_time(records: Iterator[Record | None]) -> Iterator[list[Record]]:
    """Yield the records of each interval, since a message for each event would be slow."""
    group: list[Record] = []
    deadline = time.monotonic() + _SEND_INTERVAL_SECONDS
    for record in records:
        if record:
            group.append(record)
        if time.monotonic() > deadline:
            yield group
            group, deadline = [], time.monotonic() + _SEND_INTERVAL_SECONDS
    yield group


def _receive_message(receiver: Connection, child: psutil.Process) -> Any:
    start_seconds = None
    for _ in range(_MAX_POLL_COUNT):
        if receiver.poll(_POLL_SECONDS):
            try:
                return receiver.recv()
            except EOFError:
                raise WorkError("the generator crashed, or was killed") from None
        cpu_seconds = _measure_cpu_seconds(child)
        start_seconds = cpu_seconds if start_seconds is None else start_seconds
        if cpu_seconds - start_seconds > MAX_CPU_SECONDS_PER_EVENT:
            limit = f"{MAX_CPU_SECONDS_PER_EVENT} CPU-seconds"
            break
    else:
        limit = f"{_MAX_POLL_COUNT * _POLL_SECONDS:.0f} seconds"
    raise StalledError(f"the generator made no event in {limit}")


def _measure_cpu_seconds(child: psutil.Process) -> float:
    seconds = 0.0
    for process in child, *child.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds
