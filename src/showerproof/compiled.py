"""The one way that inner loops are compiled."""

import hashlib
import itertools
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

import numba
from numba.core.bytecode import FunctionIdentity

__all__ = ["compile_inline", "compile_kernel"]

P = ParamSpec("P")
R = TypeVar("R")

_ARITHMETIC = {"error_model": "numpy", "fastmath": {"reassoc", "nsz", "contract"}}

# numba names compiled functions by a counter that starts afresh in each process. Kernels cached by
# two processes can then hold different code under one name (np.sort and np.argsort do), and crash.
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))  # noqa: SLF001


def compile_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile with numba. Sums may be reordered, so that they vectorise.

    The code is cached beside its source, or else in the user's cache, if either can be written.
    """
    compiled = numba.njit(**_ARITHMETIC)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
        # numba checks only the kernel's own file, though it inlines code from those it imports.
        index_file = compiled._cache._cache_file  # noqa: SLF001
        index_file._source_stamp = _hash_imported_sources(function.__code__.co_filename)  # noqa: SLF001
    return cast("Callable[P, R]", compiled)


def compile_inline(function: Callable[P, R]) -> Callable[P, R]:
    """A part of a kernel that allocates nothing, and so need not count references to its arrays."""
    return cast("Callable[P, R]", numba.njit(forceinline=True, _nrt=False, **_ARITHMETIC)(function))


@cache
def _hash_imported_sources(file: str) -> str:
    """Hash a module's source, and that of every module of this package that it imports."""
    paths, digest = [Path(file)], hashlib.sha256()
    for path in paths:
        digest.update(source := path.read_bytes())
        for name in re.findall(rb"^from showerproof\.([\w.]+) import", source, re.MULTILINE):
            imported = Path(__file__).parent.joinpath(*name.decode().split(".")).with_suffix(".py")
            if imported not in paths and imported.is_file():
                paths.append(imported)
    return digest.hexdigest()
