"""The CSV files of results, in which an undefined number is an empty field."""

import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar, cast, get_type_hints

from showerproof.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "CAUSE_FILE",
    "COMPARISON_FILE",
    "CORRECTION_FILE",
    "DATACARD_FILE",
    "DEGRADATION_FILE",
    "EXPORT_FILES",
    "FORMAT_1_TABLE_FILES",
    "MATRIX_FILE",
    "MODIFIER_FILE",
    "SHIFT_FILE",
    "TABLE_FILES",
    "UNCERTAINTY_FILE",
    "VERDICT_FILE",
    "WORKING_POINT_FILE",
    "StoredTable",
    "read_rows",
    "write_rows",
]

MATRIX_FILE, VERDICT_FILE = "matrix.csv", "verdict.csv"
DEGRADATION_FILE, WORKING_POINT_FILE = "losses.csv", "behaviour.csv"
SHIFT_FILE, COMPARISON_FILE = "shifts.csv", "comparisons.csv"
UNCERTAINTY_FILE, CAUSE_FILE = "uncertainties.csv", "causes.csv"
FORMAT_1_TABLE_FILES = MATRIX_FILE, VERDICT_FILE, DEGRADATION_FILE, WORKING_POINT_FILE
TABLE_FILES = *FORMAT_1_TABLE_FILES, SHIFT_FILE, COMPARISON_FILE, UNCERTAINTY_FILE, CAUSE_FILE
CORRECTION_FILE = "uncertainties.json"
MODIFIER_FILE = "modifiers.json"
DATACARD_FILE = "datacard.txt"
EXPORT_FILES = CORRECTION_FILE, MODIFIER_FILE, DATACARD_FILE

_FORMAT = 1
_TEXT_COLUMNS = (
    *("model", "train", "test", "fixed_on", "baseline", "source", "observable"),
    *("note", "stability_reason", "cause", "fit_summary"),
)
"""Columns that are text even if a name looks like a number, or every field is empty."""

_RowT = TypeVar("_RowT", bound=NamedTuple)


class StoredTable(NamedTuple):
    """The content that a CSV file had when it was read."""

    path: Path
    content: bytes

    @classmethod
    def read_file(cls, path: Path) -> Self:
        """Read the file, without parsing it yet."""
        return cls(path, path.read_bytes())

    def parse_frame(self) -> "pd.DataFrame":
        """Return the table without its `format` column. Empty text is "", an empty number NaN."""
        import pandas as pd

        try:
            frame = pd.read_csv(
                io.BytesIO(self.content),
                dtype=dict.fromkeys(_TEXT_COLUMNS, str),
                keep_default_na=False,
                na_values=[""],
            )
        except ValueError as error:
            raise InputError(f"{self.path}: the file is not valid CSV: {error}") from error
        if "format" in frame and (version := frame.pop("format").max()) > _FORMAT:
            raise InputError(
                f"{self.path}: format {version} was written by a newer showerproof; "
                f"this release reads formats up to {_FORMAT}"
            )
        return frame.fillna(dict.fromkeys(_TEXT_COLUMNS, ""))

    def parse_rows(self, row_type: type[_RowT]) -> list[_RowT]:
        """Return the rows as `row_type`. A field without a column takes its default."""
        frame = self.parse_frame().rename(columns={"class": "label"})
        types = {name: kind for name, kind in get_type_hints(row_type).items() if name in frame}
        float_types = {name: float for name, kind in types.items() if kind is float}
        records = frame[list(types)].astype(float_types).to_dict("records")
        create_row = cast("Callable[..., _RowT]", row_type)
        return [create_row(**record) for record in records]


def write_rows(path: Path, row_type: type[_RowT], rows: Iterable[_RowT]) -> None:
    """Write `rows` as CSV, with one column per field of `row_type` and one for the version."""
    import pandas as pd

    frame = pd.DataFrame(list(rows), columns=row_type._fields).assign(format=_FORMAT)
    if "threshold" in frame:  # six digits could move it past some scores
        frame["threshold"] = frame["threshold"].astype(str)
    frame = frame.rename(columns={"label": "class"})  # a field cannot have that name
    frame.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")


def read_rows(path: Path, row_type: type[_RowT]) -> list[_RowT]:
    """Read a CSV file as rows of `row_type`."""
    return StoredTable.read_file(path).parse_rows(row_type)
