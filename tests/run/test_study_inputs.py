"""Tests of the inputs of a study that are weighted or rejected before any training."""

import awkward as ak
import numpy as np
import pandas as pd
import pytest
from support.final_states import convert_to_polar, make_final_state_hepmc
from support.flat_studies import IN_PROCESS_EXECUTOR
from support.user_files import make_lhe

from showerproof.errors import InputError
from showerproof.processors.histograms import read_histograms
from showerproof.run import api
from showerproof.samples.processes.hard_range import HardRange
from showerproof.samples.processes.higgs_qcd import HiggsQcd

NO_B = "selection: {b_hadrons: 0}\n"
REFERENCE = "showers: {a: {reference: pythia-default}}\n"


@pytest.fixture
def run_stages(tmp_path):
    """A function that runs `generate` and `process`, and returns each sample's jets."""

    def run_study(text, command=api.process):
        (tmp_path / "study.yaml").write_text(text)
        study = api.load_study(tmp_path / "study.yaml")
        api.generate(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
        files = api.process(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
        if command is api.train:
            return api.train(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
        return {sample: pd.concat(map(pd.read_parquet, paths)) for sample, paths in files.items()}

    return run_study


@pytest.fixture
def write_hepmc(tmp_path, higgs_events):
    def write_file(name, indices, transform=np.asarray, **options):
        events = higgs_events.take(np.array(indices))
        text = make_final_state_hepmc(events, pdg=transform(events.particles.pdg), **options)
        (tmp_path / name).write_bytes(text)
        return tmp_path / name

    return write_file


def test_slices_are_weighted_by_their_cross_sections(run_stages, write_hepmc, tmp_path):
    write_hepmc("s.hepmc", range(3), cross_section=0.03)
    files = [
        write_hepmc("b1.hepmc", range(3, 5), cross_section=7600),
        write_hepmc("b2.hepmc", range(5, 9), cross_section=15, weight=1e-9),
        write_hepmc("b3.hepmc", range(9, 11), cross_section=7680),
    ]
    tables = run_stages(NO_B + "showers: {a: {signal: s.hepmc, background: b*.hepmc}}")
    expected = [7640 / 4] * 2 + [15 / 4] * 4 + [7640 / 4] * 2
    assert tables["a", "background"].weight.tolist() == pytest.approx(expected)
    assert tables["a", "signal"].weight.tolist() == [1] * 3
    histogram = read_histograms(tmp_path / "out/histograms.root")["a/background/pt"]
    assert histogram.sum().value == pytest.approx(7655)

    cut_flow = api.write_jets(files, tmp_path / "jets.parquet", "selection.b_hadrons=0")
    assert pd.read_parquet(tmp_path / "jets.parquet").weight.tolist() == pytest.approx(expected)
    assert cut_flow["events"]["sum_w"] == pytest.approx(7655)
    api.write_jets(files[::2], tmp_path / "jets.parquet", "selection.b_hadrons=0")
    assert pd.read_parquet(tmp_path / "jets.parquet").weight.tolist() == [1] * 4


def test_running_sum_gives_the_cross_section_at_its_end(write_hepmc, tmp_path):
    files = [
        write_hepmc(f"{index}.hepmc", range(count), cross_section=total / count, is_cumulative=True)
        for index, (count, total) in enumerate([(6, 600), (2, 600), (3, 20)])
    ]
    api.write_jets(files, tmp_path / "jets.parquet", "selection.b_hadrons=0")
    expected = [600 / 8] * 8 + [20 / 3] * 3
    assert pd.read_parquet(tmp_path / "jets.parquet").weight.tolist() == pytest.approx(expected)


def test_slices_that_cannot_be_weighted_are_rejected(write_hepmc, tmp_path):
    low, high = (write_hepmc(f"{x}.hepmc", range(2), cross_section=x) for x in (7600, 15))
    (tmp_path / "joined.hepmc").write_bytes(low.read_bytes() + high.read_bytes())
    for files, message in (
        ([tmp_path / "joined.hepmc"], r"joined\.hepmc: .*from 15 to 7600 pb"),
        ([low, high, write_hepmc("none.hepmc", [3])], r"none\.hepmc: .*no cross section.*15, 7600"),
    ):
        with pytest.raises(InputError, match=message):
            api.write_jets(files, tmp_path / "jets.parquet", "selection.b_hadrons=0")


def replace_half(old_id, new_id):
    return lambda pdg: np.where((pdg == old_id) & (np.arange(len(pdg)) % 2), new_id, pdg)


@pytest.mark.parametrize(
    ("transform", "others", "message"),
    [
        (replace_half(130, 310), "", r"K0S and Lambda are stable in a signal .*decayed in a back"),
        (replace_half(22, 111), "", r"pi0 are stable in a signal \(.*s\.hepmc\)"),
        (replace_half(130, 3122), ", b: {generator: pythia}", "Lambda .* decayed in b signal"),
    ],
)
def test_different_stable_particles_are_rejected(
    run_stages, write_hepmc, transform, others, message
):
    write_hepmc("s.hepmc", range(4), transform)
    write_hepmc("b.hepmc", range(4, 8), transform if others else np.asarray)
    with pytest.raises(InputError, match=message):
        run_stages(
            f"showers: {{a: {{signal: s.hepmc, background: b.hepmc}}{others}}}\n"
            f"{NO_B}jets_per_class: 10\nprocess: {{pt: [250, 500]}}\n"
            "shared_events: independent"
        )


def test_repeated_event_numbers_are_rejected(run_stages, write_hepmc):
    write_hepmc("s.hepmc", range(3))
    write_hepmc("b.hepmc", range(3, 6), number=0)
    text = NO_B + "showers: {a: {signal: s.hepmc, background: b.hepmc}}\nshared_events: "
    with pytest.raises(InputError, match=r"b\.hepmc: its event numbers repeat"):
        run_stages(text + "number")
    assert run_stages(text + "independent")["a", "background"].hard_event.nunique() == 3


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("weight", -1, r"showers\.a: the sum of the weights of its background jets is -4"),
        ("weight", 0, r"showers\.a: the sum of the weights of its background jets is 0"),
        ("hard_event", 7, r"b\.parquet: its event numbers repeat"),
    ],
)
def test_constant_column_is_rejected(run_stages, higgs_events, tmp_path, column, value, message):
    for name, indices, values in ("s", range(4), [1, 2, 3, 4]), ("b", range(4, 8), [value] * 4):
        particles = convert_to_polar(higgs_events.take(np.array(indices)))
        ak.to_parquet(ak.Array({"p": particles, "x": values}), tmp_path / f"{name}.parquet")
    columns = f"{{pt: p.pt, eta: p.eta, phi: p.phi, mass: p.mass, pdg: p.pdgId, {column}: x}}"
    with pytest.raises(InputError, match=message):
        run_stages(
            NO_B + f"showers: {{a: {{signal: s.parquet, background: b.parquet, "
            f"columns: {columns}}}}}"
        )


@pytest.mark.parametrize(
    ("transform", "keys", "message"),
    [
        (
            lambda text: text.replace("0.7D+04 7.0e3", "6500 6500"),
            "",
            "7000 and 7000.*6500 and 6500",
        ),
        (str, "energy: 8000", r"process\.energy is 8000 GeV.*14000"),
        (str, "pt: [250, 500]", r"process\.pt: it has no effect"),
        (str, "name: quark-gluon", r"process\.name: it has no effect"),
        (
            lambda text: text.replace("<header>", "<header>\n HERWIGPP = parton_shower"),
            "",
            r"showers\.a: .*s\.lhe: .*MC@NLO to HERWIGPP",
        ),
    ],
)
def test_lhe_files_must_agree_with_the_study(run_stages, tmp_path, transform, keys, message):
    text = make_lhe(HiggsQcd().generate_events(HardRange(300, 300, 500), "signal", 1, range(2)))
    (tmp_path / "s.lhe").write_text(transform(text))
    (tmp_path / "b.lhe").write_text(text + "\n")
    with pytest.raises(InputError, match=message):
        run_stages(
            f"showers: {{a: {{generator: pythia}}}}\n"
            f"process: {{signal: s.lhe, background: b.lhe, {keys}}}"
        )
    assert not (tmp_path / "out/events").exists()


@pytest.mark.parametrize("process", ["{name: quark-gluon}", "{energy: 13000}"])
def test_process_is_rejected_beside_the_reference_sample(run_stages, process):
    with pytest.raises(InputError, match=r"process: .*reference sample"):
        run_stages(f"{REFERENCE}process: {process}")


def test_histogram_axes_hold_the_jets(run_stages, write_hepmc, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import awkward as ak, numpy as np\n"
        "def passes(p): return ak.num(p) < 80\n"
        "def saturated(p): return np.minimum(ak.num(p) / 70.5, 0.9)\n"
    )
    write_hepmc("s.hepmc", range(15))
    write_hepmc("b.hepmc", range(15, 30))
    tables = run_stages(
        "showers: {a: {signal: s.hepmc, background: b.hepmc}}\njets: {radius: 2}\n"
        "selection: {pt: [20, null], mass: null, b_hadrons: 0}\n"
        "observables: {passes: 'mine:passes', saturated: 'mine:saturated'}"
    )
    assert tables["a", "signal"].mass.max() > 300
    histograms = read_histograms(tmp_path / "out/histograms.root")
    for name in "mass", "pt", "n_constituents", "passes", "saturated":
        assert histograms[f"a/signal/{name}"].sum().value == 15
        assert histograms[f"a/signal/{name}"].axes == histograms[f"a/background/{name}"].axes


@pytest.mark.parametrize("value", ["np.nan_to_num(np.float32(np.inf))", "1e300", "-1e9"])
def test_huge_observable_is_rejected_only_for_standardised_inputs(run_stages, tmp_path, value):
    (tmp_path / "mine.py").write_text(
        "import awkward as ak, numpy as np\n"
        f"def x(p): return np.where(np.arange(len(p)) == 0, {value}, ak.to_numpy(ak.num(p)))\n"
    )
    text = REFERENCE + "selection: {pt: [300, 320]}\nobservables: {x: 'mine:x'}\nfolds: 2\n"
    with pytest.raises(InputError, match=r"the observable x has the value -?[\d.]+e\+"):
        run_stages(text + "models: {perceptron: {inputs: [x]}}", api.train)
    if value != "1e300":
        matrix = run_stages(text + "models: {bdt: {inputs: [x], trees: 10}}", api.train)
        assert matrix["bdt", "a", "a", "auc"].mean > 0.65
