"""How far each model's efficiencies move between showers, and why."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from showerproof.analysis.results.answer import describe_shifts
from showerproof.analysis.results.assessment import Assessment
from showerproof.analysis.results.cause_analysis import CauseAnalysis
from showerproof.analysis.results.efficiencies import (
    Calibration,
    ShowerEfficiencies,
    calibrate_cuts,
)
from showerproof.analysis.results.index import ResultIndex
from showerproof.analysis.results.rows import ComparisonRow, CutRow, ShiftRow, UncertaintyRow
from showerproof.analysis.results.scores import ScoreReader
from showerproof.analysis.statistics.cuts import Cut
from showerproof.analysis.statistics.scores import CellScores, JetScores
from showerproof.analysis.statistics.settings import QUANTITIES
from showerproof.analysis.statistics.shifts import Ratio
from showerproof.analysis.statistics.stability import decide_stability
from showerproof.analysis.statistics.uncertainties import combine_sources
from showerproof.analysis.statistics.verdict import Verdict
from showerproof.analysis.statistics.working_points import (
    SelectedJets,
    WorkingPointMetrics,
    compute_mass_sculpting,
    compute_profiles,
    compute_rank_correlations,
)
from showerproof.arrays import Floats
from showerproof.errors import InputError
from showerproof.samples.labels import LABELS, Label

__all__ = ["ShiftAnalysis"]

_DEFAULT_PT_BIN_COUNT = 3


class _Entry(NamedTuple):
    """An index into the arrays of `Efficiencies`, and the columns that identify it."""

    indices: tuple[int, int, int]
    quantity: str
    cut: tuple[float, float]
    """The working point and the threshold."""
    pt_range: tuple[float, float]


class ShiftAnalysis:
    """Adds the shifts of each model, and the tables that follow from them, to an assessment."""

    def __init__(self, index: ResultIndex, reader: ScoreReader, assessment: Assessment) -> None:
        self._index, self._reader, self._assessment = index, reader, assessment
        self._study, self._settings = index.study, index.study.shifts
        self._pt_edges = np.array(self._settings.pt_bins or self._choose_pt_edges())
        self._causes = CauseAnalysis(index.study, reader)

    def assess_model(self, verdict: Verdict) -> Verdict:
        """Add the tables of the verdict's model, and return the verdict with its stability."""
        layout, model = self._study.layout, verdict.model
        for training in layout.get_trainings(model):
            calibration = calibrate_cuts(training, self._settings, self._reader)
            measured = ShowerEfficiencies(self._index, self._reader, calibration, self._pt_edges)
            for test in layout.get_columns(training):
                self._add_cell(calibration, test, measured)
            if training.row == layout.get_nominal_row(model, self._settings.nominal):
                verdict = self._add_nominal_row(verdict, calibration, measured)
        return verdict

    def _choose_pt_edges(self) -> Floats:
        """Return round edges that divide the nominal background about equally."""
        layout = self._study.layout
        spectra = [self._reader.read_observable("pt", *s) for s in product(layout.showers, LABELS)]
        background = self._reader.read_observable("pt", self._settings.nominal, "background")
        inner = np.quantile(background, np.linspace(0, 1, _DEFAULT_PT_BIN_COUNT + 1)[1:-1])
        step = 10.0 ** math.floor(math.log10(max(inner[1] - inner[0], 1)))
        lowest, highest = min(map(np.min, spectra)) / step, max(map(np.max, spectra)) / step
        edges = [math.floor(lowest), *np.round(inner / step), math.floor(highest) + 1]
        return np.unique(step * np.array(edges))

    def _iter_entries(self, cuts: Sequence[Cut]) -> Iterator[_Entry]:
        pt_ranges = [(math.nan, math.nan), *pairwise(self._pt_edges.tolist())]
        for (i, quantity), (j, cut), (k, pt_range) in product(
            enumerate(QUANTITIES), enumerate(cuts), enumerate(pt_ranges)
        ):
            yield _Entry((i, j, k), quantity, (cut.working_point, cut.thresholds[0]), pt_range)

    def _compute_shifts(self, ratio: Ratio) -> Floats:
        """Return the shift and the limits of its interval, along a new last axis."""
        limits = ratio.compute_limits(self._study.verdict.tail_probability)
        return np.stack([ratio.value, *limits], axis=-1) - 1

    def _add_cell(self, calibration: Calibration, test: str, measured: ShowerEfficiencies) -> None:
        """Add one cell's shifts, and its metrics at the main cut."""
        (model, row), main_index = calibration.training[:2], (0, calibration.main_index, 0)
        main_metrics = []
        for label in LABELS:
            values = measured.get_efficiencies(test, label).values[..., 0]
            ratio = measured.compute_ratio(test, calibration.shower, label)
            shifts = self._compute_shifts(ratio)
            self._assessment.shifts += [
                ShiftRow(model, row, test, label, quantity, *cut, *pt_range, values[i], *shifts[i])
                for i, quantity, cut, pt_range in self._iter_entries(calibration.cuts)
            ]
            error = (ratio.value * ratio.relative_error)[main_index]
            main_metrics += [values[main_index], shifts[main_index][0], error]
        layout, cell = self._study.layout, self._reader.read_cell(model, row, test, test)
        jets = JetScores.concatenate(cell.folds)
        selected = SelectedJets(jets, jets.score >= calibration.cuts[main_index[1]].thresholds[0])
        main_metrics.append(compute_mass_sculpting(selected))
        main_metrics += compute_rank_correlations(cell, self._read_matched(model, row, test, cell))
        self._assessment.working_points.append(
            WorkingPointMetrics(model, row, test, calibration.shower, *main_metrics)
        )
        if row == layout.get_nominal_row(model, self._settings.nominal):
            profiles = compute_profiles(selected, self._assessment.bins)
            self._assessment.profiles.setdefault(model, {})[test] = profiles

    def _read_matched(self, model: str, row: str, test: str, cell: CellScores) -> CellScores | None:
        reference_model = self._study.layout.reference_models[model]
        if not reference_model or test not in self._study.layout.training_showers:
            return None
        return cell if row == test else self._reader.read_cell(reference_model, test, test, test)

    def _add_nominal_row(
        self, verdict: Verdict, calibration: Calibration, measured: ShowerEfficiencies
    ) -> Verdict:
        """Add the cuts, comparisons, uncertainties and causes of the quoted tagger."""
        self._check_thresholds(calibration)
        self._add_cuts(calibration, measured)
        checked_ratios: dict[ComparisonRow, tuple[Ratio, float]] = {}
        for label in LABELS:
            checked_ratios |= self._add_comparisons(calibration, label, measured)
        main_cut = calibration.cuts[calibration.main_index]
        self._assessment.causes += self._causes.explain_shifts(
            calibration.training, main_cut, self._assessment.shifts
        )
        if not checked_ratios:
            return verdict._replace(stability_reason="The study has a single shower.")
        if np.ptp(calibration.jets.score) == 0:
            return verdict._replace(stability_reason="All jets have the same score.")
        jet_count = self._index.count_smallest_sample(self._study.layout.showers)
        stability = decide_stability(checked_ratios, self._study.verdict.confidence, jet_count)
        return describe_shifts(verdict, stability, self._assessment, self._study, jet_count)

    def _check_thresholds(self, calibration: Calibration) -> None:
        model, scores = calibration.training.model, calibration.jets.score
        for threshold in self._settings.score_thresholds[model]:
            if not scores.min() < threshold <= scores.max():
                raise InputError(
                    f"models.{model}.score_thresholds: {threshold:g} separates no jets, since the "
                    f"scores on {calibration.shower} are {scores.min():.4g} to {scores.max():.4g}"
                )

    def _add_cuts(self, calibration: Calibration, measured: ShowerEfficiencies) -> None:
        signal = calibration.jets.select_class("signal")
        is_highest = signal.score == calibration.jets.score.max()
        fraction = signal.weight[is_highest].sum() / signal.weight.sum() * (is_highest.sum() > 1)
        signal_values, background_values = (
            measured.get_efficiencies(calibration.shower, label).values for label in LABELS
        )
        for index, (working_point, thresholds, is_tied) in enumerate(calibration.cuts):
            self._assessment.cuts.append(
                CutRow(
                    calibration.training.model,
                    working_point,
                    thresholds[0],
                    index == calibration.main_index,
                    is_tied,
                    signal_values[0, index, 0, 0],
                    background_values[0, index, 0, 0],
                    fraction,
                )
            )

    def _add_comparisons(
        self, calibration: Calibration, label: Label, measured: ShowerEfficiencies
    ) -> dict[ComparisonRow, tuple[Ratio, float]]:
        """Add one class's comparisons and uncertainties. Return the ratios that have a margin."""
        model, settings, checked_ratios = calibration.training.model, self._study.verdict, {}
        all_ratios = {
            c: measured.compute_ratio(c.test, c.baseline, label) for c in self._settings.comparisons
        }
        for indices, quantity, cut, pt_range in self._iter_entries(calibration.cuts):
            ratios = {c: ratio.select_index(*indices) for c, ratio in all_ratios.items()}
            for (test, baseline, source), ratio in ratios.items():
                numbers = *self._compute_shifts(ratio).tolist(), float(ratio.relative_error)
                row = ComparisonRow(
                    model, label, quantity, *cut, *pt_range, source or "", test, baseline, *numbers
                )
                self._assessment.comparisons.append(row)
                if indices[0] == indices[2] == 0:
                    checked_ratio = ratio
                    if np.isnan(ratio.value):  # if no baseline jet passes, the inverse has a limit
                        inverse = measured.compute_ratio(baseline, test, label)
                        checked_ratio = inverse.select_index(*indices)
                    checked_ratios[row] = checked_ratio, settings.shift_margins[label]
            self._assessment.uncertainties += [
                UncertaintyRow(
                    model,
                    label,
                    quantity,
                    cut[0],
                    *pt_range,
                    **uncertainty._asdict(),
                    threshold=cut[1],
                )
                for uncertainty in combine_sources(ratios, settings.confidence)
            ]
        return checked_ratios
