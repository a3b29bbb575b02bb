"""A Keras model that builds its batches on the device, and takes many training steps per call."""

import math
from typing import Any, TypeAlias

import keras
import numpy as np
from keras import ops
from scipy.sparse import csr_array

from showerproof.arrays import Floats, Ints, Mask
from showerproof.models.algorithms.device import get_device
from showerproof.models.algorithms.scaler import Scaler
from showerproof.models.algorithms.training_set import Inputs, TrainingSet

__all__ = ["DeviceModel", "Tensor", "upload_inputs", "upload_training_set"]

Tensor: TypeAlias = Any
"""An array of Keras's back end."""
_Tensors = dict[str, Tensor]

_MIN_CAPACITY = 4096
_CPU_SCORING_BATCH_SIZE, _MAX_SCORING_BATCH_SIZE = 128, 16_384
_GPU_SCORING_BATCH_VALUES = 1 << 22
_PIXEL_COUNT_STEP = 128


class DeviceModel(keras.Model):  # type: ignore[misc]
    """Trains or evaluates `network` on rows of the tensors that `upload_inputs` returns."""

    def __init__(self, network: keras.Model) -> None:
        super().__init__(dtype="float32")
        self.network = network
        self.built = True

    def compile_for_training(self, optimiser: keras.Optimizer) -> None:
        """Set the optimiser and the cross-entropy, and create their variables."""
        optimiser.build(self.trainable_variables)
        self.compile(optimiser, keras.losses.BinaryCrossentropy(from_logits=True))
        # Keras would otherwise build the loss by passing the arguments of `train_step` to `call`.
        self.compute_loss(y=ops.zeros((1, 1)), y_pred=ops.zeros((1, 1)))

    def train_on_rows(self, jets: _Tensors, batches: Ints) -> None:
        """Take one step on each row of `batches`, which has indices into `jets`."""
        batch_count, batch_size = batches.shape
        padded = _upload_padded(batches, "int32", max(_MIN_CAPACITY // batch_size, 1))
        self.train_on_batch((jets, padded, np.int32(batch_count)))

    def compute_logits(self, inputs: _Tensors, rows: Ints) -> Floats:
        """Return the network's output for `rows` of `inputs`."""
        batch_size = _choose_scoring_batch_size(math.prod(self.network.input_shape[1:]))
        batches = np.resize(rows, (math.ceil(len(rows) / batch_size), batch_size)).astype(np.int32)
        logits = [self.predict_on_batch((inputs, batch))[:, 0] for batch in batches]
        return np.concatenate([np.empty(0), *logits])[: len(rows)]

    def call(self, batch: Tensor, training: bool = False) -> Tensor:
        """Return the logits of a batch."""
        return self.network(batch, training=training)

    def train_step(self, *arguments: Any) -> Any:
        """Loop over Keras's own step, which on JAX also takes and returns the model's state."""
        *initial_state, ((jets, batches, batch_count), _, _) = arguments
        take_step = super().train_step

        def train_on_batch(index: Tensor, state: list[Any]) -> list[Any]:
            rows = batches[index]
            targets, weights = (ops.take(jets[name], rows, axis=0) for name in ("target", "weight"))
            result = take_step(*state, (_gather_batch(jets, rows), targets, weights))
            return list(result[1:]) if state else []

        state = ops.fori_loop(0, batch_count, train_on_batch, initial_state)
        return ({}, *state) if state else {}

    def predict_step(self, *arguments: Any) -> Any:
        """Apply Keras's own step to the rows of the inputs."""
        *state, ((inputs, rows),) = arguments
        return super().predict_step(*state, (_gather_batch(inputs, rows),))


def upload_training_set(jets: TrainingSet, scaler: Scaler) -> _Tensors:
    """Copy the inputs, the targets and the weights to the device."""
    return upload_inputs(jets.inputs, scaler) | {
        "target": _upload_padded(jets.is_signal[:, None], "float32"),
        "weight": _upload_padded(jets.weight, "float32"),
    }


def upload_inputs(inputs: Inputs, scaler: Scaler) -> _Tensors:
    """Copy `inputs` to the device. Images stay sparse, and are scaled one batch at a time."""
    if not isinstance(inputs, csr_array):
        scaled = np.zeros((_compute_capacity(len(inputs)), *inputs.shape[1:]), np.float32)
        for start in range(0, len(inputs), _MIN_CAPACITY):
            block = inputs[start : start + _MIN_CAPACITY]
            scaled[start : start + len(block)] = scaler(block)
        return {"scaled": ops.convert_to_tensor(scaled)}
    pixel_counts = np.diff(inputs.indptr)
    width = _PIXEL_COUNT_STEP * (int(pixel_counts.max(initial=0)) // _PIXEL_COUNT_STEP + 1)
    min_pixel_capacity = _MIN_CAPACITY * _PIXEL_COUNT_STEP
    return {
        "start": _upload_padded(inputs.indptr[:-1], "int32"),
        "pixel_count": _upload_padded(pixel_counts, "int32"),
        "pixel_offset": ops.arange(width, dtype="int32"),
        "pixel_index": _upload_padded(inputs.indices, "int32", min_pixel_capacity),
        "pixel_value": _upload_padded(inputs.data, "float32", min_pixel_capacity),
        "mean": ops.convert_to_tensor(scaler.mean, "float32"),
        "scale": ops.convert_to_tensor(scaler.scale, "float32"),
    }


def _gather_batch(inputs: _Tensors, rows: Tensor) -> Tensor:
    """Return what `Scaler` returns for `rows` of the inputs."""
    if "scaled" in inputs:
        return ops.take(inputs["scaled"], rows, axis=0)
    start, pixel_count = (ops.take(inputs[key], rows)[:, None] for key in ("start", "pixel_count"))
    is_filled = inputs["pixel_offset"] < pixel_count
    positions = ops.where(is_filled, start + inputs["pixel_offset"], 0)
    values = ops.where(is_filled, ops.take(inputs["pixel_value"], positions), 0.0)
    shape, batch_size = tuple(inputs["mean"].shape), ops.shape(rows)[0]
    first_indices = ops.arange(batch_size, dtype="int32")[:, None] * math.prod(shape)
    indices = first_indices + ops.take(inputs["pixel_index"], positions)
    pixels = ops.scatter(
        ops.reshape(indices, (-1, 1)), ops.reshape(values, (-1,)), (batch_size * math.prod(shape),)
    )
    return (ops.reshape(pixels, (-1, *shape)) - inputs["mean"]) / inputs["scale"]


def _upload_padded(
    array: Floats | Ints | Mask, dtype: str, min_capacity: int = _MIN_CAPACITY
) -> Tensor:
    padded = np.zeros((_compute_capacity(len(array), min_capacity), *array.shape[1:]), dtype)
    padded[: len(array)] = array
    return ops.convert_to_tensor(padded)


def _compute_capacity(row_count: int, min_capacity: int = _MIN_CAPACITY) -> int:
    """Round up by at most a quarter, since XLA compiles a step again for each shape."""
    step = 1 << max(row_count.bit_length() - 3, 0)
    return max(math.ceil(row_count / step) * step, min_capacity)


def _choose_scoring_batch_size(input_size: int) -> int:
    """Return a size that fills a GPU, or one whose activations fit in a CPU's cache."""
    gpu_batch_size = min(_GPU_SCORING_BATCH_VALUES // input_size, _MAX_SCORING_BATCH_SIZE)
    return max(gpu_batch_size * (get_device() == "gpu"), _CPU_SCORING_BATCH_SIZE)
