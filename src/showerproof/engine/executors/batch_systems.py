"""What each batch system needs in addition to the job scripts of dask-jobqueue."""

import math
import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar

from showerproof.engine.executors import job_states
from showerproof.engine.executors.walltime import WalltimeSyntax

__all__ = ["BATCH_SYSTEMS", "BatchSystem", "Options"]

Options = dict[str, Any]

_DEFAULT_PARALLEL_ENVIRONMENT = "smp"


class BatchSystem:
    """The commands and job-script conventions of a batch system."""

    cluster_class_name: ClassVar[str]
    """The name of the dask-jobqueue cluster class."""
    submit_command: ClassVar[str]
    job_id_pattern: ClassVar[str | None] = None
    """A regular expression for the group `job_id` in the output of `submit_command`.

    dask-jobqueue takes the first number, which may belong to a site's banner.
    """
    walltime_syntax: ClassVar[WalltimeSyntax | None] = None
    discard_output_directives: ClassVar[tuple[str, ...]] = ("-o /dev/null",)
    """Directives that suppress output files in the working directory. Each job has its own log."""
    query_job_states: Callable[[Sequence[Any]], dict[str, job_states.JobState]]

    def check_options(self, options: Options) -> None:
        """Raise `ValueError` if one of the user's `options` cannot take effect."""

    def adapt_options(self, options: Options) -> None:
        """Change dask-jobqueue's complete `options` in place. `memory` is in bytes."""
        if not options["log_directory"]:
            _add_directives(options, *self.discard_output_directives)

    def adapt_job(self, job: Any) -> None:
        """Change an unsubmitted dask-jobqueue job in place."""
        if self.job_id_pattern:
            job.job_id_regexp = self.job_id_pattern


class _Slurm(BatchSystem):
    cluster_class_name = "SLURMCluster"
    submit_command = "sbatch"
    job_id_pattern = r"(?m)(Submitted batch job |^(?=\d+(;\S+)?$))(?P<job_id>\d+)"
    walltime_syntax = WalltimeSyntax(
        "#SBATCH -t ", r"(^| )(-t|--time[= ])", r"(?i)\d+(:\d+)?|infinite|unlimited"
    )
    query_job_states = staticmethod(job_states.query_slurm)

    def check_options(self, options: Options) -> None:
        if any(re.search(r"(^| )(-M|--clusters?[= ])", d) for d in options["job_extra_directives"]):
            raise ValueError(
                "job_extra_directives: `squeue` and `scancel` would not find the jobs that "
                "--clusters submits; set the environment variable SLURM_CLUSTERS instead"
            )


class _HTCondor(BatchSystem):
    cluster_class_name = "HTCondorCluster"
    submit_command = "condor_submit"
    query_job_states = staticmethod(job_states.query_htcondor)

    def check_options(self, options: Options) -> None:
        if "walltime" in options:
            raise ValueError(
                "walltime: each HTCondor pool has its own attribute for the run time; set it in "
                "job_extra_directives, for example {+MaxRuntime: 86400}"
            )
        if options["job_extra_directives"] and isinstance(options["job_extra_directives"], list):
            raise ValueError("job_extra_directives: HTCondor takes a mapping of submit commands")

    def adapt_options(self, options: Options) -> None:
        directives = options["job_extra_directives"] or {}
        options["job_extra_directives"] = {"batch_name": options["job_name"], **directives}
        options["disk"] = options.get("disk") or "1GB"
        # dask-jobqueue joins the lines with semicolons, so a comment would hide all later lines.
        lines = shlex.join(options["job_script_prologue"])
        options["job_script_prologue"] = [f"eval \"$(printf '%s\\n' {lines})\""]

    def adapt_job(self, job: Any) -> None:
        job.executable = _get_shell(None if "condor_submit" in job.shebang else job.shebang)
        if job.cancel_command.split() == ["condor_rm"]:
            schedd_arguments = job_states.select_schedd_arguments(job.submit_command.split())
            job.cancel_command = " ".join(["condor_rm", *schedd_arguments])
        # condor_submit would expand the shell's `$(...)` as a macro.
        header, separator, arguments = job.job_script().rpartition("\nArguments = ")
        script = header + separator + re.sub(r"\$(?!\(DOLLAR\))", "$(DOLLAR)", arguments)
        job.job_script = lambda: script


class _Pbs(BatchSystem):
    cluster_class_name = "PBSCluster"
    submit_command = "qsub"
    job_id_pattern = r"(?m)^(?P<job_id>\d+(\[\])?(\.\S+)?) *$"
    walltime_syntax = WalltimeSyntax("#PBS -l walltime=", r"\bwalltime=", r"\d+(:\d+)?")
    discard_output_directives = ("-o /dev/null", "-j oe")
    query_job_states = staticmethod(job_states.query_pbs)

    def check_options(self, options: Options) -> None:
        if "memory" in options and options.get("resource_spec") and not _requests_memory(options):
            raise ValueError("memory: resource_spec replaces it; add `mem=` to resource_spec")

    def adapt_options(self, options: Options) -> None:
        super().adapt_options(options)
        _add_directives(options, f"-S {_get_shell(options.get('shebang'))}")
        if not options.get("resource_spec") and _is_torque(shutil.which("qstat")):
            megabytes = math.ceil(options["memory"] / 2**20)
            options["resource_spec"] = f"nodes=1:ppn={options['cores']},mem={megabytes}mb"


class _Lsf(BatchSystem):
    cluster_class_name = "LSFCluster"
    submit_command = "bsub"
    job_id_pattern = r"Job <(?P<job_id>\d+)>"
    walltime_syntax = WalltimeSyntax(
        "#BSUB -W ", r"(^| )-W[ \d]", r"\d+(:\d+)?(/\S+)?", has_seconds=False
    )
    query_job_states = staticmethod(job_states.query_lsf)

    def adapt_job(self, job: Any) -> None:
        super().adapt_job(job)
        if job.use_stdin:  # dask-jobqueue's redirection discards the reason for a rejection
            job.use_stdin, job.submit_command = False, """sh -c 'exec bsub <"$0"'"""


class _Sge(BatchSystem):
    cluster_class_name = "SGECluster"
    submit_command = "qsub"
    job_id_pattern = r"(?m)(Your job(-array)? |^(?=\d+(\.\S+)?$))(?P<job_id>\d+)"
    walltime_syntax = WalltimeSyntax("#$ -l h_rt=", r"\bh_rt=", r"(?i)\d+|\d*:\d*:\d*|infinity")
    query_job_states = staticmethod(job_states.query_sge)

    def adapt_options(self, options: Options) -> None:
        super().adapt_options(options)
        _add_directives(options, f"-S {_get_shell(options.get('shebang'))}")
        environment, slot_count = options.pop("parallel_environment", None), options["cores"]
        if environment or slot_count > 1:
            environment = environment or _DEFAULT_PARALLEL_ENVIRONMENT
            _add_directives(options, f"-pe {environment} {slot_count}")
        if not _requests_memory(options):
            megabytes_per_slot = math.ceil(options["memory"] / slot_count / 2**20)
            _add_directives(options, f"-l mem_free={megabytes_per_slot}M")


@cache
def _is_torque(qstat_path: str | None) -> bool:
    """Torque prints `Version: 6.1.3`. PBS Professional and OpenPBS print `pbs_version = 23.06`."""
    with suppress(job_states.QueryError):
        version_text = job_states.run_query([qstat_path, "--version"]) if qstat_path else ""
        return bool(re.search(r"(?im)^version:", version_text))
    return False


def _add_directives(options: Options, *directives: str) -> None:
    """Prepend each directive, unless the user skips it or sets the same single-valued flag."""
    for directive in reversed(directives):
        flag, existing = directive.split()[0], options["job_extra_directives"]
        is_overridden = flag != "-l" and flag in " ".join(existing).split()
        if not (is_overridden or any(text in directive for text in options["job_directives_skip"])):
            options["job_extra_directives"] = [directive, *existing]


def _requests_memory(options: Options) -> bool:
    requests = [options.get("resource_spec"), *options["job_extra_directives"]]
    return any(re.search(r"(mem|rss|virtual)\w*=", str(request)) for request in requests)


def _get_shell(shebang: str | None) -> str:
    """Return the path of the interpreter in `shebang`, for systems that ignore that line."""
    match = re.match(r"#! *(?:\S*/env +)?(\S+)", shebang or "#!/bin/bash")
    if not match:
        raise ValueError(f"shebang: {shebang!r} is not of the form #!INTERPRETER")
    return match[1] if "/" in match[1] else f"/bin/{match[1]}"


BATCH_SYSTEMS: dict[str, BatchSystem] = {
    "slurm": _Slurm(),
    "htcondor": _HTCondor(),
    "pbs": _Pbs(),
    "lsf": _Lsf(),
    "sge": _Sge(),
}
