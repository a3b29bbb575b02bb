"""The stored results on a study's taggers, other than their matrices."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from showerproof.analysis.results.rows import (
    CauseRow,
    ComparisonRow,
    CutRow,
    ShiftRow,
    UncertaintyRow,
)
from showerproof.analysis.results.tables import (
    CAUSE_FILE,
    COMPARISON_FILE,
    DEGRADATION_FILE,
    SHIFT_FILE,
    UNCERTAINTY_FILE,
    VERDICT_FILE,
    WORKING_POINT_FILE,
    read_rows,
    write_rows,
)
from showerproof.analysis.statistics.verdict import Degradation, Verdict
from showerproof.analysis.statistics.working_points import Bins, Profiles, WorkingPointMetrics
from showerproof.jets.settings import FLAVOUR
from showerproof.samples.labels import Label

__all__ = ["Assessment"]

_PROFILE_FILE = "profiles.json"
_TABLES: dict[str, tuple[str, Any]] = {
    "verdicts": (VERDICT_FILE, Verdict),
    "degradations": (DEGRADATION_FILE, Degradation),
    "working_points": (WORKING_POINT_FILE, WorkingPointMetrics),
    "shifts": (SHIFT_FILE, ShiftRow),
    "comparisons": (COMPARISON_FILE, ComparisonRow),
    "uncertainties": (UNCERTAINTY_FILE, UncertaintyRow),
    "causes": (CAUSE_FILE, CauseRow),
    "cuts": ("cuts.csv", CutRow),
}


@dataclass
class Assessment:
    """All results on a study's taggers other than their matrices."""

    bins: Bins
    verdicts: list[Verdict] = field(default_factory=list)
    degradations: list[Degradation] = field(default_factory=list)
    working_points: list[WorkingPointMetrics] = field(default_factory=list)
    shifts: list[ShiftRow] = field(default_factory=list)
    comparisons: list[ComparisonRow] = field(default_factory=list)
    uncertainties: list[UncertaintyRow] = field(default_factory=list)
    causes: list[CauseRow] = field(default_factory=list)
    cuts: list[CutRow] = field(default_factory=list)
    profiles: dict[str, dict[str, Profiles]] = field(default_factory=dict)
    """The profiles of each model's nominal row, by model and then by test shower."""

    def rank_observables(self, label: Label) -> list[CauseRow]:
        """Return the row with each observable's largest distance in one class, largest first."""
        rows: dict[str, CauseRow] = {}
        for row in sorted(self.causes, key=lambda row: -row.distance):
            if row.label == label and row.observable != FLAVOUR:  # its values have no order
                rows.setdefault(row.observable, row)
        return list(rows.values())

    def write(self, directory: Path) -> None:
        """Write the CSV tables and the profiles to `directory`."""
        for name, (file_name, row_type) in _TABLES.items():
            write_rows(directory / file_name, row_type, getattr(self, name))
        text = json.dumps([self.bins, self.profiles], default=np.ndarray.tolist)
        (directory / _PROFILE_FILE).write_text(text)

    @classmethod
    def read(cls, directory: Path) -> Self:
        """Read the assessment that `write` stored in `directory`."""
        edges, profiles = json.loads((directory / _PROFILE_FILE).read_text())
        tables: dict[str, Any] = {
            name: read_rows(directory / file_name, row_type)
            for name, (file_name, row_type) in _TABLES.items()
            if (directory / file_name).exists()  # format 1 directories have only the first three
        }
        return cls(
            Bins(*map(np.array, edges)),
            profiles={
                model: {test: Profiles(*map(np.array, rows)) for test, rows in by_shower.items()}
                for model, by_shower in profiles.items()
            },
            **tables,
        )
