"""The choice of a pool of workers, by the executor's name and the resource class."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import psutil
from loky import cpu_count

from showerproof.engine.directory import OutputDirectory
from showerproof.engine.executors.batch_systems import BATCH_SYSTEMS
from showerproof.engine.executors.processes import IdleWorkers, ProcessPool
from showerproof.engine.executors.workers import check_worker_count
from showerproof.engine.pool import InProcessPool, Pool
from showerproof.engine.resources import ResourceClass, Resources
from showerproof.errors import InputError
from showerproof.spelling import suggest_name

if TYPE_CHECKING:
    from showerproof.engine.executors.job_scripts import JobTemplate

__all__ = ["Executor"]

_LOCAL_EXECUTORS = ("iterative", "futures", "dask")
_DEFAULT_BATCH_WORKERS = 20
_WORKER_BYTES, _TENSORFLOW_WORKER_BYTES = 700 << 20, 2 << 30
"""The peak memory of a local worker."""


@dataclass(frozen=True)
class Executor:
    """Where tasks run, and on at most how many workers. Neither changes a result."""

    name: str = "futures"
    workers: int | None = None

    def __post_init__(self) -> None:
        names = [*_LOCAL_EXECUTORS, *BATCH_SYSTEMS]
        if self.name not in names and ":" not in self.name:
            raise InputError(
                f"--executor {self.name}: neither an executor nor a scheduler's address; "
                + suggest_name(self.name, names)
            )
        check_worker_count(self.workers)

    @property
    def is_local(self) -> bool:
        """Whether the workers run on this machine."""
        return self.name in _LOCAL_EXECUTORS

    def create_job_template(
        self, resources: Resources, resource_class: ResourceClass
    ) -> "JobTemplate | None":
        """Return the template of the batch jobs, or None if the executor submits none."""
        if self.name not in BATCH_SYSTEMS:
            return None
        from showerproof.engine.executors.job_scripts import JobTemplate

        shares_gpu = resource_class == "networks" and resources.device == "gpu"
        return JobTemplate(self.name, resources.cluster, resource_class, shares_gpu)

    def check_resources(self, resources: Resources) -> None:
        """Raise `InputError` if the batch system is missing or rejects any class's options."""
        for resource_class in get_args(ResourceClass):
            if template := self.create_job_template(resources, resource_class):
                template.render_script(Path("logs"))
                if not shutil.which(command := template.system.submit_command):
                    raise InputError(f"--executor {self.name}: `{command}` is not on the PATH")

    def open_pool(
        self,
        resources: Resources,
        resource_class: ResourceClass,
        directory: OutputDirectory,
        idle_workers: IdleWorkers,
    ) -> Pool:
        """Start a pool for one resource class."""
        if template := self.create_job_template(resources, resource_class):
            from showerproof.engine.executors.batch import BatchPool

            worker_count, logs = self.workers or _DEFAULT_BATCH_WORKERS, directory.path / "logs"
            return BatchPool(template, worker_count, logs, directory.attempts_directory)
        if self.name == "iterative":
            return InProcessPool()
        worker_count = self._count_local_workers(resources, resource_class)
        if self.name == "futures":
            return ProcessPool(worker_count, idle_workers)
        from showerproof.engine.executors.dask import connect_to_scheduler, start_local_cluster

        if self.name != "dask":
            return connect_to_scheduler(self.name)
        if not idle_workers.cluster or idle_workers.cluster.worker_count != worker_count:
            idle_workers.close()
            idle_workers.cluster = start_local_cluster(worker_count)
        return idle_workers.cluster

    def _count_local_workers(self, resources: Resources, resource_class: ResourceClass) -> int:
        is_network = resource_class == "networks"
        worker_bytes = _TENSORFLOW_WORKER_BYTES if is_network else _WORKER_BYTES
        memory_limit: int = psutil.virtual_memory().available // worker_bytes
        worker_count = self.workers or max(1, min(cpu_count(), memory_limit))
        if is_network and resources.device != "cpu" and _has_gpu():
            return min(worker_count, resources.cluster.fits_per_gpu)
        return worker_count


def _has_gpu() -> bool:
    """Return whether NVIDIA's driver is present. Importing TensorFlow would take 700 MB."""
    return Path("/dev/nvidiactl").exists() and os.environ.get("CUDA_VISIBLE_DEVICES") != ""
