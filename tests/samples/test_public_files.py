"""Tests on public files from many generators and authors. They skip if the files are absent."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score
from support.generation import make_shard_settings
from support.kinematics import get_public_file
from support.user_files import read_input_file

from showerproof.errors import InputError
from showerproof.jets.clustering import find_jets
from showerproof.jets.kinematics import compute_coordinates, compute_pt
from showerproof.run import api
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.processes.lhe_import import store_lhe
from showerproof.samples.processes.lhe_store import LheFile, LheStream
from showerproof.samples.readers.input_file import InputFile

INCLUSIVE_SELECTION = {"pt": None, "mass": None, "b_hadrons": 0}


def read_public_events(name, **reader_options):
    input_file = InputFile(
        path=str(get_public_file(name)),
        reading=reader_options,
        selection=INCLUSIVE_SELECTION,
        jets={"radius": 0.8},
    )
    return read_input_file(input_file)


@pytest.mark.parametrize(
    ("name", "event_count", "particle_count", "b_hadron_count", "expected_leading_pt"),
    [
        ("delphes/k4sim_ee_z.root", 100, 2941, 38, []),
        ("delphes/sophon_example.root", 10, 6059, 8, [1236.48, 1000.40, 1151.73]),
        ("hepmc/herwig7_io6.hepmc2", 9, 1662, 0, [13.100, 12.533, 20.329]),
        ("hepmc/mg5_pythia8_last_event.hepmc2", 1, 556, 2, [87.151]),
        ("hepmc/pythia8_no_footer.hepmc2", 5, 1189, 0, []),
        ("hepmc/sherpa_146weights.hepmc2", 6, 2574, 2, [69.693, 35.683, 105.437, 49.068]),
        ("nano/pfnano.root", 10, 4528, 0, []),
    ],
)
def test_public_file_gives_expected_counts_and_leading_jet_pt(
    name, event_count, particle_count, b_hadron_count, expected_leading_pt
):
    events = read_public_events(name)
    assert (len(events), len(events.particles.pdg), len(events.b_hadrons.pdg)) == (
        event_count,
        particle_count,
        b_hadron_count,
    )
    jets = find_jets(events, 1.0)
    leading_pt = compute_pt(jets.p4)[np.unique(jets.event, return_index=True)[1]]
    assert leading_pt[: len(expected_leading_pt)] == pytest.approx(expected_leading_pt, abs=0.006)


def test_electron_positron_files_give_expected_particles():
    text_events = read_public_events("hepmc/pythia8_eeH.hepmc3.gz").take(np.arange(10))
    assert (len(text_events.particles.pdg), len(text_events.b_hadrons.pdg)) == (578, 2)
    root_events = read_public_events("hepmc/hepmc3_io7.root")
    assert len(root_events) == 51
    np.testing.assert_allclose(
        root_events.particles.sum(root_events.particles.p4[:, 3]), 91.2, rtol=0.02
    )
    assert 0 < len(root_events.b_hadrons.pdg) < 46
    assert (root_events.b_hadrons.counts % 2 == 0).all()


def test_public_files_give_expected_weights_and_units():
    assert read_public_events("hepmc/sherpa_146weights.hepmc2").weight[0] == pytest.approx(
        254.6, abs=0.05
    )
    assert read_public_events("hepmc/mg5_pythia8_last_event.hepmc2").weight == pytest.approx(
        [507.248]
    )
    assert read_public_events("delphes/sophon_example.root").weight == pytest.approx(
        [4.7e-9] * 10, rel=0.01
    )
    events_2010 = read_public_events("hepmc/pythia8_lhc_2010.hepmc2", unit="GeV")
    assert (
        events_2010.weight.tolist(),
        len(events_2010.particles.pdg),
        len(events_2010.b_hadrons.pdg),
    ) == ([1], 487, 2)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hepmc/pythia8_lhc_2010.hepmc2", r"14 GeV collision.*unit: GeV"),
        ("hepmc/pythia6_mixed_listings.hepmc2", "event 1: .*IO_ExtendedAscii"),
        ("hepmc/readerfactory5.hepmc3", "not hadronised"),
        ("nano/cms_opendata2015_ttbar.root", "pruned"),
        ("nano/pfnano.root", "no B information"),
        ("jets/JetClassII_example.parquet", "no B information"),
        ("jets/qg_labels.npy", "unknown file format"),
        ("fastjet/single-event.dat", "unknown file format"),
        ("lhe/k4sim_ggHH.lhe", "not yet showered"),
    ],
)
def test_unsupported_public_file_error_reports_path_and_cause(tmp_path, name, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        api.write_jets([get_public_file(name)], tmp_path / "jets.parquet")


def test_jetclass_jets_match_stored_multiplicity_and_pt():
    name = "jets/JetClassII_example.parquet"
    jets, table = find_jets(read_public_events(name), 0.8), pq.read_table(get_public_file(name))
    assert jets.constituents.counts.tolist() == table["jet_nparticles"].to_pylist()
    np.testing.assert_allclose(compute_pt(jets.p4), table["jet_pt"], rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "event_count", "negative_weight_count"),
    [
        ("k4sim_ggHH.lhe", 3, 1),
        ("madgraph5-3.5.8-pp_to_jj.lhe.gz", 1000, 0),
        ("powheg-box-v2-trijet.lhe", 100, 22),
    ],
)
def test_lhe_files_are_read_and_showered(tmp_path, name, event_count, negative_weight_count):
    metadata = store_lhe(str(get_public_file(f"lhe/{name}")), 1, tmp_path)
    stream = LheStream([LheFile(name, tmp_path, metadata)], uses_index_as_id=False)
    assert (stream.event_count, stream.setup.is_powheg) == (event_count, "madgraph" not in name)
    assert (
        np.count_nonzero(stream.read_events(range(event_count)).weight < 0) == negative_weight_count
    )
    selection = {**INCLUSIVE_SELECTION, "b_hadrons": 1 if "HH" in name else 0}
    shard = make_shard_settings(selection=selection)
    assert generate_shard(shard, range(3), tmp_path / "events.root", stream)["jets"] == 3


def test_mc_at_nlo_header_gives_the_shower_and_the_born_multiplicity(tmp_path):
    metadata = store_lhe(str(get_public_file("lhe/amcatnlo-2.2.2-bbbar.lhe")), 1, tmp_path)
    setup = metadata["runs"][0]["setup"]
    assert (setup.matched_shower, setup.born_parton_count) == ("PYTHIA8", 2)


def test_bdt_exceeds_multiplicity_auc_on_public_energyflow_jets(tmp_path):
    p4 = np.moveaxis(np.load(get_public_file("jets/qg_pf_vectors.npy")), 1, 2).astype(np.float64)
    is_particle = np.load(get_public_file("jets/qg_pf_mask.npy")).reshape(p4.shape[:2]) > 0
    labels = np.load(get_public_file("jets/qg_labels.npy"))
    padded_jets = np.zeros_like(p4)
    padded_jets[is_particle, :3] = compute_coordinates(p4[is_particle])
    np.savez(tmp_path / "QG_jets.npz", X=padded_jets, y=labels)
    (tmp_path / "study.yaml").write_text(
        "showers: {pythia: {signal: QG_jets.npz, background: QG_jets.npz}}\n"
        "jets: {radius: 0.4}\n"
        "selection: {pt: null, mass: null, b_hadrons: 0}\n"
        "models: {bdt: {inputs: [n_constituents, mass, e2_b0.5]}}\n"
    )
    matrix, report_path = api.run(
        api.load_study(tmp_path / "study.yaml"), tmp_path / "out", api.Executor("iterative")
    )
    multiplicity_auc = roc_auc_score(labels, -is_particle.sum(axis=1))
    assert multiplicity_auc == pytest.approx(0.837, abs=0.001)
    assert matrix["bdt", "pythia", "pythia", "auc"].mean > multiplicity_auc
    assert "<td>990</td>" in report_path.read_text()
