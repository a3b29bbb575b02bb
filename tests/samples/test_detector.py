"""Delphes as a step between a generator and the selection."""

from dataclasses import replace

import numpy as np
import pytest
from support.generation import generate_sample, write_wrapper

from showerproof.errors import InputError, WorkError
from showerproof.hashing import compute_key
from showerproof.jets.particles import Events, Particles, TruthCollections
from showerproof.jets.species import get_charges
from showerproof.samples import detector_step
from showerproof.samples.detector import Detector
from showerproof.samples.detector_step import DetectorStep, check_card

pytestmark = pytest.mark.usefixtures("delphes")

EVENT_COUNT = 400


def create_single_particles(pdg, pt, eta=0.2, mass=0.0):
    """Return events of one particle each."""
    p4 = np.tile([pt, 0, pt * np.sinh(eta), np.hypot(pt * np.cosh(eta), mass)], (EVENT_COUNT, 1))
    indices = np.arange(EVENT_COUNT)
    particles = Particles(np.arange(EVENT_COUNT + 1), p4, np.full(EVENT_COUNT, pdg, np.int32))
    return Events(
        particles, TruthCollections(), np.ones(EVENT_COUNT), indices, indices, indices < 0
    )


def simulate_detector(name, *batches):
    return [events.particles for events in DetectorStep(Detector(name=str(name)), 1)(batches)]


@pytest.fixture
def cms_card(delphes):
    return delphes.parents[1] / "cards" / "delphes_card_CMS.tcl"


def test_response_to_single_particles_follows_the_cms_card():
    kaons, neutrons, muons, neutrinos, forward, soft = simulate_detector(
        "cms",
        create_single_particles(-321, 5, mass=0.494),
        create_single_particles(2112, 100, mass=0.94),
        create_single_particles(13, 50),
        create_single_particles(12, 50),
        create_single_particles(211, 20, eta=3.5),
        create_single_particles(22, 0.05),
    )
    tracks = kaons.where(get_charges(kaons.pdg) != 0)
    assert {*tracks.pdg} == {-211}
    masses = np.sqrt(tracks.p4[:, 3] ** 2 - (tracks.p4[:, :3] ** 2).sum(axis=1))
    np.testing.assert_allclose(masses, 0.13957, rtol=1e-4)
    assert tracks.counts.mean() == pytest.approx(0.95, abs=0.04)
    assert tracks.pt_y_phi[:, 0].std() / 5 == pytest.approx(0.06, rel=0.2)
    # The hadronic calorimeter has a resolution of 150% / sqrt(E), with a constant term of 5%.
    assert {*neutrons.pdg} == {130}
    assert neutrons.p4[:, 3].std() / 102 == pytest.approx(np.hypot(0.15, 0.05), rel=0.15)
    assert {*muons.pdg} == {13}
    assert {*forward.pdg} == {130}  # it is beyond the tracker
    assert len(neutrinos) == EVENT_COUNT
    assert not neutrinos.counts.any()
    assert soft.counts.mean() < 0.05  # noise rarely lifts it above the threshold


def test_atlas_card_has_its_own_calorimeter():
    # Delphes 3.5.1 crashes on a calorimeter hit that precedes every track of the run.
    batches = create_single_particles(211, 5), create_single_particles(2112, 100, mass=0.94)
    _, neutrons = simulate_detector("atlas", *batches)
    expected = np.sqrt(0.0302**2 + 0.5205**2 / 102 + 1.59**2 / 102**2)
    assert neutrons.p4[:, 3].std() / 102 == pytest.approx(expected, rel=0.15)


def test_detector_precedes_the_selection_and_keeps_the_truth(tmp_path):
    shower = {"generator": "pythia", "settings": ["PartonLevel:MPI = off"]}
    plain, detected = (
        generate_sample(tmp_path, shower, 100, "signal", detector=name) for name in (None, "cms")
    )
    assert {*np.abs(detected.events.particles.pdg)} <= {11, 13, 22, 130, 211}
    assert {*detected.events.hard_event} != {*plain.events.hard_event}
    _, *rows = np.intersect1d(
        plain.events.hard_event, detected.events.hard_event, return_indices=True
    )
    true_pt, pt = (
        s.compute_observable("pt")[r] for s, r in zip((plain, detected), rows, strict=True)
    )
    assert len(pt) > 30
    assert np.median(pt / true_pt) == pytest.approx(1, abs=0.05)
    assert np.std(pt / true_pt) > 0.02
    np.testing.assert_array_equal(
        plain.events.take(rows[0]).b_hadrons.p4, detected.events.take(rows[1]).b_hadrons.p4
    )
    assert np.mean(detected.compute_observable("flavour") == 5) > 0.95
    counts = [sample.compute_observable("n_constituents").mean() for sample in (plain, detected)]
    assert counts[1] < 0.85 * counts[0]


def test_user_card_and_the_files_it_sources_take_effect(cms_card, tmp_path):
    directory = tmp_path / "my cards [1]"
    directory.mkdir()
    part = directory / "few tracks.tcl"
    part.write_text("set ChargedHadronTrackingEfficiency::EfficiencyFormula 0.5\r\n")
    (card := directory / "card.tcl").write_text(f'source {cms_card}\nsource "few tracks.tcl"\n')
    key = compute_key(Detector(name=str(card)))
    (objects,) = simulate_detector(card, create_single_particles(211, 50))
    assert objects.sum(objects.pdg == 211).mean() == pytest.approx(0.5, abs=0.08)
    part.write_text("")
    assert compute_key(Detector(name=str(card))) != key


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("set ExecutionPath {}", InputError, "no module EFlowMerger"),
        ("source {cms}\nmodule PileUpMerger PileUpMerger {{}}", InputError, "adds pile-up"),
        ("source card.tcl", InputError, "nested more than 10 deep"),
        ("source missing.tcl", InputError, "missing.tcl: No such file"),
        ("source {cms}\nsett x 1", WorkError, 'invalid command name "sett"'),
    ],
)
def test_unusable_card_is_rejected(cms_card, tmp_path, text, error, message):
    (tmp_path / "card.tcl").write_text(text.replace("{cms}", str(cms_card)))
    with pytest.raises(error, match=message):
        check_card(Detector(name=str(tmp_path / "card.tcl")))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('sed -n 1,40p | $REAL "$@"', f"Delphes wrote 10 of {EVENT_COUNT} events"),
        ("kill -SEGV $$", r"Delphes was ended by a signal \(Segmentation fault"),
        ("exec sleep 100", "Delphes made no progress in 1 s"),
    ],
)
def test_failing_delphes_gives_clear_error(
    delphes, cms_card, tmp_path, monkeypatch, script, message
):
    if "sleep" in script:
        monkeypatch.setattr(detector_step, "BATCH_TIMEOUT_SECONDS", 1)
    monkeypatch.setenv("SHOWERPROOF_DELPHES", str(write_wrapper(tmp_path, delphes, script)))
    with pytest.raises(WorkError, match=message):
        simulate_detector(cms_card, create_single_particles(211, 50))


def test_events_without_particles_keep_their_position():
    events = create_single_particles(13, 50)
    is_kept = np.arange(EVENT_COUNT) % 3 == 0
    (muons,) = simulate_detector("cms", replace(events, particles=events.particles.where(is_kept)))
    assert not muons.counts[~is_kept].any()
    assert muons.counts[is_kept].mean() > 0.9
