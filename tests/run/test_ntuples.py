"""Studies on stored scores, against a count in plain NumPy."""

import re
from itertools import product
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pyhepmc
import pytest
import uproot
from coffea import processor
from support.flat_studies import IN_PROCESS_EXECUTOR, train_study, write_flat_shower, write_study
from support.user_files import make_gen_event, make_hepmc, write_tree

from showerproof.errors import InputError
from showerproof.processors.jet_columns import JetColumnProcessor
from showerproof.processors.jets import join_tables, make_runner
from showerproof.run import api
from showerproof.run.study.presets import preset_text
from showerproof.samples.labels import LABELS

NANO_DIRECTORY = Path(__file__).parents[3] / "shared/files/nano"
COLUMNS = "{pt: FatJet_pt, xbb: FatJet_particleNetMD_Xbb, weight: genWeight}"
FIXED_MODEL = "models: {m: {kind: fixed, inputs: [xbb]}}\n"


def make_branches(seed, label, count=3000, offset=0.0, min_pt=250):
    """Return NanoAOD-like events with up to three jets in any order, and 15% negative weights."""
    rng = np.random.default_rng([seed, len(label)])
    counts = rng.integers(0, 4, count)
    score = rng.normal(offset + (label == "signal"), 1, counts.sum())
    jets = {
        "FatJet_pt": min_pt + rng.exponential(200, counts.sum()),
        "FatJet_msoftdrop": rng.uniform(90, 170, counts.sum()),
        "FatJet_particleNetMD_Xbb": 0.9 / (1 + np.exp(-score)),
        "FatJet_particleNetMD_QCD": 0.8 / (1 + np.exp(score)),
        "FatJet_nConstituents": rng.poisson(50 + 5 * np.tanh(score)),
    }
    branches = {
        name: ak.unflatten(values.astype(np.float32), counts) for name, values in jets.items()
    }
    first_scores = ak.to_numpy(ak.fill_none(ak.firsts(ak.unflatten(score, counts)), 0))
    variations = np.exp(0.2 * np.outer(first_scores, [0, 1, 0, -1]))
    weight = np.where(rng.random(count) < 0.15, -70.0, 70.0)
    return branches | {"genWeight": weight, "PSWeight": ak.from_regular(variations)}


def select_jets(branches, factor_index=None):
    """Return the score and weight of each event's hardest passing jet, and the total weight."""
    weight = branches["genWeight"]
    if factor_index:
        weight = weight * np.asarray(branches["PSWeight"][:, factor_index])
    rows = []
    for index, columns in enumerate(
        zip(*(branches[k].tolist() for k in list(branches)[:4]), strict=True)
    ):
        passing = [
            jet
            for jet in zip(*columns, strict=True)
            if 300 <= jet[0] <= 1000 and 110 <= jet[1] <= 160
        ]
        if passing:
            _, _, xbb, qcd = max(passing)
            rows.append((xbb / (xbb + qcd), weight[index]))
    return *np.transpose(rows), weight.sum()


@pytest.fixture(scope="module")
def template_study(create_cached_directory):
    def run_study(directory):
        for seed, generator in enumerate(["pythia", "herwig"]):
            for label, name in zip(LABELS, ["hbb", "qcd"], strict=True):
                (directory / generator / name).mkdir(parents=True)
                branches = make_branches(seed, label, offset=0.3 * seed)
                write_tree(directory / generator / name / "a.root", "Events", branches)
        (directory / "study.yaml").write_text(preset_text("stored-scores"))
        api.run(api.load_study(directory / "study.yaml"), directory / "out")

    return create_cached_directory("template_study", run_study)


def test_shifts_equal_an_independent_count(template_study):
    shifts = api.load_results(template_study / "out").get_table("shifts")
    shifts = shifts[shifts.pt_low.isna()]
    assert len(shifts) == 4 * 2 * 3 * 3
    for (test, label), rows in shifts.groupby(["test", "class"]):
        branches = make_branches(*((1, label, 3000, 0.3) if test == "herwig" else (0, label)))
        samples = (
            select_jets(branches, {"fsr-a": 1, "fsr-b": 3}.get(test)),
            select_jets(make_branches(0, label)),
        )
        for _, row in rows.iterrows():
            value, nominal_value = (
                {
                    "tagging": weight[score >= row.threshold].sum() / weight.sum(),
                    "selection": weight.sum() / total,
                    "yield": weight[score >= row.threshold].sum() / total,
                }[row.quantity]
                for score, weight, total in samples
            )
            assert (row.value, row["shift"]) == pytest.approx(
                (value, value / nominal_value - 1), 1e-5
            )


def test_weight_variations_are_paired_and_the_report_is_complete(template_study):
    results = api.load_results(template_study / "out")
    rows = results.get_table("comparisons").query("quantity == 'tagging' and pt_low != pt_low")
    errors = rows.groupby("test").relative_error.mean()
    assert errors["fsr-a"] < errors["herwig"] / 4
    assert results.verdicts["particle-net"].stability == "unstable"
    assert set(results.get_table("causes").observable) == {
        "pt",
        "mass",
        "xbb",
        "qcd",
        "n_constituents",
    }
    assert "showerproof_fsr " in (template_study / "out/datacard.txt").read_text()
    assert not re.search(
        r"\bnan\b|anti-k<sub>", re.sub(r'"data:[^"]*"', "", results.report.read_text())
    )


def test_cuts_and_several_jets_apply_to_columns(tmp_path):
    shower = write_shower(tmp_path, "a", write_root)
    (tmp_path / "study.yaml").write_text(f"showers:\n{shower}{FIXED_MODEL}")
    results = train_study(tmp_path, "selection={cuts: {xbb: [0.3, null]}, jets_per_event: 3}")
    branches = make_branches(0, "signal")
    pt, xbb = (ak.flatten(branches[f"FatJet_{name}"]) for name in ("pt", "particleNetMD_Xbb"))
    jets = results.get_scores("m", "fixed", "a").query("label == 1")
    assert sorted(jets.pt) == sorted(pt[(pt >= 300) & (pt <= 500) & (xbb >= 0.3)].tolist())


def test_processor_runs_in_a_coffea_runner(template_study):
    study = api.load_study(template_study / "study.yaml")
    shower = study.ntuple_showers["pythia"]
    runner = make_runner(processor.IterativeExecutor(status=False))
    output = runner(
        {"s": list(shower.signal)},
        JetColumnProcessor(shower.layout, study.selection),
        treename="Events",
    )
    expected_weights = select_jets(make_branches(0, "signal"))[1]
    np.testing.assert_array_equal(join_tables(output["s"])["weight"], expected_weights)


def write_rntuple(path, branches):
    with uproot.recreate(path) as file:
        file.mkrntuple("Events", ak.Array(branches))


def write_hdf5(path, branches):
    with h5py.File(path, "w") as file:
        file["genWeight"] = branches["genWeight"]
        for name in "FatJet_pt", "FatJet_particleNetMD_Xbb":
            file[name] = np.asarray(ak.fill_none(ak.pad_none(branches[name], 3, clip=True), 0))


def write_compound_rows(path, branches):
    """Write a row for the hardest jet of each event within the default pT window, in MeV."""
    pt = branches["FatJet_pt"]
    best = ak.argmax(ak.mask(pt, (pt >= 300) & (pt <= 500)), axis=1, keepdims=True)
    is_kept = ~np.asarray(ak.is_none(best[:, 0]))
    columns = [
        np.asarray(ak.drop_none(branches[k][best][:, 0]))
        for k in ("FatJet_pt", "FatJet_particleNetMD_Xbb")
    ]
    names = "FatJet_pt,FatJet_particleNetMD_Xbb,genWeight"
    with h5py.File(path, "w") as file:
        file["other"] = np.zeros(3)
        file["jets"] = np.rec.fromarrays(
            [1000.0 * columns[0], columns[1], branches["genWeight"][is_kept]], names=names
        )


def write_shower(directory, name, write_file, keys="", **options):
    for label in LABELS:
        write_file(directory / f"{name}-{label}", make_branches(0, label, **options))
    files = f"signal: {name}-signal, background: {name}-background"
    return f"  {name}: {{{files}, jet_columns: {COLUMNS}{keys}}}\n"


def write_root(path, branches):
    write_tree(path, "Events", branches)


def test_every_format_gives_the_same_jets(tmp_path, monkeypatch):
    monkeypatch.setattr("showerproof.run.stages.ntuples._ROWS_PER_TASK", 1100)
    showers = [
        write_shower(tmp_path, "ttree", write_root),
        write_shower(tmp_path, "rntuple", write_rntuple),
        write_shower(
            tmp_path,
            "parquet",
            lambda path, b: ak.to_parquet(ak.Array(b), path, row_group_size=700),
        ),
        write_shower(tmp_path, "hdf5", write_hdf5),
        write_shower(tmp_path, "rows", write_compound_rows, ", tree: jets, unit: MeV"),
    ]
    (tmp_path / "study.yaml").write_text(f"showers:\n{''.join(showers)}{FIXED_MODEL}")
    results = train_study(tmp_path)
    expected, *others = (results.get_scores("m", "fixed", name) for name in results.matrix.showers)
    for jets in others:
        np.testing.assert_allclose(
            jets[["score", "pt", "weight"]], expected[["score", "pt", "weight"]], 1e-6
        )
    selections = (
        results.get_table("shifts").query("quantity == 'selection'").groupby("test")["shift"].max()
    )
    assert selections.isna().to_dict() == {name: name == "rows" for name in results.matrix.showers}


def test_built_in_models_train_on_columns_without_a_leak(tmp_path):
    # Folds follow the bytes of the first file, which in a ROOT file include a random UUID.
    showers = (
        write_shower(tmp_path, "a", lambda path, b: ak.to_parquet(ak.Array(b), path)),
        write_shower(tmp_path, "b", write_rntuple),
    )
    tree = "{kind: sklearn, factory: 'sklearn.tree:DecisionTreeClassifier', inputs: [pt, xbb]}"
    models = f"models: {{tree: {tree}, bdt: {{inputs: [xbb], trees: 20}}}}\nfolds: 2\n"
    (tmp_path / "study.yaml").write_text(f"showers:\n{''.join(showers)}{models}")
    with pytest.raises(InputError, match="have no `hard_event`"):
        train_study(tmp_path)
    matrix = train_study(tmp_path, "shared_events=independent").matrix
    assert matrix["bdt", "a", "b", "auc"].mean == pytest.approx(0.76, abs=0.04)
    assert matrix["tree", "a", "b", "auc"].mean == matrix["tree", "a", "a", "auc"].mean < 0.7


def test_slices_are_rejected_until_their_cross_sections_are_given(tmp_path):
    write_root(tmp_path / "s.root", make_branches(0, "signal"))
    slices = {"low1": (1, 250), "low2": (2, 250), "high": (3, 400)}
    branches = {
        name: make_branches(seed, "background", min_pt=pt) for name, (seed, pt) in slices.items()
    }
    for name, values in branches.items():
        write_root(tmp_path / f"b-{name}.root", values)
    with uproot.update(tmp_path / "b-high.root") as file:  # a skim of a larger sample
        file.mktree("Runs", {"genEventSumw": np.array([4e5, 6e5])})
    shower = f"{{signal: s.root, background: b-*.root, jet_columns: {COLUMNS}}}"
    (tmp_path / "study.yaml").write_text(f"showers: {{a: {shower}}}\n{FIXED_MODEL}")
    with pytest.raises(
        InputError, match=r"b-low.\.root and .*b-high\.root have different pT spectra"
    ):
        train_study(tmp_path)
    with pytest.raises(InputError, match=r"no pattern matches .*b-high\.root"):
        train_study(tmp_path, "showers.a.cross_sections={b-low*: 6000}")
    train_study(tmp_path, "showers.a.cross_sections=included")
    jets = train_study(
        tmp_path, "showers.a.cross_sections={b-low*: 6000, b-high.root: 50}"
    ).get_scores("m", "fixed", "a")
    low_total = branches["low1"]["genWeight"].sum() + branches["low2"]["genWeight"].sum()
    assert sorted(set(jets.weight.abs())) == pytest.approx(
        [70 * 50 / 1e6, 70 * 6000 / low_total, 70]
    )
    assert api.load_study(tmp_path / "out") == api.load_study(
        tmp_path / "study.yaml", ["showers.a.cross_sections={b-low*: 6000, b-high.root: 50}"]
    )


@pytest.mark.parametrize(
    ("override", "message"),
    [
        (
            "showers.v={base: a, weight_factor: 'PSWeight[0]'}",
            r"showers\.v: all of its signal weights equal",
        ),
        ("showers.v={base: a, weight_factor: 'PSWeight[4]'}", "has the length 4"),
        ("showers.v={base: a, weight_factor: PSWeight}", "add an index"),
        ("showers.v={base: x, weight: w}", r"showers\.v\.base: there is no such shower"),
        ("showers.v={generator: pythia}", r"showers\.v: it must have jet_columns"),
        (
            "showers.a.jet_columns.xbb=FatJet_particleNetMD_XBB",
            "did you mean 'FatJet_particleNetMD_Xbb'",
        ),
        ("showers.a.jet_columns.hard_event=genWeight", "genWeight is equal for many events"),
        ("showers.a.jet_columns.hard_event=FatJet_pt", "FatJet_pt is not a whole number"),
        ("models.m.score_thresholds=[2]", "score_thresholds: 2 separates no jets"),
        ("jets_per_class=50", "jets_per_class: it has no effect"),
        ("selection.b_hadrons=2", "must map `n_b_hadrons`"),
        ("jets.radius=0.8", "jets: it has no effect"),
        ("models=[bdt]", r"models\.bdt\.inputs: jet_columns lacks mass, tau21"),
        ("models=[cnn]", "it needs the constituents"),
    ],
)
def test_setting_that_cannot_work_is_rejected(tmp_path, override, message):
    shower = write_shower(tmp_path, "a", write_root, count=100)
    (tmp_path / "study.yaml").write_text(f"showers:\n{shower}{FIXED_MODEL}")
    with pytest.raises(InputError, match=message):
        train_study(tmp_path, override)


def get_inclusive_comparisons(results, quantity):
    rows = results.get_table("comparisons").query("pt_low != pt_low and working_point == 0.5")
    return rows[(rows.quantity == quantity) & (rows["class"] == "background")].set_index("test")


def test_skimmed_events_count_as_generated_and_a_variation_is_compared_with_its_base(tmp_path):
    showers = ""
    for name, generated_weight in ("a", 2e5), ("b", 5e5):
        showers += write_shower(tmp_path, name, write_root, count=2000 + len(showers))
        for label in LABELS:
            with uproot.update(tmp_path / f"{name}-{label}") as file:
                file.mktree("Runs", {"genEventSumw": np.array([generated_weight])})
    showers += "  v: {base: b, weight_factor: 'PSWeight[1]'}\n"
    (tmp_path / "study.yaml").write_text(f"showers:\n{showers}{FIXED_MODEL}")
    results = train_study(tmp_path)
    a, b, v = (results.get_scores("m", "fixed", s).query("label == 0").weight.sum() for s in "abv")
    rows = get_inclusive_comparisons(results, "selection")
    assert rows.baseline.to_dict() == {"b": "a", "v": "b"}
    assert rows["shift"].tolist() == pytest.approx([b / 5e5 / (a / 2e5) - 1, v / b - 1], 1e-4)


def write_rows(directory, name, **columns):
    ak.to_parquet(ak.Array(columns), directory / name)


def write_row_study(directory, models=FIXED_MODEL, keys="", columns="", names="ab"):
    showers = "".join(
        f"  {name}: {{signal: {name}-signal*, background: {name}-background*, "
        f"jet_columns: {{pt: pt, xbb: xbb{columns}}}{keys}}}\n"
        for name in names
    )
    (directory / "study.yaml").write_text(f"showers:\n{showers}{models}shared_events: independent")


def test_rounded_values_are_not_taken_for_copies(tmp_path):
    rng = np.random.default_rng(0)
    for name, (mean, label) in product("ab", zip((40, 44), LABELS, strict=True)):
        pt, count = np.round(rng.uniform(300, 500, 5000)), rng.poisson(mean, 5000)
        write_rows(tmp_path, f"{name}-{label}", pt=pt, xbb=count)
    write_row_study(tmp_path, "models: {bdt: {inputs: [xbb], trees: 5}}\nfolds: 2\n")
    assert train_study(tmp_path).get_scores("bdt", "a", "b").hard_event.nunique() == 10_000


def test_copied_jets_are_resampled_together_and_a_shower_without_passing_jets_differs(tmp_path):
    rng = np.random.default_rng(0)
    for name, label in product("ab", LABELS):
        upper = 0.5 if (name, label) == ("a", "background") else 1
        columns = {"pt": rng.uniform(300, 500, 500), "xbb": rng.uniform(0, upper, 500)}
        write_rows(tmp_path, f"{name}-{label}", **columns)
    write_rows(tmp_path, "b-background-part", **{k: v[:200] for k, v in columns.items()})
    write_row_study(tmp_path)
    results = train_study(tmp_path, "models.m.score_thresholds=[0.7]")
    jets = results.get_scores("m", "fixed", "b").query("label == 0")
    assert (len(jets), jets.hard_event.nunique()) == (700, 500)
    assert results.verdicts["m"].stability == "unstable"


def test_answer_describes_a_zero_shift_and_a_shower_without_passing_jets(tmp_path):
    rng = np.random.default_rng(0)
    for name, label in product("abc", LABELS):
        upper = 0.5 if (name, label) == ("c", "background") else 1
        pt, xbb = rng.uniform(300, 500, 200), np.linspace(0, upper, 200)
        write_rows(tmp_path, f"{name}-{label}", pt=pt, xbb=xbb)
    write_row_study(tmp_path, names="abc")
    results = train_study(tmp_path, "models.m.score_thresholds=[0.7]", "showers.c.baseline=b")
    assert re.search(
        r"c passes 100% fewer background jets \(.+\) and about as many signal jets \(.+\), "
        r"compared with b\.",
        results.verdicts["m"].stability_reason,
    )
    expected = "100% for background (too few jets pass to tell it from noise)"
    assert expected in results.verdicts["m"].fit_summary


def test_rows_of_one_event_count_once_in_its_cross_section(tmp_path):
    rng = np.random.default_rng(0)
    for name, jets_per_event in ("signal", 1), ("background1", 1), ("background2", 2):
        event = np.repeat(np.arange(100), jets_per_event)
        pt, xbb = rng.uniform(300, 500, (2, len(event)))
        write_rows(tmp_path, f"a-{name}", pt=pt, xbb=xbb, event=event)
    keys = ", cross_sections: {a-background1: 1, a-background2: 1}"
    write_row_study(tmp_path, keys=keys, columns=", hard_event: event", names="a")
    assert set(train_study(tmp_path).get_scores("m", "fixed", "a").weight) == {1, 0.01}


def test_event_files_have_showers_from_weights(tmp_path):
    factors = np.random.default_rng(0).uniform(0.5, 2, (300, 2))
    base = write_flat_shower(
        tmp_path, "a", weight=np.full(300, 3.0), other=ak.from_regular(factors)
    )
    showers = {
        "a": base.replace(", other: other", ""),
        "factor": "{base: a, weight_factor: 'other[1]'}",
        "replaced": "{base: a, weight: 'other[0]'}",
    }
    write_study(tmp_path, "models: {perceptron: {}}", **showers)
    results = train_study(tmp_path)
    nominal, *varied = (results.get_scores("perceptron", "a", name) for name in showers)
    for jets, expected in zip(varied, (3 * factors[:, 1], factors[:, 0]), strict=True):
        assert jets.drop(columns="weight").equals(nominal.drop(columns="weight"))
        np.testing.assert_allclose(jets.weight[:300], expected)


def test_hepmc_has_showers_from_named_weights(tmp_path):
    for count, label in enumerate(LABELS, start=3):
        (tmp_path / label).write_bytes(
            make_hepmc(event_count=count, weights={"Weight": 2, "fsr:up": 3})
        )
    (tmp_path / "study.yaml").write_text(
        "showers: {a: {signal: signal, background: background}, up: {base: a, weight: 'fsr:up'}}"
    )
    files = api.generate(
        api.load_study(tmp_path / "study.yaml"), tmp_path / "out", IN_PROCESS_EXECUTOR
    )
    with uproot.open(files["up", "signal"][0]) as file:
        assert file["Events/weight"].array().tolist() == [3] * 3


def test_hepmc_variation_keeps_the_normalisation_of_its_bases_slices(tmp_path):
    for name, count, cross_section, factor in ("s", 3, 1, 3), ("b1", 4, 100, 2), ("b2", 5, 10, 0.5):
        with pyhepmc.open(tmp_path / name, "w") as file:
            for number in range(count):
                event = make_gen_event(number, {"Weight": 1, "up": factor})
                event.cross_section = pyhepmc.GenCrossSection()
                event.cross_section.set_cross_section(cross_section, 0.01)
                file.write(event)
    (tmp_path / "study.yaml").write_text(
        "showers: {a: {signal: s, background: [b1, b2]}, up: {base: a, weight: up}}"
    )
    study = api.load_study(tmp_path / "study.yaml")
    api.generate(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
    api.process(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
    with uproot.open(tmp_path / "out/histograms.root") as file:
        totals = [file[f"{name}/background/pt"].values(flow=True).sum() for name in study.showers]
    assert totals == pytest.approx([110, 205])


@pytest.mark.skipif(not NANO_DIRECTORY.exists(), reason="the public files are not present")
def test_public_nanoaod_files_are_read_and_their_dummy_weights_rejected(tmp_path):
    signal, background = sorted(NANO_DIRECTORY.glob("*.root"))
    (tmp_path / "study.yaml").write_text(
        f"showers: {{a: {{signal: {signal}, background: {background}, jet_columns: {COLUMNS}}}}}\n"
        f"selection: {{pt: [170, null]}}\n{FIXED_MODEL}"
    )
    jets = train_study(tmp_path).get_scores("m", "fixed", "a")
    for label, path in (1, signal), (0, background):
        with uproot.open(path) as file:
            expected = ak.drop_none(ak.max(file["Events/FatJet_pt"].array(), axis=1))
        assert jets[jets.label == label].pt.tolist() == expected[expected >= 170].tolist()
    for index, message in (0, "weights equal those of a"), (3, "dummy weight"):
        with pytest.raises(InputError, match=message):
            train_study(tmp_path, f"showers.v={{base: a, weight_factor: 'PSWeight[{index}]'}}")
