"""A pool of worker processes on the local machine."""

import os
import threading
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from loky import ProcessPoolExecutor

from showerproof.engine.executors.workers import block_interrupts, kill_process_tree
from showerproof.engine.pool import SINGLE_THREAD_ENVIRONMENT, Call, TaskCompletion

if TYPE_CHECKING:
    from showerproof.engine.executors.dask import LocalDaskPool

__all__ = ["IdleWorkers", "ProcessPool"]


@dataclass
class IdleWorkers:
    """Idle workers that the next stage reuses, which saves seconds of import time."""

    processes: list[ProcessPoolExecutor] = field(default_factory=list)
    cluster: "LocalDaskPool | None" = None

    def close(self) -> None:
        """Shut down all idle workers."""
        while self.processes:
            self.processes.pop().shutdown(kill_workers=True)
        if self.cluster:
            self.cluster.shut_down()


class ProcessPool:
    """A pool with one executor per worker, so that a worker's death affects no other call.

    loky spawns each worker as a new interpreter, which TensorFlow requires, and does not
    re-execute the user's script.
    """

    def __init__(self, max_workers: int, idle_workers: IdleWorkers | None = None) -> None:
        self._max_workers = max_workers
        self._queue: deque[tuple[str, Call]] = deque()
        self._idle_workers = IdleWorkers() if idle_workers is None else idle_workers
        self._keeps_idle_workers = idle_workers is not None
        self._running_calls: dict[Future[None], tuple[str, ProcessPoolExecutor]] = {}

    def submit(self, name: str, call: Call) -> None:
        self._queue.append((name, call))

    def wait(self, timeout: float) -> TaskCompletion | None:
        with block_interrupts():
            while self._queue and len(self._running_calls) < self._max_workers:
                name, call = self._queue.popleft()
                idle_processes = self._idle_workers.processes
                worker = idle_processes.pop() if idle_processes else _create_worker()
                try:
                    self._running_calls[worker.submit(call)] = name, worker
                except BrokenExecutor:
                    return TaskCompletion(name, worker_died=True)
        for future in wait(self._running_calls, timeout, FIRST_COMPLETED).done:
            name, worker = self._running_calls.pop(future)
            if isinstance(future.exception(), BrokenExecutor):
                return TaskCompletion(name, worker_died=True)
            self._idle_workers.processes.append(worker)
            future.result()
            return TaskCompletion(name)
        return None

    def get_status_message(self) -> str:
        return ""

    def close(self) -> None:
        for _, worker in self._running_calls.values():
            worker.shutdown(kill_workers=True)
        if not self._keeps_idle_workers:
            self._idle_workers.close()


def _create_worker() -> ProcessPoolExecutor:
    # loky treats memory growth of 300 MB as a leak and restarts the worker. TensorFlow alone
    # exceeds that limit.
    environment = {**SINGLE_THREAD_ENVIRONMENT, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
    return ProcessPoolExecutor(
        1, initializer=_start_driver_watchdog, initargs=(os.getpid(),), env=environment
    )


def _start_driver_watchdog(driver_pid: int) -> None:
    """Start a thread that kills this worker and its descendants when `driver_pid` exits."""

    def poll_driver() -> None:
        while os.getppid() == driver_pid:
            time.sleep(0.3)
        kill_process_tree(os.getpid())

    threading.Thread(target=poll_driver, daemon=True).start()
