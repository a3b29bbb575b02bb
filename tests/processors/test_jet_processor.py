"""Tests of the coffea processor, and of the jet tables and histograms that it writes."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from coffea import processor

from showerproof.jets.settings import Images
from showerproof.processors.histograms import read_histograms
from showerproof.processors.jet_table import read_images
from showerproof.processors.jets import JetProcessor, make_runner, process_files
from showerproof.processors.measurement import measure_events
from showerproof.processors.settings import Measurement
from showerproof.samples.event_file import TREE_NAME

SETTINGS = Measurement(images=Images())


def test_chunked_runner_results_match_unchunked_measurement(higgs_file, higgs_events):
    runner = make_runner(processor.IterativeExecutor(status=False))
    runner.chunksize = 20
    fileset = {"higgs": [str(higgs_file)]}
    result = runner(fileset, JetProcessor(SETTINGS), treename=TREE_NAME)["higgs"]
    expected = measure_events(higgs_events, SETTINGS)
    without_histograms = measure_events(higgs_events, SETTINGS, fills_histograms=False)
    assert len(result["tables"]) > 1
    assert (
        pa.concat_tables(table for _, table in sorted(result["tables"].items())) == expected.table
    )
    assert (read_images(expected.table, 40) != read_images(without_histograms.table, 40)).nnz == 0
    assert result["cut_flow"] == expected.cut_flow
    assert result["histograms"]["mass"] == expected.histograms["mass"]


def test_stored_histograms_match_stored_jet_table(higgs_file, tmp_path):
    jet_count = process_files(
        [(higgs_file, range(5, 45), 1)], SETTINGS, tmp_path / "jets.parquet", tmp_path / "h.root"
    )
    table = pq.read_table(tmp_path / "jets.parquet")
    histograms = read_histograms(tmp_path / "h.root")
    assert jet_count == len(table) == 40
    assert table.schema.metadata[b"showerproof.format"] == b"1"
    expected, _ = np.histogram(table["mass"], 100, (110, 160), weights=table["weight"])
    np.testing.assert_allclose(histograms["mass"].values(), expected)
    image_sum = read_images(table, 40).sum(axis=0).reshape(40, 40, 3)
    np.testing.assert_allclose(
        histograms["image_neutral_pt"].values(), image_sum[:, :, 1].T, atol=1e-5
    )
    assert np.median(table["mass"]) == pytest.approx(130, abs=5)


def test_empty_event_batch_gives_empty_table_with_full_schema(higgs_events):
    empty_table = measure_events(higgs_events.take(np.empty(0, int)), SETTINGS).table
    expected_schema = measure_events(higgs_events, SETTINGS).table.schema
    assert (len(empty_table), empty_table.schema) == (0, expected_schema)
