"""The page of a study: its figures, and the context of its templates."""

import gc
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from showerproof.analysis.report.figures.style import use_figure_style
from showerproof.analysis.report.page import EmbeddedFigure, Page, encode_download
from showerproof.analysis.report.study_figures import list_study_figures
from showerproof.analysis.report.tables.matrices import list_matrix_tables
from showerproof.analysis.report.tables.samples import list_sample_tables
from showerproof.analysis.report.tables.shifts import list_shift_tables
from showerproof.analysis.report.tables.table import Table, format_latex
from showerproof.analysis.results.advice import describe_next_step, describe_scope
from showerproof.analysis.results.index import ResultIndex, StudyDescription
from showerproof.analysis.results.matrix import METRIC_TITLES
from showerproof.analysis.results.published import describe_agreement
from showerproof.analysis.results.samples import SampleSummary
from showerproof.analysis.results.summary import read_summary
from showerproof.analysis.results.tables import DATACARD_FILE, EXPORT_FILES, TABLE_FILES
from showerproof.analysis.statistics.bootstrap import MEAN_WINDOW
from showerproof.analysis.statistics.metrics import SIC_FLOOR

__all__ = ["draw_study_figures", "write_study_report"]

_MAX_EMBEDDED_BYTES = 2_000_000
_COMMON_CITATIONS = "Cheung:2022dil", "Cacciari:2008gp", "Cacciari:2011ma"
_DETECTOR_CITATION = "deFavereau:2013fsa"
_HARD_PROCESS_CITATIONS = "Bierlich:2022pfr", "Ball:2013hta"


def draw_study_figures(
    output_directory: Path, index: ResultIndex, directory: Path, part: slice
) -> list[tuple[str, EmbeddedFigure]]:
    """Save `part` of the figures in `directory`/figures, and return each with its section."""
    page, summary = Page(directory), read_summary(output_directory, index)
    specs = list(list_study_figures(summary).values())[part]
    gc.freeze()  # collecting the imported modules' objects would take a tenth of the time
    try:
        with use_figure_style():
            return [(s.section, page.add_figure(s.name, s.draw_figure(), s.caption)) for s in specs]
    finally:
        gc.unfreeze()


def write_study_report(
    output_directory: Path,
    index: ResultIndex,
    samples: Sequence[SampleSummary],
    drawn_figures: Iterable[tuple[str, EmbeddedFigure]],
    path: Path,
) -> None:
    """Write the page to `path`, and the directory `tables` beside it."""
    page, summary = Page(path.parent), read_summary(output_directory, index)
    study, assessment = summary.study, summary.assessment
    figures: dict[str, dict[str, EmbeddedFigure]] = defaultdict(dict)
    for section, figure in drawn_figures:
        figures[section][figure.name] = figure
    tables = chain(
        list_shift_tables(summary), list_matrix_tables(summary), list_sample_tables(study, samples)
    )
    data_files = [
        output_directory / index.summary_directory / n for n in (*EXPORT_FILES, *TABLE_FILES)
    ]
    datacard = (output_directory / index.summary_directory / DATACARD_FILE).read_text("utf-8")
    first_main_cut = next(i for i, cut in enumerate(assessment.cuts) if cut.is_main)
    page.write(
        path,
        "study.html",
        study=study,
        assessment=assessment,
        matrix=summary.matrix,
        samples=samples,
        figures=figures,
        tables={
            table.name: (table, _save_table(table, path.parent)) for table in tables if table.rows
        },
        downloads={
            file.name: file.stat().st_size < _MAX_EMBEDDED_BYTES
            and encode_download(file.read_bytes())
            for file in data_files
        },
        datacard_block=datacard.split("\n\n")[1 + first_main_cut].strip(),
        next_step=describe_next_step(assessment.verdicts, index),
        scope=describe_scope(index),
        paper_conclusions=describe_agreement(summary.matrix),
        bibliography="\n\n".join(_iter_citations(study)),
        metric_titles=METRIC_TITLES,
        mean_window=MEAN_WINDOW,
        sic_floor=SIC_FLOOR,
    )


def _save_table(table: Table, directory: Path) -> str:
    """Write the table as LaTeX, and return that as a download."""
    content = format_latex(table).encode()
    (directory / "tables").mkdir(exist_ok=True)
    (directory / "tables" / f"{table.name}.tex").write_bytes(content)
    return encode_download(content)


def _iter_citations(study: StudyDescription) -> Iterator[str]:
    keys = {*_COMMON_CITATIONS, *chain(*(shower.citations for shower in study.showers.values()))}
    if study.generated_showers or study.reference_showers:
        keys.update(_HARD_PROCESS_CITATIONS)
    if study.detector:
        keys.add(_DETECTOR_CITATION)
    for entry in Path(__file__).with_name("references.bib").read_text().strip().split("\n\n"):
        if entry.partition("{")[2].partition(",")[0] in keys:
            yield entry
