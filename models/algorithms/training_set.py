"""The arrays that a tagger is trained on, and the interface of a fitted tagger."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array, vstack

from showerproof.arrays import Floats, Ints, Mask

__all__ = ["VALIDATION_FRACTION", "FittedTagger", "Inputs", "TrainingSet", "compute_cross_entropy"]

Inputs: TypeAlias = Floats | csr_array
"""One row for each jet: its observables, its flattened image, or its padded particles."""

VALIDATION_FRACTION = 0.15
_ALL_ROWS = slice(None)


class TrainingSet(NamedTuple):
    """Labelled jets. The weights are non-negative, with a mean of one."""

    inputs: Inputs
    is_signal: Mask
    weight: Floats

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the jets of all parts, in order."""
        inputs, is_signal, weight = zip(*parts, strict=True)
        stack = vstack if isinstance(inputs[0], csr_array) else np.concatenate
        return cls(stack(inputs), np.concatenate(is_signal), np.concatenate(weight))

    def choose_validation_rows(self, seed: int) -> tuple[Ints, Ints]:
        """Return the rows to train on and to validate on, with each class split separately."""
        is_validation = np.zeros(len(self.weight), bool)
        rng = np.random.default_rng(seed)
        for indices in np.flatnonzero(self.is_signal), np.flatnonzero(~self.is_signal):
            jet_count = max(1, round(VALIDATION_FRACTION * len(indices)))
            is_validation[rng.permutation(indices)[:jet_count]] = True
        return np.flatnonzero(~is_validation), np.flatnonzero(is_validation)

    def take(self, indices: Ints) -> Self:
        """Return the jets at `indices`."""
        return type(self)(self.inputs[indices], self.is_signal[indices], self.weight[indices])


def compute_cross_entropy(
    logits: Floats, jets: TrainingSet, rows: Ints | slice = _ALL_ROWS
) -> float:
    """Return the weighted mean cross-entropy of `logits`, the log odds of signal for `rows`."""
    losses = np.logaddexp(0, np.where(jets.is_signal[rows], -logits, logits))
    return float(np.average(losses, weights=jets.weight[rows]))


class FittedTagger(Protocol):
    """A trained tagger, including any scaling of its inputs."""

    def score(self, inputs: Inputs) -> Floats:
        """Return a number for each jet, higher for a more signal-like one."""

    def save(self, directory: Path) -> None:
        """Write the files that the tagger's `load` reads."""
