"""Tests of studies on the reference sample."""

import pyarrow.parquet as pq
import pytest
from support.flat_studies import IN_PROCESS_EXECUTOR

from showerproof.analysis.results.matrix import Cell, Matrix
from showerproof.analysis.results.published import compare_with_paper, read_published_matrix
from showerproof.errors import InputError
from showerproof.run import api
from showerproof.samples.readers.reference import get_reference_file

TWO_SHOWERS_OVERRIDE = "showers={a: {reference: pythia-default}, b: {reference: herwig-angular}}"


def test_example_has_lower_auc_on_herwig_and_agrees_with_paper(tmp_path):
    study = api.load_study("example", ["models=[bdt]", "folds=2"])
    matrix, report_path = api.run(study, tmp_path, IN_PROCESS_EXECUTOR)
    for train in matrix.showers:
        auc_by_shower = {test: matrix["bdt", train, test, "auc"].mean for test in matrix.showers}
        assert auc_by_shower["herwig-angular"] < auc_by_shower["pythia-default"]
    comparisons = [
        comparison
        for comparison in compare_with_paper(matrix).values()
        if comparison.measured.metric == "auc"
    ]
    assert len(comparisons) == 16
    assert all(
        abs(comparison.measured.mean - comparison.paper.mean) < 0.08 for comparison in comparisons
    )
    report_text = report_path.read_text()
    for phrase in (
        "Higgs against QCD",
        "as in the paper",
        "Herwig 7.3.0",
        "Hoche:2015sya",
        "\N{GREEK SMALL LETTER SIGMA})",
        "reference sample",
        "NNPDF2.3",
    ):
        assert phrase in report_text
    assert api.load_study(tmp_path / "study.yaml") == study
    assert str(get_reference_file("pythia-dire", "signal")) not in report_text


def test_reference_showers_keep_hard_event_ids_with_independent_shared_events(tmp_path):
    study = api.load_study(
        "example", [TWO_SHOWERS_OVERRIDE, "shared_events=independent", "selection.pt=[400, 500]"]
    )
    api.generate(study, tmp_path, IN_PROCESS_EXECUTOR)
    table_files = api.process(study, tmp_path, IN_PROCESS_EXECUTOR)
    jets_a, jets_b = (pq.read_table(table_files[name, "signal"][0]).to_pandas() for name in "ab")
    assert jets_a.pt.min() >= 400
    assert jets_a.hard_event.isin(jets_b.hard_event).mean() > 0.2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["selection.mass=[50, 200]"], "does not support a looser selection"),
        (["selection.leading_only=true"], "does not record whether that is the leading jet"),
        (["showers.x={reference: sherpa}"], "showers.x.reference: should be 'herwig-angular'"),
        (["showers.x={generator: pythia}", "process.pt=null"], "process: beside the reference"),
    ],
)
def test_reference_sample_rejects_unsupported_settings(overrides, message, tmp_path):
    with pytest.raises(InputError, match=message):
        api.generate(api.load_study("example", overrides), tmp_path, IN_PROCESS_EXECUTOR)


def test_pull_includes_both_standard_errors_and_paper_rounding():
    cell_key = "cnn", "pythia-default", "pythia-default", "auc"
    assert read_published_matrix()[cell_key][4:6] == (0.92, 0.0032)
    measured_matrix = Matrix(
        [Cell(*cell_key, 0.90, 0.1, error=0.004), Cell("mine", *cell_key[1:], 0.9, 0.1)]
    )
    (comparison,) = compare_with_paper(measured_matrix).values()
    assert comparison.pull == pytest.approx(
        -0.02 / (0.004**2 + 0.00045**2 + 0.00289**2) ** 0.5, 1e-3
    )
