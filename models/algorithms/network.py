"""Training and scoring of any Keras network, on any Keras back end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import keras
import numpy as np
from keras import ops
from scipy.special import expit

from showerproof.arrays import Floats, Ints
from showerproof.errors import WorkError
from showerproof.hashing import compute_key
from showerproof.models.algorithms.device import has_bfloat16, use_full_precision
from showerproof.models.algorithms.device_model import (
    DeviceModel,
    Tensor,
    upload_inputs,
    upload_training_set,
)
from showerproof.models.algorithms.scaler import Scaler
from showerproof.models.algorithms.settings import NetworkSettings, Precision
from showerproof.models.algorithms.training_set import Inputs, TrainingSet, compute_cross_entropy

__all__ = ["Architecture", "FittedNetwork", "WeightsOnlyNetwork", "fit_network"]

# With fewer steps per epoch, early stopping would end training on a tiny sample before it begins.
_MIN_STEPS_PER_EPOCH = 8


@dataclass(frozen=True)
class Architecture:
    """A function that builds a model ending in one logit. Equal keys mean equal models."""

    key: str
    build_model: Callable[[], keras.Model] = field(compare=False)


@dataclass(frozen=True)
class FittedNetwork:
    """Weights and a scaler. Fits of one architecture share a model, which is traced only once."""

    architecture: Architecture
    weights: list[Floats]
    scaler: Scaler
    losses: Sequence[float] = ()
    """The cross-entropy of the validation set after each epoch."""

    @classmethod
    def load(cls, directory: Path, key: str) -> Self:
        """Read the files that `save` wrote. `key` must differ between different settings."""
        model_file, scaler = directory / "model.keras", Scaler.load(directory)
        architecture = Architecture(
            compute_key("stored model", key, scaler.mean.shape),
            partial(keras.saving.load_model, model_file, compile=False),
        )
        network = _get_scoring_model(architecture).network
        network.load_weights(model_file)
        return cls(architecture, network.get_weights(), scaler)

    def save(self, directory: Path) -> None:
        """Write the model, the scaler and the losses."""
        self._save_model(directory)
        self.scaler.save(directory)
        np.savetxt(directory / "losses.txt", self.losses)

    def score(self, inputs: Inputs) -> Floats:
        """Return the probability of signal."""
        model, rows = self._prepare_model(), np.arange(inputs.shape[0])
        with use_full_precision():
            return np.asarray(expit(model.compute_logits(upload_inputs(inputs, self.scaler), rows)))

    def _prepare_model(self) -> DeviceModel:
        model = _get_scoring_model(self.architecture)
        model.network.set_weights(self.weights)
        return model

    def _save_model(self, directory: Path) -> None:
        self._prepare_model().network.save(directory / "model.keras")


class WeightsOnlyNetwork(FittedNetwork):
    """A network stored without its model, since Keras cannot load custom layers without code."""

    @staticmethod
    def read_weights(directory: Path) -> list[Floats]:
        """Read the weights that `save` wrote."""
        with np.load(directory / "weights.npz") as stored:
            return list(stored.values())

    def _save_model(self, directory: Path) -> None:
        np.savez(directory / "weights.npz", *self.weights)


def fit_network(
    architecture: Architecture,
    settings: NetworkSettings,
    jets: TrainingSet,
    scaler: Scaler,
    seed: int,
) -> FittedNetwork:
    """Train with early stopping, and return the weights of the best epoch."""
    model = _reset_model(architecture, settings, seed)
    training_rows, validation_rows = jets.choose_validation_rows(seed)
    device_jets = upload_training_set(jets, scaler)
    rng = np.random.default_rng(seed)
    learning_rate, best_weights = settings.learning_rate, None
    loss_threshold, epochs_without_improvement = math.inf, 0
    losses: list[float] = []
    for _ in range(settings.epochs):
        model.optimizer.learning_rate = learning_rate
        batches = training_rows[_shuffle_batches(len(training_rows), settings.batch_size, rng)]
        mean_weights = _run_epoch(model, device_jets, batches)
        final_weights = [ops.copy(variable.value) for variable in model.weights]
        model.set_weights(mean_weights if settings.averaging else final_weights)
        logits = model.compute_logits(device_jets, validation_rows)
        losses.append(compute_cross_entropy(logits, jets, validation_rows))
        if losses[-1] < min(losses[:-1], default=math.inf):
            best_weights = model.get_weights()
        model.set_weights(final_weights)
        if losses[-1] < loss_threshold:
            loss_threshold, epochs_without_improvement = losses[-1] - settings.min_gain, 0
            continue
        epochs_without_improvement += 1
        if epochs_without_improvement >= settings.patience:
            break
        if epochs_without_improvement % 2 == 0:
            learning_rate *= settings.decay
    if best_weights is None:
        raise WorkError("the network's loss is not finite; try a lower learning_rate")
    return FittedNetwork(architecture, best_weights, scaler, losses)


def _run_epoch(model: DeviceModel, jets: dict[str, Tensor], batches: Ints) -> list[Tensor]:
    """Take a step on each batch, and return the mean of the weights at even intervals."""
    intervals = np.linspace(len(batches), 0, _MIN_STEPS_PER_EPOCH, endpoint=False)
    averaging_steps = np.unique(intervals.round().astype(int))
    mean_weights: list[Tensor] = [0] * len(model.weights)
    for part in np.split(batches, averaging_steps[:-1]):
        model.train_on_rows(jets, part)
        pairs = zip(mean_weights, model.weights, strict=True)
        mean_weights = [mean + weight.value / len(averaging_steps) for mean, weight in pairs]
    return mean_weights


def _reset_model(architecture: Architecture, settings: NetworkSettings, seed: int) -> DeviceModel:
    """Return a newly initialised model. Tracing takes seconds, so a traced model is reused."""
    model, optimiser_state = _get_training_model(
        architecture, settings.optimiser, settings.precision
    )
    keras.utils.set_random_seed(seed)
    initial_values = [*architecture.build_model().variables, *optimiser_state]
    variables = [*model.network.variables, *model.optimizer.variables]
    for variable, value in zip(variables, initial_values, strict=True):
        variable.assign(value)
    return model


@lru_cache(maxsize=2)
def _get_training_model(
    architecture: Architecture, optimiser_name: str, precision: Precision
) -> tuple[DeviceModel, list[Floats]]:
    """Return the compiled model, and the initial state of its optimiser."""
    previous_policy = keras.config.dtype_policy()
    if precision == "bfloat16" or (precision == "auto" and has_bfloat16()):
        keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        model = DeviceModel(architecture.build_model())
    finally:
        keras.config.set_dtype_policy(previous_policy)
    optimiser = keras.optimizers.get(optimiser_name)
    model.compile_for_training(optimiser)
    return model, [variable.numpy() for variable in optimiser.variables]


@lru_cache(maxsize=16)
def _get_scoring_model(architecture: Architecture) -> DeviceModel:
    """Return the model in single precision, so that it scores alike on any machine."""
    return DeviceModel(architecture.build_model())


def _shuffle_batches(jet_count: int, batch_size: int, rng: np.random.Generator) -> Ints:
    """Return a row of indices for each batch. The last is filled up, so one shape is compiled."""
    while batch_size > 1 and batch_size * _MIN_STEPS_PER_EPOCH > jet_count:
        batch_size //= 2
    return np.resize(rng.permutation(jet_count), (math.ceil(jet_count / batch_size), batch_size))
