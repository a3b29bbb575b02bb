"""Tests of each file format and each input error, on files that the tests write."""

import bz2
import gzip
import lzma
import threading
import tracemalloc
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from backports import zstd
from support import user_files
from support.user_files import NO_B, read_input_file

from showerproof.errors import InputError
from showerproof.run.api import write_jets
from showerproof.samples.hard_event_ids import compute_hard_event_id
from showerproof.samples.readers.formats import read_entry_range, split_input_file
from showerproof.samples.readers.input_file import InputFile


def assert_expected_jets(table, event_count=3, weight=1.0, b_hadron_count=2):
    jet_p4 = user_files.CONSTITUENT_P4.sum(axis=0)
    expected = [
        np.hypot(*jet_p4[:2]),
        np.sqrt(jet_p4[3] ** 2 - jet_p4[:3] @ jet_p4[:3]),
        3,
        b_hadron_count,
        weight,
    ]
    columns = ["pt", "mass", "n_constituents", "n_b_hadrons", "weight"]
    np.testing.assert_allclose(table[columns], [expected] * event_count, rtol=1e-5)
    assert table.event.tolist() == list(range(event_count))


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("transform", "name"),
    [
        (bytes, "plain: [a].hepmc"),
        (gzip.compress, "a.hepmc.gz"),
        (bz2.compress, "a.hepmc.bz2"),
        (lzma.compress, "a.hepmc.xz"),
        (zstd.compress, "a.hepmc.zst"),
        (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), "windows.txt"),
        (lambda text: text[: text.rindex(b"HepMC::")], "no-footer.hepmc"),
    ],
)
def test_hepmc_reader_accepts_compression_and_text_variants(read_jets, version, transform, name):
    assert_expected_jets(read_jets(transform(user_files.make_hepmc(version)), name=name))


@pytest.mark.parametrize("version", [2, 3])
def test_hepmc_reader_selects_weight_by_name(read_jets, version):
    weights = {"MEWeight": 6e-11, "MUR0.5": 3.0, "Weight": 254.5, "WeightNormalisation": 9.0}
    text = user_files.make_hepmc(version, weights=weights)
    assert_expected_jets(read_jets(text), weight=254.5)
    assert_expected_jets(read_jets(text, "weight=MUR0.5"), weight=3.0)
    with pytest.raises(
        InputError, match="event 0: cannot identify the nominal weight among 2 named"
    ):
        read_jets(user_files.make_hepmc(version, weights={"a": 1.0, "b": 2.0}))


def test_concatenated_hepmc_listings_use_their_own_weight_names(read_jets):
    first_weights, second_weights = {"Weight": 2.0, "x": 5.0}, {"x": 5.0, "Weight": 2.0}
    first_listing = user_files.make_hepmc(weights=first_weights)
    second_listing = user_files.make_hepmc(weights=second_weights)
    assert_expected_jets(read_jets(first_listing + second_listing), 6, 2.0)


def test_hepmc_reader_converts_units_and_rejects_wrong_unit(read_jets):
    assert_expected_jets(read_jets(user_files.make_hepmc(scale=1000, unit="MEV")))
    with pytest.raises(InputError, match=r"14 GeV collision.*unit: GeV"):
        read_jets(user_files.make_hepmc(unit="MEV"))
    assert_expected_jets(read_jets(user_files.make_hepmc(unit="MEV"), "unit=GeV"))
    with pytest.raises(InputError, match="unit: MeV"):
        read_jets(user_files.make_hepmc(scale=1000))
    assert_expected_jets(read_jets(user_files.make_hepmc(scale=1000), "unit=MeV"))


@pytest.mark.parametrize("version", [2, 3])
def test_truncated_hepmc_error_reports_event_index(read_jets, version):
    text = user_files.make_hepmc(version)
    start, stop = text.index(b"\nE 1 "), text.index(b"\nE 2 ")
    for length in range(start + 4, stop - 4, 61):
        with pytest.raises(InputError, match=r"events\.hepmc: event 1: truncated"):
            read_jets(text[:length])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (
            gzip.compress(user_files.make_hepmc(event_count=4000))[:-500],
            "a.gz",
            r"event \d+: Compressed file ended",
        ),
        (b"", "a.hepmc", "the file is empty"),
        (b"px py pz\n1 2 3\n", "a.txt", "unknown file format"),
        (b"HepMC::Asciiv3-START_EVENT_LISTING\n", "a.hepmc", "contains no events"),
        (b"root" + bytes(500), "a.root", "the ROOT file is corrupt"),
        (
            user_files.make_hepmc(2) + b"HepMC::IO_Ascii-START_EVENT_LISTING\nE 1\n",
            "a",
            "event 3: .*IO_Ascii",
        ),
        (
            user_files.make_hepmc(final_state_pdg=21),
            "a.hepmc",
            "event 0: the event is not hadronised",
        ),
        (user_files.make_hepmc(scale=np.nan), "a.hepmc", "event 0: .*(NaN|not valid)"),
        (b'<LesHouchesEvents version="1.0">', "a.lhe", "process.signal"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_error_reports_path_and_cause(read_jets, tmp_path, content, name, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_jets(content, name=name)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("pythia_indices", [False, True])
def test_delphes_reader_supports_both_index_conventions(read_jets, tmp_path, pythia_indices):
    assert_expected_jets(
        read_jets(user_files.write_delphes(tmp_path / "delphes.root", pythia_indices)), weight=4e-9
    )


def test_final_state_only_record_rejects_b_requirement(read_jets):
    lines = [f"P {i + 1} 0 211 20 0 0 20 0 1" for i in range(20)]
    text = "\n".join(
        ["HepMC::Asciiv3-START_EVENT_LISTING", "E 0 0 20", "U GEV MM", *lines, ""]
    ).encode()
    assert read_jets(text, NO_B, "selection.mass=null").pt.tolist() == [400]
    with pytest.raises(InputError, match="no B information"):
        read_jets(text)


def test_hepmc_root_reader_returns_expected_jets(read_jets, tmp_path):
    assert_expected_jets(
        read_jets(user_files.write_hepmc_root(tmp_path / "hepmc.root")), weight=2.0
    )


def test_flat_reader_accepts_pfnano_and_rejects_pruned_nanoaod(read_jets, tmp_path):
    file = user_files.write_nanoaod(tmp_path / "pfnano.root", "GenCands")
    assert_expected_jets(read_jets(file, NO_B), weight=-1.0, b_hadron_count=0)
    with pytest.raises(InputError, match="no B information"):
        read_jets(file)
    file = user_files.write_nanoaod(tmp_path / "nano.root", "GenPart")
    for overrides in [], ["columns={pt: GenPart_pt, eta: GenPart_eta, phi: GenPart_phi}"]:
        with pytest.raises(InputError, match="pruned"):
            read_jets(file, NO_B, *overrides)


@pytest.mark.parametrize("suffix", [".root", ".parquet"])
def test_flat_reader_applies_column_map(read_jets, tmp_path, suffix):
    columns = {
        name: user_files.repeat_rows(1000 * component)
        for name, component in zip("xyzt", user_files.P4.T, strict=True)
    }
    columns |= {
        f"b{name}": user_files.repeat_rows(component)
        for name, component in zip("xyz", user_files.P4[[5, 8]].T, strict=False)
    }
    columns |= {
        "id": user_files.repeat_rows(user_files.PDG),
        "st": user_files.repeat_rows(user_files.STATUS),
        "w": np.full(3, 0.5),
    }
    file = tmp_path / f"flat{suffix}"
    if suffix == ".root":
        user_files.write_tree(file, "t", columns)
    else:  # with nullable columns, as pandas and pyarrow write them
        pq.write_table(pa.table({name: column.tolist() for name, column in columns.items()}), file)
    column_map = (
        "px: x, py: y, pz: z, energy: t, pdg: id, status: st, b_hadrons: {px: bx, py: by, pz: bz}"
    )
    assert_expected_jets(
        read_jets(file, f"columns={{{column_map}, weight: w}}", "unit=MeV"), weight=0.5
    )
    with pytest.raises(InputError, match="no column 'ww'; did you mean 'w'"):
        read_jets(file, f"columns={{{column_map}, weight: ww}}")
    with pytest.raises(InputError, match="unknown column layout; set `columns`"):
        read_jets(file)


@pytest.mark.parametrize(
    ("write_file", "name", "labels"),
    [
        (user_files.write_energyflow, "QG_jets.npz", [1, 0, 0]),
        (user_files.write_jetclass, "jetclass.root", [1, 0, 0]),
        (user_files.write_jetclass, "jetclass2.parquet", [0, 161, 187]),
        (user_files.write_top_tagging, "train.h5", [1, 0, 0]),
        (partial(user_files.write_top_tagging, layout="fixed"), "fixed.h5", [1, 0, 0]),
    ],
)
def test_jet_datasets_skip_clustering_and_split_by_label(
    read_jets, tmp_path, write_file, name, labels
):
    file = write_file(tmp_path / name, labels)
    assert_expected_jets(read_jets(file, NO_B, "jets.radius=0.4"), b_hadron_count=0)
    with pytest.raises(InputError, match="no B information"):
        read_jets(file)
    make_input_file = partial(
        InputFile, path=str(file), jets={"radius": 0.4}, selection={"b_hadrons": 0}
    )

    def read_event_indices(input_file):
        return read_input_file(input_file).event_index.tolist()

    assert read_event_indices(make_input_file(label="signal")) == [0]
    assert read_event_indices(make_input_file(label="background")) == [1, 2]
    assert read_event_indices(
        make_input_file(label="background", labels={"background": [labels[0]]})
    ) == [0]


def test_degenerate_events_give_finite_observables(read_jets, tmp_path):
    events = [[], [(0, 0, 9, 9)], [(50, 0, 0, 50 - 1e-5)], [(50, 0, 0, 49.99999), (9, 0.001, 0, 9)]]
    lists = ak.Array(events)
    ak.to_parquet(
        ak.Array({name: lists[str(i)] for i, name in enumerate("xyzt")}), tmp_path / "a.parquet"
    )
    selection = "selection={pt: null, mass: null, b_hadrons: 0}"
    table = read_jets(tmp_path / "a.parquet", selection, "columns={px: x, py: y, pz: z, energy: t}")
    assert table.event.tolist() == [2, 3]
    assert np.isfinite(table.drop(columns="file")).all(axis=None)
    assert table[["mass", "tau21", "d2_b1", "c2_b2"]].to_numpy().tolist() == [[0] * 4] * 2


def test_event_file_reader_rejects_looser_selection(read_jets, higgs_file, higgs_events):
    assert read_jets(higgs_file).event.tolist() == higgs_events.event_index.tolist()
    assert 0 < len(read_jets(higgs_file, "selection.mass=[120, 130]")) < len(higgs_events)
    with pytest.raises(InputError, match="looser selection"):
        read_jets(higgs_file, NO_B)


def test_write_jets_rejects_duplicate_input_and_input_as_output(tmp_path):
    file = user_files.write_jetclass(tmp_path / "a.parquet", [0])
    (tmp_path / "link.parquet").symlink_to(file)
    with pytest.raises(InputError, match="listed twice"):
        write_jets([file, tmp_path / "l*"], tmp_path / "out.parquet")
    with pytest.raises(InputError, match="overwrite an input"):
        write_jets([file], tmp_path / "link.parquet")


def test_readers_accept_http_urls(read_jets, tmp_path):
    class RangeRequestHandler(SimpleHTTPRequestHandler):
        def do_GET(self):
            data = (tmp_path / self.path[1:].partition("?")[0]).read_bytes()
            first_byte, last_byte = self.headers.get("Range", f"bytes=0-{len(data)}")[6:].split("-")
            body = data[int(first_byte) : int(last_byte or len(data)) + 1]
            self.send_response(206 if "Range" in self.headers else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    user_files.write_delphes(tmp_path / "a.root", False)
    (tmp_path / "a.hepmc").write_bytes(user_files.make_hepmc())
    (tmp_path / "a.hepmc.gz").write_bytes(gzip.compress(user_files.make_hepmc()))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(RangeRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert_expected_jets(
                read_jets(f"http://127.0.0.1:{server.server_port}/a.root"), weight=4e-9
            )
            for name in "a.hepmc", "a.hepmc.gz?download=1":
                assert_expected_jets(read_jets(f"http://127.0.0.1:{server.server_port}/{name}"))
        finally:
            server.shutdown()


def test_large_file_is_split_across_workers_and_read_in_constant_memory(tmp_path):
    def write_hepmc_file(event_count):
        text = user_files.make_hepmc(2, 1, {"Weight": 3.0})
        start, stop = text.index(b"E 0"), text.rindex(b"HepMC::")
        (path := tmp_path / f"{event_count}.hepmc").write_bytes(
            text[:start] + text[start:stop] * event_count
        )
        return path

    def measure_peak_memory(path):
        input_file = InputFile(path=str(path), selection={"b_hadrons": 9})
        tracemalloc.start()
        assert sum(
            len(batch)
            for entry_range in split_input_file(input_file)
            for batch in read_entry_range(input_file, entry_range)
        )
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    large_peak_bytes = measure_peak_memory(write_hepmc_file(20_000))
    small_peak_bytes = measure_peak_memory(write_hepmc_file(2_000))
    assert large_peak_bytes < 1.3 * small_peak_bytes
    large_file = write_hepmc_file(4_500)
    assert len(split_input_file(InputFile(path=str(large_file)))) == 3
    write_jets([large_file], tmp_path / "jets.parquet", workers=2)
    assert_expected_jets(pq.read_table(tmp_path / "jets.parquet").to_pandas(), 4_500, 3.0)


def test_readers_compute_hard_event_id_from_incoming_partons(tmp_path):
    (tmp_path / "a.hepmc").write_bytes(user_files.make_hepmc())
    for path in tmp_path / "a.hepmc", user_files.write_delphes(tmp_path / "a.root", True):
        events = read_input_file(InputFile(path=str(path)))
        assert set(events.hard_event) == {compute_hard_event_id(300, 700)}
