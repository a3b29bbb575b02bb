"""The sample sizes that bring a set of intervals to their target widths at the least cost.

docs/cost.md gives the method.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from showerproof.arrays import Floats

__all__ = ["Increment", "allocate_increments", "compute_variance_goals"]

_MAX_FINAL_REDUCTION, _INTERMEDIATE_GOAL, _MAX_REDUCTION = 6, 3, 10
"""A variance far above its target comes from few jets, so it is measured again on the way."""
_FINAL_GOAL = 0.93
"""Below one by about the bootstrap's own error, which would otherwise cost another round."""
_FIXED_VARIANCE_MARGIN = 1.25


class Increment(NamedTuple):
    """The next events of one sample."""

    size: float
    """As a fraction of the sample's present size."""
    cost: float
    """In any unit. It decides which increments are chosen."""
    seconds: float
    """The measured cost, which only decides how many the budget allows."""


def compute_variance_goals(variances: Floats, can_grow: Floats, is_final: bool = False) -> Floats:
    """Return the variance that each interval should have after the next round.

    `variances` has a row for each interval and a column for each sample, in units of the interval's
    target. An interval that needs no further round has an infinite goal: it is within its target,
    or near the limit that the samples which cannot grow set.
    """
    total = variances.sum(axis=1)
    limit = np.maximum(_FIXED_VARIANCE_MARGIN * (variances @ (1 - can_grow)), 1)
    excess = total / limit
    goals = np.maximum(excess / _MAX_REDUCTION, _INTERMEDIATE_GOAL)
    goals = np.where(is_final | (excess <= _MAX_FINAL_REDUCTION), _FINAL_GOAL, goals)
    return np.where(excess > 1, goals * limit, np.inf)


def allocate_increments(
    variances: Floats,
    goals: Floats,
    increments: Sequence[Iterator[Increment]],
    max_seconds: float = math.inf,
) -> list[list[Increment]]:
    """Return the increments of each sample that reach `goals`, or as many as fit in `max_seconds`.

    A sample's part of a variance falls as one over its size. The increment that removes the most
    excess variance for its cost is chosen first. For a single interval, that converges on Neyman's
    allocation: sizes in proportion to the standard deviation over the square root of the cost.
    """
    variances = variances / goals[:, None]
    chosen: list[list[Increment]] = [[] for _ in increments]
    candidates, sizes = [next(iterator, None) for iterator in increments], np.ones(len(increments))
    while True:
        excess = np.maximum(variances @ (1 / sizes) - 1, 0)
        gains = np.zeros(len(candidates))
        for index, candidate in enumerate(candidates):
            if candidate and candidate.seconds <= max_seconds:
                fraction = 1 / sizes[index] - 1 / (sizes[index] + candidate.size)
                gains[index] = np.minimum(variances[:, index] * fraction, excess).sum()
                gains[index] /= candidate.cost
        index = int(gains.argmax())
        if not (gains[index] > 0 and (best := candidates[index])):
            return chosen
        chosen[index].append(best)
        sizes[index] += best.size
        max_seconds -= best.seconds
        candidates[index] = next(increments[index], None)
