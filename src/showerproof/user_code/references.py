"""References to users' functions, and the hash of the source that they visibly depend on."""

import ast
import hashlib
import importlib
import importlib.util
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from showerproof.errors import InputError, ShowerproofError

__all__ = [
    "LIBRARY_NAMES",
    "CodeReference",
    "check_user_code",
    "get_code_directory",
    "get_code_identity",
    "hash_source",
    "is_in_site_packages",
    "is_small_installed_package",
    "wrap_user_errors",
]

LIBRARY_NAMES = frozenset(
    {"__main__", "showerproof", "awkward", "cloudpickle", "coffea", "hist", "joblib", "keras"}
    | {"loky", "numba", "numpy", "pandas", "particle", "scipy", "sklearn", "uproot", "vector"}
)
"""Packages whose objects users' code shares with showerproof, wherever they are installed."""
_MAX_PACKAGE_FILES = 60
"""An installed package with more source files is a library, and not the user's own code."""


def check_user_code(reference: str) -> None:
    """Raise `InputError` unless `reference` is a valid module whose source contains the name."""
    hash_source(reference)
    module, _, name = reference.rpartition(":")
    if module.endswith(".py") and name.encode() not in Path(module).read_bytes():
        raise InputError(f"{reference}: the module has no function {name!r}")


def hash_source(reference: str) -> str:
    """Hash the module, its imports from its own directory, and small installed packages among them.

    Nothing is executed. What else the code reads is recorded when it runs.
    """
    with wrap_user_errors(reference):
        module = reference.rpartition(":")[0]
        if module.endswith(".py"):
            modules = _find_local_modules(Path(module))
            files = list(modules.values())
            imports = {
                n for m, f in modules.items() if f.suffix == ".py" for n in _list_imports(m, f)
            }
            for package in sorted({name.partition(".")[0] for name in imports} - modules.keys()):
                files += _list_installed_sources(package)
        elif spec := _find_module_spec(module):
            module_files = [Path(spec.origin)] if spec.has_location and spec.origin else []
            files = _list_installed_sources(module.partition(".")[0]) or module_files
        else:
            raise InputError(
                f"{reference}: {module}.py is not in the study file's directory, "
                f"and no module {module!r} is installed"
            )
        return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def get_code_identity(reference: str) -> tuple[str, str]:
    """Return the base name and source hash of `reference`, which do not depend on its directory."""
    return Path(reference).name, hash_source(reference)


def get_code_directory(reference: str) -> str:
    """Return the directory of a module that is referenced by its path, or "" if it is installed."""
    module = reference.rpartition(":")[0]
    return str(Path(module).parent) if module.endswith(".py") else ""


def is_in_site_packages(path: str) -> bool:
    """Return whether `path` belongs to a package that pip or conda installed."""
    return "/site-packages/" in path or "/dist-packages/" in path


def is_small_installed_package(name: str) -> bool:
    """Return whether the top-level package `name` is in site-packages and may be the user's own."""
    return bool(_list_installed_sources(name))


@contextmanager
def wrap_user_errors(reference: str) -> Iterator[None]:
    """Convert an exception from user code to a one-line `InputError` with its source location."""
    try:
        yield
    except ShowerproofError:
        raise
    except (Exception, SystemExit) as error:
        file = reference.rpartition(":")[0]
        frames = traceback.extract_tb(error.__traceback__)
        line_numbers = [frame.lineno for frame in frames if frame.filename == file]
        location = f", line {line_numbers[-1]}" if line_numbers else ""
        raise InputError(f"{reference}{location}: {type(error).__name__}: {error}") from error


def _find_module_spec(module: str) -> ModuleSpec | None:
    """Find a module without importing the packages that contain it."""
    package, *names = module.split(".")
    spec = importlib.util.find_spec(package)
    for name in names:
        if spec is None or spec.submodule_search_locations is None:
            break
        spec = PathFinder.find_spec(name, list(spec.submodule_search_locations)) or spec
    return spec


def _list_installed_sources(package: str) -> list[Path]:
    """Return the files of a small pure-Python package in site-packages, or none for any other."""
    if not package.isidentifier() or package in (*sys.stdlib_module_names, *LIBRARY_NAMES):
        return []
    spec = PathFinder.find_spec(package)
    if not (spec and spec.origin and is_in_site_packages(spec.origin)):
        return []
    files = [Path(spec.origin)]
    if spec.submodule_search_locations:
        paths = (p for p in files[0].parent.rglob("*") if p.suffix in (".py", ".so"))
        files = sorted(islice(paths, _MAX_PACKAGE_FILES + 1))
    return (
        files if len(files) <= _MAX_PACKAGE_FILES and all(f.suffix == ".py" for f in files) else []
    )


def _find_local_modules(file: Path) -> dict[str, Path]:
    """Return, by name, `file` and the modules in its directory that it imports, even indirectly."""
    importlib.invalidate_caches()
    modules, pending = {file.stem: file}, [file.stem]
    for importer in pending:
        for name in _list_imports(importer, modules[importer]):
            # A directory without __init__.py is a package too, but has no source of its own.
            parts = name.split(".")
            for count in range(1, len(parts) + 1):
                directory = file.parent.joinpath(*parts[: count - 1])
                spec = PathFinder.find_spec(parts[count - 1], [str(directory)])
                module = ".".join(parts[:count])
                if spec and spec.origin and module not in modules:
                    modules[module] = Path(spec.origin)
                    pending += [module] if spec.origin.endswith(".py") else []
    return dict(sorted(modules.items()))


def _list_imports(module: str, file: Path) -> Iterator[str]:
    """Yield the absolute name of everything that the source may import as a module."""
    package = module.split(".") if file.name == "__init__.py" else module.split(".")[:-1]
    for node in ast.walk(ast.parse(file.read_bytes(), str(file))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = package[: len(package) + 1 - node.level] if node.level else []
            prefix = [*parent, *filter(None, [node.module])]
            yield from (".".join([*prefix, alias.name]) for alias in node.names)


def _resolve_reference(reference: str, info: ValidationInfo) -> str:
    module, _, name = reference.rpartition(":")
    is_module_name = bool(re.fullmatch(r"[^\W\d]\w*(\.[^\W\d]\w*)*", module))
    if not name.isidentifier() or not (is_module_name or module.endswith(".py")):
        raise ValueError(f"expected module:name or file.py:name, found {reference!r}")
    if module == "__main__":
        raise ValueError("workers cannot import __main__; move the function to a separate module")
    directory = (info.context or {}).get("directory", Path())
    file = directory / Path(module if module.endswith(".py") else f"{module}.py").expanduser()
    if not (module.endswith(".py") or file.is_file()):
        return reference
    if file.stem in sys.stdlib_module_names or "." in file.stem:
        raise ValueError(f"{file.name} is not an importable module name; rename the file")
    return f"{file.absolute()}:{name}"


CodeReference = Annotated[str, AfterValidator(_resolve_reference)]
"""`module:name`. A module in the study file's directory resolves to `/absolute/path.py:name`."""
