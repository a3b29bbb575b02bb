"""Quark and gluon N-subjettiness at leading-logarithmic accuracy, with a fixed coupling.

With k = alpha_s / (pi beta) and L = ln(1 / tau), the m-th emission arrives at the rate
2k [C L_m + C_A sum over j < m of (L_m - L_j)]. The sum is radiation off earlier emissions, which
contributes to standard N-subjettiness but not to primary N-subjettiness. Without it, the values
k C L^2 are the arrival times of a unit Poisson process. Kasieczka et al., arXiv:2007.04319.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, gammaincc, gammainccinv
from scipy.stats import qmc

from showerproof.analysis.statistics.metrics import Roc, compute_roc
from showerproof.arrays import Floats

__all__ = ["C_A", "C_F", "LeadingLog", "primary_auc", "primary_gluon_efficiency"]

C_F, C_A = 4 / 3, 3.0


def primary_auc(n: int) -> float:
    """Return the optimal AUC from T_1 to T_n, I_{9/13}(n, n), which is independent of the coupling.

    >>> round(primary_auc(1), 5)
    0.69231
    """
    return float(betainc(n, n, C_A / (C_A + C_F)))


def primary_gluon_efficiency(quark_efficiency: Floats, n: int) -> Floats:
    """Return the optimal ROC curve, that of a cut on T_n: Q(n, (9/4) Q^-1(n, eps_q))."""
    return np.asarray(gammaincc(n, C_A / C_F * gammainccinv(n, quark_efficiency)))


@dataclass(frozen=True)
class LeadingLog:
    """The joint distribution of the first n N-subjettiness values. Arrays have one row per jet."""

    alpha_s: float = 0.09
    beta: float = 1.0
    primary: bool = True

    @property
    def k(self) -> float:
        """alpha_s / (pi beta)."""
        return self.alpha_s / (math.pi * self.beta)

    def sample(self, colour: float, n: int, jets: int, random: np.random.Generator) -> Floats:
        """Return `jets` exact samples of `n` values, for the colour factor `colour`, C_F or C_A."""
        return self._convert_waiting_times(colour, random.exponential(size=(jets, n)))

    def nodes(self, colour: float, n: int, log2_points: int = 16) -> Floats:
        """Return equally weighted nodes for integrals over the density, from a Sobol sequence."""
        waiting_times = -np.log1p(-qmc.Sobol(n, seed=0).random_base2(log2_points))
        return self._convert_waiting_times(colour, waiting_times)

    def log_density(self, values: Floats, colour: float) -> Floats:
        """Return ln p(tau_1, ..., tau_n), or minus infinity unless 1 > tau_1 > ... > tau_n."""
        logs = -np.log(values)
        is_ordered = (np.diff(logs, axis=1, prepend=0) > 0).all(axis=1)
        logs = logs[is_ordered]
        earlier_count, earlier_sum = np.arange(logs.shape[1]), np.cumsum(logs, axis=1) - logs
        secondary_colour = self._secondary_colour
        rates = (
            2 * self.k * (colour * logs + secondary_colour * (earlier_count * logs - earlier_sum))
        )
        last_log = logs[:, -1:]
        secondary_sum = ((last_log - logs) ** 2).sum(axis=1)
        sudakov = colour * last_log[:, 0] ** 2 + secondary_colour * secondary_sum
        log_densities = np.full(len(values), -np.inf)
        log_densities[is_ordered] = (np.log(rates) + logs).sum(axis=1) - self.k * sudakov
        return log_densities

    def log_likelihood_ratio(self, values: Floats) -> Floats:
        """Return ln(p_gluon / p_quark). For primary values it depends only on the last column."""
        return self.log_density(values, C_A) - self.log_density(values, C_F)

    def cumulative(self, cut: Floats, colour: float, n: int) -> Floats:
        """Return the fraction of jets whose n-th value is below `cut`.

        It is exact for primary N-subjettiness, and a sum over `nodes` for standard N-subjettiness.
        """
        if self.primary:
            return np.asarray(gammaincc(n, self.k * colour * np.log(cut) ** 2))
        nth_values = np.sort(self.nodes(colour, n)[:, -1])
        return np.searchsorted(nth_values, cut) / len(nth_values)

    def best_roc(self, n: int, jets: int, random: np.random.Generator) -> Roc:
        """Return the ROC curve of the likelihood ratio on sampled jets, with quarks as signal."""
        values = np.vstack([self.sample(colour, n, jets, random) for colour in (C_F, C_A)])
        is_quark = np.arange(2 * jets) < jets
        return compute_roc(-self.log_likelihood_ratio(values), is_quark, np.ones(2 * jets))

    def log2_minimum(self, n: int) -> tuple[Floats, float]:
        """Return the weights and bias of the optimal neuron on ln^2 T, with gluons labelled 1."""
        if not self.primary:
            raise ValueError(
                "log2_minimum requires primary=True: "
                "standard N-subjettiness has no linear likelihood ratio"
            )
        return np.append(np.zeros(n - 1), -self.k * (C_A - C_F)), n * math.log(C_A / C_F)

    @property
    def _secondary_colour(self) -> float:
        """The colour factor of radiation off earlier emissions."""
        return 0.0 if self.primary else C_A

    def _convert_waiting_times(self, colour: float, waiting_times: Floats) -> Floats:
        """Convert the waiting times of a unit Poisson process to N-subjettiness values.

        A waiting time is the integral of the rate from one emission to the next, a quadratic in L.
        """
        logs = np.empty_like(waiting_times)
        last_log, earlier_sum = np.zeros((2, len(waiting_times)))
        for m in range(waiting_times.shape[1]):
            curvature = colour + self._secondary_colour * m
            vertex = self._secondary_colour * earlier_sum / curvature
            last_log = vertex + np.sqrt(
                (last_log - vertex) ** 2 + waiting_times[:, m] / (self.k * curvature)
            )
            logs[:, m], earlier_sum = last_log, earlier_sum + last_log
        return np.exp(-logs)
