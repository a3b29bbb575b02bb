"""The programs that are installed apart from the package: finding them, and running them."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from showerproof.errors import InputError, WorkError

__all__ = ["Program", "describe_failure", "run_program", "stream_output"]

_LOG_TAIL_LENGTH = 600


class Program(NamedTuple):
    """A program from conda-forge, whose package has its name in lower case."""

    name: str
    executable_name: str

    def find_executable(self) -> Path:
        """Return the executable. Raise `InputError` with the install command if there is none.

        $SHOWERPROOF_<NAME> takes precedence over the PATH, this Python environment, and the conda
        environment showerproof-<name> beside it.
        """
        package, variable = self.name.lower(), f"SHOWERPROOF_{self.name.upper()}"
        name = os.environ.get(variable) or self.executable_name
        prefixes = Path(sys.prefix), Path(sys.prefix).parent / f"showerproof-{package}"
        directories = [*os.get_exec_path(), *(str(prefix / "bin") for prefix in prefixes)]
        if not (executable := shutil.which(name, path=os.pathsep.join(directories))):
            raise InputError(
                f"{self.name} was not found (searched for {name!r}). Install it with "
                f"`micromamba create -p DIR -c conda-forge {package}` and set "
                f"{variable}=DIR/bin/{self.executable_name}"
            )
        return Path(executable).resolve()


def run_program(
    command: Sequence[str | Path],
    directory: Path,
    environment: Mapping[str, str] | None = None,
    timeout: float = 600,
) -> str:
    """Run `command` in `directory` and return its stdout. Raise `WorkError` if it fails."""
    name = Path(command[0]).name
    try:
        completed_process = subprocess.run(
            command,
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise WorkError(f"{name} did not finish its setup in {timeout:g} s") from None
    except OSError as error:
        raise WorkError(f"cannot run {command[0]}: {error.strerror}") from error
    if completed_process.returncode:
        output = completed_process.stderr.strip() or completed_process.stdout
        raise WorkError(describe_failure(name, completed_process.returncode, output))
    return completed_process.stdout


@contextmanager
def stream_output(
    prepare_command: Callable[[str], Sequence[str | Path]],
    directory: Path,
    environment: Mapping[str, str] | None = None,
    benign_message: str | None = None,
) -> Iterator[IO[bytes]]:
    """Run a program, and yield what it writes to the path that `prepare_command` is given.

    Raise `WorkError` if the program fails, unless its log contains `benign_message`. The path is
    an anonymous pipe which, unlike a FIFO, closes when either process exits.
    """
    read_fd, write_fd = os.pipe()
    log_path = directory / "output.txt"
    with (
        os.fdopen(read_fd, "rb") as pipe_reader,
        os.fdopen(write_fd, "wb") as pipe_writer,
        log_path.open("w") as log_file,
    ):
        command = prepare_command(f"/dev/fd/{write_fd}")
        process = subprocess.Popen(
            command,
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
            pass_fds=[write_fd],
        )
        pipe_writer.close()
        name, problem = Path(command[0]).name, None
        try:
            yield pipe_reader
            process.wait()
        except InputError as error:
            problem = f"{name}'s HepMC output is invalid: {error}"
            with suppress(subprocess.TimeoutExpired):  # a crash truncates the last event
                process.wait(timeout=1)
        finally:
            status = process.poll()
            process.kill()
            process.wait()
    log_text = log_path.read_text(errors="replace") if status else ""
    if status and not (benign_message and benign_message in log_text):
        problem = describe_failure(name, status, log_text)
    if problem:
        raise WorkError(problem)


def describe_failure(name: str, exit_status: int, log_text: str) -> str:
    """Return the message for a program that failed, with the end of its log."""
    cause = f"failed with exit status {exit_status}"
    if exit_status < 0:
        cause = f"was ended by a signal ({signal.strsignal(-exit_status)})"
    plain_text = re.sub(r"\x1b\[[0-9;?]*\w", "", log_text)  # terminal control sequences
    return f"{name} {cause}: {plain_text.strip()[-_LOG_TAIL_LENGTH:]}".removesuffix(": ")
