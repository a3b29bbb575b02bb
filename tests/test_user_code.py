"""Tests of how users' modules are found, imported and reported."""

import sys

import pytest

from showerproof.errors import InputError
from showerproof.user_code.execution import load_user_code, refresh_user_code, run_user_code
from showerproof.user_code.references import hash_source


def call_user_code(reference):
    refresh_user_code(reference)
    with run_user_code(reference):
        return load_user_code(reference)()


@pytest.fixture
def write_files(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write_texts(texts):
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write_texts


@pytest.mark.parametrize(
    "statement",
    [
        "import helpers.deep.obs as obs",
        "from helpers.deep import obs",
        "from helpers.api import obs",
    ],
)
def test_directory_without_init_is_a_package(write_files, tmp_path, statement):
    write_files(
        {
            "mine.py": f"import numpy\n{statement}\ndef x(): return obs.SIGN * numpy.pi",
            "helpers/api.py": "from .deep import obs",
            "helpers/deep/obs.py": "SIGN = 1",
            "numpy/notes.txt": "",
        }
    )
    reference, numpy = f"{tmp_path}/mine.py:x", sys.modules["numpy"]
    first_hash = hash_source(reference)
    assert call_user_code(reference) == numpy.pi
    write_files({"helpers/deep/obs.py": "SIGN = -1"})
    assert hash_source(reference) != first_hash
    assert call_user_code(reference) == -numpy.pi
    assert sys.modules["numpy"] is numpy


@pytest.mark.parametrize(
    ("names", "source"),
    [
        (("obs_a", "obs_b"), "def x():\n import utils\n return utils.SIGN"),
        (("obs_a", "obs_b"), "import utils\ndef x(): return utils.SIGN"),
        (("obs", "obs"), "def x():\n from utils import SIGN\n return SIGN"),
    ],
)
def test_each_directory_gets_its_own_module(write_files, tmp_path, names, source):
    write_files({"a/utils.py": "SIGN = 1", "b/utils.py": "SIGN = -1"})
    write_files({f"a/{names[0]}.py": source, f"b/{names[1]}.py": source})
    references = [f"{tmp_path}/a/{names[0]}.py:x", f"{tmp_path}/b/{names[1]}.py:x"]
    assert [call_user_code(reference) for reference in references * 2] == [1, -1, 1, -1]


@pytest.mark.parametrize("source", ["import sys\ndef x(): sys.exit(0)", "x = 1\nraise SystemExit"])
def test_exit_in_user_code_is_an_error(write_files, tmp_path, source):
    write_files({"exits.py": source})
    reference = f"{tmp_path}/exits.py:x"
    with pytest.raises(InputError, match=r"exits\.py:x, line 2: SystemExit"):
        call_user_code(reference)
