"""Construction of dask-jobqueue clusters and jobs, with safe defaults for unset options."""

import copy
import re
import shlex
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import dask
from dask.utils import parse_bytes

from showerproof.engine.executors.batch_systems import BATCH_SYSTEMS
from showerproof.engine.executors.dask import DASHBOARD_ADDRESS
from showerproof.engine.executors.walltime import DEFAULT_WALLTIMES
from showerproof.engine.pool import SINGLE_THREAD_ENVIRONMENT
from showerproof.engine.resources import Cluster, ResourceClass
from showerproof.errors import InputError

__all__ = ["JobTemplate"]

_GB_PER_WORKER = 4
_SCHEDULER_OPTIONS = ("scheduler_options", "shared_temp_directory", "silence_logs")
_LIST_OPTIONS = {
    "job_script_prologue": "env_extra",
    "worker_extra_args": "extra",
    "job_extra_directives": "job_extra",
    "job_directives_skip": "header_skip",
}
"""Each option's deprecated name, which dask-jobqueue ignores when the current name has a value."""


class JobTemplate:
    """A template for the batch jobs of one resource class.

    In order of precedence, options come from the study, Dask's configuration files and the
    defaults in this class.
    """

    def __init__(
        self, system: str, cluster: Cluster, resource_class: ResourceClass, shares_gpu: bool
    ) -> None:
        self.system = BATCH_SYSTEMS[system]
        self._cluster_class = getattr(_import_dask_jobqueue(), self.system.cluster_class_name)
        self._key_path = f"cluster.{resource_class}"
        self._study_options: dict[str, Any] = {
            key.replace("-", "_"): value
            for key, value in cluster.get_options(resource_class).items()
            if value is not None
        }
        self._config_name = self._study_options.get("config_name", system)
        self.default_walltime_notice = ""
        """A message for the user if the jobs have the default walltime, and otherwise empty."""
        with self._convert_option_errors():
            self._options = self._merge_options(resource_class)
            self.system.check_options(self._options)
            self._set_cores_and_memory(cluster.fits_per_gpu if shares_gpu else 1)
            self._set_walltime(DEFAULT_WALLTIMES[resource_class])
        self.workers_per_job: int = self._options["processes"]

    def start_scheduler(self, secrets_directory: Path) -> Any:
        """Start a cluster with no jobs. Workers must have a TLS key from `secrets_directory`."""
        scheduler_options = {
            "dashboard_address": DASHBOARD_ADDRESS,
            **(self._get_option("scheduler_options") or {}),
        }
        if not (self._get_option("interface") or {"host", "interface"} & scheduler_options.keys()):
            scheduler_options["host"] = socket.gethostname()
        security_options = {"security": True, "shared_temp_directory": str(secrets_directory)}
        options = {
            **security_options,
            **self._build_options([]),
            "scheduler_options": scheduler_options,
        }
        return self._cluster_class(**options)

    def create_job(self, address: str, name: str, log_path: Path, security: Any = None) -> Any:
        """Return an unsubmitted job whose workers connect to the scheduler at `address`."""
        prologue = [
            f"exec >>{shlex.quote(str(log_path))} 2>&1",
            *(f"export {key}={value}" for key, value in SINGLE_THREAD_ENVIRONMENT.items()),
        ]
        with self._convert_option_errors():
            options = self._build_options(prologue)
            options = {key: options[key] for key in options if key not in _SCHEDULER_OPTIONS}
            options["security"] = security and _quote_tls_paths(security)
            job = self._cluster_class.job_cls(address, name=name, **options)
            self.system.adapt_job(job)
        return job

    def render_script(self, log_directory: Path) -> str:
        """Return the job script, with placeholders for values that require a running scheduler."""
        job = self.create_job("tls://SCHEDULER:PORT", "NAME", log_directory / "NAME.log")
        return str(job.job_script())

    def _merge_options(self, resource_class: ResourceClass) -> dict[str, Any]:
        options = dict(self._study_options)
        for key in "resource_spec", "shebang", "disk", "walltime", "parallel_environment":
            if (value := self._get_option(key)) is not None:
                options[key] = value
        for key, deprecated_key in _LIST_OPTIONS.items():
            if key in options and deprecated_key in options:
                raise ValueError(f"{deprecated_key} is the deprecated name of {key}; set only one")
            value = options.pop(deprecated_key, None) or self._get_option(key)
            value = value or self._get_option(deprecated_key) or []
            options[key] = [value] if isinstance(value, str) else value
        options["log_directory"] = self._get_option("log_directory")
        options["python"] = self._get_option("python") or shlex.quote(sys.executable)
        options.setdefault("job_name", self._get_option("name") or f"showerproof-{resource_class}")
        for key in "queue", "account", "job_name", "parallel_environment":
            if not re.fullmatch(r"""[^\s'"]*|"[^"]*"|'[^']*'""", str(options.get(key))):
                raise ValueError(f"{key}: {options[key]!r} would not be one word in a directive")
        # The batch system enforces the memory limit. Dask would pause a worker indefinitely when
        # it approaches the limit.
        options["worker_extra_args"] = [
            *("--memory-limit", "0", "--no-dashboard", "--dashboard-address", DASHBOARD_ADDRESS),
            *options["worker_extra_args"],
        ]
        return options

    def _set_cores_and_memory(self, default_count: int) -> None:
        counts = {key: self._get_option(key) for key in ("cores", "processes")}
        for key, count in counts.items():
            if count is not None and (type(count) is not int or count < 1):
                raise ValueError(f"{key}: {count!r} is not a positive integer")
        core_count = counts["cores"] or max(counts["processes"] or 1, default_count)
        process_count = counts["processes"] or core_count
        if process_count > core_count:
            raise ValueError(f"processes: {process_count} exceeds cores, which is {core_count}")
        memory = self._get_option("memory") or f"{_GB_PER_WORKER * core_count}GB"
        self._options |= {"cores": core_count, "processes": process_count}
        self._options["memory"] = _parse_memory(memory)

    def _set_walltime(self, default_walltime: str) -> None:
        if not (syntax := self.system.walltime_syntax):
            return
        options = self._options
        is_default = "walltime" not in options
        options["walltime"] = syntax.format_walltime(options.get("walltime", default_walltime))
        requests = [*options["job_extra_directives"], options.get("resource_spec", "")]
        directive = syntax.directive_prefix + options["walltime"]
        if any(re.search(syntax.directive_pattern, request) for request in requests):
            options["job_directives_skip"] = [*options["job_directives_skip"], directive]
        if is_default and not any(text in directive for text in options["job_directives_skip"]):
            self.default_walltime_notice = (
                f"{self._key_path}.walltime is not set, so each job requests {default_walltime}."
            )

    def _build_options(self, prologue: list[str]) -> dict[str, Any]:
        """Return dask-jobqueue's options, with `prologue` before the user's prologue."""
        options = dict(self._options)
        options["job_script_prologue"] = [*prologue, *options["job_script_prologue"]]
        self.system.adapt_options(options)
        return options

    def _get_option(self, key: str) -> Any:
        """Return the value in the study or in the user's Dask configuration, or None."""
        if key in self._study_options:
            return self._study_options[key]
        path = f"jobqueue.{self._config_name}.{key}"
        value = dask.config.get(path, None)
        if value == dask.config.get(path, None, config=dask.config.merge(*dask.config.defaults)):
            # This is dask-jobqueue's default, unless a file or an environment variable repeats it.
            return dask.config.get(path, None, config=dask.config.collect()) if value else None
        return value

    @contextmanager
    def _convert_option_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise InputError(f"{self._key_path}: {error}") from error
        except (TypeError, AttributeError, KeyError) as error:
            cause = str(error).removeprefix("Job.__init__() got an ")
            raise InputError(
                f"{self._key_path}: dask-jobqueue rejected the options: {cause}"
            ) from error


def _parse_memory(memory: Any) -> int:
    with suppress(ValueError):
        if (byte_count := parse_bytes(str(memory))) >= 2**20:
            return int(byte_count)
    raise ValueError(f"memory: {memory!r} is not a size of at least 1 MiB, such as 8GB")


def _quote_tls_paths(security: Any) -> Any:
    """Return a copy of `security` with shell-quoted TLS file paths.

    dask-jobqueue inserts the paths into the job script without quoting them.
    """
    quoted_security = copy.copy(security)
    for name in "tls_ca_file", "tls_worker_cert", "tls_worker_key":
        setattr(quoted_security, name, shlex.quote(getattr(security, name)))
    return quoted_security


@cache
def _import_dask_jobqueue() -> ModuleType:
    """Import dask_jobqueue, and restore the SIGINT handler.

    The import installs a handler that exits with status 0 on Ctrl-C.
    """
    handler = signal.getsignal(signal.SIGINT)
    module = import_module("dask_jobqueue")
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handler)
    return module
