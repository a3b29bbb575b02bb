"""The rows of the tables of shifts, uncertainties and causes, as docs/outputs.md defines them.

The field `label` is the column `class`. The pT edges are NaN for all jets together.
"""

import math
from typing import NamedTuple

from showerproof.analysis.statistics.formatting import format_interval, format_percentage
from showerproof.samples.labels import Label

__all__ = [
    "CauseRow",
    "ComparisonRow",
    "CutRow",
    "ShiftRow",
    "UncertaintyRow",
    "format_explained_fraction",
    "format_shift",
    "is_inclusive",
    "is_significant",
]


class CutRow(NamedTuple):
    """A cut of a model's nominal row, on the nominal shower."""

    model: str
    working_point: float
    threshold: float
    is_main: bool
    """Whether this is the model's cut nearest to 50%, which the report and the causes use."""
    is_tied: bool
    signal_efficiency: float
    background_efficiency: float
    fraction_at_maximum: float
    """The fraction of the signal jets that is tied at the highest score."""

    @property
    def title(self) -> str:
        """The signal efficiency, formatted for display."""
        return (
            f"{100 * round(self.signal_efficiency if self.is_tied else self.working_point, 3):g}%"
        )


class ShiftRow(NamedTuple):
    """A quantity in one cell of a matrix, relative to the shower on which its cut is fixed."""

    model: str
    train: str
    test: str
    label: Label
    quantity: str
    working_point: float
    threshold: float
    pt_low: float
    pt_high: float
    value: float
    shift: float
    low: float
    high: float


class ComparisonRow(NamedTuple):
    """A quantity of a model's nominal row in one shower, relative to that shower's baseline."""

    model: str
    label: Label
    quantity: str
    working_point: float
    threshold: float
    pt_low: float
    pt_high: float
    source: str
    """Empty for a cross-check."""
    test: str
    baseline: str
    shift: float
    low: float
    high: float
    relative_error: float
    """The standard error of ln(1 + shift)."""


class UncertaintyRow(NamedTuple):
    """One source of uncertainty, the total or the noise."""

    model: str
    label: Label
    quantity: str
    working_point: float
    pt_low: float
    pt_high: float
    source: str
    uncertainty: float
    error: float
    is_significant: bool
    test: str
    threshold: float


class CauseRow(NamedTuple):
    """The part of a shift at the main cut that one observable explains."""

    model: str
    test: str
    label: Label
    observable: str
    distance: float
    explained_fraction: float
    low: float
    high: float
    working_point: float


def is_inclusive(row: ShiftRow | ComparisonRow | UncertaintyRow) -> bool:
    """Return whether a row is for all jets, and not for a pT bin."""
    return math.isnan(row.pt_low)


def is_significant(row: ShiftRow | ComparisonRow) -> bool:
    """Return whether the interval of a shift excludes zero."""
    return row.low > 0 or row.high < 0


def format_explained_fraction(row: CauseRow) -> str:
    """Return the explained fraction with its interval, formatted for display."""
    interval = format_interval(row.low, row.high, is_signed=False)
    return f"{format_percentage(row.explained_fraction, precision=1)} ({interval})"


def format_shift(row: ShiftRow | ComparisonRow) -> tuple[str, str]:
    """Return the shift and its interval, formatted for display."""
    shift = format_percentage(row.shift, is_signed=True, precision=(row.high - row.low) / 2)
    return shift, format_interval(row.low, row.high)
