"""The tables that have a row for each training and a column for each test shower."""

from collections.abc import Callable, Iterator
from functools import partial

from showerproof.analysis.report.tables.table import Table, TableCell
from showerproof.analysis.results.matrix import METRIC_TITLES, Matrix
from showerproof.analysis.results.published import compare_with_paper
from showerproof.analysis.results.summary import StudySummary
from showerproof.analysis.results.tables import DEGRADATION_FILE, MATRIX_FILE, WORKING_POINT_FILE
from showerproof.analysis.statistics.formatting import format_number, format_percentage

__all__ = ["list_matrix_tables"]

_SIGMA = "\N{GREEK SMALL LETTER SIGMA}"


def list_matrix_tables(summary: StudySummary) -> Iterator[Table]:
    """Yield the tables of the metrics, the degradations and the comparison with the paper."""
    for metric in METRIC_TITLES:
        yield _build_metric_table(summary, metric)
    yield _build_cell_shift_table(summary)
    for metric in summary.study.verdict.margins:
        if summary.assessment.degradations:
            yield _build_degradation_table(summary, metric)
        if summary.study.compare_with_paper:
            yield _build_paper_table(summary, metric)
    if summary.assessment.degradations:
        yield _build_correlation_table(summary)


def _build_table(
    name: str,
    caption: str,
    matrix: Matrix,
    format_cell: Callable[[str, str, str], TableCell],
    data_file: str,
) -> Table:
    def format_row(model: str, train: str) -> list[str | TableCell]:
        cells = {test: format_cell(model, train, test) for test in matrix.showers}
        if train in cells:
            cells[train] = cells[train]._replace(style="matched")
        return [model, train, *cells.values()]

    rows = [format_row(model, row) for model in matrix.models for row in matrix.trainings(model)]
    return Table(name, caption, ["Model", "Trained on", *matrix.showers], 2, rows, data_file)


def _build_metric_table(summary: StudySummary, metric: str) -> Table:
    def format_cell(model: str, train: str, test: str) -> TableCell:
        cell = summary.matrix[model, train, test, metric]
        if cell.is_undefined:
            return TableCell("undefined", [f"all folds: {cell.format_value(cell.pooled)}"])
        return TableCell(cell.text(cell.half_width), ["tied scores"] * bool(cell.note))

    caption = (
        f"{METRIC_TITLES[metric]} on each test shower: the mean over folds ± its "
        f"{summary.study.verdict.interval_title} due to the test jets."
    )
    return _build_table(f"matrix-{metric}", caption, summary.matrix, format_cell, MATRIX_FILE)


def _build_cell_shift_table(summary: StudySummary) -> Table:
    study, all_metrics = summary.study, {m[:3]: m for m in summary.assessment.working_points}

    def format_shift(shift: float, error: float) -> str:
        half_width = study.verdict.error_factor * error
        text = format_percentage(shift, is_signed=True, precision=half_width)
        return f"{text.removesuffix('%')} ± {format_percentage(half_width)}" if error >= 0 else text

    def format_cell(model: str, train: str, test: str) -> TableCell:
        metrics = all_metrics[model, train, test]
        if test == metrics.fixed_on:
            return TableCell("cut fixed here", style="muted")
        return TableCell(
            format_shift(metrics.signal_shift, metrics.signal_shift_error),
            [format_shift(metrics.background_shift, metrics.background_shift_error)],
        )

    caption = (
        "The tagging shifts of every training at its main cut, for {} jets and below them for {} "
        "jets, ± the {}."
    ).format(*study.class_nouns.values(), study.verdict.interval_title)
    return _build_table("matrix-shifts", caption, summary.matrix, format_cell, WORKING_POINT_FILE)


def _build_degradation_table(summary: StudySummary, metric: str) -> Table:
    settings = summary.study.verdict
    degradations = {d[:4]: d for d in summary.assessment.degradations}

    def format_cell(model: str, train: str, test: str) -> TableCell:
        if not (degradation := degradations.get((model, train, test, metric))):
            return TableCell("")
        return TableCell(
            degradation.format_value(degradation.loss),
            [f"({degradation.interval_text})", degradation.comparison_text],
            "above-margin" if degradation.low > settings.margins[metric] else "",
        )

    caption = (
        f"The loss in {'AUC' if metric == 'auc' else 'rejection'} on each test shower, with its "
        f"{settings.interval_title}, and the two values that it comes from: the row's against that "
        "of the training on the test shower. A loss whose interval is above the margin is red."
    )
    return _build_table(f"losses-{metric}", caption, summary.matrix, format_cell, DEGRADATION_FILE)


def _build_correlation_table(summary: StudySummary) -> Table:
    all_metrics = {metrics[:3]: metrics for metrics in summary.assessment.working_points}

    def format_cell(model: str, train: str, test: str) -> TableCell:
        metrics = all_metrics[model, train, test]
        correlations = metrics.signal_correlation, metrics.background_correlation
        return TableCell(", ".join(map(partial(format_number, format_spec=".3f"), correlations)))

    caption = (
        "The rank correlation with the scores of the training on the test shower, for signal and "
        "for background. A shaded cell compares two trainings on disjoint thirds of one shower."
    )
    return _build_table("correlations", caption, summary.matrix, format_cell, WORKING_POINT_FILE)


def _build_paper_table(summary: StudySummary, metric: str) -> Table:
    comparisons = compare_with_paper(summary.matrix)

    def format_cell(model: str, train: str, test: str) -> TableCell:
        measured, paper = comparison = comparisons[model, train, test, metric]
        value = format_number(paper.mean, ".2f" if metric == "auc" else ".1f")
        pull = format_number(comparison.pull, "+z.1f")
        return TableCell(measured.text(measured.half_width), [f"{value} ({pull} {_SIGMA})"])

    caption = (
        f"{METRIC_TITLES[metric]} ± its {summary.study.verdict.interval_title}, and below it the "
        "paper's value with the difference in standard errors."
    )
    matrix = Matrix(comparison.measured for comparison in comparisons.values())
    return _build_table(f"paper-{metric}", caption, matrix, format_cell, MATRIX_FILE)
