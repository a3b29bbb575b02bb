"""Studies with the dipole shower, Sherpa and a detector."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from support.final_states import make_final_state_hepmc
from support.flat_studies import IN_PROCESS_EXECUTOR
from support.generation import write_wrapper
from support.studies import get_task_mtimes

from showerproof.errors import InputError, WorkError
from showerproof.run import api
from showerproof.run.doctor import check_installation
from showerproof.samples.generators.herwig import HerwigShower
from showerproof.samples.generators.sherpa import SherpaShower
from showerproof.samples.labels import LABELS

STUDY = """\
process: {name: top-qcd, pt: [450, 1100]}
selection: {jets_per_event: 2}
jets_per_class: 80
detector: cms
showers:
  pythia: {generator: pythia, settings: ["PartonLevel:MPI = off"]}
  dipole:
    generator: herwig
    shower: dipole
    hadronisation: string
    settings: ["set /Herwig/DipoleShower/DipoleShowerHandler:MPIHandler NULL"]
    source: shower
  sherpa: {generator: sherpa, variation: fsr-up, source: null}
models: {mass: {kind: fixed, inputs: [sd_mass]}}
working_points: [0.9]
"""


def load_study(directory, *overrides, text=STUDY):
    (directory / "study.yaml").write_text(text)
    return api.load_study(directory / "study.yaml", overrides)


@pytest.mark.xdist_group("sherpa")
@pytest.mark.usefixtures("herwig", "sherpa", "delphes")
def test_comparison_with_dipole_shower_omits_incoming_b_quarks_from_both(tmp_path, monkeypatch):
    for generator in HerwigShower, SherpaShower:
        monkeypatch.setattr(generator, "get_shard_sizes", lambda _: (150, 150))
    study, output_directory = load_study(tmp_path), tmp_path / "out"
    api.generate(study, output_directory, api.Executor("dask", workers=1))
    api.process(study, output_directory, IN_PROCESS_EXECUTOR)
    api.train(study, output_directory, IN_PROCESS_EXECUTOR)
    results = api.load_results(output_directory)

    hard_range = study.process.compute_hard_range(study.selection)
    bodies = study.process.generate_events(hard_range, "background", 1, range(200)).bodies
    has_b = np.array(
        [any(r.split()[0].strip("-") == "5" for r in b.split("\n")[1:3]) for b in bodies]
    )
    shifts = results.get_table("shifts").query("`class` == 'background' and pt_low.isna()")
    threshold, shifts = shifts.threshold.iloc[0], shifts.set_index(["test", "quantity"])["shift"]
    pythia, dipole, sherpa = (
        results.get_scores("mass", "fixed", name).query("label == 0") for name in study.showers
    )
    common = pythia[~has_b[pythia.event]]
    assert len(common) < len(pythia)
    assert not has_b[dipole.event].any()
    assert shifts["dipole", "tagging"] == pytest.approx(
        (dipole.score >= threshold).mean() / (common.score >= threshold).mean() - 1, abs=1e-4
    )
    assert shifts["dipole", "selection"] == pytest.approx(
        (len(dipole) / np.sum(~has_b[:150])) / (len(common) / np.sum(~has_b)) - 1, abs=1e-4
    )
    assert shifts["sherpa", "tagging"] == pytest.approx(
        (sherpa.score >= threshold).mean() / (pythia.score >= threshold).mean() - 1, abs=1e-4
    )
    notes = " ".join(json.loads((output_directory / "results.json").read_text())["study"]["notes"])
    for phrase in "incoming b quarks", "untuned", "its own leading-order", "delphes_card_CMS.tcl":
        assert phrase in notes


@pytest.mark.xdist_group("sherpa")
def test_crash_of_a_generator_keeps_its_finished_shards(sherpa, tmp_path, monkeypatch):
    monkeypatch.setattr(SherpaShower, "get_shard_sizes", lambda _: (50, 100))
    script = 'if [ "$1" = -e100 ]; then kill -SEGV $$; fi; exec $REAL "$@"'
    monkeypatch.setenv("SHOWERPROOF_SHERPA", str(write_wrapper(tmp_path, sherpa, script)))
    overrides = "showers={a: {generator: sherpa}}", "detector=null", "jets_per_class=200"
    with pytest.raises(WorkError, match=r"shard 2.*Sherpa was ended by a signal"):
        api.generate(load_study(tmp_path, *overrides), tmp_path / "out", IN_PROCESS_EXECUTOR)
    finished = get_task_mtimes(tmp_path / "out", "events")
    assert len(finished) == 4
    smaller_study = load_study(tmp_path, *overrides, "jets_per_class=50")
    api.generate(smaller_study, tmp_path / "out", IN_PROCESS_EXECUTOR)
    assert get_task_mtimes(tmp_path / "out", "events") == finished


@pytest.mark.usefixtures("delphes")
def test_detector_applies_to_users_events_in_a_study_and_in_score(higgs_events, tmp_path):
    for label, indices in zip(LABELS, np.array_split(np.arange(len(higgs_events)), 2), strict=True):
        (tmp_path / f"{label}.hepmc").write_bytes(
            make_final_state_hepmc(higgs_events.take(indices))
        )
    text = (
        "showers: {mine: {signal: signal.hepmc, background: background.hepmc}}\ndetector: cms\n"
        "selection: {pt: [200, 600], mass: null, b_hadrons: 0}\nfolds: 2\n"
        "models: {count: {kind: fixed, inputs: [n_constituents]}}\n"
    )
    study, output_directory = load_study(tmp_path, text=text), tmp_path / "out"
    event_files = api.generate(study, output_directory, IN_PROCESS_EXECUTOR)
    api.process(study, output_directory, IN_PROCESS_EXECUTOR)
    api.train(study, output_directory, IN_PROCESS_EXECUTOR)
    in_study = api.load_results(output_directory).get_scores("count", "fixed", "mine")

    def compute_mean_score(*overrides):
        table_file = tmp_path / "scores.parquet"
        api.write_scores(output_directory, tmp_path / "signal.hepmc", table_file, overrides)
        return pq.read_table(table_file)["score_count_fixed"].to_numpy().mean()

    detected = compute_mean_score()
    assert detected == pytest.approx(in_study.query("label == 1").score.mean(), rel=0.1)
    assert detected < 0.85 * compute_mean_score("detector=null")

    files = {label: str(event_files["mine", label][0]) for label in LABELS}
    mixed_study = load_study(tmp_path, "detector=null", f"showers.copy={files}", text=text)
    with pytest.raises(InputError, match="mine has none, and copy has cms"):
        api.generate(mixed_study, tmp_path / "mixed", IN_PROCESS_EXECUTOR)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["process={name: higgs-qcd}"], "showers.sherpa: Sherpa cannot make .* top loop"),
        (["showers.dipole.baseline=sherpa"], "dipole leaves out .* identified in sherpa"),
        (["models.mass.inputs=[n_b_hadrons]"], "n_b_hadrons comes from the generator"),
        (["detector=cns"], "detector: expected cms, atlas or the path of a Delphes card"),
        (
            ["process={}", "selection={}", "showers={a: {reference: pythia-default}}"],
            "detector: it needs whole events, but a has only selected jets",
        ),
        (
            ["showers={a: {generator: sherpa}}"],
            "showers.a: Sherpa was not found.* -c conda-forge sherpa` and set SHOWERPROOF_SHERPA",
        ),
        (
            ["showers={a: {generator: pythia}}"],
            "detector: Delphes was not found.* -c conda-forge delphes` and set SHOWERPROOF_DELPHES",
        ),
    ],
)
def test_study_that_cannot_run_stops_before_any_work(tmp_path, monkeypatch, overrides, message):
    for name in "SHERPA", "DELPHES":
        monkeypatch.setenv(f"SHOWERPROOF_{name}", "no-such-program")
    with pytest.raises(InputError, match=message):
        api.run(load_study(tmp_path, *overrides), tmp_path / "out", IN_PROCESS_EXECUTOR)
    assert not (tmp_path / "out" / "events").exists()


@pytest.mark.usefixtures("herwig", "sherpa", "delphes")
def test_doctor_finds_every_program_of_the_uncertainties_preset(tmp_path):
    found = {check.subject for check in check_installation() if check.is_found}
    assert found >= {"Pythia", "Herwig", "Sherpa", "Delphes"}
    study = api.load_study("uncertainties", ["detector=ATLAS"])
    assert "sherpa signal: 0 of" in api.describe_run(study, tmp_path, IN_PROCESS_EXECUTOR)
    sources = {comparison.source for comparison in study.shift_settings.comparisons}
    assert sources == {"shower", "hadronisation", "fsr", "isr", "underlying event", None}
