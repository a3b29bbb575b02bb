"""No model is tested on an event that it was trained or tuned on.

A full decision tree memorises its training jets. With three folds, a leak raises its AUC from about
0.7 to 0.9.
"""

import numpy as np
import pandas as pd
import pytest
from support.final_states import make_final_state_hepmc
from support.flat_studies import (
    IN_PROCESS_EXECUTOR,
    JET_COUNT,
    compute_auc,
    format_flat_shower,
    get_auc,
    read_reference_events,
    score_shower,
    train_study,
    write_flat_file,
    write_flat_shower,
    write_study,
)

from showerproof.errors import InputError
from showerproof.models.algorithms.training_set import TrainingSet
from showerproof.models.fitting import fit_tagger
from showerproof.models.jet_matching import measure_overlap
from showerproof.models.taggers.user_network import UserNetwork
from showerproof.run import api

TREE = "models: {tree: {kind: sklearn, factory: 'sklearn.tree:DecisionTreeClassifier'}}\n"
TOLERANCE = 0.075
"""Three standard errors of the difference of two AUCs."""
ROWS = np.arange(JET_COUNT)
HEPMC_SELECTION = "selection={b_hadrons: 0, max_rapidity: 1.6}"


@pytest.fixture(scope="module")
def independent_auc(tmp_path_factory):
    """The tree's AUC on jets of other events than those that it was trained on."""
    directory = tmp_path_factory.mktemp("independent")
    showers = {n: write_flat_shower(directory, n, ROWS + i * JET_COUNT) for i, n in enumerate("ab")}
    write_study(directory, TREE + "shared_events: independent", **showers)
    results = train_study(directory, "folds=3")
    auc = np.mean([get_auc(results, "tree", *pair) for pair in ("ab", "ba")])
    assert 0.6 < auc < 0.8
    return auc


def assert_no_leak(results, expected):
    aucs = [cell.pooled for cell in results.matrix if cell.metric == "auc"]
    assert aucs == pytest.approx([expected] * len(aucs), abs=TOLERANCE)


def write_hepmc_shower(directory, name, rows):
    for label in "signal", "background":
        events = read_reference_events(label).take(rows)
        (directory / f"{name}-{label}.hepmc").write_bytes(make_final_state_hepmc(events))
    return f"{{signal: {name}-signal.hepmc, background: {name}-background.hepmc}}"


SECOND_SHOWERS = {
    "same order": ("position", lambda d: write_flat_shower(d, "b", ROWS[:-1])),
    "declared independent": ("independent", lambda d: write_flat_shower(d, "b", ROWS[::-1])),
    "other numbers": ("number", lambda d: write_flat_shower(d, "b", hard_event=ROWS + 1000)),
    "other column": ("record", lambda d: write_flat_shower(d, "b", hard_event=JET_COUNT - ROWS)),
    "another format": ("independent", lambda d: write_hepmc_shower(d, "b", ROWS[::-1])),
    "reference sample": ("position", lambda _: "{reference: pythia-default}"),
}


@pytest.mark.parametrize("route", SECOND_SHOWERS)
def test_copies_of_jets_in_another_shower_do_not_leak(tmp_path, independent_auc, route):
    shared_events, write_shower = SECOND_SHOWERS[route]
    showers = {"a": write_flat_shower(tmp_path, "a", hard_event=ROWS), "b": write_shower(tmp_path)}
    write_study(
        tmp_path, f"{TREE}shared_events: {shared_events}\nmixed_rows: [all-showers]", **showers
    )
    overrides = [HEPMC_SELECTION] if route == "another format" else []
    assert_no_leak(train_study(tmp_path, "folds=3", *overrides), independent_auc)


@pytest.mark.parametrize("shared_events", ["position", "number", "record"])
def test_copies_that_are_offset_by_one_are_rejected(tmp_path, shared_events):
    showers = {
        name: write_flat_shower(tmp_path, name, ROWS + offset, hard_event=ROWS)
        for offset, name in enumerate("ab")
    }
    write_study(tmp_path, f"{TREE}shared_events: {shared_events}", **showers)
    with pytest.raises(InputError, match=r"shared_events: .* it matches the wrong events"):
        train_study(tmp_path)


@pytest.mark.parametrize("other_shower", ["{reference: pythia-default}", "{generator: pythia}"])
def test_files_without_ids_beside_any_shower_require_shared_events(tmp_path, other_shower):
    write_study(tmp_path, TREE, a=other_shower, b=write_flat_shower(tmp_path, "b"))
    with pytest.raises(InputError, match=r"showers\.b: .*Set `shared_events`"):
        train_study(tmp_path)


def test_merged_file_beside_its_parts_does_not_leak(tmp_path, independent_auc):
    for label in "signal", "background":
        for name, rows in ("all", ROWS), ("1", ROWS[:150]), ("2", ROWS[150:]):
            write_flat_file(tmp_path / f"{label}-{name}.parquet", label, rows)
    write_study(tmp_path, TREE, a=format_flat_shower("signal-*", "background-*"))
    assert_no_leak(train_study(tmp_path, "folds=3"), independent_auc)


def test_files_that_overlap_between_the_classes_are_rejected(tmp_path):
    write_flat_file(tmp_path / "s.parquet", "signal", ROWS)
    write_flat_file(tmp_path / "b.parquet", "signal", ROWS + 100)
    write_study(tmp_path, TREE, a=format_flat_shower("s.parquet", "b.parquet"))
    with pytest.raises(InputError, match="67% of the jets of one class are also in the other"):
        train_study(tmp_path)


@pytest.mark.parametrize("shared_events", ["record", "position"])
def test_generated_shower_beside_its_own_files_does_not_leak(study_copy, shared_events):
    # Unmatched signal jets are hard to tag, so a memorised jet stands out.
    study = api.load_study(study_copy / "tiny.yaml", ["selection.truth_match=none"])
    files = api.generate(study, study_copy / "out", IN_PROCESS_EXECUTOR)
    for label in "signal", "background":
        for index, path in enumerate(reversed(files["default", label])):
            (study_copy / f"{label}-{index}.root").write_bytes(path.read_bytes())
    (study_copy / "study.yaml").write_text((study_copy / "tiny.yaml").read_text())
    copy = "showers.copy={signal: signal-*.root, background: background-*.root}"
    overrides = "folds=3", f"shared_events={shared_events}", "selection.truth_match=none"
    results = train_study(study_copy, copy, TREE.replace(": ", "=", 1), *overrides)
    assert_no_leak(results, get_auc(results, "tree", "default", "default"))
    assert get_auc(results, "tree", "default", "default") < 0.7


def write_record_hepmc(path, label, first_number):
    """Write events whose incoming partons depend on their position alone."""
    events = read_reference_events(label).take(np.arange(30))
    energies = np.random.default_rng(len(label)).uniform(200, 2000, (30, 2))
    lines = ["HepMC::Version 3.02.06", "HepMC::Asciiv3-START_EVENT_LISTING"]
    for index, (first, second) in enumerate(energies):
        rows = np.flatnonzero(events.particles.parent_index == index)
        lines += [f"E {index + first_number} 3 {len(rows) + 4}", "U GEV MM"]
        lines += ["P 1 0 2212 0 0 7000 7000 0.938 4", "P 2 0 2212 0 0 -7000 7000 0.938 4"]
        lines += [f"P 3 1 21 0 0 {first} {first} 0 21", f"P 4 2 21 0 0 -{second} {second} 0 21"]
        lines += ["V -3 0 [3,4]"]
        for barcode, row in enumerate(rows, start=5):
            p4 = " ".join(map(repr, events.particles.p4[row].tolist()))
            lines += [f"P {barcode} -3 {events.particles.pdg[row]} {p4} 0 1"]
    path.write_text("\n".join([*lines, "HepMC::Asciiv3-END_EVENT_LISTING", ""]))


@pytest.mark.parametrize(
    ("shared_events", "message"),
    [("number", r"the offset \+1 in their number"), ("independent", "share hard events")],
)
def test_shared_events_that_contradicts_the_records_is_rejected(tmp_path, shared_events, message):
    showers = {}
    for first_number, name in enumerate("ab"):
        for label in "signal", "background":
            write_record_hepmc(tmp_path / f"{name}-{label}.hepmc", label, first_number)
        showers[name] = f"{{signal: {name}-signal.hepmc, background: {name}-background.hepmc}}"
    write_study(tmp_path, f"{TREE}shared_events: {shared_events}", **showers)
    with pytest.raises(InputError, match=message):
        train_study(tmp_path, HEPMC_SELECTION)
    train_study(tmp_path, HEPMC_SELECTION, "shared_events=record")


def test_score_uses_the_fit_of_a_study_jets_own_fold(tmp_path):
    write_study(tmp_path, TREE)
    results = train_study(tmp_path, "folds=3")
    table = score_shower(tmp_path)
    assert compute_auc(table, "score_tree_a") == pytest.approx(get_auc(results, "tree", "a"), 1e-4)
    write_flat_shower(tmp_path, "a", ROWS + JET_COUNT)
    assert set((3 * score_shower(tmp_path).score_tree_a).round(6)) == {0, 1, 2, 3}


@pytest.mark.parametrize("keeps_markers", [True, False])
def test_tuned_settings_are_rejected_once_the_hard_event_ids_change(tmp_path, keeps_markers):
    first = write_flat_shower(tmp_path, "a")
    write_study(tmp_path, "models: {bdt: {trees: 5, patience: null}}", a=first)
    study, search = api.load_study(tmp_path / "study.yaml"), api.Search("bdt", trials=1)
    settings = api.tune(study, tmp_path / "out", search, IN_PROCESS_EXECUTOR).settings
    if not keeps_markers:
        settings = "models: {bdt: {trees: 5, patience: null, tuned_on: 0.25}}"
    write_study(tmp_path, settings, a=first)
    assert len(train_study(tmp_path).get_scores("bdt", "a", "a")) < 0.8 * 2 * JET_COUNT
    second = write_flat_shower(tmp_path, "b", shower="herwig-angular")
    write_study(tmp_path, f"{settings}\nshared_events: position", a=first, b=second)
    with pytest.raises(InputError, match=r"models\.bdt: .*Run `showerproof tune` again"):
        train_study(tmp_path)


BACKBONE_CODE = """
import keras

def build_backbone():
    initializer = keras.initializers.GlorotUniform(0)
    layer = keras.layers.Dense(4, kernel_initializer=initializer)
    return keras.Sequential([keras.Input((2,)), layer])

BACKBONE = build_backbone()

def build_shared(shape):
    return keras.Sequential([keras.Input(shape), BACKBONE, keras.layers.Dense(1)])

def build_cached(shape):
    backbone = vars(keras).setdefault("cached_backbone", BACKBONE)
    return keras.Sequential([keras.Input(shape), backbone, keras.layers.Dense(1)])
"""


def test_fits_of_a_keras_factory_share_no_weights(tmp_path):
    (tmp_path / "mine.py").write_text(BACKBONE_CODE)
    inputs = np.random.default_rng(0).normal(size=(200, 2))
    training_set = TrainingSet(inputs, inputs[:, 0] > 0, np.ones(200))

    def fit_and_score(name):
        factory = f"{tmp_path}/mine.py:{name}"
        tagger = UserNetwork(factory=factory, inputs=("mass", "tau21"), epochs=2)
        return pd.Series(fit_tagger(tagger, training_set, seed=1).score(inputs))

    assert fit_and_score("build_shared").equals(fit_and_score("build_shared"))
    with pytest.raises(InputError, match="its calls share the variable"):
        [fit_and_score("build_cached") for _ in range(2)]


def test_overlap_of_a_large_sample_includes_copies_at_high_pt():
    rng = np.random.default_rng(0)
    jets = np.column_stack([np.sort(rng.exponential(100, 400_000)), rng.random(400_000)])
    assert measure_overlap(jets).copied == 0
    overlap = measure_overlap(np.concatenate([jets, jets[-50_000:]]))
    assert overlap.copied == pytest.approx(100_000 / 450_000, abs=0.02)
    assert measure_overlap(jets[-50_000:], jets).copied == 1
