"""Studies with the defaults of a process, truth matching, cuts and several jets of an event."""

import re

import pandas as pd
import pytest
from support.flat_studies import IN_PROCESS_EXECUTOR, train_study, write_flat_shower, write_study

from showerproof.errors import InputError
from showerproof.jets.settings import PAPER_FEATURES
from showerproof.run import api

FORMAT_1_HEADER = "# The study as showerproof resolved it, format 1.\n"
PYTHIA = "showers: {a: {generator: pythia}}\n"


def load_text(directory, text, *overrides):
    (directory / "study.yaml").write_text(text)
    return api.load_study(directory / "study.yaml", overrides)


def test_process_gives_the_defaults_that_the_user_leaves_unset(tmp_path):
    text = f"{PYTHIA}process: {{name: top-qcd}}\nmodels: {{bdt: {{}}, dnn: {{inputs: [mass]}}}}"
    study = load_text(tmp_path, text, "selection.pt=[600, 900]")
    assert (study.jets.radius, study.selection.pt, study.selection.b_hadrons) == (
        0.8,
        (600, 900),
        0,
    )
    assert "tau32" in study.models["bdt"].inputs
    assert study.models["dnn"].inputs == ("mass",)
    assert (study.get_selection("signal").resonance, study.class_names["signal"]) == (6, "Top")
    assert load_text(tmp_path, PYTHIA).models["bdt"].inputs == PAPER_FEATURES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PYTHIA, "none"),
        (PYTHIA + "selection: {b_hadrons: 1}", "contained"),
        (PYTHIA + "selection: {b_hadrons: 0, truth_match: near}", "near"),
        (PYTHIA + "process: {name: z-qcd}", "contained"),
        (PYTHIA + "process: {name: quark-gluon}\nselection: {b_hadrons: 0}", "none"),
        (
            "showers: {a: {signal: study.yaml, background: study.yaml}}\nprocess: {name: w-qcd}",
            "none",
        ),
        (
            FORMAT_1_HEADER + PYTHIA + "selection: {b_hadrons: 0}",
            "none",
        ),
    ],
)
def test_matching_is_the_default_for_a_built_in_resonance(tmp_path, text, expected):
    study = load_text(tmp_path, text)
    assert study.get_selection("signal").truth_match == expected
    assert study.get_selection("background").truth_match == "none"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("showers.a.shower=dire", r"showers\.a: Dire fails in the decay of a top quark"),
        ("selection.cuts={sdmass: [1, 2]}", "did you mean 'sd_mass'"),
        ("selection.cuts={sd_mass: [2, 1]}", "the lower edge 2 is above"),
        ("selection={truth_match: none, resonance: 6}", "`resonance` has no effect"),
    ],
)
def test_invalid_setting_is_rejected_before_generation(tmp_path, override, message):
    text = PYTHIA + "process: {name: top-qcd}"
    with pytest.raises(InputError, match=message):
        api.generate(load_text(tmp_path, text, override), tmp_path / "out", IN_PROCESS_EXECUTOR)
    assert not list(tmp_path.glob("out/events/*"))


def test_higgs_jets_are_matched_and_background_jets_have_a_flavour(completed_study, tmp_path):
    results = api.load_results(completed_study / "out")
    jets = results.get_scores("bdt", "default", "strong")
    assert (jets[jets.label == 1].n_b_hadrons == 0).mean() < 0.02
    flavours = jets[jets.label == 0].flavour.value_counts(normalize=True)
    assert list(flavours.index) == ["gluon", "light", "c", "b"]
    causes = results.get_table("causes").query("observable == 'flavour'")
    assert causes["class"].tolist() == ["background"]
    page = results.report.read_text()
    assert "Signal jets are matched" in page
    assert f">{flavours['gluon']:.1%}<" in page
    # Without a study, the file's own matching applies.
    files = sorted(completed_study.glob("out/events/*signal*/*/events.root"))
    api.write_scores(completed_study / "out", files, tmp_path / "scores.parquet")
    assert set(jets[jets.label == 1].pt) < set(pd.read_parquet(tmp_path / "scores.parquet").pt)


def test_two_jets_of_an_event_pass_the_cuts_and_share_a_fold(tmp_path):
    selection = "selection: {jets_per_event: 2, cuts: {sd_mass: [20, null], rapidity: [-1, 2]}}"
    text = f"{PYTHIA}process: {{name: top-qcd, pt: [500, 1000]}}\n{selection}\njets_per_class: 50"
    load_text(tmp_path, f"{text}\nmodels: [perceptron]\nfolds: 2")
    results = train_study(tmp_path)
    jets = results.get_scores("perceptron", "a", "a")
    assert jets.sd_mass.min() >= 20
    assert -1 <= jets.rapidity.min() < -0.8
    events = jets.groupby(["label", "event"]).fold
    assert (set(events.size()), set(events.nunique())) == ({1, 2}, {1})
    api.report(api.load_study(tmp_path / "study.yaml"), tmp_path / "out")
    counts = re.findall(r"jets, up to 2 in an event\D+(\d+)", results.report.read_text())
    assert list(map(int, counts)) == [(jets.label == label).sum() for label in (1, 0)]


def test_cut_on_a_users_observable_follows_its_code(tmp_path):
    text = "observables: {size: 'mine:size'}\nselection: {cuts: {size: [null, 60]}}"
    shower = write_flat_shower(tmp_path, "a")
    write_study(tmp_path, f"{text}\nmodels: [perceptron]", a=shower)
    (tmp_path / "mine.py").write_text(
        "import awkward as ak\nfrom limits import OFFSET\ndef size(p): return ak.num(p) - OFFSET"
    )
    for offset in 20, 30:
        (tmp_path / "limits.py").write_text(f"OFFSET = {offset}")
        jets = train_study(tmp_path).get_scores("perceptron", "a", "a")
        assert jets.n_constituents.max() == 60 + offset
    with pytest.raises(InputError, match="jets_per_event: the file has a row for each jet"):
        train_study(tmp_path, "selection.jets_per_event=2")
