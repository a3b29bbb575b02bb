"""Generated events and a small completed study, cached for all test processes of a session."""

import fcntl
import os
import shutil

import pytest
import uproot
from hypothesis import settings
from support.studies import TINY_STUDY, run_cli
from threadpoolctl import threadpool_limits

from showerproof.engine.pool import SINGLE_THREAD_ENVIRONMENT
from showerproof.errors import InputError
from showerproof.jets.clustering import find_jets
from showerproof.jets.selection import select_jets
from showerproof.jets.settings import JetDefinition, Selection
from showerproof.samples.detector import DELPHES
from showerproof.samples.event_file import TREE_NAME, convert_event_branches
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.generators.herwig_setup import find_herwig
from showerproof.samples.generators.shard import ShardSettings
from showerproof.samples.generators.sherpa_card import SHERPA

# The test processes already fill the cores, and idle threads of OpenMP and BLAS spin.
os.environ.update(SINGLE_THREAD_ENVIRONMENT)
threadpool_limits(1)

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def create_cached_directory(tmp_path_factory):
    """A function of `(name, make)` that returns the directory `name`, filled by `make(directory)`.

    A file lock ensures that only one test process calls `make` for each `name`.
    """
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def create_directory(name, make):
        directory, completion_marker = root / name, root / f"{name}.done"
        with (root / f"{name}.lock").open("a+") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            if not completion_marker.exists():
                directory.mkdir(exist_ok=True)
                make(directory)
                completion_marker.touch()
        return directory

    return create_directory


@pytest.fixture(scope="session")
def higgs_file(create_cached_directory):
    """An event file of Pythia's H to bb events that pass the paper's selection."""
    shard_settings = ShardSettings(
        seed=5,
        label="signal",
        process={"pt": [300, 450]},
        shower={"generator": "pythia"},
        jets={},
        selection={},
        generation={},
    )
    directory = create_cached_directory(
        "higgs", lambda path: generate_shard(shard_settings, range(150), path / "events.root")
    )
    return directory / "events.root"


@pytest.fixture(scope="session")
def higgs_events(higgs_file):
    """The events in `higgs_file`."""
    with uproot.open(higgs_file) as file:
        return convert_event_branches(file[TREE_NAME].arrays())


@pytest.fixture(scope="session")
def real_jets(higgs_events):
    """All jets of `higgs_events` with pT above 100 GeV: Higgs jets and recoiling QCD jets."""
    assert len(select_jets(higgs_events, JetDefinition(), Selection()).jets) > 40
    return find_jets(higgs_events, 1.0, 100.0)


@pytest.fixture(scope="session")
def completed_study(create_cached_directory):
    """A directory with `tiny.yaml` and its results in `out`. Tests must not modify it."""

    def run_study(directory):
        (directory / "tiny.yaml").write_text(TINY_STUDY)
        result = run_cli("run", "tiny.yaml", "--out", "out", cwd=directory)
        assert result.returncode == 0, result.stderr
        (directory / "stdout.txt").write_text(result.stdout)
        (directory / "stderr.txt").write_text(result.stderr)

    return create_cached_directory("completed_study", run_study)


@pytest.fixture
def study_copy(completed_study, tmp_path):
    """A writable copy of `completed_study`, at a path with spaces, non-ASCII and glob syntax."""
    return shutil.copytree(completed_study, tmp_path / "my étude [1]")


def require_program(find_program):
    """Return `find_program()`. If the program is missing, skip the test, or fail it in CI."""
    try:
        return find_program()
    except InputError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def herwig():
    """The Herwig installation."""
    return require_program(find_herwig)


@pytest.fixture(scope="session")
def sherpa():
    """Sherpa's executable."""
    return require_program(SHERPA.find_executable)


@pytest.fixture(scope="session")
def delphes():
    """Delphes's executable."""
    return require_program(DELPHES.find_executable)
