"""From the columns that a classifier returns to one score for each jet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from showerproof.arrays import Floats
from showerproof.errors import InputError
from showerproof.models.algorithms.settings import Activation

__all__ = ["ScoreDefinition"]

_BINARY_CLASSES = (("0", "1"), ("-1", "1"), ("False", "True"), ("background", "signal"))
"""The pairs of labels whose second is the signal by convention."""
_TOLERANCE = 1e-3


class ScoreDefinition(NamedTuple):
    """What a study says about a classifier's output."""

    signal: Sequence[str] = ()
    """The classes that count as signal: their labels, or else the numbers of their columns."""
    background: Sequence[str] = ()
    classes: Sequence[str] = ()
    """The names of the first columns, in place of the model's own."""
    activation: Activation | None = None
    """None takes the columns as probabilities if they add up to one, and otherwise as logits."""

    def compute_scores(self, output: Floats, model_classes: Sequence[str] = ()) -> Floats:
        """Return the signal classes' fraction of the probability of the signal and background."""
        names, width = [*(self.classes or model_classes)], output.shape[1]
        if width == 1 and (len(names) != 2 or self.classes):
            return self._convert_single_score(output[:, 0], names)
        if len(names) > max(width, 2):
            raise InputError(f"it returns {width} columns, but has the classes {names}")
        signal, background = self._find_columns(
            [*names, *map(str, range(len(names), width))], bool(names)
        )
        if width == 1:  # a decision function is positive for the second class
            return output[:, 0] if signal == [1] else -output[:, 0]
        listed, activation = output[:, signal + background], self.activation
        if not np.isfinite(listed).all():
            raise InputError("a score is NaN or infinite")
        if activation is None:
            # Regressions may follow the probabilities.
            sums = np.cumsum(output, axis=1)[:, max(signal + background) :]
            is_normalised = (listed >= 0).all() and (abs(sums - 1) <= _TOLERANCE).all(axis=0).any()
            if width == 2 and (is_normalised or not self.signal):
                # The difference of two logits ranks jets without the ties of a saturated softmax.
                return listed[:, 0] if is_normalised else listed[:, 0] - listed[:, 1]
            if not is_normalised and ((listed >= 0) & (listed <= 1)).all():
                raise InputError(
                    "its outputs are between 0 and 1 but do not add up to 1. Set `activation` to "
                    "none if they are probabilities, or to softmax or sigmoid for logits"
                )
            activation = "none" if is_normalised else "softmax"
        if activation != "none":
            listed = softmax(listed, axis=1) if activation == "softmax" else expit(listed)
        elif len(outliers := listed[(listed < 0) | (listed > 1 + _TOLERANCE)]):
            raise InputError(
                f"its classes must be probabilities, but one has the value {outliers[0]:.3g}. For "
                "logits, set `activation` to softmax or sigmoid. If that value marks jets without "
                "a score, remove them with `selection.cuts`"
            )
        total = listed.sum(axis=1)
        return np.asarray(listed[:, : len(signal)].sum(axis=1) / np.where(total > 0, total, 1))

    def _convert_single_score(self, scores: Floats, names: Sequence[str]) -> Floats:
        if self.signal or len(names) > 1 or self.activation == "softmax":
            raise InputError(
                "it returns a single score, so `signal`, `background`, several `classes` and a "
                "softmax do not apply"
            )
        if not np.isfinite(scores).all():
            raise InputError("a score is NaN or infinite")
        return np.asarray(expit(scores)) if self.activation == "sigmoid" else scores

    def _find_columns(self, classes: list[str], has_names: bool) -> tuple[list[int], list[int]]:
        signal, background = self.signal, self.background
        if not signal:
            pair = next((pair for pair in _BINARY_CLASSES if sorted(pair) == sorted(classes)), None)
            # Only for a Python function is the second of two unnamed columns the signal.
            if pair is None or not (has_names or self.activation is None):
                raise InputError(
                    f"it has the classes {classes}; list them under `signal` and `background`"
                )
            background, signal = pair[:1], pair[1:]
        for name in *signal, *background:
            if name not in classes:
                raise InputError(f"it has no class {name!r}; its classes are {classes}")
        return list(map(classes.index, signal)), list(map(classes.index, background))
