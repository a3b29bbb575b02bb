"""Tests of the variants of each file format, and of the options that each reader uses."""

import gzip

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyhepmc
import pytest
import uproot
from hypothesis import given, strategies
from support import user_files
from support.final_states import convert_to_polar
from support.user_files import CONSTITUENT_P4, NO_B, read_input_file, repeat_rows

from showerproof.errors import InputError
from showerproof.jets.species import is_b_hadron
from showerproof.run import api
from showerproof.samples.hepmc_text import split_events
from showerproof.samples.opening import infer_compression
from showerproof.samples.readers.input_file import InputFile
from showerproof.samples.text_lines import parse_fields

JET_PT = np.hypot(*CONSTITUENT_P4.sum(axis=0)[:2])


def read_events(path, **options):
    return read_input_file(InputFile(path=str(path), selection={"b_hadrons": 0}, **options))


def write_transformer_layout(path, **columns):
    momenta = zip(("px", "py", "pz", "energy"), CONSTITUENT_P4.T, strict=True)
    branches = {f"part_{name}": repeat_rows(values) for name, values in momenta}
    for name, values in columns.items():
        branches[name] = repeat_rows(values) if name.startswith("part_") else values
    ak.to_parquet(ak.Array(branches), path, extensionarray=False)
    return path


def write_atlas_top(path):
    pt, eta, phi = np.pad(np.array(user_files.PRONGS), ((0, 197), (0, 0))).T
    datasets = {"pt": 1e3 * pt, "eta": eta, "phi": phi, "E": 1e3 * pt * np.cosh(eta)}
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[f"fjet_clus_{name}"] = np.tile(values, (3, 1)).astype(np.float32)
        file["labels"], file["training_weights"] = [1, 0, 0], [1.0, 0.5, 0.25]
    return path


def write_pfnano(path, ak4_indices, ak8_indices):
    with uproot.open(user_files.write_nanoaod(path, "GenCands")) as file:
        rows = file["Events"].arrays(filter_name=["GenCands_*", "genWeight"])
    branches = {name: rows[name] for name in rows.fields}
    branches["GenJetCands_pFCandsIdx"] = repeat_rows(ak4_indices)
    branches["GenFatJetCands_pFCandsIdx"] = repeat_rows(ak8_indices)
    return user_files.write_tree(path, "Events", branches)


def test_pfnano_with_only_jet_constituents_needs_a_stored_radius(read_jets, tmp_path):
    file = write_pfnano(tmp_path / "partial.root", [0, 1], [1, 2])
    for overrides in (
        [],
        ["jets.radius=0.6"],
        ["columns={pt: GenCands_pt, eta: GenCands_eta, phi: GenCands_phi}"],
    ):
        with pytest.raises(InputError, match=r"partial\.root: GenCands is partial"):
            read_jets(file, NO_B, *overrides)
    assert read_jets(file, NO_B, "jets.radius=0.8").pt.tolist() == pytest.approx([JET_PT] * 3)
    assert len(read_jets(write_pfnano(tmp_path / "whole.root", [0], [0, 1]), NO_B)) == 3


def test_jetclass_flags_give_the_species(tmp_path):
    flags = {"part_isPhoton": [1, 0, 0], "part_isElectron": [0, 1, 0], "part_isMuon": [0, 0, 1]}
    for charges, factor, expected in (
        ([0, -1, 1], 1, [22, 11, -13]),
        ([0, -1, 1], 0, [130, -211, 211]),
    ):
        columns = {name: factor * np.array(values) for name, values in flags.items()}
        file = write_transformer_layout(
            tmp_path / "a.parquet", part_charge=charges, jet_label=[0, 0, 0], **columns
        )
        assert read_events(file, jets={"radius": 0.8}).particles.pdg.tolist() == expected * 3


@pytest.mark.parametrize(
    ("columns", "radius", "expected_pdg"),
    [
        ({}, 0.8, [0, 0, 0]),
        ({"part_pid": [211.0, 22, -321], "part_charge": [1, 0, -1]}, 0.4, [211, 22, -321]),
    ],
)
def test_converted_datasets_have_signal_label_1(tmp_path, columns, radius, expected_pdg):
    file = write_transformer_layout(tmp_path / "a.parquet", label=[0, 1, 0], **columns)
    signal = read_events(file, label="signal", jets={"radius": radius})
    assert (signal.event_index.tolist(), signal.particles.pdg.tolist()) == ([1], expected_pdg)
    assert read_events(file, label="background", jets={"radius": radius}).event_index.tolist() == [
        0,
        2,
    ]


@pytest.mark.parametrize(
    ("write_file", "name", "radius"),
    [
        (lambda path: user_files.write_jetclass(path, [0, 0, 170]), "a.parquet", 0.8),
        (lambda path: user_files.write_top_tagging(path, [1, 0, 0]), "a.h5", 0.8),
        (lambda path: user_files.write_energyflow(path, [1, 0, 0]), "a.npz", 0.4),
        (write_atlas_top, "a.h5", 1.0),
    ],
)
def test_public_dataset_supplies_its_radius(read_jets, tmp_path, write_file, name, radius):
    file, overrides = write_file(tmp_path / name), [NO_B, "observables=[tau1_b1]"]
    default, doubled = (
        read_jets(file, *overrides),
        read_jets(file, *overrides, f"jets.radius={2 * radius}"),
    )
    assert default.tau1_b1.tolist() == pytest.approx((2 * doubled.tau1_b1).tolist())
    (tmp_path / "s.yaml").write_text(f"showers: {{a: {{signal: {name}, background: {name}}}}}")
    assert api.load_study(tmp_path / "s.yaml").jets.radius == radius


def test_datasets_of_different_radii_need_an_explicit_radius(read_jets, tmp_path):
    files = [
        user_files.write_jetclass(tmp_path / "a.parquet", [0]),
        user_files.write_energyflow(tmp_path / "b.npz", [0]),
    ]
    with pytest.raises(InputError, match=r"b\.npz: set jets\.radius.*R = 0\.4"):
        read_jets(files, NO_B)


def test_atlas_dataset_is_read_in_gev_with_optional_weights(read_jets, tmp_path):
    file = write_atlas_top(tmp_path / "a.h5")
    table = read_jets(gzip.compress(file.read_bytes()), NO_B, name="b.h5.gz")
    np.testing.assert_allclose(
        table[["pt", "n_constituents", "weight"]], [[JET_PT, 3, 1]] * 3, 1e-6
    )
    assert read_jets(file, NO_B, "weight=training_weights").weight.tolist() == [1, 0.5, 0.25]
    assert read_events(file, label="signal").event_index.tolist() == [0]
    with pytest.raises(InputError, match="did you mean 'training_weights'"):
        read_jets(file, NO_B, "weight=training_weight")


@pytest.mark.parametrize(("key", "layout"), [("df", "fixed"), ("data/train", "table")])
def test_top_tagging_table_is_found_under_any_key(read_jets, tmp_path, key, layout):
    table = pd.read_hdf(user_files.write_top_tagging(tmp_path / "a.h5", [1, 0]), "table")
    table.to_hdf(tmp_path / "b.h5", key=key, format=layout)
    table.iloc[:, :4].to_hdf(tmp_path / "b.h5", key="other")
    assert read_jets(tmp_path / "b.h5", NO_B).pt.tolist() == pytest.approx([JET_PT] * 2)
    table.to_hdf(tmp_path / "b.h5", key="test")
    with pytest.raises(InputError, match=r"one top-tagging table.*'test'"):
        read_jets(tmp_path / "b.h5", NO_B)


@pytest.mark.parametrize(
    "layout", ["list of records", "record of lists", "extension arrays", "RNTuple"]
)
def test_nested_columns_are_named_with_dots(read_jets, six_events, tmp_path, layout):
    particles = convert_to_polar(six_events)
    if layout == "record of lists":
        particles = ak.Array({name: particles[name] for name in particles.fields})
    rows, file = ak.Array({"p": particles, "w": np.arange(1.0, 7)}), tmp_path / "a.data"
    if layout == "RNTuple":
        with uproot.recreate(file) as root_file:
            root_file.mkrntuple("Events", rows)
    else:
        ak.to_parquet(rows, file, extensionarray=layout == "extension arrays")
    columns = "columns={pt: p.pt, eta: p.eta, phi: p.phi, mass: p.mass, pdg: p.pdgId}"
    table = read_jets(file, NO_B, columns, "weight=w")
    assert table.weight.tolist() == [1, 2, 3, 4, 5, 6]
    assert table.mass.between(110, 160).all()
    with pytest.raises(InputError, match="name different columns"):
        read_jets(file, NO_B, columns, "weight=w", "columns.weight=v")


@pytest.mark.parametrize(
    ("write_file", "override", "key"),
    [
        (lambda path: user_files.write_delphes(path, False), "weight=MUR2", "weight"),
        (lambda path: user_files.write_jetclass(path, [0]), "weight=w", "weight"),
        (lambda _: user_files.make_hepmc(), "columns={px: a, py: b, pz: c}", "columns"),
        (write_atlas_top, "columns={px: a, py: b, pz: c}", "columns"),
        (write_transformer_layout, "columns={px: a, py: b, pz: c, tree: t}", "columns.tree"),
    ],
)
def test_option_that_the_reader_would_ignore_is_rejected(
    read_jets, tmp_path, write_file, override, key
):
    with pytest.raises(InputError, match=f"{key}.*remove the key"):
        read_jets(write_file(tmp_path / "a.root"), NO_B, override)


def test_labels_and_unit_are_rejected_where_they_do_not_apply(tmp_path, higgs_file):
    (tmp_path / "a.hepmc").write_bytes(user_files.make_hepmc())
    with pytest.raises(InputError, match=r"a\.hepmc: `labels` does not apply to HepMC"):
        read_events(tmp_path / "a.hepmc", labels={"signal": [3]})
    with pytest.raises(InputError, match="`unit` does not apply"):
        read_events(higgs_file, reading={"unit": "MeV"})


@pytest.mark.parametrize("version", [2, 3])
def test_nominal_weight_may_have_a_merging_scale(read_jets, version):
    weights = {"MUF=0.5_MUR=0.5_MERGING=45.000": 0.7, "Weight_MERGING=45.000": 0.5}
    assert read_jets(user_files.make_hepmc(version, weights=weights)).weight.tolist() == [0.5] * 3
    with pytest.raises(InputError, match="cannot identify the nominal weight"):
        read_jets(user_files.make_hepmc(version, weights={**weights, "Weight_MERGING=30.000": 0.6}))


def test_hepmc_2_vertex_without_incoming_particle_is_read(read_jets):
    text = user_files.make_hepmc(2, 1).replace(b"\nHepMC::IO_GenEvent-END", b"\nEND").decode()
    lines = text[: text.index("\nEND")].splitlines()
    event_index = next(i for i, line in enumerate(lines) if line.startswith("E "))
    fields = lines[event_index].split()
    lines[event_index] = " ".join([*fields[:8], str(int(fields[8]) + 1), *fields[9:]])
    lines += ["V -99 0 0 0 0 0 0 1 0", "P 999 211 10 1 0 10.05 0 1 0 0 0 0", ""]
    table = read_jets("\n".join(lines).encode())
    assert table[["n_constituents", "n_b_hadrons"]].to_numpy().tolist() == [[4, 2]]
    del lines[-5]
    with pytest.raises(InputError, match=r"event 0: (truncated|malformed)"):
        read_jets("\n".join(lines).encode())


def test_hepmc_2_parser_agrees_with_pyhepmc(tmp_path):
    (tmp_path / "a.hepmc").write_bytes(user_files.make_hepmc(2, 1))
    with pyhepmc.open(tmp_path / "a.hepmc") as file:
        expected = sorted((p.pid, p.status, *p.momentum) for p in file.read().particles)
    with (tmp_path / "a.hepmc").open("rb") as stream:
        graph = next(split_events(stream)).parse_graph()
    actual = sorted(zip(graph.pdg, graph.status, *graph.p4.T, strict=True))
    np.testing.assert_allclose(actual, expected, rtol=1e-15)
    parents = [
        pdg
        for index, pdg in enumerate(graph.pdg)
        if is_b_hadron(graph.pdg[graph.find_children(index)]).any()
    ]
    assert sorted(parents) == [21, 21, 511, 513]


def parse_field(text):
    line = np.frombuffer(f"\nP 1 \t{text} 2\n".encode(), np.uint8)
    return parse_fields(line, np.array([0]), np.array([2]))[0, 0]


@given(
    strategies.floats(-1e30, 1e30), strategies.sampled_from([".16e", "+.9E", ".12g", ".3f", ".0f"])
)
def test_number_parser_agrees_with_python(value, format_specifier):
    text = format(value, format_specifier)
    assert parse_field(text) == pytest.approx(float(text), rel=2e-15, abs=1e-250)


@pytest.mark.parametrize("text", ["nan", "-", "1.2.3", "1,5", "1e5x", "e5", "1e999"])
def test_number_parser_gives_nan_for_an_invalid_field(text):
    assert np.isnan(parse_field(text))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("http://127.0.0.1/a.hepmc.gz?download=1", "gzip"),
        ("https://127.0.0.1/a.hepmc.xz#part", "xz"),
        ("http://127.0.0.1/a.hepmc?name=b.gz", None),
        ("what?.hepmc.gz", "gzip"),
    ],
)
def test_compression_follows_the_path_of_a_url(path, expected):
    assert infer_compression(path) == expected
