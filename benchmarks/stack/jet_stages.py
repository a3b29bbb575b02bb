"""Comparisons of the stages from events to jets, features and images.

Each returns the baseline's seconds, showerproof's seconds and a description of its input.
"""

from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import standard_jets
from coffea import processor
from timing import time_alternating_calls

from showerproof.jets.images import build_jet_images
from showerproof.jets.observables import compute_observables
from showerproof.jets.settings import PAPER_FEATURES, Images
from showerproof.jets.substructure import Substructure
from showerproof.processors.jet_table import read_images, stack_columns
from showerproof.processors.jets import JetProcessor, join_tables, make_runner
from showerproof.processors.settings import Measurement
from showerproof.run import api
from showerproof.samples.event_file import TREE_NAME


def convert_to_awkward(jets):
    particles = jets.constituents
    momenta = standard_jets.build_momenta(*particles.p4.T.copy(), particles.pdg)
    return ak.unflatten(momenta, particles.counts)


def copy_without_cache(jets):
    """Return `jets` without the cached properties that an earlier round computed."""
    return replace(jets, constituents=replace(jets.constituents))


def compare_features(inputs):
    jets = inputs.jets
    baseline, showerproof = time_alternating_calls(
        partial(standard_jets.compute_features, convert_to_awkward(jets)),
        lambda: compute_observables(copy_without_cache(jets), PAPER_FEATURES),
    )
    features = np.column_stack(list(showerproof.result.values()))
    np.testing.assert_allclose(features, baseline.result, rtol=1e-6)
    description = f"{len(jets)} jets of {jets.constituents.counts.mean():.0f} constituents"
    return baseline.seconds, showerproof.seconds, description


def compare_images(inputs):
    jets = inputs.jets
    baseline, showerproof = time_alternating_calls(
        partial(standard_jets.build_images, convert_to_awkward(jets)),
        lambda: build_jet_images(Substructure(copy_without_cache(jets)), Images()),
    )
    assert_images_equal(showerproof.result, baseline.result)
    return baseline.seconds, showerproof.seconds, f"{len(jets)} jets"


def assert_images_equal(sparse_images, expected_images):
    dense_images = sparse_images.toarray().reshape(expected_images.shape)
    np.testing.assert_allclose(dense_images, expected_images, atol=1e-6)


def compare_processors(label, inputs, is_preselected=False):
    path = inputs.get_selected_event_file(label) if is_preselected else inputs.get_event_file(label)

    def run_processor(instance):
        runner = make_runner(processor.IterativeExecutor(status=False))
        with redirect_stdout(None), redirect_stderr(None):
            return runner({"all": [str(path)]}, instance, treename=TREE_NAME)

    baseline, showerproof = time_alternating_calls(
        partial(run_processor, standard_jets.BaselineProcessor()),
        partial(run_processor, JetProcessor(Measurement(images=Images()))),
    )
    chunks = [arrays for _, arrays in sorted(baseline.result["chunks"].items()) if arrays]
    expected_features, expected_images = map(np.concatenate, zip(*chunks, strict=True))
    table, cut_flow = join_tables(showerproof.result["all"]), showerproof.result["all"]["cut_flow"]
    np.testing.assert_allclose(stack_columns(table, PAPER_FEATURES), expected_features, rtol=1e-6)
    assert_images_equal(read_images(table, standard_jets.PIXEL_COUNT), expected_images)
    event_counts = ", ".join(str(row["events"]) for row in cut_flow.values())
    return baseline.seconds, showerproof.seconds, f"{event_counts} events in the cut flow"


def compare_hepmc_readers(label, inputs):
    path, output_file = inputs.get_hepmc_file(label), inputs.work_directory / "jets.parquet"
    baseline, showerproof = time_alternating_calls(
        partial(standard_jets.select_hepmc_jets, path),
        partial(api.write_jets, [path], output_file, workers=1),
    )
    jets = stack_columns(pq.read_table(output_file), ["event", "pt", "mass"])
    np.testing.assert_allclose(jets, baseline.result, rtol=1e-6)
    description = f"{len(jets)} jets from {path.stat().st_size / 1e6:.0f} MB"
    return baseline.seconds, showerproof.seconds, description


COMPARISONS = {
    "features": (compare_features, 10),
    "images": (compare_images, 10),
    "signal": (partial(compare_processors, "signal", is_preselected=True), 2),
    "signal-all": (partial(compare_processors, "signal"), 2),
    "qcd": (partial(compare_processors, "background"), 5),
    "hepmc": (partial(compare_hepmc_readers, "signal"), 2),
    "hepmc-qcd": (partial(compare_hepmc_readers, "background"), 2),
}
"""The function and the target ratio of each comparison."""
