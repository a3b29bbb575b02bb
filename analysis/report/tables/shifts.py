"""The tables of cuts, shifts, uncertainties and causes."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, product

from showerproof.analysis.report.tables.table import Table, TableCell
from showerproof.analysis.results.rows import (
    CauseRow,
    ComparisonRow,
    CutRow,
    UncertaintyRow,
    format_explained_fraction,
    format_shift,
    is_inclusive,
    is_significant,
)
from showerproof.analysis.results.summary import StudySummary
from showerproof.analysis.results.tables import (
    CAUSE_FILE,
    COMPARISON_FILE,
    SHIFT_FILE,
    UNCERTAINTY_FILE,
)
from showerproof.analysis.statistics.formatting import format_percentage
from showerproof.analysis.statistics.settings import NOISE, QUANTITIES, TOTAL
from showerproof.jets.settings import FLAVOUR, FLAVOUR_NAMES
from showerproof.samples.labels import LABELS

__all__ = ["list_shift_tables"]

_RANKED_COUNT = 10
_CAUSE_COUNT = 3


def list_shift_tables(summary: StudySummary) -> Iterator[Table]:
    """Yield the tables. Those of shifts and uncertainties have a second one for the other cuts."""
    cuts = summary.assessment.cuts
    yield _build_cut_table(summary)
    for suffix, is_main in ("", True), ("-other-cuts", False):
        selected_cuts = [cut for cut in cuts if cut.is_main == is_main]
        yield _build_shift_table(f"shifts{suffix}", summary, selected_cuts)
        yield _build_uncertainty_table(f"uncertainties{suffix}", summary, selected_cuts)
    yield _build_distance_table(summary)
    yield _build_cause_table(summary)
    yield _build_flavour_table(summary)


def _build_cut_table(summary: StudySummary) -> Table:
    study = summary.study
    rows = [
        [
            cut.model,
            f"{100 * cut.working_point:.3g}%",
            f"{cut.threshold:.4g}",
            *(
                f"{100 * value:.3g}%"
                for value in (cut.signal_efficiency, cut.background_efficiency)
            ),
        ]
        for cut in summary.assessment.cuts
    ]
    header = ["Model", "Working point", "Score at least"]
    header += [f"{name} efficiency" for name in study.class_names.values()]
    caption = f"The cuts, and their efficiencies for selected jets in {study.shifts.nominal}."
    return Table("cuts", caption, header, 2, rows, SHIFT_FILE)


def _list_known_quantities(summary: StudySummary) -> Sequence[str]:
    rows = summary.assessment.comparisons
    is_known = any(row.quantity == "selection" and math.isfinite(row.shift) for row in rows)
    return QUANTITIES if is_known else QUANTITIES[:1]


def _build_shift_table(name: str, summary: StudySummary, cuts: Sequence[CutRow]) -> Table:
    study, quantities = summary.study, _list_known_quantities(summary)
    shifts = {
        (row.model, row.working_point, row.threshold, row.label, row.test, row.quantity): row
        for row in filter(is_inclusive, summary.assessment.comparisons)
    }

    def format_cell(row: ComparisonRow) -> TableCell:
        shift, interval = format_shift(row)
        style = "significant" if is_significant(row) else ""
        return TableCell(shift, [f"({interval})"] if math.isfinite(row.shift) else [], style)

    rows: list[list[str | TableCell]] = []
    for cut, label, (test, baseline, source) in product(cuts, LABELS, study.shifts.comparisons):
        details = [f"against {baseline}"] * (baseline != study.shifts.nominal)
        shower = TableCell(test, details + ["cross-check"] * (not source))
        cells = (format_cell(shifts[*cut[:3], label, test, quantity]) for quantity in quantities)
        rows.append(
            [f"{cut.model} at {cut.title}", f"{study.class_nouns[label]} jets", shower, *cells]
        )
    caption = (
        f"The relative change from {study.shifts.nominal}, or from the stated baseline, with its "
        f"{study.verdict.interval_title}. Changes whose interval excludes zero are bold."
    )
    header = ["Cut", "Jets", "Shower", *map(str.title, quantities)]
    return Table(name, caption, header, 3, rows, COMPARISON_FILE)


def _build_uncertainty_table(name: str, summary: StudySummary, cuts: Sequence[CutRow]) -> Table:
    study = summary.study
    columns = list(
        product(LABELS, [q for q in _list_known_quantities(summary) if q != "selection"])
    )
    uncertainties: dict[tuple[object, ...], UncertaintyRow] = {
        (row.model, row.working_point, row.threshold, row.source, row.label, row.quantity): row
        for row in filter(is_inclusive, summary.assessment.uncertainties)
    }

    def format_cell(row: UncertaintyRow) -> TableCell:
        half_width = study.verdict.error_factor * row.error
        text = format_percentage(row.uncertainty, precision=half_width)
        if row.source == NOISE or math.isnan(row.uncertainty):
            return TableCell(text, style="muted")
        if math.isfinite(half_width):
            text = f"{text.removesuffix('%')} ± {format_percentage(half_width)}"
        details = [row.test] * (row.source != TOTAL) + ["within noise"] * (not row.is_significant)
        return TableCell(text, details, "significant" if row.is_significant else "muted")

    rows = [
        [
            f"{cut.model} at {cut.title}",
            source,
            *(format_cell(uncertainties[*cut[:3], source, c, q]) for c, q in columns),
        ]
        for cut, source in product(
            cuts, dict.fromkeys(row.source for row in uncertainties.values())
        )
    ]
    caption = (
        "The relative uncertainty from each source, with the shower that sets it and ± its "
        f"statistical {study.verdict.interval_title}. The total is the sum in quadrature, and the "
        "noise is the total that identical showers would give on average."
    )
    header = ["Cut", "Source", *(f"{study.class_names[c]} {quantity}" for c, quantity in columns)]
    return Table(name, caption, header, 2, rows, UNCERTAINTY_FILE)


def _build_distance_table(summary: StudySummary) -> Table:
    study = summary.study
    rankings = [summary.assessment.rank_observables(label)[:_RANKED_COUNT] for label in LABELS]
    rows: list[list[str | TableCell]] = [
        [
            str(rank),
            *(TableCell(f"{row.observable}: {row.distance:.2f}", [row.test]) for row in pair),
        ]
        for rank, pair in enumerate(zip(*rankings, strict=True), start=1)
    ]
    caption = (
        f"Observables by their largest Kolmogorov-Smirnov distance from {study.shifts.nominal}, "
        "with the shower that has it. It is 0 for equal distributions and 1 for disjoint ones."
    )
    return Table("distances", caption, ["Rank", *study.class_names.values()], 1, rows, CAUSE_FILE)


def _build_cause_table(summary: StudySummary) -> Table:
    study, rows = summary.study, []
    causes = [row for row in summary.assessment.causes if math.isfinite(row.explained_fraction)]
    has_flavour = any(row.observable == FLAVOUR for row in causes)

    def format_cell(row: CauseRow) -> TableCell:
        details = [format_explained_fraction(row)]
        return TableCell(row.observable, details, "" if row.low > 0 else "muted")

    for (model, test, label), group in groupby(causes, key=lambda row: row[:3]):
        cells = {row.observable: format_cell(row) for row in sorted(group, key=lambda r: -r.low)}
        flavour_cells = [cells.pop(FLAVOUR, TableCell(""))] * has_flavour
        ranked_cells = [*cells.values(), *[TableCell("")] * _CAUSE_COUNT][:_CAUSE_COUNT]
        rows.append([model, f"{test}, {study.class_nouns[label]}", *ranked_cells, *flavour_cells])
    caption = (
        "The fraction of each significant tagging shift that disappears when the shower is "
        f"reweighted to {study.shifts.nominal} in one observable, with its "
        f"{study.verdict.interval_title}. The observables are ranked by the lower limit."
    )
    header = ["Model", "Shower and class", "First", "Second", "Third", *["Mixture"] * has_flavour]
    return Table("causes", caption, header, 2, rows, CAUSE_FILE)


def _build_flavour_table(summary: StudySummary) -> Table:
    study = summary.study
    weights = {
        shower: summary.histograms[f"{shower}/background/{FLAVOUR}"].values()
        for shower in (study.showers if FLAVOUR in study.measurement.observables else ())
    }
    names = {pdg: n for pdg, n in FLAVOUR_NAMES.items() if any(w[pdg] for w in weights.values())}
    rows = [[name, *(f"{w[pdg] / w.sum():.1%}" for pdg in names)] for name, w in weights.items()]
    caption = (
        f"The flavours of the selected {study.class_nouns['background']} jets. A b or c jet has "
        "such a hadron above 5 GeV, and any other has the flavour of its hardest parton."
    )
    return Table("flavours", caption, ["Shower", *names.values()], 1, rows)
