"""Training of one neuron with a sigmoid."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from showerproof.arrays import Floats
from showerproof.models.algorithms.scaler import Scaler, fit_scaler
from showerproof.models.algorithms.training_set import Inputs, TrainingSet

__all__ = ["Neuron", "minimise_cross_entropy", "train_with_adam"]

_EPOCH_COUNT = 10
_BATCH_SIZE = 1024


class Neuron(NamedTuple):
    """sigmoid(weights . inputs + bias), with any scaling of the inputs folded in."""

    weights: Floats
    bias: float

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read the file that `save` wrote."""
        with np.load(directory / "neuron.npz") as stored:
            return cls(stored["weights"], float(stored["bias"]))

    def compute_logits(self, inputs: Inputs) -> Floats:
        """Return the argument of the sigmoid."""
        return np.asarray(inputs @ self.weights + self.bias)

    def score(self, inputs: Inputs) -> Floats:
        """Return the probability of signal."""
        return np.asarray(expit(self.compute_logits(inputs)))

    def save(self, directory: Path) -> None:
        """Write the weights."""
        np.savez(directory / "neuron.npz", weights=self.weights, bias=self.bias)


def minimise_cross_entropy(training_set: TrainingSet) -> Neuron:
    """Return the minimum by Newton's method. A tiny penalty keeps it finite for separable data."""
    scaler = fit_scaler(training_set)
    regression = LogisticRegression(C=1e4, solver="newton-cholesky", tol=1e-8, max_iter=200)
    regression.fit(
        (training_set.inputs - scaler.mean) / scaler.scale,
        training_set.is_signal,
        training_set.weight,
    )
    return _undo_scaling(np.append(regression.coef_, regression.intercept_), scaler)


def train_with_adam(training_set: TrainingSet, seed: int) -> dict[int, Neuron]:
    """Train from zero weights, and return the neuron at log-spaced steps and at the last step."""
    scaler = fit_scaler(training_set)
    inputs = np.column_stack([scaler(training_set.inputs), np.ones(len(training_set.weight))])
    rng = np.random.default_rng(seed)
    history: dict[int, Neuron] = {}
    groups = np.array_split(rng.permutation(len(inputs)), max(len(inputs) // _BATCH_SIZE, 1))
    batches = [
        (inputs[indices], training_set.is_signal[indices], training_set.weight[indices])
        for indices in groups
    ]
    parameters, first_moment, second_moment = np.zeros((3, inputs.shape[1]))
    step = 0
    learning_rates = 0.02 * np.cos(np.linspace(0, np.pi / 2, _EPOCH_COUNT, endpoint=False)) ** 2
    for learning_rate in learning_rates:
        for index in rng.permutation(len(batches)):
            (x, target, weight), step = batches[index], step + 1
            gradient = weight * (expit(x @ parameters) - target) @ x / len(x)
            first_moment = 0.9 * first_moment + 0.1 * gradient
            second_moment = 0.999 * second_moment + 0.001 * gradient**2
            denominator = np.sqrt(second_moment / (1 - 0.999**step)) + 1e-8
            parameters = parameters - learning_rate * first_moment / (1 - 0.9**step) / denominator
            if step >= 1.4 * max(history, default=0):
                history[step] = _undo_scaling(parameters, scaler)
    return history | {step: _undo_scaling(parameters, scaler)}


def _undo_scaling(parameters: Floats, scaler: Scaler) -> Neuron:
    weights = parameters[:-1] / scaler.scale
    return Neuron(weights, float(parameters[-1] - weights @ scaler.mean))
