"""Truth matching and flavour labels, on hand-built records and in the real generators."""

import numpy as np
import pandas as pd
import pyhepmc
import pytest
from support.generation import make_shard_settings
from support.kinematics import make_massless_p4
from support.user_files import make_hepmc, repeat_rows, write_tree

from showerproof.errors import InputError
from showerproof.jets.kinematics import compute_pt
from showerproof.jets.observables import compute_observables
from showerproof.jets.selection import select_jets
from showerproof.run import api
from showerproof.samples.event_file import read_event_file
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.processes.registry import PROCESSES

RECORD = [  # PDG ID, mother index, pT and azimuth
    (6, -1, 400, 1.0),  # before its recoil
    (6, 0, 400, 0.0),
    (24, 1, 300, 0.1),
    (5, 1, 100, -0.5),
    (2, 2, 150, 0.9),  # a first copy as in Herwig, which lacks the recoil
    (2, 4, 150, 0.3),
    (-1, 2, 150, -0.1),
    (21, 2, 5, 1.5),  # radiation in the decay
    (-6, -1, 450, 3.0),  # a leptonic decay
    (-24, 8, 200, 3.1),
    (-5, 8, 250, 2.9),
    (11, 9, 100, 3.0),
    (-12, 9, 100, 3.1),
    (511, 3, 100, -0.5),
    (211, 13, 100, -0.5),
    (211, 5, 150, 0.3),
    (-211, 6, 150, -0.1),
    (-211, 10, 250, 2.9),
]
PDG, MOTHER_INDEX = (np.array([row[i] for row in RECORD], np.int32) for i in (0, 1))
P4 = make_massless_p4(*((pt, 0, phi) for *_, pt, phi in RECORD))
STATUS = np.where(np.isin(np.arange(len(RECORD)), MOTHER_INDEX) | (PDG == 21), 2, 1)


def write_delphes(path):
    columns = {"PID": PDG, "Status": STATUS, "M1": MOTHER_INDEX}
    columns |= dict(zip(("Px", "Py", "Pz", "E"), P4.T.astype(np.float32), strict=True))
    write_tree(path, "Delphes", {f"Particle.{k}": repeat_rows(v, 1) for k, v in columns.items()})


def write_hepmc(path, file_format):
    event = pyhepmc.GenEvent()
    particles = [pyhepmc.GenParticle(tuple(p), *r) for p, *r in zip(P4, PDG, STATUS, strict=True)]
    for mother in sorted(set(MOTHER_INDEX)):
        vertex = pyhepmc.GenVertex()
        beam = pyhepmc.GenParticle((0, 0, 400, 400), 2212, 4)
        vertex.add_particle_in(particles[mother] if mother >= 0 else beam)
        for child in np.flatnonzero(mother == MOTHER_INDEX):
            vertex.add_particle_out(particles[child])
        event.add_vertex(vertex)
    with pyhepmc.open(path, "w", format=file_format) as file:
        file.write(event)


@pytest.mark.parametrize("file_format", ["hepmc2", "hepmc3", "delphes"])
def test_matching_in_users_files(tmp_path, file_format):
    path, output = tmp_path / "events", tmp_path / "jets.parquet"
    write_delphes(path) if file_format == "delphes" else write_hepmc(path, file_format)

    def select_azimuths(radius, keys):
        selection = "pt: [200, null], mass: null, b_hadrons: 0, max_rapidity: 1, jets_per_event: 2"
        overrides = [f"selection={{{selection}, {keys}}}", f"jets.radius={radius}"]
        api.write_jets(path, output, [*overrides, "observables=[flavour]"])
        jets = pd.read_parquet(output)
        return list(zip(jets.phi.round(), jets.flavour, strict=True))

    assert select_azimuths(0.8, "truth_match: none") == [(0, 5), (3, 1)]
    assert select_azimuths(0.8, "truth_match: contained") == [(0, 5)]
    assert select_azimuths(0.45, "truth_match: near") == [(0, 1)]
    assert select_azimuths(0.45, "truth_match: contained") == []
    assert select_azimuths(0.45, "truth_match: contained, resonance: 24") == [(0, 1)]


def test_matching_is_rejected_without_a_record(tmp_path, higgs_file):
    with pytest.raises(InputError, match="no record of their resonances"):
        api.write_jets(higgs_file, tmp_path / "jets.parquet", "selection.truth_match=near")
    (tmp_path / "a.hepmc").write_bytes(make_hepmc())
    cut_flow = api.write_jets(tmp_path / "a.hepmc", tmp_path / "j.pq", "selection.truth_match=near")
    assert [row["events"] for row in cut_flow.values()][-2:] == [3, 0]


def generate_jets(path, process_name, shower, count, label="signal", **selection_keys):
    process = PROCESSES.classes[process_name](pt=(500, 1000))
    keys = {"pt": (500, 1000), "mass": (0, np.inf), "b_hadrons": 0, "jets_per_event": 2}
    selection = process.default_selection.model_copy(update=keys | selection_keys)
    shard = make_shard_settings(
        label=label,
        process=process,
        shower=shower,
        jets=process.default_jets,
        selection=selection,
        labels_flavour=True,
    )
    generate_shard(shard, range(count), path)
    events = read_event_file(path)
    return events, select_jets(events, shard.jets, selection).jets


@pytest.fixture(params=["pythia", "herwig"])
def shower(request):
    if request.param == "herwig":
        request.getfixturevalue("herwig")
    return {"generator": request.param}


@pytest.mark.parametrize(("name", "mass"), [("top-qcd", 173), ("w-qcd", 80.4), ("z-qcd", 91.2)])
def test_groomed_mass_peaks_at_the_resonance(tmp_path, shower, name, mass):
    events, jets = generate_jets(tmp_path / "e.root", name, shower, 50, truth_match="contained")
    assert len(jets) > 40
    assert np.median(compute_observables(jets, ["sd_mass"])["sd_mass"]) == pytest.approx(mass, 0.04)
    # The products must be in the frame of their resonance, which has recoiled.
    decays = events.truth["Resonance"].p4.reshape(2 * len(events), -1, 4)
    ratios = compute_pt(decays[:, 1:].sum(axis=1)) / compute_pt(decays[:, 0])
    assert np.quantile(ratios, 0.9) < 1.01


def test_flavour_follows_the_hard_parton(tmp_path, shower):
    flavours = {
        label: compute_observables(
            generate_jets(tmp_path / "e.root", "quark-gluon", shower, 50, label, **keys)[1],
            ["flavour"],
        )["flavour"]
        for label in ("signal", "background")
        for keys in [{"leading_only": True, "jets_per_event": 1}]
    }
    assert np.mean(flavours["signal"] == 1) > 0.6 > 0.15 > np.mean(flavours["signal"] == 21)
    assert np.mean(flavours["background"] == 21) > 0.6
    assert set(np.concatenate(list(flavours.values()))) == {21, 1, 4, 5}


def test_dire_rejects_hard_events_with_top_quarks(tmp_path):
    with pytest.raises(InputError, match="Dire fails in the decay of a top quark"):
        generate_jets(tmp_path / "e.root", "top-qcd", {"generator": "pythia", "shower": "dire"}, 1)
