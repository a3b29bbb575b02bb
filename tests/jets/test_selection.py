import fastjet
import numpy as np
import pandas as pd
import pytest
from particle import Particle
from support.kinematics import (
    cluster_with_swig,
    make_events,
    make_particle_list,
    split_particle_lists,
)

from showerproof.errors import InputError
from showerproof.jets.clustering import find_jets
from showerproof.jets.observables import compute_observables
from showerproof.jets.selection import select_jets
from showerproof.jets.settings import JetDefinition, Selection
from showerproof.jets.species import is_b_hadron

HIGGS_LIKE_JET = [(200, 0, 0), (200, 0.62, 0)]  # pT 400 GeV, mass 126 GeV
HARD_MASSLESS_JET = [(450, 0, 3)]


def run_selection(events, **selection):
    return select_jets(events, JetDefinition(), Selection(**selection))


def test_jets_and_ghost_association_match_fastjet_classic_interface(higgs_events):
    expected = []
    particle_lists = zip(
        split_particle_lists(higgs_events.particles),
        split_particle_lists(higgs_events.b_hadrons),
        strict=True,
    )
    for (p4, pdg), (ghosts, _) in particle_lists:
        visible = p4[~np.isin(abs(pdg), [12, 14, 16])]
        sequence = cluster_with_swig(
            np.vstack([visible, 1e-20 * ghosts]), fastjet.antikt_algorithm, 1.0
        )
        for jet in sorted(sequence.inclusive_jets(100.0), key=lambda jet: -jet.pt()):
            is_ghost = [
                constituent.user_index() >= len(visible) for constituent in jet.constituents()
            ]
            expected.append((jet.pt(), jet.m(), is_ghost.count(False), is_ghost.count(True)))
    actual = compute_observables(
        find_jets(higgs_events, 1.0, 100.0), ["pt", "mass", "n_constituents", "n_b_hadrons"]
    )
    np.testing.assert_allclose(np.column_stack(list(actual.values())), expected, rtol=1e-9)


def test_selection_returns_hardest_passing_jet_unless_leading_only():
    events = make_events(make_particle_list(HIGGS_LIKE_JET + HARD_MASSLESS_JET))
    jets = run_selection(events, b_hadrons=0).jets
    assert compute_observables(jets, ["pt"])["pt"] == pytest.approx([400])
    assert len(run_selection(events, b_hadrons=0, leading_only=True).jets) == 0
    jets = run_selection(events, b_hadrons=0, mass=None).jets
    assert compute_observables(jets, ["pt"])["pt"] == pytest.approx([450])


def test_cut_flow_counts_events_after_each_cut():
    particle_lists = [
        [],
        [(100, 0, 0)],
        HARD_MASSLESS_JET,
        [(pt, y, 2) for pt, y, _ in HIGGS_LIKE_JET],
        HIGGS_LIKE_JET,
    ]
    events = make_events(
        *map(make_particle_list, particle_lists), b_hadrons=[(50, 0, 0), (50, 0.6, 0)]
    )
    jets, cut_flow = run_selection(events)
    assert [row["events"] for row in cut_flow.values()] == [5, 5, 3, 2, 1]
    assert (jets.event.tolist(), jets.constituents.counts.tolist()) == ([4], [2])


def test_clustering_excludes_neutrinos_and_zero_pt_particles():
    pt_y_phi = [*HIGGS_LIKE_JET, (80, 0.3, 0), (0, 0, 0)]
    jets = find_jets(make_events(make_particle_list(pt_y_phi, [211, 22, -14, 2212])), 1.0)
    assert jets.constituents.pdg.tolist() == [211, 22]


def test_nan_momentum_raises_error_with_event_index():
    with pytest.raises(InputError, match="event 1: a four-momentum is NaN"):
        run_selection(
            make_events(make_particle_list(HIGGS_LIKE_JET), make_particle_list([(np.nan, 0, 0)]))
        )


def test_is_b_hadron_matches_particle_data_group():
    pdg_ids = [particle.pdgid for particle in Particle.all()]
    pdg_ids = [pdg_id for pdg_id in pdg_ids if abs(pdg_id) < 1_000_000]
    expected = [pdg_id.is_hadron and pdg_id.has_bottom for pdg_id in pdg_ids]
    assert is_b_hadron(np.array(pdg_ids)).tolist() == expected


@pytest.mark.parametrize("leading_only", [False, True])
def test_cuts_and_several_jets_match_a_plain_count(higgs_events, leading_only):
    keys = {"pt": [30, None], "mass": None, "b_hadrons": 0, "leading_only": leading_only}
    jets, cut_flow = run_selection(
        higgs_events, cuts={"tau21": [None, 0.7]}, jets_per_event=2, **keys
    )
    all_jets = find_jets(higgs_events, 1.0, 30)
    table = pd.DataFrame(compute_observables(all_jets, ["pt", "tau21"]), all_jets.event)
    table = table.groupby(level=0).head(2) if leading_only else table
    expected = table[table.tau21 <= 0.7].groupby(level=0).head(2)
    assert compute_observables(jets, ["pt"])["pt"].tolist() == expected.pt.tolist()
    counts = [row["events"] for row in cut_flow.values()]
    assert counts[-2:] == [expected.index.nunique(), len(expected)]


@pytest.mark.parametrize(
    ("looser", "tighter"),
    [
        ({"cuts": {"tau21": [0, 0.6]}}, {"cuts": {"tau21": [0, 0.5], "ptd": [0, 1]}}),
        ({}, {"cuts": {"tau21": [0, 0.5]}}),
        ({"truth_match": "near"}, {"truth_match": "contained"}),
        ({"leading_only": True, "jets_per_event": 2}, {"leading_only": True}),
    ],
)
def test_only_the_looser_selection_is_a_superset(looser, tighter):
    assert Selection(**looser).is_superset_of(Selection(**tighter))
    assert not Selection(**tighter).is_superset_of(Selection(**looser))
