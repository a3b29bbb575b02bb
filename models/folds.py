"""The split of jets into the training set and the test set of each fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from showerproof.arrays import Floats, Ints, Mask
from showerproof.hashing import hash_to_uniform
from showerproof.models.weights import compute_effective_size
from showerproof.samples.labels import Label

__all__ = ["REPLICA_COUNT", "Fold", "Population", "is_for_tuning"]

REPLICA_COUNT = 3
"""The number of disjoint folds that each train one replica of a model to measure training noise."""


class Population(NamedTuple):
    """The hard-event IDs and the weights of one shower's jets of one class."""

    hard_event: Ints
    weight: Floats


def is_for_tuning(hard_event: Ints, tuning_fraction: float) -> Mask:
    """Return the mask of the jets that hyperparameter tuning may use.

    The mask depends on no seed, and that of a larger `tuning_fraction` includes that of a smaller.
    """
    return hash_to_uniform(hard_event, "tuning") < tuning_fraction


class Fold(NamedTuple):
    """Fold `index` of `count` in a cross-validation.

    A hard event is in the same fold in every shower.
    """

    index: int  # type: ignore[assignment]  # shadows tuple.index
    count: int  # type: ignore[assignment]  # shadows tuple.count
    seed: int
    is_replica: bool = False
    """Whether the model trains on this fold only and is tested on the other folds."""
    tuning_fraction: float = 1.0
    """If below 1, training and testing use only the tuning subset, this fraction of the jets."""

    def assign_folds(self, hard_event: Ints, label: Label) -> Ints:
        """Return the fold index of each jet."""
        return (hash_to_uniform(hard_event, self.seed, "fold", label) * self.count).astype(np.int64)

    def is_tested_on(self, fold_indices: Ints) -> Mask:
        """Return the mask of the test jets among jets that are in the folds `fold_indices`."""
        return np.asarray((fold_indices == self.index) != self.is_replica)

    def get_test_indices(self, hard_event: Ints, label: Label) -> Ints:
        """Return the indices of the jets that the model is tested on."""
        return self._select_indices(hard_event, label, is_test=True)

    def compute_available_size(self, jets: Population, label: Label) -> float:
        """Return the effective size of all jets that are available for training."""
        indices = self._select_indices(jets.hard_event, label, is_test=False)
        return compute_effective_size(jets.weight[indices])

    def get_training_indices(
        self, sources: Sequence[Population], effective_size: float, label: Label
    ) -> list[Ints]:
        """Return the indices of the training jets in each of `sources`, of that total size.

        Every shower takes hard events in the same random order, which maximises the overlap between
        showers. Several sources contribute equal effective sizes, from disjoint hard events.
        """
        training_indices = []
        for source_index, jets in enumerate(sources):
            indices = self._select_indices(jets.hard_event, label, is_test=False)
            assigned_source = (
                hash_to_uniform(jets.hard_event[indices], self.seed, "source") * len(sources)
            ).astype(np.int64)
            indices = indices[assigned_source == source_index]
            order = np.argsort(
                hash_to_uniform(jets.hard_event[indices], self.seed, "order"), kind="stable"
            )
            row_count = _count_rows_for_size(
                jets.weight[indices[order]], effective_size / len(sources)
            )
            training_indices.append(np.sort(indices[order[:row_count]]))
        return training_indices

    def _select_indices(self, hard_event: Ints, label: Label, is_test: bool) -> Ints:
        is_selected = self.is_tested_on(self.assign_folds(hard_event, label)) == is_test
        return np.flatnonzero(is_selected & is_for_tuning(hard_event, self.tuning_fraction))


def _count_rows_for_size(weight: Floats, effective_size: float) -> int:
    """Return the length of the prefix of `weight` that reaches `effective_size`.

    If the whole array does not exceed `effective_size`, return its length.
    """
    if compute_effective_size(weight) <= effective_size:
        return len(weight)
    # One large weight can lower the effective size of a longer prefix, so take the last crossing.
    is_too_small = np.cumsum(weight) ** 2 < effective_size * (1 - 1e-9) * np.cumsum(weight**2)
    return int(np.flatnonzero(is_too_small).max(initial=-1)) + 2
