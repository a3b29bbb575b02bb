"""Tests that each line of a generator's settings takes effect or is rejected."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from support.generation import make_shard_settings

from showerproof.errors import InputError, WorkError
from showerproof.hashing import compute_key
from showerproof.jets.cutflow import NOT_VETOED_LABEL
from showerproof.jets.settings import JetDefinition, Selection
from showerproof.run import api
from showerproof.run.doctor import check_installation
from showerproof.run.stages.generate import plan_shards
from showerproof.run.study.description import describe_study
from showerproof.samples.generators import supervision
from showerproof.samples.generators.base import Generation, ShowerRun
from showerproof.samples.generators.failures import check_failure_rate
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.generators.herwig import HerwigShower
from showerproof.samples.generators.herwig_card import HerwigCard, write_run_file
from showerproof.samples.generators.pythia import PythiaShower
from showerproof.samples.generators.pythia_card import configure_shower
from showerproof.samples.processes.hard_range import HardRange
from showerproof.samples.processes.higgs_qcd import HiggsQcd
from showerproof.samples.pythia_setup import configure_pythia, find_pythia_file
from showerproof.samples.veto_record import VetoRecord


@pytest.fixture(scope="module")
def hard_events():
    return HiggsQcd().generate_events(HardRange(300, 300, 500), "signal", 1, range(2))


@pytest.fixture
def shower_events(hard_events, tmp_path):
    """A function that returns the stable particles of each event, with a fixed seed."""

    def list_particles(generator):
        selection, generation = Selection(b_hadrons=0), Generation(shortcut=False)
        run = ShowerRun((1,), 1, JetDefinition(), selection, generation, VetoRecord(), tmp_path)
        return [record.particles for record in generator.shower_events(hard_events, run)]

    return list_particles


def load_study(tmp_path, text):
    (tmp_path / "study.yaml").write_text(text)
    return api.load_study(tmp_path / "study.yaml")


def are_equal(first, second):
    return all(np.array_equal(a.p4, b.p4) for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize(
    ("shower", "line", "message"),
    [
        ("vincia", "TimeShower:alphaSvalue = 0.15", "Vincia:alphaSvalue"),
        ("vincia", "SpaceShower:rapidityOrder = off", "belongs to the simple shower"),
        ("simple", "Vincia:alphaSvalue = 0.13", "TimeShower:alphaSvalue"),
        ("simple", "DireTimes:kernelOrder = 3", "belongs to the dire shower"),
        ("dire", "TimeShower:MEcorrections = off", "the dire shower ignores it"),
        ("simple", "StringZ:aLund = 0.9, StringZ:bLund = 0.3", "several settings"),
        ("simple", "StringZ:aLund = 0,9", "one number"),
        ("simple", "TimeShower:pTmin = 500 MeV", "one number"),
        ("simple", "TimeShower:nGluonToQuark = 3.7", "Pythia uses 3"),
        ("simple", "TimeShower:alphaSvalue = 0.9", "invalid|out of range"),
        ("simple", "PartonShowers::model = 2", "reserved"),
        ("simple", "Top:gg2ttbar = on", "hard process"),
        ("simple", "HardQCD:all on", "hard process"),
        ("simple", "PhaseSpace:pTHatMin = 400", "hard process"),
        ("simple", "UncertaintyBands:doVariations = on", "weights"),
        ("dire", "Variations:doVariations = on", "weights"),
        ("simple", "SecondHard:TwoBJets = on", "hard process"),
        ("simple", "HiddenValley:ffbar2Zv = on", "hard process"),
        ("simple", "15:onIfAny = 11,13", "separated by spaces"),
        ("simple", "PDF:pSet = LHAPDF6:NNPDF31_nnlo_as_0118", "the key `pdf`"),
        ("simple", "POWHEG:veto = 1", "no effect"),
        ("simple", "PartonLevel:MPI = .true.", "on or off"),
        ("simple", "PartonLevel:MPI = enabled", "on or off"),
        ("simple", "310:mayDecay = T", "on or off"),
        ("simple", "-310:mayDecay = off", "comment"),
        ("simple", '"PartonLevel:MPI = off"', "comment"),
        ("simple", "Check:abortIfVeto = off", "does not take effect"),
    ],
)
def test_pythia_line_that_cannot_act_is_rejected(shower, line, message):
    with pytest.raises(InputError, match=message) as error:
        PythiaShower(shower=shower, settings=[line]).check_settings()
    assert repr(line) in str(error.value)


def test_ordinary_pythia_lines_are_accepted():
    lines = [
        "! a comment",
        "include = tunes/ATLAS-A14-NNPDF23LO.cmnd",
        "partonlevel:mpi off  ! without an equals sign",
        "StringZ:aLund=.5",
        "StringZ:aLund = 6e-1 # the last one counts",
        "TimeShower:nGluonToQuark = 4.",
        "310:mayDecay = False",
        "15:onIfAny = 11 13",
        "ColourReconnection:mode = 1",
        "HiddenValley:FSR = on",
    ]
    PythiaShower(settings=lines).check_settings()


def test_later_tune_and_included_card_are_checked(tmp_path):
    settings = ["MultipartonInteractions:pT0Ref = 4", "Tune:pp = 21"]
    with pytest.raises(InputError, match=r"pT0Ref = 4' does not take effect: Pythia uses 2\.09"):
        PythiaShower(settings=settings).check_settings()
    PythiaShower(settings=settings[::-1]).check_settings()
    for text, message in ("PartonShowers:model = 3", "reserved"), ("Top:all = on", "hard process"):
        (tmp_path / "my.cmnd").write_text(f"! a card\n{text}\n")
        with pytest.raises((InputError, ValueError), match=message):
            PythiaShower(settings=[f"include = {tmp_path / 'my.cmnd'}"]).check_settings()


def test_lines_act_after_the_tune_of_dire(shower_events):
    default = shower_events(PythiaShower(shower="dire"))
    assert are_equal(
        default, shower_events(PythiaShower(shower="dire", settings=["Dire:Tune = 1"]))
    )
    changed = PythiaShower(shower="dire", settings=["MultipartonInteractions:pT0Ref = 8"])
    assert not are_equal(default, shower_events(changed))
    assert (changed.get_version(), PythiaShower(shower="dire").get_version()) == (2, 1)
    overwritten = PythiaShower(shower="dire", settings=["Dire:Tune = 1", "StringZ:aLund = 0.5"])
    with pytest.raises(InputError, match=r"Pythia uses 0\.9704"):
        shower_events(overwritten)


def test_decay_that_the_hard_events_contain_cannot_be_set(shower_events):
    with pytest.raises(InputError, match="hard events contain that particle's decay"):
        shower_events(PythiaShower(settings=["25:onIfMatch = 4 -4"]))


def test_pythia_ignores_the_data_directory_of_another_release(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHIA8DATA", str(tmp_path))
    assert configure_pythia([]).parm("Pythia:versionNumber") == pytest.approx(8.315)
    assert os.environ["PYTHIA8DATA"] == str(tmp_path)


@pytest.mark.usefixtures("herwig")
def test_herwig_line_for_the_default_event_handler_acts(shower_events):
    lines = [
        f"set /Herwig/EventHandlers/EventHandler:{name}Handler NULL"
        for name in ("Hadronization", "Decay")
    ]
    lines += ["set /Herwig/Shower/AlphaQCDFSR:AlphaIn 0.12 # a comment"]
    lines += [
        "set /Herwig/Shower/PTCutOff:pTmin 1.1*GeV",
        "set /Herwig/Particles/K_S0:Stable Stable",
    ]
    generator = HerwigShower(settings=lines)
    generator.check_settings()
    assert all(21 in particles.pdg for particles in shower_events(generator))
    assert generator.get_version() == 2


@pytest.mark.usefixtures("herwig")
def test_documented_settings_make_long_lived_hadrons_stable(shower_events, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "own-samples.md").read_text()
    text = page.partition("## Stable particles")[2].split("```")[1].removeprefix("yaml")
    for generator in load_study(tmp_path, text).generated.values():
        assert any(310 in particles.pdg for particles in shower_events(generator))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("set /Herwig/DipoleShower/DipoleShowerHandler:DoFSR No", "run does not use"),
        ("set /Herwig/Hadronization/ClusterFissioner:ClPowLight 2,5", "Herwig uses 2"),
        ("set /Herwig/Shower/AlphaQCDFSR:AlphaIn 0.12 0.13", "exactly one value"),
        ("set EventGenerator:EventHandler:CascadeHandler /Herwig/X", "shower model"),
        ("set /Herwig/Cuts/JetKtCut:MinKT 300*GeV", "reserved"),
        ("set EventGenerator:RandomNumberGenerator:Seed 4", "reserved"),
        ("set /Herwig/Particles/h0:NominalMass 130", "hard events contain"),
    ],
)
def test_herwig_line_that_cannot_act_is_rejected(herwig, hard_events, tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        write_run_file(herwig, tmp_path, HerwigCard(user_settings=[line]), os.devnull, hard_events)


def test_generator_that_makes_no_event_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(supervision, "MAX_CPU_SECONDS_PER_EVENT", 4)
    shower = {"generator": "pythia", "shower": "vincia", "settings": ["Vincia:alphaSvalue = 0.2"]}
    shard = make_shard_settings(shower=shower)
    children = set(psutil.Process().children())
    with pytest.raises(InputError, match=r"no event in 4 CPU-seconds.*Vincia:alphaSvalue = 0\.2"):
        generate_shard(shard, range(50), tmp_path / "events.root")
    assert set(psutil.Process().children()) <= children


def test_crash_or_deadlock_of_a_generator_is_an_error(monkeypatch):
    def call_in_generator(function, argument):
        yield None
        function(argument)

    with pytest.raises(WorkError, match="crashed"):
        list(supervision.supervise_generator(call_in_generator(os._exit, 1), VetoRecord()))
    monkeypatch.setattr(supervision, "_MAX_POLL_COUNT", 1)
    with pytest.raises(supervision.StalledError):
        list(supervision.supervise_generator(call_in_generator(time.sleep, 600), VetoRecord()))


def test_failure_limit_holds_for_the_whole_sample():
    def make_shards(*failed_counts):
        return [
            {
                "stopped": 10,
                "cut_flow": {
                    "hard events": {"events": 50},
                    NOT_VETOED_LABEL: {"events": 40 - count},
                },
            }
            for count in failed_counts
        ]

    check_failure_rate(make_shards(6), is_whole_sample=False)
    check_failure_rate(make_shards(4, 0, 0, 0), is_whole_sample=True)
    with pytest.raises(WorkError, match="failed on 5 of 200"):
        check_failure_rate(make_shards(2, 1, 1, 1), is_whole_sample=True)


@pytest.mark.parametrize(
    ("settings", "text", "is_enabled"),
    [
        ("[]", "", True),
        (
            "['PartonLevel:MPI = off', 'TimeShower:alphaSvalue = 0.16', '310:mayDecay = off']",
            "",
            True,
        ),
        ("[]", "process: {energy: 13000}\njets: {radius: 0.4}", True),
        ("[]", "process: {energy: 100000}", False),
        ("[]", "jets: {radius: 1.5}", False),
        ("['MultipartonInteractions:pT0Ref = 1.5']", "", False),
        ("['Tune:pp = 21']", "", False),
        ("['TimeShower:alphaSvalue = 0.2']", "", False),
        ("['TimeShower:interleave = off']", "", False),
    ],
)
def test_early_veto_runs_only_where_it_is_validated(tmp_path, settings, text, is_enabled):
    study = load_study(
        tmp_path, f"showers: {{a: {{generator: pythia, settings: {settings}}}}}\n{text}"
    )
    assert (
        plan_shards(study, {}, tmp_path)["a", "background"].settings.generation.shortcut
        == is_enabled
    )


def test_tuned_parton_densities_are_used_if_installed(tmp_path, monkeypatch, shower_events):
    """Another of Pythia's grids stands in for each tuned set."""
    text = (
        "showers: {d: {generator: pythia, shower: dire}, "
        "h: {generator: herwig}, p: {generator: pythia}}"
    )
    monkeypatch.setenv("SHOWERPROOF_HERWIG", "no-such-herwig")
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(tmp_path))
    monkeypatch.setattr("showerproof.run.doctor._KERAS_PROBE", "print('none', 'cpu')")
    showers = describe_study(load_study(tmp_path, text)).showers
    assert [shower.pdf for shower in showers.values()] == ["NNPDF2.3 LO"] * 3
    hints = [check.detail for check in check_installation() if check.subject == "PDF"]
    assert ["LHAPDF_DATA_PATH" in hint for hint in hints] == [True, True]

    for name in "MMHT2014nlo68cl", "CT14lo":
        (tmp_path / name).mkdir()
        grid = find_pythia_file("NNPDF31_lo_as_0130_0000.dat")
        shutil.copy(grid, tmp_path / name / f"{name}_0000.dat")
    study = load_study(tmp_path, text)
    assert [shower.pdf for shower in study.showers.values()] == ["MMHT2014nlo68cl", "CT14lo", None]
    pdfs = [shower.pdf for shower in describe_study(study).showers.values()]
    assert (pdfs, describe_study(study).notes) == (["MMHT2014nlo68cl", "CT14lo", "NNPDF2.3 LO"], ())
    for generator in PythiaShower(shower="dire"), HerwigShower():
        built_in = generator.model_copy(update={"pdf": "NNPDF23_lo_as_0130_qed"})
        assert compute_key(built_in.apply_tuned_pdf()) == compute_key(generator)
    tuned = configure_shower("simple", "CT14lo", ["Tune:pp = 21"])
    assert tuned.word("PDF:pSet").endswith("CT14lo_0000.dat")
    same_grid = PythiaShower(shower="dire", settings=["PDF:pSet = 17"])
    assert are_equal(shower_events(study.showers["d"]), shower_events(same_grid))


def test_stalled_generator_does_not_outlive_a_killed_worker():
    script = (
        "import os, time\n"
        "from showerproof.samples.generators.supervision import supervise_generator\n"
        "def stall(): print(os.getpid(), flush=True); time.sleep(30); yield\n"
        "list(supervise_generator(stall(), None))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as worker:
        assert int(worker.stdout.readline()) != worker.pid
        worker.kill()
        worker.communicate(timeout=10)  # the pipe stays open while the generator lives
