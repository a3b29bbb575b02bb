"""Opening of local paths and URLs as byte streams or ROOT files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import urlsplit

import fsspec.compression
import fsspec.utils
import uproot

from showerproof.file_lists import is_url

if TYPE_CHECKING:
    import h5py

__all__ = [
    "HDF5_MAGIC",
    "PARQUET_MAGIC",
    "ROOT_MAGIC",
    "infer_compression",
    "open_bytes",
    "open_hdf5",
    "open_root",
]

HDF5_MAGIC, PARQUET_MAGIC, ROOT_MAGIC = b"\x89HDF", b"PAR1", b"root"


def infer_compression(path: str) -> str | None:
    """Return the compression that the extension of a file or of a URL's path implies."""
    compression: str | None = fsspec.utils.infer_compression(
        urlsplit(path).path if is_url(path) else path
    )
    return compression


@contextmanager
def open_bytes(path: str) -> Iterator[IO[bytes]]:
    """Open a file or URL as a byte stream, decompressed according to its extension."""
    with ExitStack() as stack:
        if is_url(path):
            stream = stack.enter_context(fsspec.open(path, "rb"))
        else:
            stream = stack.enter_context(Path(path).open("rb"))
        if compression := infer_compression(path):
            stream = stack.enter_context(fsspec.compression.compr[compression](stream, mode="rb"))
        yield stream


def open_root(path: str) -> uproot.ReadOnlyDirectory:
    """Open a ROOT file or URL. A colon in `path` is not treated as an object-path separator."""
    return uproot.open({path if is_url(path) else Path(path): None}, array_cache=None)


@contextmanager
def open_hdf5(path: str) -> "Iterator[h5py.File]":
    """Open an HDF5 file or URL, with the compression filters that public datasets use."""
    import h5py
    import hdf5plugin  # noqa: F401

    with open_bytes(path) as stream, h5py.File(stream) as file:
        yield file
