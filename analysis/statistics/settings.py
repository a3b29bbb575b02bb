"""The margins and confidence level of the verdicts, and the comparisons that a study makes."""

from statistics import NormalDist
from typing import Literal, NamedTuple

from pydantic import Field

from showerproof.samples.labels import Label
from showerproof.settings import Settings

__all__ = [
    "NOISE",
    "QUANTITIES",
    "TOTAL",
    "Comparison",
    "ShiftSettings",
    "TargetPrecision",
    "VerdictSettings",
]

QUANTITIES = "tagging", "selection", "yield"
"""Passing over selected weight, selected over generated weight, and their product."""
TOTAL, NOISE = "total", "noise"
"""The rows of the table of uncertainties that are not sources."""


class VerdictSettings(Settings):
    """The margins within which a tagger is stable and universal."""

    pinned_keys = {"auc", "rejection", "confidence", "repeats"}

    signal_shift: float = Field(0.05, gt=0, lt=1)
    background_shift: float = Field(0.1, gt=0, lt=1)
    auc: float = Field(0.01, gt=0, lt=0.5)
    rejection: float = Field(0.1, gt=0, lt=1)
    """A fraction of the matched model's rejection."""
    confidence: float = Field(0.95, ge=0.5, le=0.999)
    repeats: int = Field(2, ge=1, le=50)
    """How many times each model is retrained on three disjoint folds, to measure training noise."""

    @property
    def margins(self) -> dict[str, float]:
        """The largest acceptable degradation, by metric."""
        return {"auc": self.auc, "rejection50": self.rejection}

    @property
    def shift_margins(self) -> dict[Label, float]:
        """The largest acceptable relative change of an efficiency, by class."""
        return {"signal": self.signal_shift, "background": self.background_shift}

    @property
    def tail_probability(self) -> float:
        """The probability beyond each limit of an interval."""
        return (1 - self.confidence) / 2

    @property
    def interval_title(self) -> str:
        """The name of every interval that is displayed."""
        return f"{100 * self.confidence:g}% confidence interval"

    @property
    def error_factor(self) -> float:
        """The half-width of an interval, in standard errors."""
        return NormalDist().inv_cdf(1 - self.tail_probability)


class TargetPrecision(Settings):
    """The half-widths of the shifts' intervals at which `jets_per_class: auto` stops."""

    signal: float = Field(0.02, ge=1e-3, lt=1)
    background: float = Field(0.1, ge=1e-3, lt=1)


class Comparison(NamedTuple):
    """A shower and its baseline. Without a source of uncertainty, it is a cross-check."""

    test: str
    baseline: str
    source: str | None


class ShiftSettings(Settings):
    """The cuts at which efficiencies are compared, and between which showers."""

    nominal: str
    comparisons: tuple[Comparison, ...]
    working_points: tuple[float, ...]
    score_thresholds: dict[str, tuple[float, ...]]
    """By model. Any that are given replace `working_points`."""
    pt_bins: tuple[float, ...] | None
    reweight: Literal["pt"] | None
