"""The worker pool protocol, and an implementation that runs calls in the current process."""

import os
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

__all__ = ["SINGLE_THREAD_ENVIRONMENT", "Call", "InProcessPool", "Pool", "TaskCompletion"]


SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)

Call = Callable[[], None]


class TaskCompletion(NamedTuple):
    """The outcome of a call: either it returned, or its worker died while running it."""

    name: str
    worker_died: bool = False


class Pool(Protocol):
    """A pool of workers, each of which runs one call at a time."""

    def submit(self, name: str, call: Call) -> None:
        """Enqueue `call` under `name`."""

    def wait(self, timeout: float) -> TaskCompletion | None:
        """Return the next completion, or None after about `timeout` seconds.

        An exception raised by the call is re-raised here.
        """

    def get_status_message(self) -> str:
        """Return the reason that queued calls are blocked, or an empty string if there is none."""

    def close(self) -> None:
        """Cancel all calls immediately, and terminate their processes and batch jobs."""


class InProcessPool:
    """A pool that runs each call synchronously in the current process, inside `wait`."""

    def __init__(self) -> None:
        self._queue: deque[tuple[str, Call]] = deque()

    def submit(self, name: str, call: Call) -> None:
        self._queue.append((name, call))

    def wait(self, timeout: float) -> TaskCompletion | None:  # noqa: ARG002
        name, call = self._queue.popleft()
        with _isolate_call():
            call()
        return TaskCompletion(name)

    def get_status_message(self) -> str:
        return ""

    def close(self) -> None:
        self._queue.clear()


@contextmanager
def _isolate_call() -> Iterator[None]:
    """Use one thread as a worker does, and restore the process-wide state that a task changes."""
    environment, random_state = dict(os.environ), random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    controller, module_count = ThreadpoolController(), len(sys.modules)
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)  # for the libraries that the call loads
    try:
        with controller.limit(limits=1):
            yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        random.setstate(random_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        if len(sys.modules) != module_count and not environment.keys() & SINGLE_THREAD_ENVIRONMENT:
            known_files = {library.filepath for library in controller.lib_controllers}
            for library in ThreadpoolController().lib_controllers:
                if library.filepath not in known_files:
                    library.set_num_threads(len(os.sched_getaffinity(0)))
