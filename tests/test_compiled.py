"""Tests of the kernel cache across processes, and of the numba internals that compiled.py uses."""

import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.bytecode import FunctionIdentity
from numba.core.errors import NumbaError

from showerproof import compiled
from showerproof.compiled import compile_inline

KERNEL_MODULE = """
import numpy as np
from showerproof.compiled import compile_kernel

@compile_kernel
def sort_values(x):
    return np.sort(x)

@compile_kernel
def argsort_values(x):
    return np.argsort(x)

def print_result(kernel):
    print(kernel(np.array([3.0, 1.0, 2.0])).tolist(), len(kernel.stats.cache_hits))
"""


def run_kernels(directory, *kernel_names, cache_home=None):
    """Call kernels in a new process, and return a line for each: its result and its cache hits."""
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment["XDG_CACHE_HOME"] = str(cache_home or directory / "home")
    calls = "; ".join(f"print_result({name})" for name in kernel_names)
    command = [sys.executable, "-c", f"from kernels import *; {calls}"]
    return subprocess.check_output(command, cwd=directory, env=environment, text=True)


def test_read_only_install_caches_kernels_of_two_processes_without_name_collision(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNEL_MODULE)
    unwritable_cache = tmp_path / "__pycache__"
    unwritable_cache.touch()  # not even root can create a file under a regular file
    assert run_kernels(tmp_path, "sort_values") == "[1.0, 2.0, 3.0] 0\n"
    assert run_kernels(tmp_path, "argsort_values") == "[1, 2, 0] 0\n"
    assert (
        run_kernels(tmp_path, "sort_values", "argsort_values") == "[1.0, 2.0, 3.0] 1\n[1, 2, 0] 1\n"
    )
    assert run_kernels(tmp_path, "argsort_values", cache_home=unwritable_cache) == "[1, 2, 0] 0\n"


def test_numba_draws_function_ids_from_randomly_offset_counter():
    @compile_inline  # never cached, so the ID is drawn in this process
    def add_one(x):
        return x + 1

    lower_id = next(FunctionIdentity._unique_ids)
    assert add_one(1) == 2
    upper_id = next(FunctionIdentity._unique_ids)
    descriptor = add_one.overloads[add_one.signatures[0]].fndesc
    assert lower_id < descriptor.uid < upper_id
    assert str(descriptor.uid) in descriptor.mangled_name
    # numba's own counter starts at 1. A random 48-bit offset is below 2^20 with probability 4e-9.
    assert descriptor.uid > 2**20


def test_compile_inline_rejects_allocating_function():
    def get_first_value(values):
        return values[0]

    def allocate_array(length):
        return np.empty(length).size

    assert compile_inline(get_first_value)(np.array([3.0])) == 3
    assert numba.njit(allocate_array)(3) == 3
    with pytest.raises(NumbaError):
        compile_inline(allocate_array)(3)


def test_edit_of_an_inlined_module_invalidates_the_cached_kernel(tmp_path):
    """The package is reduced to `compiled.py` and a helper, so that the test can edit it."""
    package = tmp_path / "showerproof"
    package.mkdir()
    (package / "__init__.py").touch()
    shutil.copy(compiled.__file__, package)
    (tmp_path / "kernels.py").write_text(
        f"{KERNEL_MODULE}\nfrom showerproof.helper import scale\n"
        "@compile_kernel\ndef scale_first(x):\n    return np.full(1, scale(x[0]))"
    )
    for factor, expected in (1, "[3.0] 0\n"), (1, "[3.0] 1\n"), (40, "[120.0] 0\n"):
        (package / "helper.py").write_text(
            "from showerproof.compiled import compile_inline\n"
            f"@compile_inline\ndef scale(x): return {factor} * x"
        )
        assert run_kernels(tmp_path, "scale_first") == expected
