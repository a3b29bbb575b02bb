import fastjet
import numpy as np
import pytest
from support.kinematics import cluster_with_swig, split_particle_lists

from showerproof.jets.kinematics import compute_coordinates
from showerproof.jets.reclustering import ANTI_KT, BEAM, CAMBRIDGE, KT, recluster_particles


@pytest.mark.parametrize(
    ("power", "algorithm"),
    [
        (KT, fastjet.kt_algorithm),
        (CAMBRIDGE, fastjet.cambridge_algorithm),
        (ANTI_KT, fastjet.antikt_algorithm),
    ],
)
@pytest.mark.parametrize("radius", [0.2, 0.7])
def test_reclustered_subjets_match_fastjet(real_jets, power, algorithm, radius):
    for p4, _ in split_particle_lists(real_jets.constituents):
        steps, branches = recluster_particles(p4, compute_coordinates(p4), power, radius, False)
        sequence = cluster_with_swig(p4, algorithm, radius)
        expected = sorted((jet.pt(), jet.rap(), jet.phi_std()) for jet in sequence.inclusive_jets())
        actual = sorted(branches[steps[:, 1] == BEAM, 0].tolist())
        np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-9)
