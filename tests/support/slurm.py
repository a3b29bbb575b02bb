"""A real single-node Slurm cluster, in private namespaces with only a loopback interface."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from support.studies import wait_until

REQUIRED_PROGRAMS = ["slurmctld", "slurmd", "sbatch", "munged", "unshare", "nsenter", "ip"]

SLURM_CONF_TEMPLATE = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={directory}/munge.socket
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=1
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000 Gres=gpu:1
PartitionName=cpu Nodes=localhost Default=YES State=UP
PartitionName=gpu Nodes=localhost State=UP
PartitionName=closed Nodes=localhost State=DOWN
"""

# Without a second address, getaddrinfo treats the host as having no IPv4 configured.
STARTUP_SCRIPT = """\
set -e
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
munged --force --socket=$PWD/munge.socket --key-file=$PWD/munge.key --pid-file=$PWD/munge.pid \
    --log-file=$PWD/munge.log --seed-file=$PWD/munge.seed
slurmctld -D &
slurmd -D -N localhost &
touch started
wait
"""


def get_skip_reason():
    """Return the reason that Slurm cannot be started on this machine, or None if it can."""
    if missing_programs := [program for program in REQUIRED_PROGRAMS if not shutil.which(program)]:
        return f"Slurm is not installed (missing: {', '.join(missing_programs)})"
    if os.geteuid() or subprocess.run(["unshare", "--net", "true"], check=False).returncode:
        return "starting Slurm in a network namespace requires root"
    return None


class Slurm:
    """A callable that runs a command on the login node and returns its stdout."""

    def __init__(self, pid, directory):
        self.prefix = [
            "nsenter",
            f"--target={pid}",
            "--net",
            "--uts",
            "env",
            f"SLURM_CONF={directory}/slurm.conf",
        ]

    def __call__(self, *command):
        return subprocess.run(
            [*self.prefix, *command], capture_output=True, text=True, check=False
        ).stdout

    def list_jobs(self, *options):
        return self("squeue", "--noheader", "--format=%i", *options).split()


@contextmanager
def start_slurm():
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        directory.chmod(0o755)
        (directory / "slurm.conf").write_text(SLURM_CONF_TEMPLATE.format(directory=directory))
        (directory / "gres.conf").write_text("Name=gpu File=/dev/null\n")
        (directory / "munge.key").write_bytes(os.urandom(128))
        (directory / "munge.key").chmod(0o600)
        unshare_options = ["--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        with (directory / "daemons.log").open("w") as log_file:
            unshare_process = subprocess.Popen(
                ["unshare", *unshare_options, "sh", "-c", STARTUP_SCRIPT],
                cwd=directory,
                env={**os.environ, "SLURM_CONF": str(directory / "slurm.conf")},
                stdout=log_file,
                stderr=log_file,
            )
        try:
            wait_until((directory / "started").exists, 30)
            slurm = Slurm(unshare_process.pid, directory)
            wait_until(lambda: "idle" in slurm("sinfo", "--partition=cpu"), 60)
            yield slurm
        finally:
            child_processes = psutil.Process(unshare_process.pid).children()
            unshare_process.kill()
            unshare_process.wait()
            psutil.wait_procs(child_processes, 10)
