"""Whether retraining would help: the degradations of a model's cells, and the verdict on them."""

from showerproof.analysis.results.assessment import Assessment
from showerproof.analysis.results.index import ResultIndex
from showerproof.analysis.results.matrix import Matrix
from showerproof.analysis.results.scores import ScoreReader
from showerproof.analysis.statistics.differences import (
    Difference,
    compute_differences,
    pool_training_variance,
    resample_scores,
)
from showerproof.analysis.statistics.verdict import (
    CellKey,
    Verdict,
    check_separation,
    compute_degradation,
    decide_verdict,
)
from showerproof.models.rows import FIXED, MatrixLayout

__all__ = ["assess_retraining"]


def assess_retraining(
    assessment: Assessment, index: ResultIndex, reader: ScoreReader, matrix: Matrix, model: str
) -> Verdict:
    """Add the degradation of each mismatched cell of `model`, and return the verdict."""
    layout, settings = index.study.layout, index.study.verdict
    differences = _compare_cells(layout, reader, model)
    verdict_keys = [key for key in differences if key[0] in (*layout.showers, FIXED)]
    auc, rejection = (
        pool_training_variance({key: differences[key][i] for key in verdict_keys}) for i in (0, 1)
    )
    verdict_differences = {key: (auc[key], rejection[key]) for key in verdict_keys}
    assessment.degradations += [
        compute_degradation(model, key, i, difference, settings)
        for key, pair in (differences | verdict_differences).items()
        for i, difference in enumerate(pair)
    ]
    jets_per_class = index.count_smallest_sample(layout.training_showers or layout.showers)
    verdict = decide_verdict(model, verdict_differences, settings, jets_per_class)
    aucs = {
        cell.test: (cell.mean, cell.half_width / settings.error_factor)
        for cell in matrix
        if (cell.model, cell.metric) == (model, "auc") and cell.train in (cell.test, FIXED)
    }
    return check_separation(verdict, aucs, settings)


def _compare_cells(
    layout: MatrixLayout, reader: ScoreReader, model: str
) -> dict[CellKey, tuple[Difference, Difference]]:
    """Compare each mismatched cell with the matched one. Two cells are in memory at a time."""
    reference_model, differences = layout.reference_models[model], {}
    for test in layout.training_showers:
        mismatched_rows = [row for row in layout.get_rows(model) if row != test]
        if not (reference_model and mismatched_rows):
            continue
        cell = reader.read_cell(reference_model, test, test, test)
        # A fixed tagger is compared with the best retraining, which uses all jets.
        matched = resample_scores(cell.limit_size() if reference_model == model else cell)
        for row in mismatched_rows:
            mismatched = resample_scores(reader.read_cell(model, row, test, test).limit_size())
            differences[row, test] = compute_differences(matched, mismatched)
    return differences
