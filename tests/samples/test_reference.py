"""Tests of the reference sample and of the tool that reduces its events to jets."""

from itertools import product

import numpy as np
import pytest
from make_reference import reduce_to_jets

from showerproof.jets.observables import compute_observables
from showerproof.jets.selection import select_jets
from showerproof.jets.settings import PAPER_FEATURES
from showerproof.run import api
from showerproof.samples.event_file import read_event_file
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.generators.shard import ShardSettings
from showerproof.samples.labels import LABELS
from showerproof.samples.readers.event_files import read_provenance
from showerproof.samples.readers.reference import (
    REFERENCE_DIRECTORY,
    REFERENCE_PROCESS,
    REFERENCE_SEED,
    ReferenceShower,
    get_reference_file,
)

STUDY = api.load_study(REFERENCE_DIRECTORY / "study.yaml")


def read_shard_settings(path):
    provenance = read_provenance(str(path))
    return ShardSettings(**{key: provenance[key] for key in ShardSettings.pinned_keys})


def select_study_jets(events):
    return select_jets(events, STUDY.jets, STUDY.selection).jets


def test_reduce_to_jets_preserves_observables(higgs_events):
    observable_names = [*PAPER_FEATURES, "pt", "n_constituents", "n_charged", "n_b_hadrons"]
    reduced_events = reduce_to_jets(higgs_events, STUDY)
    expected, actual = (
        compute_observables(select_study_jets(events), observable_names)
        for events in (higgs_events, reduced_events)
    )
    for name in observable_names:
        np.testing.assert_allclose(actual[name], expected[name], rtol=1e-3, err_msg=name)
    assert len(reduced_events.particles.pdg) < len(higgs_events.particles.pdg) / 3
    # The stored momenta are those of the B hadrons, not of their ghosts.
    assert (reduced_events.b_hadrons.pt_y_phi[:, 0] > 0.1).all()


def test_reference_sample_is_within_size_limit():
    assert sum(path.stat().st_size for path in REFERENCE_DIRECTORY.iterdir()) <= 15e6


def test_reference_constants_match_the_reference_study():
    assert (STUDY.process, STUDY.seed) == (REFERENCE_PROCESS, REFERENCE_SEED)
    for name, generator in STUDY.showers.items():
        assert ReferenceShower(reference=name).describe_program() == generator.describe_program()


@pytest.mark.parametrize(("shower", "label"), list(product(STUDY.showers, LABELS)))
def test_reference_file_has_expected_jets_and_provenance(shower, label):
    path = get_reference_file(shower, label)
    events, provenance = read_event_file(path), read_provenance(str(path))
    shard = read_shard_settings(path)
    assert (shard.shower, shard.label) == (STUDY.showers[shower], label)
    for key in "seed", "process", "jets", "selection":
        assert getattr(shard, key) == getattr(STUDY, key)
    assert shard.shower.generator in provenance["versions"]
    assert len(events) == list(provenance["cut_flow"].values())[-1]["events"]
    assert len(np.unique(events.hard_event)) == len(events)
    assert len(select_study_jets(events)) >= max(STUDY.jets_per_class, len(events) - 2)


@pytest.mark.parametrize("shower", [name for name in STUDY.showers if name.startswith("pythia")])
def test_pythia_reproduces_first_reference_higgs_jets(shower, tmp_path):
    path = get_reference_file(shower, "signal")
    packaged_events, shard = read_event_file(path), read_shard_settings(path)
    generate_shard(shard, range(15), tmp_path / "events.root")
    regenerated_events = reduce_to_jets(read_event_file(tmp_path / "events.root"), STUDY)
    packaged_events = packaged_events.take(np.flatnonzero(packaged_events.event_index < 15))
    assert len(regenerated_events) > 1
    np.testing.assert_array_equal(regenerated_events.particles.pdg, packaged_events.particles.pdg)
    np.testing.assert_allclose(
        regenerated_events.particles.p4, packaged_events.particles.p4, rtol=1e-4, atol=1e-5
    )
    np.testing.assert_allclose(regenerated_events.weight, packaged_events.weight, rtol=1e-6)
