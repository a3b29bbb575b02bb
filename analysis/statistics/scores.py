"""The scores of a model on its test jets."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from showerproof.analysis.statistics.metrics import Roc, compute_roc
from showerproof.arrays import Floats, Ints, Mask
from showerproof.models.folds import REPLICA_COUNT
from showerproof.samples.labels import Label

__all__ = ["CellScores", "JetScores"]


class JetScores(NamedTuple):
    """The test jets of one fit in one shower, with their scores."""

    score: Floats
    is_signal: Mask
    weight: Floats
    hard_event: Ints
    fold: Ints
    """The index of each jet's cross-validation fold or, for a replica, of its replica fold."""
    mass: Floats
    pt: Floats

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Return the jets of all `tables`, in order."""
        return cls(*map(np.concatenate, zip(*tables, strict=True)))

    def select_rows(self, rows: Mask | Ints) -> Self:
        """Return the jets that a mask or an array of indices selects."""
        return type(self)(*(column[rows] for column in self))  # type: ignore[arg-type]

    def select_class(self, label: Label) -> Self:
        """Return the jets of one class."""
        return self.select_rows(self.is_signal == (label == "signal"))

    def compute_roc(self) -> Roc:
        """Return the ROC curve of these jets."""
        return compute_roc(self.score, self.is_signal, self.weight)


class CellScores(NamedTuple):
    """The scores of one matrix cell: every fit of its row, tested on one shower."""

    folds: Sequence[JetScores]
    replicas: Sequence[JetScores] = ()
    """In groups of `REPLICA_COUNT`. Each trains on one replica fold and is tested on the others."""
    equal_size_folds: Sequence[JetScores] = ()
    """The fits at the smallest shower's size, if `folds` had more training jets."""

    def limit_size(self) -> Self:
        """Return the scores that can be compared fairly with those of another shower's row."""
        return self._replace(folds=self.equal_size_folds or self.folds)

    def get_replica_pairs(self) -> list[tuple[JetScores, JetScores]]:
        """Return, for each replica fold, the scores on it of the two replicas tested on it.

        The two replicas of a pair have disjoint training sets.
        """
        pairs = []
        for index in range(len(self.replicas)):
            group_start, fold = index - index % REPLICA_COUNT, index % REPLICA_COUNT
            first, second = (
                self.replicas[group_start + (fold + step) % REPLICA_COUNT] for step in (1, 2)
            )
            pairs.append(
                (first.select_rows(first.fold == fold), second.select_rows(second.fold == fold))
            )
        return pairs
