"""The train/test matrix and its CSV file."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from showerproof.analysis.results.tables import read_rows, write_rows
from showerproof.analysis.statistics.formatting import format_number

__all__ = ["METRIC_TITLES", "Cell", "Matrix"]

METRIC_TITLES = {
    "auc": "AUC",
    "rejection50": "Rejection at 50% signal efficiency",
    "max_sic": "Maximum SIC",
}


class Cell(NamedTuple):
    """One metric of one model, trained on one shower and tested on another. NaN is undefined."""

    model: str
    train: str
    test: str
    metric: str
    mean: float
    std: float
    """The standard deviation over folds, which increases with the number of folds."""
    error: float = math.nan
    """The standard error of the mean."""
    pooled: float = math.nan
    """The metric on the concatenated scores of all folds."""
    note: str = ""
    half_width: float = math.nan
    """Half the width of the confidence interval of the mean, due to the test jets."""

    @property
    def is_undefined(self) -> bool:
        """Whether the metric is undefined in some fold."""
        return math.isnan(self.mean)

    def format_value(self, value: float) -> str:
        """Format `value` with the number of decimal places of this metric."""
        precision = {"auc": 3, "rejection50": 1}.get(self.metric, 2)
        return format_number(value, f".{precision}f")

    def text(self, uncertainty: float) -> str:
        """Format the mean and `uncertainty`, or return "undefined" if the mean is NaN."""
        if self.is_undefined:
            return "undefined"
        return f"{self.format_value(self.mean)} ± {self.format_value(uncertainty)}"


class Matrix:
    """A collection of cells, indexed as `matrix["bdt", train, test, "auc"]`."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self._cells = {cell[:4]: cell for cell in cells}
        self.models = list(dict.fromkeys(cell.model for cell in self))
        self.showers = list(dict.fromkeys(cell.test for cell in self))

    def __getitem__(self, key: tuple[str, str, str, str]) -> Cell:
        return self._cells[key]

    def __iter__(self) -> Iterator[Cell]:
        return iter(self._cells.values())

    def __len__(self) -> int:
        return len(self._cells)

    def trainings(self, model: str) -> list[str]:
        """Return the row names of the matrix of `model`."""
        return list(dict.fromkeys(cell.train for cell in self if cell.model == model))

    def write(self, path: Path) -> None:
        """Write the cells to `path` as CSV."""
        write_rows(path, Cell, self)

    @classmethod
    def read(cls, path: Path) -> "Matrix":
        """Read the CSV file `path`, which must have at least the first six columns."""
        return cls(read_rows(path, Cell))
