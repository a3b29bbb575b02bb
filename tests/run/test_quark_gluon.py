"""Tests of the `quark-gluon` preset and the leading-log row."""

import numpy as np
import pytest
import uproot
from support.flat_studies import IN_PROCESS_EXECUTOR

from showerproof.errors import InputError
from showerproof.run import api

MODELS = """{
  cut: {kind: perceptron, inputs: [primary3_b1], form: log},
  neuron: {kind: perceptron, inputs: [primary1..3_b1], form: log2, leading_log: 0.09},
  standard: {kind: perceptron, inputs: [tau1..3_b1], form: ratio},
  trees: {kind: bdt, inputs: [tau1..2_b2, n_emissions], form: log},
  counting: {kind: perceptron, inputs: [n_constituents]}
}"""


def test_preset_separates_quarks_from_gluons_and_has_leading_log_row(tmp_path):
    shower_override = "showers={pythia: {generator: pythia, settings: ['PartonLevel:MPI = off']}}"
    study = api.load_study(
        "quark-gluon", [shower_override, "jets_per_class=200", "folds=2", f"models={MODELS}"]
    )
    matrix, report_path = api.run(study, tmp_path, IN_PROCESS_EXECUTOR)
    assert matrix.trainings("neuron") == ["pythia", "leading-log"]
    assert all(cell.mean > 0.65 for cell in matrix if cell.metric == "auc")
    # At leading log the optimal neuron is the cut on T_n, so both rank showered jets similarly.
    leading_log_cell = matrix["neuron", "leading-log", "pythia", "auc"]
    cut_cell = matrix["cut", "pythia", "pythia", "auc"]
    assert leading_log_cell.mean == pytest.approx(cut_cell.mean, abs=0.005)
    assert "Quark against Gluon" in report_path.read_text()
    with uproot.open(tmp_path / "histograms.root") as file:
        quark_density, gluon_density = (
            file[f"pythia/{label}/lund_plane"].values()[:8, 12:].sum()
            / np.sum(file[f"pythia/{label}/pt"].values())
            for label in ("signal", "background")
        )
    assert 1.4 < gluon_density / quark_density < 2.6  # C_A / C_F at leading log


def test_leading_log_rejects_inputs_other_than_consecutive_subjettiness():
    with pytest.raises(InputError, match=r"models\.p: leading_log needs"):
        api.load_study(
            "quick", ["models={p: {kind: perceptron, inputs: [mass], leading_log: 0.1}}"]
        )
