"""Tests of the checks of users' events: completeness, species, units and padding."""

import awkward as ak
import fastjet
import numpy as np
import pytest
from support.final_states import convert_to_polar, make_final_state_hepmc
from support.user_files import NO_B

from showerproof.errors import InputError
from showerproof.jets.kinematics import compute_pt
from showerproof.run.awkward_api import events_from_awkward, jets

ANY_JET = "selection={pt: [20, null], mass: null, b_hadrons: 0}"
POLAR_COLUMNS = "columns={pt: pt, eta: eta, phi: phi, mass: mass, pdg: pdgId}"


def cluster_leading_jets(events, mask):
    """Return the leading jets' pT from FastJet alone, for the particles in `mask`."""
    is_visible = mask & ~np.isin(np.abs(events.particles.pdg), [12, 14, 16])
    definition, leading_pt = fastjet.JetDefinition(fastjet.antikt_algorithm, 1.0), []
    for index in range(len(events)):
        p4 = events.particles.p4[is_visible & (events.particles.parent_index == index)]
        sequence = fastjet.ClusterSequence([fastjet.PseudoJet(*p) for p in p4.tolist()], definition)
        leading_pt.append(max(jet.pt() for jet in sequence.inclusive_jets()))
    return leading_pt


def write_parquet(path, particles):
    columns = {name: particles[name] for name in particles.fields}
    ak.to_parquet(ak.Array(columns), path, extensionarray=False)
    return path


@pytest.mark.parametrize(
    ("select", "message"),
    [
        (lambda p: compute_pt(p.p4) > 5, r"pruned.*lowest pT is 5(\.\d)? GeV"),
        (lambda p: compute_pt(p.p4) > 0.5, r"pruned.*lowest pT is 0\.5 GeV"),
        (lambda p: np.isin(np.abs(p.pdg), [211, 321, 2212]), "pruned.*photons"),
        (lambda p: np.abs(p.pdg) < 100, "pruned.*pions"),
        (lambda p: np.abs(p.pt_y_phi[:, 1]) < 2.5, r"pruned.*beyond \|y\| = 2\.5"),
    ],
)
def test_pruned_record_is_rejected(read_jets, six_events, select, message):
    with pytest.raises(InputError, match=rf"events\.hepmc: .*{message}"):
        read_jets(make_final_state_hepmc(six_events, mask=select(six_events.particles)), NO_B)


def test_record_without_forward_particles_gives_the_complete_jets(read_jets, six_events):
    rapidity = np.abs(six_events.particles.pt_y_phi[:, 1])
    for limit, selection in (5, [NO_B]), (2.5, [NO_B, "selection.max_rapidity=1.2"]):
        expected = read_jets(make_final_state_hepmc(six_events), *selection)
        actual = read_jets(make_final_state_hepmc(six_events, mask=rapidity < limit), *selection)
        assert actual.mass.tolist() == pytest.approx(expected.mass.tolist())
        assert len(actual) > 0


def test_events_without_status_1_are_rejected(read_jets, six_events, tmp_path):
    with pytest.raises(InputError, match=r"event 0: no particle has status 1"):
        read_jets(make_final_state_hepmc(six_events, status=91), NO_B)
    particles = convert_to_polar(six_events)
    file = write_parquet(tmp_path / "a.parquet", ak.with_field(particles, 91, "code"))
    with pytest.raises(InputError, match=r"a\.parquet: no particle has status 1"):
        read_jets(file, NO_B, POLAR_COLUMNS, "columns.status=code")


@pytest.mark.parametrize(
    ("pdg_id", "is_visible"),
    [
        *((pdg_id, False) for pdg_id in (52, -52, 1000022, 1000039, 39, 5000039, 9000006, 4900111)),
        *((pdg_id, False) for pdg_id in (5000521, 8880022, 999999, 4900101)),
        *((pdg_id, True) for pdg_id in (1000015, 1000993, 1000010020, 130)),
    ],
)
def test_jets_contain_only_visible_new_particles(read_jets, six_events, pdg_id, is_visible):
    is_replaced = (compute_pt(six_events.particles.p4) > 30) & (six_events.particles.pdg > 100)
    assert is_replaced.any()
    pdg = np.where(is_replaced, pdg_id, six_events.particles.pdg)
    table = read_jets(make_final_state_hepmc(six_events, pdg=pdg), ANY_JET)
    expected = cluster_leading_jets(six_events, ~is_replaced | is_visible)
    assert table.pt.tolist() == pytest.approx(expected)


def test_undecayed_higgs_boson_is_rejected(read_jets, six_events):
    pdg = np.where(np.arange(len(six_events.particles.pdg)) == 9, 25, six_events.particles.pdg)
    with pytest.raises(InputError, match=r"event 0: .*undecayed W, Z or Higgs"):
        read_jets(make_final_state_hepmc(six_events, pdg=pdg), NO_B)


def test_none_padding_gives_the_same_jets(read_jets, six_events, tmp_path):
    particles = convert_to_polar(six_events)
    expected = cluster_leading_jets(six_events, True)
    for padded in ak.pad_none(particles, 3000, clip=True), ak.pad_none(particles, 900):
        table = read_jets(write_parquet(tmp_path / "a.parquet", padded), ANY_JET, POLAR_COLUMNS)
        assert table.pt.tolist() == pytest.approx(expected)
    masked = ak.mask(particles, np.arange(6) > 0)
    assert jets(events_from_awkward(masked), ANY_JET).pt.tolist() == pytest.approx(expected[1:])
    with pytest.raises(InputError, match="'mass' is None for a particle"):
        events_from_awkward(
            ak.with_field(particles, ak.mask(particles.mass, particles.pt > 1), "mass")
        )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (("pt", "eta", "phi", "mass"), "negative pt -1"),
        (("px", "py", "pz", "E"), "negative energy"),
        (("px", "py", "pz"), "equal negative components"),
    ],
)
def test_negative_padding_is_rejected(read_jets, tmp_path, fields, message):
    values = zip(fields, (300.0, 1.0, 2.0, 301.0), strict=False)
    particles = ak.zip({name: [[value, -1.0, -1.0]] for name, value in values})
    with pytest.raises(InputError, match=message):
        events_from_awkward(particles)
    columns = ", ".join(f"{'energy' if name == 'E' else name}: {name}" for name in fields)
    with pytest.raises(InputError, match=rf"a\.parquet: .*{message}"):
        read_jets(write_parquet(tmp_path / "a.parquet", particles), NO_B, f"columns={{{columns}}}")


def test_awkward_momenta_in_mev_are_rejected_or_converted(six_events):
    particles = convert_to_polar(six_events)
    in_mev = ak.with_field(particles, 1000 * particles.pt, "pt")
    in_mev = ak.with_field(in_mev, 1000 * particles.mass, "mass")
    soft_jet = in_mev[(abs(in_mev.eta) < 1) & (in_mev.pt < 1000)][:1]
    assert ak.sum(soft_jet.pt) < 1e5
    only_mass_in_mev = ak.with_field(particles[abs(particles.eta) < 0.5], 139.57, "mass")
    for lists in (
        in_mev,
        soft_jet,
        soft_jet[soft_jet.pt > 500][["pt", "eta", "phi"]],
        only_mass_in_mev,
    ):
        with pytest.raises(InputError, match="MeV"):
            events_from_awkward(lists)
    table = jets(events_from_awkward(in_mev, unit="MeV"), ANY_JET)
    assert table.pt.tolist() == pytest.approx(cluster_leading_jets(six_events, True))


def test_vertex_fields_do_not_change_the_momenta(six_events):
    particles = convert_to_polar(six_events)
    cartesian = ak.unflatten(
        ak.zip(dict(zip(("px", "py", "pz"), six_events.particles.p4.T, strict=False))),
        six_events.particles.counts,
    )
    for lists in particles, particles[["pt", "eta", "phi"]], ak.with_field(cartesian, 0.1, "m"):
        expected = events_from_awkward(lists).particles.p4
        with_vertex = ak.zip({**{f: lists[f] for f in lists.fields}, **dict.fromkeys("xyzt", 7.0)})
        np.testing.assert_array_equal(events_from_awkward(with_vertex).particles.p4, expected)


@pytest.mark.parametrize("field", ["pdgid", "PDG_ID", "charge", "id", "pid"])
def test_field_that_is_not_read_as_pdg_id_is_rejected(six_events, field):
    particles = convert_to_polar(six_events)
    values = ak.local_index(particles) if field in ("id", "pid") else particles.pdgId
    with pytest.raises(InputError, match=f"the field '{field}'"):
        events_from_awkward(ak.with_field(particles[["pt", "eta", "phi"]], values, field))
