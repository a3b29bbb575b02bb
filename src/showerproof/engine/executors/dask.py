"""Dask pools: a local cluster, or a connection to an existing scheduler."""

import logging
import queue
import uuid
from contextlib import ExitStack

import dask
import distributed

from showerproof.engine.executors.workers import block_interrupts, kill_process_tree
from showerproof.engine.pool import SINGLE_THREAD_ENVIRONMENT, Call, TaskCompletion
from showerproof.errors import InputError, WorkError

__all__ = [
    "DASHBOARD_ADDRESS",
    "DaskPool",
    "LocalDaskPool",
    "connect_to_scheduler",
    "silence_dask_logging",
    "start_local_cluster",
]

DASHBOARD_ADDRESS = "127.0.0.1:0"
_LOCAL_CONFIG = {
    # Dask's default also sets MALLOC_TRIM_THRESHOLD_, with which every large array is mapped anew.
    "distributed.nanny.pre-spawn-environ": SINGLE_THREAD_ENVIRONMENT,
    "distributed.worker.profile.enabled": False,
}


class DaskPool:
    """A pool that submits calls to a Dask client. Results are files; Dask holds only the queue."""

    def __init__(self, client: distributed.Client, cleanup: ExitStack) -> None:
        self._client = client
        self._cleanup = cleanup
        self._pending_calls: dict[distributed.Future, str] = {}
        self._completed_futures: queue.SimpleQueue[distributed.Future] = queue.SimpleQueue()

    def submit(self, name: str, call: Call) -> None:
        future = self._client.submit(call, key=f"showerproof-{uuid.uuid4().hex}")
        self._pending_calls[future] = name
        future.add_done_callback(self._completed_futures.put)

    def wait(self, timeout: float) -> TaskCompletion | None:
        try:
            future = self._completed_futures.get(timeout=timeout)
        except queue.Empty:
            return None
        name = self._pending_calls.pop(future)
        if future.cancelled():
            raise WorkError("the connection to the Dask scheduler was lost")
        error = future.exception() if future.status == "error" else None
        future.release()
        if error and not isinstance(error, distributed.KilledWorker):
            raise error
        return TaskCompletion(name, worker_died=error is not None)

    def get_status_message(self) -> str:
        return "" if self._client.nthreads() else "the scheduler has no workers yet"

    def close(self) -> None:
        self._cleanup.close()


class LocalDaskPool(DaskPool):
    """A local cluster, which outlives a stage that leaves it idle."""

    def __init__(self, client: distributed.Client, cleanup: ExitStack, worker_count: int) -> None:
        super().__init__(client, cleanup)
        self.worker_count = worker_count
        """Zero once the cluster is shut down."""

    def close(self) -> None:
        if self._pending_calls:
            self.shut_down()

    def shut_down(self) -> None:
        """Stop the scheduler, and kill the workers."""
        self.worker_count = 0
        super().close()


def silence_dask_logging(cleanup: ExitStack) -> None:
    """Disable Dask's logging until `cleanup` is closed.

    Dask logs worker deaths as errors, although the task queue handles them.
    """
    for name in "distributed", "dask_jobqueue", "tornado", "bokeh":
        logger = logging.getLogger(name)
        cleanup.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL + 1)
    cleanup.enter_context(dask.config.set({"logging.distributed": "critical"}))


def start_local_cluster(worker_count: int) -> LocalDaskPool:
    """Start a local cluster. It uses TLS, because other local users can connect to loopback."""
    with ExitStack() as cleanup:
        silence_dask_logging(cleanup)
        cleanup.enter_context(dask.config.set(_LOCAL_CONFIG))
        with block_interrupts():
            cluster = distributed.LocalCluster(
                n_workers=worker_count,
                threads_per_worker=1,
                memory_limit=0,
                host="127.0.0.1",
                security=True,
                dashboard_address=DASHBOARD_ADDRESS,
                worker_dashboard_address=DASHBOARD_ADDRESS,
                silence_logs=logging.CRITICAL + 1,
            )
            cleanup.enter_context(cluster)
            client = cleanup.enter_context(distributed.Client(cluster, set_as_default=False))
            cleanup.callback(_kill_workers, cluster)
        return LocalDaskPool(client, cleanup.pop_all(), worker_count)


def connect_to_scheduler(address: str) -> DaskPool:
    """Connect to the scheduler at `address`, with the TLS settings in the user's Dask config."""
    with ExitStack() as cleanup:
        silence_dask_logging(cleanup)
        try:
            client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"--executor {address}: cannot connect to the scheduler: {error}"
            ) from error
        cleanup.enter_context(client)
        return DaskPool(client, cleanup.pop_all())


def _kill_workers(cluster: distributed.LocalCluster) -> None:
    """Kill the workers of `cluster`, and prevent their restart.

    Otherwise, a Dask nanny waits for its worker to finish its task, and restarts a dead worker.
    """
    for nanny in cluster.workers.values():
        nanny.process.on_exit = None
        if nanny.pid:
            kill_process_tree(nanny.pid)
