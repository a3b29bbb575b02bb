"""Observation of what users' code reads.

Python's audit hook reports each file that Python opens. Compiled libraries such as HDF5 and
onnxruntime open files unseen, so paths are also taken from the calls that the user's code makes.
"""

import importlib.util
import os
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from types import FrameType
from typing import Any

from showerproof.user_code.dependencies import Dependencies, read_state
from showerproof.user_code.references import is_in_site_packages

__all__ = ["Trace", "is_user_file"]

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_IGNORED_PREFIXES = tuple(
    f"{directory}/"
    for directory in (
        *("/proc", "/sys", "/dev", "/etc", "/run", "/usr/lib", "/usr/lib64", "/usr/share"),
        sysconfig.get_path("stdlib"),
        Path(sys.prefix, "share"),
        _PACKAGE_DIRECTORY,
        *(Path("~", name).expanduser() for name in (".cache", ".config", ".keras")),
    )
)
_EXISTENCE_TESTS = "exists", "is_file", "isfile"
_MAX_PATH_LENGTH = 4096

_active = threading.local()


def is_user_file(path: str) -> bool:
    """Return whether `path` belongs to neither the system, Python, showerproof nor a library."""
    return not (path.startswith(_IGNORED_PREFIXES) or is_in_site_packages(path))


class Trace:
    """What the code of one reference has read since it was last found unchanged."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._states: dict[str, str | None] = {}
        self._written_paths: set[str] = set()
        self._fixed_paths: set[str] = set()
        self._source_files: set[str] = set()
        self._seen_values: set[object] = set()

    def get_dependencies(self) -> Dependencies:
        """Return what was read, without the files that the code wrote itself."""
        states = {
            name: state
            for name, state in sorted(self._states.items())
            if os.path.abspath(name) not in self._written_paths  # noqa: PTH100
        }
        return Dependencies(
            directory=self._directory, states=states, fixed_paths=sorted(self._fixed_paths)
        )

    @contextmanager
    def observe(self, traces_calls: bool) -> Iterator[None]:
        """Record what this thread reads. `traces_calls` slows Python code down by about a third."""
        _install_audit_hook()
        previous_trace, previous_function = getattr(_active, "trace", None), sys.gettrace()
        _active.trace = self
        sys.settrace(self._record_call if traces_calls else previous_function)
        try:
            yield
        finally:
            sys.settrace(previous_function)
            _active.trace = previous_trace

    def record_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Record an audit event that opens a file or lists a directory."""
        if isinstance(arguments[0], int):
            return
        path = os.fsdecode(arguments[0] or ".")
        if event != "open":
            if "importlib" not in sys._getframe(2).f_code.co_filename:  # noqa: SLF001
                self._record_path(path.rstrip("/") + "/")
        elif arguments[2] & (os.O_WRONLY | os.O_CREAT):
            self._written_paths.add(os.path.abspath(path))  # noqa: PTH100
        elif "__pycache__" not in path:
            self._record_path(path)
        elif path.endswith(".pyc") and is_user_file(path):
            self._record_import(Path(path))

    def _record_import(self, bytecode_path: Path) -> None:
        with suppress(OSError, ValueError):
            source = importlib.util.source_from_cache(str(bytecode_path))
            self._record_path(source)
            # Python validates bytecode by the source's size and its mtime in whole seconds, so it
            # can miss an edit within the same second.
            if bytecode_path.stat().st_mtime_ns <= Path(source).stat().st_ctime_ns:
                bytecode_path.unlink()

    def _record_path(self, path: str) -> None:
        absolute_path = os.path.abspath(path)  # noqa: PTH100
        is_special = Path(path).exists() and not (path.endswith("/") or Path(path).is_file())
        if path in self._states or is_special or not is_user_file(absolute_path + "/"):
            return
        if path.endswith(".py"):
            self._source_files |= {path, absolute_path}
        self._states[path] = None  # reading the state opens the file again
        self._states[path] = read_state(path)

    def _record_call(self, frame: FrameType, _event: str, _argument: object) -> None:
        code, caller = frame.f_code, frame.f_back
        if code.co_filename in self._source_files and code not in self._seen_values:
            self._seen_values.add(code)
            constants = [value for value in code.co_consts if isinstance(value, str)]
            self._fixed_paths.update(c for c in constants if c.startswith("/") and c.count("/") > 1)
            self._record_values(constants)
        if caller is None or caller.f_code.co_filename not in self._source_files:
            return
        arguments = frame.f_locals if code.co_name != "<module>" else {}
        if code is os.getenv.__code__ or arguments.get("self") is os.environ:
            if isinstance(key := arguments.get("key"), str):
                self._states.setdefault(f"${key}", read_state(f"${key}"))
        else:
            self._record_values(arguments.values(), code.co_name in _EXISTENCE_TESTS)

    def _record_values(self, values: Iterable[object], includes_missing: bool = False) -> None:
        """Record the values that name files, including those in `*args` and `**kwargs`."""
        for value in values:
            items = (
                value.values()
                if type(value) is dict
                else value
                if type(value) is tuple
                else [value]
            )
            for item in islice(items, 20):
                with suppress(AttributeError, OSError, ValueError):  # a Path may be half built
                    path = str(item) if isinstance(item, str | Path) else ""
                    if 0 < len(path) < _MAX_PATH_LENGTH and (
                        includes_missing or path not in self._seen_values
                    ):
                        self._seen_values.add(path)
                        if includes_missing or Path(path).is_file():
                            self._record_path(path)


@cache
def _install_audit_hook() -> None:
    def record_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.listdir", "os.scandir") and (
            trace := getattr(_active, "trace", None)
        ):
            trace.record_event(event, arguments)

    sys.addaudithook(record_event)
