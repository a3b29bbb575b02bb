"""Execution of users' code, in which each reference has its own copy of the user's modules.

A reference's modules are in `sys.modules` only while its code runs. It therefore never sees a
module that a notebook imported before an edit, or one of the same name from another directory.
"""

import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

from showerproof.errors import InputError
from showerproof.user_code.dependencies import Dependencies, find_changed_dependency
from showerproof.user_code.references import (
    LIBRARY_NAMES,
    get_code_directory,
    hash_source,
    is_small_installed_package,
    wrap_user_errors,
)
from showerproof.user_code.tracing import Trace, is_user_file

__all__ = ["get_dependencies", "load_user_code", "refresh_user_code", "run_user_code"]

_LOCK = threading.RLock()
_SERIAL_NUMBERS = count()


class _LoadedCode:
    """The modules of one reference, and what they have read."""

    def __init__(self, reference: str, source_hash: str) -> None:
        self.source_hash, self.serial_number = source_hash, next(_SERIAL_NUMBERS)
        self.trace = Trace(get_code_directory(reference))
        self.modules: dict[str, ModuleType] = {}
        self.search_paths = [*filter(None, [get_code_directory(reference)])]
        """The directories that it needs in `sys.path`, including those that it added itself."""
        package = reference.rpartition(":")[0].partition(".")[0]
        self.installed_package = package if is_small_installed_package(package) else None
        self.is_running = False


_loaded_code: dict[str, _LoadedCode] = {}


def refresh_user_code(reference: str) -> int:
    """Forget the code's modules if anything that they read has changed.

    Return a number that changes whenever that happens.
    """
    with _LOCK:
        code, source_hash = _loaded_code.get(reference), hash_source(reference)
        if code and code.is_running:
            return code.serial_number
        if (
            not code
            or code.source_hash != source_hash
            or find_changed_dependency(code.trace.get_dependencies(), reference)
        ):
            code = _loaded_code[reference] = _LoadedCode(reference, source_hash)
        return code.serial_number


def get_dependencies(reference: str) -> Dependencies:
    """Return what the code has read in this process since it last changed."""
    return _loaded_code[reference].trace.get_dependencies()


@contextmanager
def run_user_code(reference: str, traces_calls: bool = True) -> Iterator[None]:
    """Give the block the modules of `reference`, record what it reads, and convert its errors."""
    with _LOCK, wrap_user_errors(reference):
        if reference not in _loaded_code:
            refresh_user_code(reference)
        code = _loaded_code[reference]
        with _use_modules(code), code.trace.observe(traces_calls):
            yield


def load_user_code(reference: str, is_fresh: bool = False) -> Callable[..., Any]:
    """Return the function or class that `reference` names. Call this within `run_user_code`.

    With `is_fresh`, its modules are executed again, so that no state remains from an earlier call.
    """
    module, _, name = reference.rpartition(":")
    if is_fresh:
        _remove_user_modules(_loaded_code[reference])
    imported = importlib.import_module(Path(module).stem if module.endswith(".py") else module)
    attribute: object = getattr(imported, name, None)
    if not callable(attribute):
        raise InputError(f"{reference}: the module has no function {name!r}")
    return attribute


@contextmanager
def _use_modules(code: _LoadedCode) -> Iterator[None]:
    if code.is_running:
        yield
        return
    caller_modules, caller_paths = _remove_user_modules(code), list(sys.path)
    sys.modules.update(code.modules)
    sys.path[:0] = code.search_paths
    code.is_running = True
    try:
        yield
    finally:
        code.is_running = False
        code.modules = _remove_user_modules(code)
        code.search_paths = list(
            dict.fromkeys(p for p in sys.path if p in code.search_paths or p not in caller_paths)
        )
        sys.path[:] = caller_paths
        sys.modules.update(caller_modules)


def _remove_user_modules(code: _LoadedCode) -> dict[str, ModuleType]:
    """Remove the user's packages from `sys.modules`, except any that has compiled modules."""
    locations = {name: _get_location(module) for name, module in sys.modules.copy().items()}
    packages = {
        name for name, path in locations.items() if "." not in name and path and is_user_file(path)
    }
    packages = (packages | {code.installed_package or ""}) - LIBRARY_NAMES - sys.stdlib_module_names
    packages -= {name.partition(".")[0] for name, path in locations.items() if path.endswith(".so")}
    return {name: sys.modules.pop(name) for name in locations if name.partition(".")[0] in packages}


def _get_location(module: ModuleType) -> str:
    """Return the module's file or a namespace package's directory, but load no lazy module."""
    is_module = issubclass(type(module), ModuleType)  # cffi's objects only claim to be modules
    attributes = object.__getattribute__(module, "__dict__") if is_module else {}
    if isinstance(file := attributes.get("__file__"), str):
        return file
    is_namespace = type(attributes.get("__loader__")).__name__ == "NamespaceLoader"
    directories = getattr(attributes.get("__path__"), "_path", []) if is_namespace else []
    return f"{directories[0]}/" if directories else ""
