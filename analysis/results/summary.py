"""The summary of a study's scores: the matrix, the ROC curves and the assessment."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import hist
import numpy as np

from showerproof.analysis.results.assessment import Assessment
from showerproof.analysis.results.evaluation import evaluate_cell
from showerproof.analysis.results.exports import write_exports
from showerproof.analysis.results.index import ResultIndex, StudyDescription
from showerproof.analysis.results.matrix import Matrix
from showerproof.analysis.results.retraining import assess_retraining
from showerproof.analysis.results.scores import ScoreReader
from showerproof.analysis.results.shift_analysis import ShiftAnalysis
from showerproof.analysis.results.tables import MATRIX_FILE
from showerproof.analysis.statistics.working_points import compute_quantile_bins
from showerproof.arrays import Floats
from showerproof.processors.histograms import read_histograms
from showerproof.samples.labels import LABELS

__all__ = ["StudySummary", "read_summary", "write_summary"]

_CURVE_FILE = "curves.npz"


class StudySummary(NamedTuple):
    """Everything that the figures of a study are drawn from."""

    study: StudyDescription
    matrix: Matrix
    assessment: Assessment
    curves: Mapping[tuple[str, str, str], Floats]
    """The ROC curve of each model, training row and test shower."""
    histograms: Mapping[str, hist.Hist]

    def compute_means_per_jet(self, name: str, bin_area: float = 1.0) -> dict[str, list[Floats]]:
        """Return a 2D histogram of each shower and class, over its jets' weight and `bin_area`."""

        def compute_mean(sample: str) -> Floats:
            total_weight = self.histograms[f"{sample}/mass"].sum(flow=True).value
            return np.asarray(
                self.histograms[f"{sample}/{name}"].values() / total_weight / bin_area
            )

        showers = self.study.layout.showers
        return {shower: [compute_mean(f"{shower}/{c}") for c in LABELS] for shower in showers}


def write_summary(output_directory: Path, index: ResultIndex, directory: Path) -> None:
    """Write the matrix, the ROC curves, the assessment and the files for fits to `directory`."""
    layout = index.study.layout
    settings = index.study.verdict
    reader = ScoreReader(output_directory, index)
    cell_keys = [
        (training.model, training.row, test)
        for training in layout.trainings
        for test in layout.get_columns(training)
    ]
    evaluations = [
        evaluate_cell(*key, reader.read_cell(*key, key[2]).folds, settings) for key in cell_keys
    ]
    matrix = Matrix(cell for evaluation in evaluations for cell in evaluation.cells)
    matrix.write(directory / MATRIX_FILE)
    curves = [evaluation.curve for evaluation in evaluations]
    np.savez(directory / _CURVE_FILE, places=cell_keys, curves=curves)
    first_jets = reader.read_test_jets(layout.trainings[0], index.study.shifts.nominal)
    assessment = Assessment(compute_quantile_bins(first_jets))
    shift_analysis = ShiftAnalysis(index, reader, assessment)
    for model in layout.reference_models:
        verdict = assess_retraining(assessment, index, reader, matrix, model)
        assessment.verdicts.append(shift_analysis.assess_model(verdict))
    assessment.write(directory)
    write_exports(assessment, index.study, directory)


def read_summary(output_directory: Path, index: ResultIndex) -> StudySummary:
    """Read the summary and the histograms that `index` lists."""
    directory = output_directory / index.summary_directory
    with np.load(directory / _CURVE_FILE) as stored:
        curves = dict(zip(map(tuple, stored["places"].tolist()), stored["curves"], strict=True))
    return StudySummary(
        study=index.study,
        matrix=Matrix.read(directory / MATRIX_FILE),
        assessment=Assessment.read(directory),
        curves=curves,
        histograms=read_histograms(output_directory / index.histogram_file),
    )
