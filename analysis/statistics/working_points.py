"""A tagger at one cut: efficiency profiles, mass sculpting, and the rank correlation of scores."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import jensenshannon
from scipy.stats import rankdata

from showerproof.analysis.statistics.scores import CellScores, JetScores
from showerproof.arrays import Floats, Mask
from showerproof.models.weights import compute_effective_size

__all__ = [
    "Bins",
    "Profiles",
    "SelectedJets",
    "WorkingPointMetrics",
    "compute_mass_sculpting",
    "compute_profiles",
    "compute_quantile_bins",
    "compute_rank_correlations",
]


class SelectedJets(NamedTuple):
    """The test jets of all folds, and which of them pass a cut."""

    jets: JetScores
    passes: Mask

    def compute_efficiency(self, mask: Mask) -> tuple[float, float]:
        """Return the weighted fraction of the jets in `mask` that passes, and its error."""
        weight, passes = self.jets.weight[mask], self.passes[mask]
        if (total_weight := weight.sum()) <= 0:
            return math.nan, math.nan
        efficiency = float(weight @ passes / total_weight)
        return efficiency, float(np.linalg.norm(weight * (passes - efficiency)) / total_weight)


class WorkingPointMetrics(NamedTuple):
    """One cell's metrics, at the main cut, whose threshold is set in the shower `fixed_on`."""

    model: str
    train: str
    test: str
    fixed_on: str
    signal_efficiency: float
    signal_shift: float
    """The efficiency divided by that in `fixed_on`, minus 1."""
    signal_shift_error: float
    background_efficiency: float
    background_shift: float
    background_shift_error: float
    mass_sculpting: float
    """The Jensen-Shannon distance between the masses of passing and failing background jets."""
    signal_correlation: float
    """Spearman's, with the matched model's scores; in a matched cell, between two replicas."""
    background_correlation: float


class Bins(NamedTuple):
    """The bin edges of jet mass and pT."""

    mass: Floats
    pt: Floats


class Profiles(NamedTuple):
    """Efficiency profiles. Each has one row per bin, with the efficiency and its error."""

    background_by_mass: Floats
    signal_by_pt: Floats
    background_by_pt: Floats


def compute_quantile_bins(jets: JetScores) -> Bins:
    """Return bins with equal numbers of background jets. A larger sample gets more bins."""
    background = jets.select_class("background")
    bin_count = int(np.clip(math.sqrt(compute_effective_size(background.weight)) / 8, 3, 12))
    quantiles = np.linspace(0, 1, bin_count + 1)
    return Bins(np.quantile(background.mass, quantiles), np.quantile(background.pt, quantiles))


def compute_rank_correlations(cell: CellScores, matched_cell: CellScores | None) -> list[float]:
    """Return the correlation with the matched model's scores, for signal and for background."""
    pairs: Sequence[tuple[JetScores, JetScores]] = []
    if matched_cell:
        pairs = (
            cell.get_replica_pairs()
            if cell is matched_cell
            else list(zip(cell.folds, matched_cell.folds, strict=True))
        )
    return [
        _compute_mean(_compute_rank_correlation(*pair, is_signal) for pair in pairs)
        for is_signal in (True, False)
    ]


def compute_profiles(selected: SelectedJets, bins: Bins) -> Profiles:
    """Return the efficiencies against mass and pT. Outer bins include underflow and overflow."""

    def compute_profile(in_class: Mask, values: Floats, edges: Floats) -> Floats:
        bin_index = np.digitize(values, edges[1:-1])
        return np.array(
            [
                selected.compute_efficiency(in_class & (bin_index == i))
                for i in range(len(edges) - 1)
            ]
        )

    jets = selected.jets
    return Profiles(
        compute_profile(~jets.is_signal, jets.mass, bins.mass),
        compute_profile(jets.is_signal, jets.pt, bins.pt),
        compute_profile(~jets.is_signal, jets.pt, bins.pt),
    )


def compute_mass_sculpting(selected: SelectedJets) -> float:
    """Return the Jensen-Shannon distance between the masses of passing and failing background."""
    background = selected.jets.select_class("background")
    passes = selected.passes[~selected.jets.is_signal]
    if not background.mass.any():
        return math.nan
    bin_index = np.digitize(background.mass, compute_quantile_bins(background).mass[1:-1])
    spectra = np.array(
        [np.bincount(bin_index, background.weight * mask) for mask in (passes, ~passes)]
    )
    if spectra.min() < 0 or not spectra.sum(axis=1).all():
        return math.nan
    return float(jensenshannon(*spectra, base=2))


def _compute_rank_correlation(first: JetScores, second: JetScores, is_signal: bool) -> float:
    """Return Spearman's correlation of the scores in one class, weighted by absolute jet weight."""
    in_class = first.is_signal == is_signal
    weight = np.abs(first.weight[in_class])
    if compute_effective_size(weight) < 2:
        return math.nan
    ranks = rankdata([first.score[in_class], second.score[in_class]], axis=1)
    if not np.ptp(ranks, axis=1).all():
        return math.nan
    covariance = np.cov(ranks, aweights=weight)
    return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))


def _compute_mean(values: Iterable[float]) -> float:
    value_list = list(values)
    return sum(value_list) / len(value_list) if value_list else math.nan
