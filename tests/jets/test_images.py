import fastjet
import numpy as np
import pytest
from particle import Particle
from support.kinematics import (
    boost_and_rotate,
    cluster_with_swig,
    make_jet,
    make_pseudojets,
    split_particle_lists,
)

from showerproof.jets.clouds import CLOUD_FEATURES, build_padded_features, build_particle_clouds
from showerproof.jets.images import build_jet_images
from showerproof.jets.settings import Images
from showerproof.jets.substructure import Substructure


def build_dense_images(jets, **settings):
    return build_jet_images(Substructure(jets), Images(**settings)).toarray().reshape(-1, 40, 40, 3)


def build_reference_image(p4, pdg):
    sequence = cluster_with_swig(p4, fastjet.antikt_algorithm, 0.2)
    subjets = sorted(sequence.inclusive_jets(), key=lambda jet: -jet.pt())

    def get_relative_coordinates(particle):
        return complex(particle.rap() - subjets[0].rap(), subjets[0].delta_phi_to(particle))

    second_subjet = get_relative_coordinates(subjets[1])
    rotation = -1j * abs(second_subjet) / second_subjet
    coordinates = [get_relative_coordinates(particle) for particle in make_pseudojets(p4)]
    q = np.array(coordinates) * rotation
    q1 = q.real * np.sign((get_relative_coordinates(subjets[2]) * rotation).real)
    pt = np.hypot(p4[:, 0], p4[:, 1])
    is_charged = np.array([Particle.from_pdgid(pdg_id).charge != 0 for pdg_id in pdg])
    channels = [
        np.histogram2d(q.imag + 1e-9, q1 + 1e-9, 40, [[-1, 1]] * 2, weights=weights)[0]
        for weights in (pt * is_charged, pt * ~is_charged, 1.0 * is_charged)
    ]
    return np.stack([channel / channel.sum() for channel in channels], axis=-1)


def test_images_match_reference_implementation(real_jets):
    expected = [
        build_reference_image(p4, pdg) for p4, pdg in split_particle_lists(real_jets.constituents)
    ]
    np.testing.assert_allclose(build_dense_images(real_jets), expected, atol=1e-6)


def test_three_prong_image_follows_paper_alignment():
    # Relative to the first prong, the second is at Delta y = 0.625, the third at Delta phi = 0.325.
    pt_y_phi = [(200, 1.0, 3.0), (100, 1.625, 3.0), (50, 1.0, 3.325 - 2 * np.pi)]
    (image,) = build_dense_images(make_jet(pt_y_phi, pdg=[211, -211, 22]))
    assert {tuple(index): image[tuple(index)] for index in np.argwhere(image)} == pytest.approx(
        {
            (20, 20, 0): 2 / 3,
            (7, 20, 0): 1 / 3,
            (20, 26, 1): 1,
            (20, 20, 2): 1 / 2,
            (7, 20, 2): 1 / 2,
        }
    )


def test_image_keeps_empty_channels_zero_and_applies_window_settings():
    jet = make_jet([(200, 0, 0), (100, 0.6, 0)], pdg=22)
    assert build_dense_images(jet).sum(axis=(0, 1, 2)).tolist() == [0, 1, 0]
    assert np.count_nonzero(build_dense_images(jet, half_width=0.5)) == 1
    assert np.count_nonzero(build_dense_images(jet, half_width=0.5, centre="jet-axis")) == 2


def test_images_are_invariant_under_boost_and_rotation_across_phi_boundary(real_jets):
    transformed_jets = boost_and_rotate(
        real_jets, np.pi - Substructure(real_jets).axis[:, 2], rapidity=-0.5
    )
    np.testing.assert_allclose(
        build_dense_images(transformed_jets), build_dense_images(real_jets), atol=1e-6
    )


def test_cloud_contains_hardest_particles_in_image_coordinates():
    pt_y_phi = [(50, 1.0, 3.325 - 2 * np.pi), (200, 1.0, 3.0), (1, 0.5, 3.0), (100, 1.625, 3.0)]
    substructure = Substructure(make_jet(pt_y_phi, pdg=[22, 211, 130, -13]))
    clouds = build_particle_clouds(substructure, Images(), max_particles=3)
    (features,) = build_padded_features(clouds, np.array([125.0]), max_particles=5)
    features_by_name = dict(zip(CLOUD_FEATURES, features.T.astype(float), strict=True))
    assert features_by_name["z"] == pytest.approx([4 / 7, 2 / 7, 1 / 7, 0, 0], abs=1e-3)
    assert features_by_name["q1"] == pytest.approx([0, 0, 0.325, 0, 0], abs=1e-3)
    assert features_by_name["q2"] == pytest.approx([0, -0.625, 0, 0, 0], abs=1e-3)
    assert features[:3, 5:9].tolist() == [[1, 1, 0, 0], [1, 1, 0, 1], [0, 0, 1, 0]]
    assert features_by_name["jet_mass"][:3].tolist() == [1.25] * 3
    assert not features[3:].any()
