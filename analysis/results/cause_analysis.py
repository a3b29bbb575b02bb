"""The observables that differ between showers, and the part of each shift that they explain."""

import math
from collections.abc import Iterator, Sequence

from showerproof.analysis.results.index import StudyDescription
from showerproof.analysis.results.rows import CauseRow, ShiftRow, is_inclusive, is_significant
from showerproof.analysis.results.scores import ScoreReader
from showerproof.analysis.statistics.causes import (
    compute_distance,
    compute_explained_fraction,
    reweight_pt,
)
from showerproof.analysis.statistics.cuts import Cut
from showerproof.analysis.statistics.scores import JetScores
from showerproof.jets.settings import FLAVOUR
from showerproof.models.rows import TrainingSpec
from showerproof.samples.labels import Label

__all__ = ["CauseAnalysis"]


class CauseAnalysis:
    """Compares each shower with the nominal one. The distances are shared by all models."""

    def __init__(self, study: StudyDescription, reader: ScoreReader) -> None:
        self._study, self._reader = study, reader
        self._distances: dict[tuple[str, Label, str], float] = {}

    def explain_shifts(
        self, training: TrainingSpec, cut: Cut, shifts: Sequence[ShiftRow]
    ) -> list[CauseRow]:
        """Return the causes of one training's shifts at `cut`, each ranked by their distance."""
        key = training.model, training.row, "tagging", cut.working_point, cut.thresholds[0]
        return [
            row
            for shift in shifts
            if (*shift[:2], *shift[4:7]) == key and is_inclusive(shift)
            if shift.test != self._study.shifts.nominal
            for row in sorted(self._iter_causes(training, cut, shift), key=lambda r: -r.distance)
        ]

    def _iter_causes(self, training: TrainingSpec, cut: Cut, shift: ShiftRow) -> Iterator[CauseRow]:
        showers, label = (self._study.shifts.nominal, shift.test), shift.label
        samples = [self._reader.read_test_jets(training, s).select_class(label) for s in showers]
        masks = [
            self._reader.find_common_jets(jets, shower, label, partner)
            for jets, shower, partner in zip(samples, showers, showers[::-1], strict=True)
        ]
        nominal, test = map(JetScores.select_rows, samples, masks)
        if self._study.shifts.reweight:
            test = reweight_pt(test, nominal)
        for name in self._study.measurement.all_observables:
            if (name, label) == (FLAVOUR, "signal"):
                continue
            key, fraction = (shift.test, label, name), (math.nan, math.nan, math.nan)
            if is_significant(shift) or key not in self._distances:
                first, second = (
                    self._reader.read_observable(name, shower, label)[mask]
                    for shower, mask in zip(showers, masks, strict=True)
                )
            if key not in self._distances:
                self._distances[key] = compute_distance(
                    (first, second), (nominal.weight, test.weight)
                )
            if is_significant(shift):
                tail_probability = self._study.verdict.tail_probability
                fraction = compute_explained_fraction(
                    (nominal, test), (first, second), cut, tail_probability, name == FLAVOUR
                )
            yield CauseRow(training.model, *key, self._distances[key], *fraction, cut.working_point)
