"""ONNX graphs and Python objects, as functions from named tensors to named outputs."""

import inspect
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from showerproof.errors import InputError, summarise_error
from showerproof.models.algorithms.device import use_full_precision
from showerproof.models.algorithms.settings import format_class
from showerproof.models.outside.builders import Tensors
from showerproof.user_code.execution import run_user_code

__all__ = ["Network", "OnnxNetwork", "PythonNetwork", "is_torch_module"]

_ONNX_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


class Network(Protocol):
    """A trained network."""

    input_ranks: Mapping[str, int]
    """The number of axes of each input. It is empty if the inputs are unknown."""
    fixed_batch_size: int | None

    def compute_outputs(self, tensors: Tensors) -> dict[str, Any]:
        """Return an array for each output, or for a ZipMap a list of mappings from class names."""


class OnnxNetwork:
    """A graph in onnxruntime, on the CPU."""

    def __init__(self, path: str) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
        options.log_severity_level = 4  # errors are raised, and need not also be logged
        try:
            # Given bytes, it would not find the weights that are stored in further files.
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no common base class
            raise InputError(f"onnxruntime cannot load it: {summarise_error(error)}") from error
        inputs = self._session.get_inputs()
        self.input_ranks: Mapping[str, int] = {node.name: len(node.shape) for node in inputs}
        self._types = {node.name: _ONNX_TYPES.get(node.type, node.type[7:-1]) for node in inputs}
        sizes = [node.shape[0] for node in inputs if node.shape and isinstance(node.shape[0], int)]
        # An input that is not indexed by jet, such as a list of edges, can also have a fixed size.
        self.fixed_batch_size = min(sizes) if len(sizes) == len(inputs) or 1 in sizes else None

    def compute_outputs(self, tensors: Tensors) -> dict[str, Any]:
        """Run the graph."""
        try:
            feed = {name: np.asarray(tensors[name], self._types[name]) for name in self._types}
            outputs = self._session.run(None, feed)
        except Exception as error:
            shapes = {name: getattr(tensor, "shape", "ragged") for name, tensor in tensors.items()}
            cause = " ".join(str(error).split())[:400]
            raise InputError(
                f"it loads, but fails on inputs of the shapes {shapes}: {cause}"
            ) from error
        return {node.name: x for node, x in zip(self._session.get_outputs(), outputs, strict=True)}


def is_torch_module(model: object) -> bool:
    """Return whether `model` is a PyTorch module, without importing torch."""
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


class PythonNetwork:
    """A PyTorch module, a Keras model, a classifier or a function."""

    input_ranks: Mapping[str, int] = {}
    fixed_batch_size: int | None = None

    def __init__(self, model: Any, reference: str) -> None:
        self._model, self._reference = model, reference

    def compute_outputs(self, tensors: Tensors) -> dict[str, Any]:
        """Call the object. Outputs without names are numbered."""
        model = self._model
        with run_user_code(self._reference, inspect.isroutine(model)), use_full_precision():
            arrays = {name: np.asarray(tensor) for name, tensor in tensors.items()}
            if is_torch_module(model):
                return _run_torch_module(model, arrays)
            if hasattr(model, "predict_proba"):
                classes = map(format_class, model.classes_)
                rows = model.predict_proba(*arrays.values())
                return dict(zip(classes, rows.T, strict=True))
            if hasattr(model, "predict_on_batch"):
                single, *others = arrays.values()
                return _name_outputs(model.predict_on_batch(arrays if others else single))
            return _name_outputs(_call_with_tensors(model, model, arrays))


def _run_torch_module(module: Any, arrays: Tensors) -> dict[str, Any]:
    torch = sys.modules["torch"]
    parameter = next(module.eval().parameters(), torch.zeros(1))
    tensors = {
        name: torch.tensor(
            np.ascontiguousarray(array),
            dtype=parameter.dtype if array.dtype.kind == "f" else None,
            device=parameter.device,
        )
        for name, array in arrays.items()
    }
    with torch.inference_mode():
        outputs = _name_outputs(_call_with_tensors(module, module.forward, tensors))
    return {
        name: (x.double() if x.is_floating_point() else x).cpu().numpy()
        for name, x in outputs.items()
        if torch.is_tensor(x)
    }


def _call_with_tensors(model: Any, function: Any, tensors: Tensors) -> Any:
    """Pass the tensors by name if those are parameters, as a dict to one parameter, or in order."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # TorchScript
        return model(*tensors.values())
    if tensors.keys() <= parameters.keys():
        return model(**tensors)
    required = [
        p for p in parameters.values() if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
    ]
    return model(tensors) if len(required) == 1 < len(tensors) else model(*tensors.values())


def _name_outputs(result: Any) -> dict[str, Any]:
    if isinstance(result, Mapping):
        return dict(result)
    is_sequence = isinstance(result, Sequence) and np.ndim(result[0]) > 0
    return {str(index): output for index, output in enumerate(result if is_sequence else [result])}
