"""The intervals that `target_precision` applies to: those of each quoted tagger, for all jets."""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from showerproof.analysis.results.efficiencies import ShowerEfficiencies, calibrate_cuts
from showerproof.analysis.results.index import ResultIndex
from showerproof.analysis.results.scores import ScoreReader
from showerproof.analysis.results.sizing import ShiftPrecision
from showerproof.analysis.statistics.cuts import create_fixed_cuts
from showerproof.analysis.statistics.precision import compute_interval_widths
from showerproof.samples.labels import LABELS, Label

__all__ = ["measure_precision"]

_PT_EDGES = np.array([0, sys.maxsize], np.float64)


def measure_precision(output_directory: Path, index: ResultIndex) -> Iterator[ShiftPrecision]:
    """Yield the precision of each model, comparison, class, quantity and cut."""
    study, reader = index.study, ScoreReader(output_directory, index)
    layout, nominal = study.layout, study.shifts.nominal
    for model in layout.reference_models:
        training = layout.find_training(model, layout.get_nominal_row(model, nominal), nominal)
        calibration = calibrate_cuts(training, study.shifts, reader)
        thresholds = [cut.thresholds[0] for cut in calibration.cuts]
        constant_cuts = create_fixed_cuts(calibration.jets, thresholds)
        measured, at_constant_cuts = (
            ShowerEfficiencies(index, reader, calibration._replace(cuts=cuts), _PT_EDGES)
            for cuts in (calibration.cuts, constant_cuts)
        )
        for (test, baseline, _), label in product(study.shifts.comparisons, LABELS):
            widths = compute_interval_widths(
                measured.compute_ratio(test, baseline, label),
                at_constant_cuts.get_efficiencies(test, label, baseline),
                at_constant_cuts.get_efficiencies(baseline, label, test),
                study.verdict.tail_probability,
            )
            samples: list[tuple[str, Label]] = [
                (test, label),
                (baseline, label),
                (nominal, "signal"),
            ]
            for half_width, fractions in zip(*(array.tolist() for array in widths), strict=True):
                yield ShiftPrecision(label, half_width, samples, fractions)
