"""Tests of studies on users' files, and of the `jets` and `score` commands."""

import os
import shutil
import subprocess

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest
from support import user_files
from support.flat_studies import IN_PROCESS_EXECUTOR
from support.kinematics import convert_to_awkward
from support.studies import get_task_mtimes, run_cli

from showerproof.errors import InputError
from showerproof.run import api, awkward_api
from showerproof.samples.generators.herwig_card import HerwigCard, build_herwig_card
from showerproof.samples.labels import LABELS
from showerproof.samples.processes.hard_range import HardRange
from showerproof.samples.processes.higgs_qcd import HiggsQcd


def build_jet_tables(study, output_directory):
    """Run `generate` and `process`, and return a DataFrame of jets for each sample."""
    api.generate(study, output_directory, IN_PROCESS_EXECUTOR)
    table_files = api.process(study, output_directory, IN_PROCESS_EXECUTOR)
    return {sample: pq.read_table(paths).to_pandas() for sample, paths in table_files.items()}


def test_study_with_user_lhe_and_hepmc_files_runs_and_matches_hard_events(herwig, tmp_path):
    repository = herwig.build_repository(tmp_path, None)
    settings = ["set /Herwig/Shower/ShowerHandler:MPIHandler NULL"]
    for label in LABELS:
        hard_events = HiggsQcd().generate_events(HardRange(320, 320, 450), label, 1, range(150))
        weights = np.where(np.arange(150) % 15, 2e-12, -2e-12)
        (tmp_path / f"{label}.lhe").write_text(
            user_files.make_lhe(hard_events, "POWHEG", weights, undecayed=label == "signal")
        )
        hard_events.write_lhe(tmp_path / "hard.lhe", "<event>\n{body}</event>\n")
        (tmp_path / "card.in").write_text(
            build_herwig_card(HerwigCard(user_settings=settings), f"{label}.hepmc")
        )
        herwig.run_command(["read", f"--repo={repository}", "card.in"], tmp_path)
        herwig.run_command(["run", "shard.run", "-N140"], tmp_path)
    subprocess.run(["gzip", "-1", tmp_path / "signal.hepmc"], check=True)
    (tmp_path / "study.yaml").write_text(
        "showers:\n"
        "  pythia: {generator: pythia}\n"
        "  mon Herwig à moi: {signal: [signal.hep*], background: background.hepmc}\n"
        "process: {signal: [signal.lhe], background: [background.lhe]}\n"
        "selection: {mass: [20, 200], b_hadrons: 0}\n"
        "models: [bdt]\nfolds: 2\n",
        encoding="utf-8",
    )
    study = api.load_study(tmp_path / "study.yaml")
    matrix, report_path = api.run(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
    # The threshold is low because each class has only about 100 jets.
    assert np.mean([cell.mean for cell in matrix if cell.metric == "auc"]) > 0.55
    assert "mon Herwig à moi" in report_path.read_text(encoding="utf-8")

    tables = build_jet_tables(study, tmp_path / "out")
    for label in LABELS:
        pythia_jets, herwig_jets = (tables[name, label] for name in study.showers)
        assert (pythia_jets.weight < 0).any()
        # Herwig may drop an event, which shifts later indices. Hard-event IDs must still match.
        assert herwig_jets.hard_event.isin(pythia_jets.hard_event).mean() > 0.7
        assert herwig_jets.hard_event.nunique() > 0.95 * len(herwig_jets)
    assert (tables["pythia", "signal"].n_b_hadrons >= 2).mean() > 0.3


@pytest.fixture
def load_npz_study(tmp_path):
    """A function that loads, with overrides, a study of two jet files without hard-event IDs."""
    user_files.write_energyflow(tmp_path / "a.npz", [0, 1] * 10)
    user_files.write_energyflow(tmp_path / "b.npz", [0, 1] * 11)
    showers = ", ".join(f"{name}: {{signal: {name}.npz, background: {name}.npz}}" for name in "ab")
    (tmp_path / "study.yaml").write_text(f"showers: {{{showers}}}\nselection: {{b_hadrons: 0}}")
    return lambda *overrides: api.load_study(tmp_path / "study.yaml", overrides)


def test_files_without_hard_event_ids_require_shared_events_setting(load_npz_study, tmp_path):
    with pytest.raises(InputError, match=r"showers\.a: .*Set `shared_events`"):
        api.generate(load_npz_study(), tmp_path / "out", IN_PROCESS_EXECUTOR)
    with pytest.raises(InputError, match="no event numbers"):
        api.generate(load_npz_study("shared_events=number"), tmp_path / "out", IN_PROCESS_EXECUTOR)
    for shared_events, expected_count in ("position", 10), ("independent", 0):
        tables = build_jet_tables(
            load_npz_study(f"shared_events={shared_events}"), tmp_path / "out"
        )
        is_shared = tables["a", "signal"].hard_event.isin(tables["b", "signal"].hard_event)
        assert is_shared.sum() == expected_count


def test_only_modified_input_file_is_converted_again(load_npz_study, tmp_path):
    build_jet_tables(load_npz_study("shared_events=independent"), tmp_path / "out")
    initial_mtimes = get_task_mtimes(tmp_path / "out", "events")
    user_files.write_energyflow(tmp_path / "b.npz", [0, 1] * 7)
    tables = build_jet_tables(load_npz_study("shared_events=independent"), tmp_path / "out")
    assert len(tables["b", "signal"]) == 7
    assert get_task_mtimes(tmp_path / "out", "events").items() >= initial_mtimes.items()
    assert len(get_task_mtimes(tmp_path / "out", "events")) == len(initial_mtimes) + 2


def test_input_files_are_identified_by_content_not_name_or_mtime(load_npz_study, tmp_path):
    for directory, labels in ("x", [0, 1, 1]), ("y", [1, 0, 0]):
        (tmp_path / directory).mkdir()
        np.savez(tmp_path / directory / "a.npz", X=np.load(tmp_path / "a.npz")["X"][:3], y=labels)
        os.utime(tmp_path / directory / "a.npz", (0, 0))
    override = "showers={s: {signal: '[xy]/a.npz', background: a.npz}}"
    initial_jets = build_jet_tables(load_npz_study(override), tmp_path / "out")["s", "signal"]
    assert initial_jets.event.tolist() == [1, 2, 0]
    (tmp_path / "x/a.npz").touch()
    jets_after_touch = build_jet_tables(load_npz_study(override), tmp_path / "out")["s", "signal"]
    assert jets_after_touch.equals(initial_jets)
    shutil.copy(tmp_path / "x/a.npz", tmp_path / "y/a.npz")
    with pytest.raises(InputError, match="listed twice, once as its copy"):
        api.generate(load_npz_study(override), tmp_path / "out", IN_PROCESS_EXECUTOR)


def test_file_list_errors_name_missing_or_duplicate_file(load_npz_study, tmp_path):
    with pytest.raises(InputError, match=r"showers\.a\.signal: no file matches .*c\*\.npz"):
        load_npz_study("showers.a.signal=c*.npz")
    with pytest.raises(InputError, match=r"showers\.a\.signal: .*a\.npz is listed twice"):
        load_npz_study("showers.a.signal=[a.npz, '*.npz']")
    (tmp_path / "x.hepmc").write_bytes(user_files.make_hepmc())
    with pytest.raises(InputError, match="listed twice, once in each class"):
        api.generate(
            load_npz_study("showers={x: {signal: x.hepmc, background: x.hepmc}}"),
            tmp_path / "out",
            IN_PROCESS_EXECUTOR,
        )


def test_jets_command_writes_table_and_keeps_it_if_input_is_truncated(tmp_path):
    (tmp_path / "a.hepmc").write_bytes(user_files.make_hepmc())
    result = run_cli(
        "jets", "*.hepmc", "-o", "out.parquet", "--set", "observables=[tau32]", cwd=tmp_path
    )
    assert "Wrote 3 jets" in result.stdout, result.stderr
    default_columns = {
        "event",
        "weight",
        "pt",
        "mass",
        "n_b_hadrons",
        "n_constituents",
        "tau21",
        "d2_b1",
        "c2_b2",
    }
    assert {*default_columns, "tau32"} <= set(pq.read_schema(tmp_path / "out.parquet").names)
    (tmp_path / "a.hepmc").write_bytes(user_files.make_hepmc()[:-200])
    result = run_cli("jets", "a.hepmc", "-o", "out.parquet", cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr == (
        f"error: {tmp_path}/a.hepmc: event 2: truncated event: "
        "expected 10 fields in the last particle line, found 8\n"
    )
    assert len(pq.read_table(tmp_path / "out.parquet")) == 3


def test_score_command_gives_a_study_jet_its_stored_score(completed_study, study_copy):
    event_files = api.generate(api.load_study(study_copy / "tiny.yaml"), study_copy / "out")
    event_file = event_files["default", "signal"][0]
    result = run_cli(
        "score", completed_study / "out", event_file, "-o", "scores.parquet", cwd=study_copy
    )
    assert result.returncode == 0, result.stderr
    table = pq.read_table(study_copy / "scores.parquet").to_pandas().set_index("event")
    test_jets = api.load_results(completed_study / "out").get_scores("bdt", "strong", "default")
    stored_scores = test_jets[test_jets.label == 1].set_index("hard_event").score[table.index]
    np.testing.assert_array_equal(table.score_bdt_strong, stored_scores)


def test_awkward_api_matches_file_commands(completed_study, higgs_file, higgs_events, tmp_path):
    def convert_with_pdg_ids(particles):
        return ak.with_field(
            convert_to_awkward(particles), ak.unflatten(particles.pdg, particles.counts), "pdgId"
        )

    events = awkward_api.events_from_awkward(
        convert_with_pdg_ids(higgs_events.particles), convert_with_pdg_ids(higgs_events.b_hadrons)
    )
    api.write_jets([higgs_file], tmp_path / "jets.parquet")
    assert (
        awkward_api.jets(events).tau21.tolist()
        == pq.read_table(tmp_path / "jets.parquet")["tau21"].to_pylist()
    )
    scores = awkward_api.score(completed_study / "out", events)
    assert len(scores) == len(events)
    assert ak.mean(scores.score_bdt_default) > 0.5

    pt, eta, phi = np.array([user_files.PRONGS]).transpose(2, 0, 1)
    constituents = ak.zip({"pt": pt, "eta": eta, "phi": phi})
    events = awkward_api.events_from_awkward(constituents, are_jets=True)
    assert awkward_api.jets(events, ["selection.b_hadrons=0"]).pt.tolist() == pytest.approx(
        [400], abs=0.01
    )
    with pytest.raises(InputError, match="none were given"):
        awkward_api.jets(events)
