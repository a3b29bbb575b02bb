import re

import awkward as ak
import numpy as np
import pytest
from support.kinematics import cluster_with_contrib, get_public_file, make_events, make_jet

from showerproof.jets.clustering import find_jets
from showerproof.jets.lund import compute_primary_declusterings
from showerproof.jets.observables import compute_observables
from showerproof.samples.records import ParticleList


def test_declusterings_and_primary_subjettiness_match_fastjet(real_jets):
    sequence = cluster_with_contrib(real_jets)
    fastjet_emissions = sequence.exclusive_jets_lund_declusterings(njets=1)[:, 0]
    actual = compute_primary_declusterings(real_jets)
    assert np.diff(actual.offsets).tolist() == ak.num(fastjet_emissions).tolist()
    np.testing.assert_allclose(actual.delta, ak.flatten(fastjet_emissions.Delta), rtol=1e-6)
    np.testing.assert_allclose(actual.kt, ak.flatten(fastjet_emissions.kt), rtol=1e-6)

    values = compute_observables(real_jets, ["pt", "primary1_b2", "primary4_b2"])
    terms = ak.sort(fastjet_emissions.kt * fastjet_emissions.Delta / values["pt"], ascending=False)
    np.testing.assert_allclose(values["primary1_b2"], ak.sum(terms, axis=1), rtol=1e-6)
    np.testing.assert_allclose(values["primary4_b2"], ak.sum(terms[:, 3:], axis=1), rtol=1e-6)


def test_declusterings_match_lund_plane_reference_output():
    p4 = np.loadtxt(get_public_file("fastjet/single-event.dat"))
    actual = compute_primary_declusterings(
        find_jets(make_events(ParticleList(p4, np.zeros(len(p4), int))), 1.0, 100)
    )
    expected_coordinates = re.findall(
        r"\((\S+), (\S+)\)", get_public_file("fastjet/LundPlane_example.ref").read_text()
    )
    assert actual.offsets.tolist() == [0, 19, 35]
    np.testing.assert_allclose(
        np.log([1 / actual.delta, actual.kt]).T, np.array(expected_coordinates, float), atol=1e-5
    )


def test_primary_subjettiness_merges_secondary_emission_into_parent():
    """At phi = 0: a soft pair at y = 0.3, separated by 0.002, and a harder particle at y = -0.1."""
    jet = make_jet([(800, 0, 0), (10, 0.299, 0), (10, 0.301, 0), (180, -0.1, 0)], radius=0.4)
    values = compute_observables(jet, ["n_emissions", "primary1_b1", "primary2_b1", "primary3_b1"])
    # The soft pair's Delta is measured from the combined axis of the other two particles.
    wide_angle_term = 0.02 * (0.3 + 0.1 * 180 / 980) / 0.4
    assert [value[0] for value in values.values()] == pytest.approx(
        [2, 0.045 + wide_angle_term, wide_angle_term, 0], rel=1e-3
    )


def test_soft_drop_matches_fastjet(real_jets):
    groomed = cluster_with_contrib(real_jets).exclusive_jets_softdrop_grooming(
        njets=1, beta=0.0, symmetry_cut=0.1, symmetry_measure="scalar_z", R0=1.0
    )
    actual = compute_observables(real_jets, ["sd_mass", "sd_z", "sd_delta"])
    has_splitting = actual["sd_z"] > 0
    assert has_splitting.mean() > 0.9
    for name, field in (
        ("sd_mass", "msoftdrop"),
        ("sd_z", "symmetrysoftdrop"),
        ("sd_delta", "deltaRsoftdrop"),
    ):
        np.testing.assert_allclose(
            actual[name][has_splitting], ak.ravel(groomed[field])[has_splitting], rtol=1e-6
        )


def test_lund_summaries_match_fastjet_emissions(real_jets):
    sequence = cluster_with_contrib(real_jets)
    fastjet_emissions = sequence.exclusive_jets_lund_declusterings(njets=1)[:, 0]
    actual = compute_observables(
        real_jets, ["n_emissions_kt2", "lund_kt2", "lund_delta2", "lund_outer", "pt", "lund_kt99"]
    )
    second_hardest = fastjet_emissions[ak.argsort(fastjet_emissions.kt, ascending=False)][:, 1]
    outer_emissions = fastjet_emissions[
        ak.local_index(fastjet_emissions.kt)
        < ak.argmax(fastjet_emissions.kt, axis=1, mask_identity=False)
    ]
    assert actual["n_emissions_kt2"].tolist() == ak.sum(fastjet_emissions.kt > 2, axis=1).tolist()
    np.testing.assert_allclose(actual["lund_kt2"], second_hardest.kt, rtol=1e-6)
    np.testing.assert_allclose(actual["lund_delta2"], second_hardest.Delta, rtol=1e-6)
    np.testing.assert_allclose(
        actual["lund_outer"] * actual["pt"],
        ak.sum(outer_emissions.kt / outer_emissions.Delta, axis=1),
        rtol=1e-6,
    )
    assert not actual["lund_kt99"].any()


def test_lund_observables_are_zero_for_single_particle_jet():
    names = ["sd_mass", "lund_z1", "lund_outer", "n_emissions_kt1"]
    values = compute_observables(make_jet([(300, 0, 0)]), names)
    assert [value[0] for value in values.values()] == [0] * 4
