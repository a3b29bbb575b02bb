"""Tests of the output directory's lock on file systems without flock."""

import errno
import fcntl
import os

import pytest

from showerproof.engine.directory import OutputDirectory, read_status
from showerproof.errors import InputError

CRAY_ENOTSUPP = 524


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, CRAY_ENOTSUPP])
def directory_without_flock(request, tmp_path, monkeypatch):
    """The output directory of a finished run, in which flock now fails."""

    def raise_error(*_):
        raise OSError(request.param, os.strerror(request.param))

    directory = OutputDirectory(tmp_path)
    with directory.lock_directory(), directory.record_run():
        (tmp_path / "study.yaml").write_text("seed: 1")
    monkeypatch.setattr(fcntl, "flock", raise_error)
    return tmp_path


def test_run_names_flock_and_remedy_and_keeps_stored_study(directory_without_flock):
    with (
        pytest.raises(InputError, match=r"flock failed: .*--out.*mount option"),
        OutputDirectory(directory_without_flock).lock_directory(),
    ):
        pass
    assert (directory_without_flock / "study.yaml").read_text().endswith("seed: 1")


def test_status_names_flock(directory_without_flock):
    with pytest.raises(InputError, match="flock failed"):
        read_status(directory_without_flock)
