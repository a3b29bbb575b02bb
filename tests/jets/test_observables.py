import itertools
import re

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.kinematics import (
    boost_and_rotate,
    cluster_with_contrib,
    get_public_file,
    make_events,
    make_jet,
)

from showerproof.errors import InputError
from showerproof.jets.clustering import find_jets
from showerproof.jets.observables import compute_observables
from showerproof.jets.settings import PAPER_FEATURES
from showerproof.samples.records import ParticleList


def generate_random_particles(seed, particle_count):
    rng = np.random.default_rng(seed)
    phi = (rng.normal(3.0, 0.4, particle_count) + np.pi) % (2 * np.pi) - np.pi
    pt = rng.exponential(20, particle_count) + 0.1
    return np.column_stack([pt, rng.normal(1, 0.4, particle_count), phi])


def compute_delta_r(a, b):
    return np.hypot(a[1] - b[1], (a[2] - b[2] + np.pi) % (2 * np.pi) - np.pi)


def compute_reference_correlator(pt_y_phi, n, beta):
    pt_sum = sum(particle[0] for particle in pt_y_phi)
    return sum(
        np.prod([particle[0] / pt_sum for particle in group])
        * np.prod([compute_delta_r(a, b) ** beta for a, b in itertools.combinations(group, 2)])
        for group in itertools.combinations(pt_y_phi, n)
    )


def compute_reference_tau(pt_y_phi, n, beta):
    axes = [list(particle) for particle in pt_y_phi]
    while len(axes) > n:
        pairs = itertools.combinations(sorted(axes), 2)
        softer, harder = min(pairs, key=lambda pair: pair[0][0] * compute_delta_r(*pair))
        harder[0] += softer[0]
        axes.remove(softer)
    weighted_sum = sum(
        particle[0] * min(compute_delta_r(particle, axis) for axis in axes) ** beta
        for particle in pt_y_phi
    )
    return weighted_sum / sum(particle[0] for particle in pt_y_phi)


@given(st.integers(0, 10**6), st.integers(1, 14), st.sampled_from([0.5, 1, 2]), st.integers(1, 4))
def test_kernels_match_reference_implementation(seed, particle_count, beta, n):
    pt_y_phi = generate_random_particles(seed, particle_count)
    e2, e3, tau = compute_observables(
        make_jet(pt_y_phi), [f"e2_b{beta}", f"e3_b{beta}", f"tau{n}_b{beta}"]
    ).values()
    assert e2[0] == pytest.approx(compute_reference_correlator(pt_y_phi, 2, beta), rel=1e-9)
    assert e3[0] == pytest.approx(compute_reference_correlator(pt_y_phi, 3, beta), rel=1e-9)
    assert tau[0] == pytest.approx(compute_reference_tau(pt_y_phi, n, beta), rel=1e-9)


def test_observables_match_closed_form_for_right_triangle():
    # The pT fractions are 1/2, 1/3 and 1/6, and the side lengths are 0.3, 0.4 and 0.5. The kt
    # algorithm merges the softest particle into the hardest.
    values = compute_observables(
        make_jet([(300, 0, 0), (200, 0.3, 0), (100, 0, 0.4)]), PAPER_FEATURES
    )
    e2, e3 = 0.3 / 6 + 0.4 / 12 + 0.5 / 18, 0.3 * 0.4 * 0.5 / 36
    e2_b2, e3_b2 = 0.09 / 6 + 0.16 / 12 + 0.25 / 18, 0.06**2 / 36
    pair_terms = [6 * (np.cosh(0.3) - 1), 3 * (1 - np.cos(0.4)), 2 * (np.cosh(0.3) - np.cos(0.4))]
    assert {name: value[0] for name, value in values.items()} == pytest.approx(
        {
            "mass": 100 * np.sqrt(2 * sum(pair_terms)),
            "tau21": 40 / (60 + 40),
            "c2_b1": e3 / e2**2,
            "d2_b1": e3 / e2**3,
            "c2_b2": e3_b2 / e2_b2**2,
            "d2_b2": e3_b2 / e2_b2**3,
        }
    )


@pytest.mark.parametrize("pt_y_phi", [[(90, 1, 1)], [(90, 1, 1), (50, 1.2, 1)], [(9, 0, 0)] * 3])
def test_shape_observables_are_zero_for_degenerate_jets(pt_y_phi):
    values = compute_observables(make_jet(pt_y_phi), PAPER_FEATURES[1:])
    assert [value[0] for value in values.values()] == [0] * 5


@pytest.mark.parametrize("beta", [1, 2])
@pytest.mark.parametrize("name", ["c2", "d2"])
def test_correlators_match_fastjet_contrib(real_jets, name, beta):
    expected = cluster_with_contrib(real_jets).exclusive_jets_energy_correlator(
        njets=1, beta=beta, func=name
    )
    (actual,) = compute_observables(real_jets, [f"{name}_b{beta}"]).values()
    np.testing.assert_allclose(actual, ak.to_numpy(expected), rtol=1e-6)


def test_subjettiness_matches_fastjet_contrib(real_jets):
    expected_taus = cluster_with_contrib(real_jets).njettiness(
        measure_definition="NormalizedMeasure",
        axes_definition="WTA_KT_Axes",
        njets=[1, 2, 3],
        beta=1.0,
        R0=1.0,
    )
    expected_taus = ak.to_numpy(expected_taus)
    actual = compute_observables(real_jets, ["tau21", "tau3_b1"])
    np.testing.assert_allclose(
        actual["tau21"], expected_taus[:, 1] / expected_taus[:, 0], rtol=1e-6
    )
    np.testing.assert_allclose(actual["tau3_b1"], expected_taus[:, 2], rtol=1e-6)


def test_observables_match_fastjet_contrib_reference_outputs():
    """The N-subjettiness example minimises over the axes, so its tau is a lower bound."""
    p4 = np.loadtxt(get_public_file("fastjet/single-event.dat"))
    jets = find_jets(make_events(ParticleList(p4, np.zeros(len(p4), int))), 1.0, 50.0)
    actual = compute_observables(jets, [*PAPER_FEATURES, "pt", "tau1_b1"])
    np.testing.assert_allclose(actual["pt"], [983.387, 908.098, 72.943], atol=1e-3)
    np.testing.assert_allclose(actual["mass"], [39.991, 87.712, 23.402], atol=1e-3)

    reference_output = get_public_file(
        "fastjet/EnergyCorrelator_example_basic_usage.ref"
    ).read_text()
    rows = [
        list(map(float, row.split()))
        for row in re.findall(r"^  [12]\.000 .*", reference_output, re.MULTILINE)
    ]
    expected = {"c2_b1": rows[0][2], "c2_b2": rows[1][2], "d2_b1": rows[2][1], "d2_b2": rows[3][1]}
    assert {name: actual[name][0] for name in expected} == pytest.approx(expected, abs=1e-6)

    reference_output = get_public_file("fastjet/Nsubjettiness_example_basic_usage.ref").read_text()
    minimised_tau = float(re.search(r"^ +1\.000000 +(\S+)", reference_output, re.MULTILINE)[1])
    assert minimised_tau <= actual["tau1_b1"][0] * actual["pt"][0] < 1.05 * minimised_tau


def test_features_are_invariant_under_boost_and_rotation_across_phi_boundary(real_jets):
    original = compute_observables(real_jets, [*PAPER_FEATURES, "phi"])
    transformed = compute_observables(
        boost_and_rotate(real_jets, np.pi - original["phi"], rapidity=0.7), PAPER_FEATURES
    )
    for name in PAPER_FEATURES:
        np.testing.assert_allclose(transformed[name], original[name], rtol=1e-7)


def test_unknown_observable_error_suggests_closest_name():
    with pytest.raises(InputError, match="did you mean 'tau21'"):
        compute_observables(make_jet([(1, 0, 0)]), ["tau_21"])
