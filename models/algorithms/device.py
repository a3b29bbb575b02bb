"""Choosing the device on which Keras runs."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from showerproof.errors import WorkError

__all__ = ["configure_backend", "get_device", "has_bfloat16", "use_device", "use_full_precision"]

_MIN_BFLOAT16_CAPABILITY = 8


def use_device(device: str, thread_count: int = 1) -> str:
    """Set Keras up for 'cpu', 'gpu' or 'auto', and return the device that it will use.

    Call this before the first network is built: a process keeps its first choice.
    """
    available_device = _start_backend(device == "cpu", thread_count)
    if device == "gpu" and available_device != "gpu":
        raise WorkError(
            "the study says `device: gpu`, but Keras finds no GPU here. Ask for one under "
            "cluster.networks, install showerproof's `gpu` extra, or set device to auto"
        )
    return available_device


def configure_backend(thread_count: int = 1) -> None:
    """Set the environment variables that TensorFlow and JAX read on import."""
    # Fits share a GPU, so none may claim all its memory. A fixed number of threads keeps the
    # order of sums, and so the result, the same on every executor.
    for name, value in {
        "TF_CPP_MIN_LOG_LEVEL": "2",
        "TF_ENABLE_ONEDNN_OPTS": "1",  # off by default without AVX-512, where it speeds up the CNN
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "TF_NUM_INTRAOP_THREADS": str(thread_count),
        "TF_NUM_INTEROP_THREADS": "1",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }.items():
        os.environ.setdefault(name, value)


@contextmanager
def use_full_precision() -> Iterator[None]:
    """Turn off TF32, to which TensorFlow and JAX round float32 products on recent GPUs."""
    with ExitStack() as stack:
        if tensorflow := sys.modules.get("tensorflow"):
            config = tensorflow.config.experimental
            enable_tf32 = config.enable_tensor_float_32_execution
            stack.callback(enable_tf32, config.tensor_float_32_execution_enabled())
            enable_tf32(False)
        if jax := sys.modules.get("jax"):
            stack.enter_context(jax.default_matmul_precision("highest"))
        yield


@cache
def _start_backend(hide_gpus: bool, thread_count: int) -> str:
    configure_backend(thread_count)
    if hide_gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return get_device()


@cache
def get_device() -> str:
    """Return 'gpu' or 'cpu', whichever Keras uses."""
    return "cpu" if _get_gpu_capability() is None else "gpu"


@cache
def has_bfloat16() -> bool:
    """Return whether the device has bfloat16 instructions, and Keras's back end uses them."""
    import keras
    from llvmlite.binding import get_host_cpu_features

    if (capability := _get_gpu_capability()) is not None:
        return capability >= _MIN_BFLOAT16_CAPABILITY
    is_tensorflow = keras.backend.backend() == "tensorflow"
    return bool(is_tensorflow and get_host_cpu_features().get("avx512bf16"))


def _get_gpu_capability() -> int | None:
    """Return the major CUDA compute capability of Keras's GPU, or None if it has no GPU."""
    import keras

    backend = sys.modules[keras.backend.backend()]
    if backend.__name__ == "torch":
        return backend.cuda.get_device_capability()[0] if backend.cuda.is_available() else None
    if backend.__name__ == "jax":
        device = backend.devices()[0]
        if device.platform != "gpu":
            return None
        major_version = getattr(device, "compute_capability", "").partition(".")[0]
        return int(major_version) if major_version.isdigit() else 0
    gpus = backend.config.list_physical_devices("GPU")
    details = backend.config.experimental.get_device_details(gpus[0]) if gpus else {}
    return details.get("compute_capability", [0])[0] if gpus else None
