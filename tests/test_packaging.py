"""The wheel, built from the source distribution as installers build it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.xdist_group("packaging")


def list_files(directory):
    """Return all files below `directory`. Unlike rglob, this follows the symbolic links."""
    paths = [path for path in directory.iterdir() if path.name != "__pycache__"]
    return [file for path in paths for file in (list_files(path) if path.is_dir() else [path])]


def build_distribution(kind, source_directory):
    code = f"from setuptools import build_meta; build_meta.build_{kind}('dist')"
    subprocess.run(
        [sys.executable, "-c", code], cwd=source_directory, check=True, capture_output=True
    )
    return next((source_directory / "dist").iterdir())


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    for name in "src", "analysis", "models", "processors", "run":
        ignored = shutil.ignore_patterns("*.egg-info", "__pycache__")
        shutil.copytree(ROOT / name, directory / name, symlinks=True, ignore=ignored)
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, directory)
    shutil.unpack_archive(build_distribution("sdist", directory), directory / "sdist")
    return build_distribution("wheel", next((directory / "sdist").iterdir()))


def test_wheel_contains_every_source_and_data_file(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info" not in name}
    files = list_files(ROOT / "src" / "showerproof")
    assert names == {str(path.relative_to(ROOT / "src")) for path in files}


def test_unpacked_wheel_reads_the_example_outside_the_checkout(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    code = (
        "import showerproof.run.cli as cli; from showerproof.run import api; print(cli.__file__); "
        "print(api.describe_run(api.load_study('example'), 'out', api.Executor()))"
    )
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True
    )
    assert output.startswith(str(tmp_path / "site"))
    assert "cnn: 20 fits (4 trainings, 5 folds), and 12 on a third of the jets" in output
