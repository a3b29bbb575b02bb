"""Fixtures for the tests of readers and of LHE files."""

import gzip

import numpy as np
import pyarrow.parquet as pq
import pytest

from showerproof.run.api import write_jets
from showerproof.samples.processes.lhe_import import store_lhe
from showerproof.samples.processes.lhe_store import LheFile, LheStream


@pytest.fixture
def read_jets(tmp_path):
    """A function that returns the jet table of `file`: a path, or bytes to write to `name`."""

    def read_jet_table(file, *overrides, name="events.hepmc"):
        if isinstance(file, bytes):
            (tmp_path / name).write_bytes(file)
            file = tmp_path / name
        write_jets(file, tmp_path / "jets.parquet", overrides)
        return pq.read_table(tmp_path / "jets.parquet").to_pandas()

    return read_jet_table


@pytest.fixture
def make_stream(tmp_path):
    """A function that stores each LHE text as a file `name`, and returns their `LheStream`."""

    def store_lhe_texts(*texts, name="hard.lhe", uses_index_as_id=False):
        files = []
        for index, text in enumerate(texts):
            (directory := tmp_path / str(index)).mkdir(exist_ok=True)
            path, content = directory / name, text.encode()
            path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
            files.append(LheFile(str(path), directory, store_lhe(str(path), 1, directory)))
        return LheStream(files, uses_index_as_id)

    return store_lhe_texts


@pytest.fixture(scope="session")
def six_events(higgs_events):
    """Six complete Pythia events, each with a jet that passes the paper's kinematic cuts."""
    return higgs_events.take(np.arange(6))
