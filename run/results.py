"""The results of a study in Python: its tables, scores and figures."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from showerproof.analysis.results.index import ResultIndex, read_result_index
from showerproof.analysis.results.matrix import Cell, Matrix
from showerproof.analysis.results.tables import TABLE_FILES, StoredTable
from showerproof.analysis.statistics.verdict import Verdict
from showerproof.errors import InputError
from showerproof.run.stages.publication import REPORT_FILE

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

__all__ = ["Results"]

_THEORY_TABLE_FILES = ("perceptron.csv", "couplings.csv")


class Results:
    """The results in an output directory, as they were when this object was created."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory.absolute()
        self.report = self.directory / REPORT_FILE
        """The path of the report, which exists once the stage `report` has run."""
        paths = [self.directory / name for name in (*TABLE_FILES, *_THEORY_TABLE_FILES)]
        paths += sorted(self.directory.glob("tuning/*.csv"))
        self._tables: dict[str, StoredTable] = {}
        for path in filter(Path.is_file, paths):
            self._tables.setdefault(path.stem, StoredTable.read_file(path))
        if not self._tables:
            raise InputError(f"{directory}: no study has been trained in this directory")
        self._stored_index = read_result_index(self.directory)

    def __iter__(self) -> Iterator[Any]:
        """Unpack as `matrix, report`."""
        return iter((self.matrix, self.report))

    def __repr__(self) -> str:
        return f"Results({str(self.directory)!r}, tables: {', '.join(self._tables)})"

    @cached_property
    def matrix(self) -> Matrix:
        """The train/test matrices."""
        return Matrix(self._find_table("matrix").parse_rows(Cell))

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """The verdict on each model."""
        return {row.model: row for row in self._find_table("verdict").parse_rows(Verdict)}

    def get_table(self, name: str) -> "pd.DataFrame":
        """Return a CSV file by its stem, such as `matrix`, or a model's name for its tuning."""
        return self._find_table(name).parse_frame()

    def get_scores(self, model: str, train: str, test: str) -> "pd.DataFrame":
        """Return a row for each test jet of one cell of the matrix.

        The columns are `event`, `label` (1 is signal), `weight`, `fold`, `score`, `hard_event` and
        the observables. Each jet has the score of the fit of its own fold.
        """
        from showerproof.analysis.results.scores import ScoreReader
        from showerproof.run.format_1 import read_format_1_scores

        layout = self.index.study.layout
        _check_name("model", model, layout.reference_models)
        _check_name("training row", train, layout.get_rows(model))
        _check_name("test shower", test, layout.showers)
        training = layout.find_training(model, train, test)
        with self._report_missing_files():
            if self._stored_index:
                return ScoreReader(self.directory, self.index).read_frame(training, test)
            return read_format_1_scores(self.directory, self.index.study, training, test)

    def create_figure(self, name: str) -> "Figure":
        """Draw a figure of the report again, by the stem of its file in `figures/`."""
        from showerproof.analysis.report.figures.style import use_figure_style
        from showerproof.analysis.report.study_figures import list_study_figures
        from showerproof.analysis.results.summary import read_summary

        with self._report_missing_files():
            figures = list_study_figures(read_summary(self.directory, self.index))
        _check_name("figure", name, figures)
        with use_figure_style():
            return figures[name].draw_figure()

    @cached_property
    def index(self) -> ResultIndex:
        """The study, and the locations of its stored results."""
        from showerproof.run.format_1 import build_format_1_index

        matrix_table = self._find_table("matrix")
        with self._report_missing_files():
            return self._stored_index or build_format_1_index(self.directory, matrix_table)

    def _find_table(self, name: str) -> StoredTable:
        _check_name("table", name, self._tables)
        return self._tables[name]

    @contextmanager
    def _report_missing_files(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise InputError(
                f"{self.directory}: a stored file is missing ({error.filename or error}); "
                "run the study again to restore it"
            ) from error


def _check_name(kind: str, name: str, valid_names: Collection[str]) -> None:
    if name not in valid_names:
        raise InputError(
            f"there is no {kind} {name!r}; the valid names are {', '.join(valid_names)}"
        )
