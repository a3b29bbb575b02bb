"""One neuron on observables."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from showerproof.models.taggers.base import ObservableTagger

if TYPE_CHECKING:
    from showerproof.models.algorithms.training_set import FittedTagger, TrainingSet

__all__ = ["Perceptron"]


class Perceptron(ObservableTagger):
    """One neuron at the minimum of its cross-entropy. With one input, it is a cut on that input."""

    pinned_keys = {"leading_log"}

    kind: str = "perceptron"
    leading_log: float | None = Field(None, ge=0.01, le=1)

    @model_validator(mode="after")
    def _check_theory_inputs(self) -> Self:
        match = re.fullmatch(r"(primary|tau)1(_b.+)", self.inputs[0])
        expected = match and tuple(f"{match[1]}{n + 1}{match[2]}" for n in range(len(self.inputs)))
        if self.leading_log and self.inputs != expected:
            raise ValueError("leading_log needs inputs such as [primary1..3_b1] or [tau1..3_b1]")
        return self

    @property
    def leading_log_coupling(self) -> float | None:
        return self.leading_log

    def fit(self, training_set: "TrainingSet", seed: int) -> "FittedTagger":  # noqa: ARG002
        """Return the neuron at the minimum, which needs no seed since the loss is convex."""
        from showerproof.models.algorithms.neuron import minimise_cross_entropy

        return minimise_cross_entropy(training_set)

    def load(self, directory: Path) -> "FittedTagger":
        from showerproof.models.algorithms.neuron import Neuron

        return Neuron.load(directory)
