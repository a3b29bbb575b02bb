"""Tests of hard event generation, the Pythia and Herwig showers, and the early veto."""

import numpy as np
import pytest
from support.generation import make_shard_settings

from showerproof.errors import InputError, WorkError
from showerproof.jets.settings import Selection
from showerproof.samples.event_file import read_event_file
from showerproof.samples.generators.early_veto import build_veto_tests
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.generators.pythia_models import PYTHIA_MODELS
from showerproof.samples.generators.pythia_record import _PythiaRecord
from showerproof.samples.processes.hard_range import HardRange
from showerproof.samples.processes.higgs_qcd import HiggsQcd
from showerproof.samples.pythia_setup import configure_pythia, initialise_pythia
from showerproof.samples.readers.event_files import read_provenance

INCLUSIVE_SELECTION = {"pt": [100, None], "mass": None, "b_hadrons": 0}


def generate_events(path, event_indices, shower=None, **overrides):
    keys = {"seed": 3, "label": "background", "process": {"pt": [250, 500]}, **overrides}
    shard = make_shard_settings(shower={"generator": "pythia", **(shower or {})}, **keys)
    summary = generate_shard(shard, event_indices, path)
    return summary, read_event_file(path)


def compute_hard_pt(hard_events):
    return np.array(
        [np.hypot(*map(float, body.splitlines()[3].split()[6:8])) for body in hard_events.bodies]
    )


def test_hard_events_are_independent_of_shard_start():
    process = HiggsQcd()
    hard_range = process.compute_hard_range(Selection())
    full_range, subrange = (
        process.generate_events(hard_range, "background", 1, event_indices)
        for event_indices in (range(200), range(100, 150))
    )
    assert subrange.bodies == full_range.bodies[100:150]
    assert subrange.weight.tolist() == full_range.weight[100:150].tolist()
    assert (
        process.generate_events(hard_range, "background", 2, range(50)).bodies
        != full_range.bodies[:50]
    )


def test_weighted_biased_hard_events_match_unbiased_pt_spectrum():
    biased = HiggsQcd().generate_events(HardRange(150, 255, 750), "background", 1, range(10_000))
    unbiased = HiggsQcd().generate_events(HardRange(150, 150, 750), "background", 2, range(20_000))
    assert set(unbiased.weight) == set(biased.weight[compute_hard_pt(biased) > 255]) == {1}
    edges = [150, 175, 200, 255, 350, 750]
    actual, sum_squared_weights = (
        np.histogram(compute_hard_pt(biased), edges, weights=biased.weight**power)[0]
        for power in (1, 2)
    )
    expected = np.histogram(compute_hard_pt(unbiased), edges)[0]
    uncertainty = np.sqrt(sum_squared_weights / actual.sum() ** 2 + expected / expected.sum() ** 2)
    assert (abs(actual / actual.sum() - expected / expected.sum()) < 3.5 * uncertainty).all()


@pytest.mark.parametrize(
    ("shower", "event_count", "selection"),
    [
        ("simple", 400, {"mass": [60, 200], "b_hadrons": 1}),
        ("vincia", 30, {"pt": [320, 500], "mass": [90, 200], "b_hadrons": 0}),
        ("vincia-global", 50, {"pt": [320, 500], "mass": [90, 200], "b_hadrons": 0}),
        ("dire", 30, {"pt": [320, 500], "mass": [90, 200], "b_hadrons": 0}),
    ],
)
def test_early_veto_leaves_selected_events_unchanged(tmp_path, shower, event_count, selection):
    (veto_summary, veto_events), (baseline_summary, baseline_events) = (
        generate_events(
            tmp_path / "events.root",
            range(event_count),
            {"shower": shower},
            selection=selection,
            generation={"shortcut": use_early_veto},
        )
        for use_early_veto in (True, False)
    )
    assert baseline_summary["stopped"] == 0
    assert veto_summary["stopped"] >= 0.2 * event_count
    assert veto_summary["jets"] == baseline_summary["jets"] > 2
    np.testing.assert_array_equal(veto_events.particles.p4, baseline_events.particles.p4)
    np.testing.assert_allclose(veto_events.weight, baseline_events.weight)
    assert (np.ptp(baseline_events.weight) > 0) == (shower == "dire")


def test_audit_counts_jets_lost_to_high_veto_scales(tmp_path, monkeypatch):
    monkeypatch.setitem(PYTHIA_MODELS, "simple", PYTHIA_MODELS["simple"]._replace(b_test_scale=30))
    monkeypatch.setattr("showerproof.samples.generators.early_veto._KINEMATIC_TEST_SCALES", (30.0,))
    common_settings = {
        "selection": {"mass": None, "b_hadrons": 1},
        "shower": {"settings": ["PartonLevel:MPI=off"]},
    }
    audit_summary, _ = generate_events(
        tmp_path / "a.root", range(400), generation={"audit": 1}, **common_settings
    )
    baseline_summary, _ = generate_events(
        tmp_path / "b.root", range(400), generation={"shortcut": False}, **common_settings
    )
    assert audit_summary["lost"] == baseline_summary["jets"] - audit_summary["jets"] > 0
    assert audit_summary["audited"] == baseline_summary["jets"]


def test_early_veto_skips_low_pt_selections_and_visible_decays(tmp_path):
    assert build_veto_tests("simple", 1.0, Selection(pt=(30, 60))) == []
    summary, _ = generate_events(tmp_path / "events.root", range(50), label="signal")
    assert summary["stopped"] == 0


def test_event_file_records_selection_and_provenance(higgs_file, higgs_events):
    provenance = read_provenance(str(higgs_file))
    assert provenance["format"] == 1
    assert provenance["selection"]["mass"] == [110, 160]
    assert provenance["versions"]["pythia"].startswith("8.315")
    assert 0 < len(higgs_events) < 150
    np.testing.assert_allclose(
        higgs_events.particles.sum(higgs_events.particles.p4[:, 3]), 14e3, 1e-5
    )
    assert np.mean(higgs_events.b_hadrons.counts == 2) > 0.7


@pytest.mark.usefixtures("herwig")
def test_herwig_and_pythia_shower_the_same_hard_events(tmp_path):
    """Compare the B hadrons' azimuth, which follows the Higgs boson and differs per hard event."""
    azimuths = []
    for shower in {"generator": "pythia"}, {"generator": "herwig"}:
        _, events = generate_events(
            tmp_path / "events.root",
            range(50, 110),
            shower,
            label="signal",
            selection=INCLUSIVE_SELECTION,
        )
        # Herwig fails on one of these events, and would replace it by showering the first again.
        assert len(set(events.hard_event)) == len(events) >= 58
        np.testing.assert_allclose(events.particles.sum(events.particles.p4[:, 3]), 14e3, 1e-3)
        assert np.median(events.b_hadrons.counts) == 2
        px, py = (events.b_hadrons.sum(events.b_hadrons.p4[:, i]) for i in (0, 1))
        azimuths.append(dict(zip(events.hard_event, np.arctan2(py, px), strict=True)))
    pythia_azimuths, herwig_azimuths = azimuths
    cosines = [
        np.cos(pythia_azimuths[event_id] - herwig_azimuths[event_id])
        for event_id in herwig_azimuths
    ]
    assert np.quantile(cosines, 0.2) > 0.9


@pytest.mark.usefixtures("herwig")
def test_herwig_failure_raises_work_error_without_hanging(tmp_path):
    with pytest.raises(WorkError, match=r"(?s)Herwig failed with exit status 1.*NoSuchSet"):
        generate_events(
            tmp_path / "events.root", range(50), {"generator": "herwig", "pdf": "NoSuchSet"}
        )


def test_selection_without_minimum_pt_requires_explicit_hard_range():
    with pytest.raises(InputError, match=r"selection\.pt"):
        HiggsQcd().compute_hard_range(Selection(pt=None))


def test_early_veto_keeps_both_jets_that_pass_further_cuts(tmp_path):
    selection = {"mass": None, "b_hadrons": 0, "jets_per_event": 2, "cuts": {"sd_mass": [10, None]}}
    (plain, plain_events), (vetoed, events) = (
        generate_events(tmp_path / "e.root", range(100), selection=selection, generation=generation)
        for generation in ({"shortcut": False}, {"audit": 0})
    )
    assert vetoed["stopped"] > 10
    assert vetoed["jets"] == plain["jets"] > plain["entries"] == len(events)
    np.testing.assert_array_equal(events.particles.p4, plain_events.particles.p4)


def test_copied_pythia_record_equals_its_public_interface():
    pythia = configure_pythia(["Top:gg2ttbar = on", "PartonLevel:MPI = off"])
    initialise_pythia(pythia)
    for _ in range(5):
        assert pythia.next()
        stable = [particle for particle in pythia.event.particles() if particle.isFinal()]
        p4, pdg = _PythiaRecord(pythia.event).select_stable_particles()
        assert pdg.tolist() == [particle.id() for particle in stable]
        assert p4.tolist() == [[p.px(), p.py(), p.pz(), p.e()] for p in stable]
