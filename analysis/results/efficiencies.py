"""The efficiencies of one training's cuts in each shower, and their ratios between showers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from showerproof.analysis.results.index import ResultIndex
from showerproof.analysis.results.scores import ScoreReader
from showerproof.analysis.statistics.cuts import Cut, create_fixed_cuts, find_cuts
from showerproof.analysis.statistics.metrics import REJECTION_EFFICIENCY
from showerproof.analysis.statistics.scores import JetScores
from showerproof.analysis.statistics.settings import ShiftSettings
from showerproof.analysis.statistics.shifts import (
    UNKNOWN_WEIGHT,
    Efficiencies,
    GeneratedWeight,
    Ratio,
    compute_ratio,
    measure_efficiencies,
)
from showerproof.arrays import Floats
from showerproof.models.rows import TrainingSpec
from showerproof.samples.labels import LABELS, Label

__all__ = ["Calibration", "ShowerEfficiencies", "calibrate_cuts"]


class Calibration(NamedTuple):
    """The cuts of one training, and the shower on which they are fixed."""

    training: TrainingSpec
    shower: str
    jets: JetScores
    cuts: Sequence[Cut]

    @property
    def main_index(self) -> int:
        """The index of the cut that the answer quotes."""
        return int(np.argmin([abs(cut.working_point - REJECTION_EFFICIENCY) for cut in self.cuts]))


def calibrate_cuts(
    training: TrainingSpec, settings: ShiftSettings, reader: ScoreReader
) -> Calibration:
    """Fix the cuts on the nominal shower, or on the training's own if it does not include that."""
    sources, nominal = training.sources, settings.nominal
    shower = sources[0] if sources and nominal not in sources else nominal
    jets = reader.read_test_jets(training, shower)
    if thresholds := settings.score_thresholds[training.model]:
        return Calibration(training, shower, jets, create_fixed_cuts(jets, thresholds))
    return Calibration(training, shower, jets, find_cuts(jets, settings.working_points))


class ShowerEfficiencies:
    """Measures each shower once, and once more if a comparison leaves out some of its events."""

    def __init__(
        self, index: ResultIndex, reader: ScoreReader, calibration: Calibration, pt_edges: Floats
    ) -> None:
        self._index, self._reader = index, reader
        self._calibration, self._pt_edges = calibration, pt_edges
        self._measured: dict[tuple[str, bool], dict[Label, Efficiencies]] = {}

    def get_efficiencies(self, shower: str, label: Label, partner: str = "") -> Efficiencies:
        """Return those of one class, in the hard events that the shower `partner` can also have."""
        key = shower, self._index.is_restricted(shower, partner)
        if key not in self._measured:
            self._measured[key] = self._measure_shower(shower, partner)
        return self._measured[key][label]

    def compute_ratio(self, test: str, baseline: str, label: Label) -> Ratio:
        """Return `test` over `baseline`."""
        return compute_ratio(
            self.get_efficiencies(test, label, baseline),
            self.get_efficiencies(baseline, label, test),
        )

    def _measure_shower(self, shower: str, partner: str) -> dict[Label, Efficiencies]:
        index, calibration, measured = self._index, self._calibration, {}
        all_jets = self._reader.read_test_jets(calibration.training, shower)
        is_restricted = index.is_restricted(shower, partner)
        is_reweighted = index.study.shifts.reweight and (
            shower != calibration.shower or is_restricted
        )
        for label in LABELS:
            jets, origin = all_jets.select_class(label), index.sample_origins[shower][label]
            total, size = origin.generated_weight, origin.generated_size
            if is_restricted:
                jets = jets.select_rows(self._reader.find_common_jets(jets, shower, label, partner))
                _, total, size = index.excluded_events[shower][label]
            tested_fraction = 1 - index.study.layout.tuned_on
            measured[label] = measure_efficiencies(
                jets,
                calibration.cuts,
                self._pt_edges,
                GeneratedWeight(total * tested_fraction, size)
                if total and size
                else UNKNOWN_WEIGHT,
                calibration.jets.select_class(label) if is_reweighted else None,
            )
        return measured
