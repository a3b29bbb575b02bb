"""Scores from a user's object: a classifier, a Keras model or a function."""

import inspect
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from scipy.sparse import csr_array

from showerproof.arrays import Floats, compute_image_shape
from showerproof.errors import InputError
from showerproof.models.algorithms.class_scores import ScoreDefinition
from showerproof.models.algorithms.device import use_full_precision
from showerproof.models.algorithms.settings import format_class
from showerproof.models.algorithms.training_set import Inputs
from showerproof.user_code.execution import run_user_code

__all__ = ["ExternalModel", "convert_to_dense", "flatten_inputs", "remove_final_sigmoid"]

_BATCH_SIZE = 2048


def flatten_inputs(inputs: Inputs) -> Floats:
    """Return a dense array with one row for each jet, as scikit-learn expects."""
    dense = convert_to_dense(inputs)
    return dense.reshape(len(dense), -1)


def remove_final_sigmoid(model: Any) -> bool:
    """Make a Keras model with one output return its logit, which does not saturate into ties.

    Return whether the model now ends without an activation.
    """
    keras = sys.modules.get("keras")
    if keras is None or not isinstance(model, keras.Sequential | keras.Function):
        return False
    layer = model
    while isinstance(layer, keras.Sequential | keras.Function):
        layer = layer.operations[-1] if isinstance(layer, keras.Function) else layer.layers[-1]
    activation = getattr(layer, "activation", None)
    if activation is keras.activations.sigmoid and _count_outputs(model) == 1:
        layer.activation = activation = keras.activations.linear
        model.predict_function = None  # Keras caches the compiled prediction
    return activation is keras.activations.linear


def _count_outputs(model: Any) -> int:
    """Return the width of the last layer that has one."""
    widths = [layer.units for layer in model.layers if hasattr(layer, "units")]
    return int(widths[-1]) if widths else 1


@dataclass(frozen=True)
class ExternalModel:
    """The user's object, and what the study says about its inputs and outputs."""

    model: Any
    reference: str | None = None
    """The code that created it."""
    input_names: Sequence[str] = ()
    definition: ScoreDefinition = ScoreDefinition()  # noqa: RUF009

    def save(self, directory: Path) -> None:
        """Write nothing, since the factory can create the object again."""

    def score(self, inputs: Inputs) -> Floats:
        """Return one number for each jet."""
        outputs = []
        for start in range(0, inputs.shape[0], _BATCH_SIZE):
            batch = inputs[start : start + _BATCH_SIZE]
            jet_count, is_function = batch.shape[0], inspect.isroutine(self.model)
            scope = run_user_code(self.reference, is_function) if self.reference else nullcontext()
            with scope, use_full_precision():
                output = np.asarray(self._call_model(batch), np.float64)
            if output.ndim not in (1, 2) or len(output) != jet_count:
                self._reject(f"the scores have the shape {output.shape} for {jet_count} jets")
            outputs.append(output.reshape(jet_count, -1))
        classes = [*map(format_class, getattr(self.model, "classes_", ()))]
        try:
            return (
                self.definition.compute_scores(np.concatenate(outputs), classes)
                if outputs
                else np.empty(0)
            )
        except InputError as error:
            self._reject(str(error))

    def _call_model(self, batch: Inputs) -> Any:
        if hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(self._name_columns(flatten_inputs(batch)))
        if hasattr(self.model, "decision_function"):
            return self.model.decision_function(self._name_columns(flatten_inputs(batch)))
        return getattr(self.model, "predict_on_batch", self.model)(convert_to_dense(batch))

    def _name_columns(self, values: Floats) -> Any:
        """Return a DataFrame in the order of the estimator's feature names, if it has any."""
        stored_names = list(map(str, getattr(self.model, "feature_names_in_", ())))
        if not (stored_names and self.input_names):
            return values
        import pandas as pd

        if sorted(stored_names) == sorted(self.input_names):
            return pd.DataFrame(values, columns=self.input_names)[stored_names]
        # Other names cannot be matched. The order of `inputs` must agree with those that can.
        pairs = zip(self.input_names, stored_names, strict=False)
        if len(stored_names) != len(self.input_names) or any(
            name != stored and name in stored_names for name, stored in pairs
        ):
            self._reject(
                f"it was fitted on {stored_names}, but `inputs` is {list(self.input_names)}"
            )
        return pd.DataFrame(values, columns=stored_names)

    def _reject(self, cause: str) -> NoReturn:
        raise InputError(f"{self.reference or 'inputs'}: {cause}")


def convert_to_dense(inputs: Inputs) -> Floats:
    """Return at least single precision, with images as arrays of shape (pixels, pixels, 3)."""
    if isinstance(inputs, csr_array):
        return np.asarray(inputs.toarray().reshape(-1, *compute_image_shape(inputs.shape[1])))
    return inputs.astype(np.promote_types(inputs.dtype, np.float32))
