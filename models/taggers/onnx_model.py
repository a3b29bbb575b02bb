"""A tagger in an ONNX file."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import model_validator

from showerproof.checksums import compute_checksum
from showerproof.errors import InputError, add_path_to_errors
from showerproof.file_lists import SingleFile
from showerproof.models.taggers.outside import OutsideTagger

if TYPE_CHECKING:
    from showerproof.models.algorithms.training_set import FittedTagger

__all__ = ["OnnxTagger"]


class OnnxTagger(OutsideTagger):
    """The graph in `file`, which onnxruntime runs on the CPU."""

    excluded_keys = {"file"}

    kind: str = "onnx"
    file: SingleFile

    @model_validator(mode="after")
    def _check_input_source(self) -> Self:
        if not (self.inputs or self.preprocess or self.input_function):
            raise ValueError("give one of `inputs`, `preprocess` and `input_function`")
        return self

    @property
    def input_files(self) -> tuple[str, ...]:
        with add_path_to_errors(self.file):
            data_files = _list_external_data(self.file, compute_checksum(self.file))
        return self.file, *data_files, *super().input_files

    def load(self, directory: Path) -> "FittedTagger":  # noqa: ARG002
        from showerproof.models.outside.networks import OnnxNetwork

        with add_path_to_errors(self.file):
            return self._create_tensor_model(self.file, OnnxNetwork(self.file), "none")


@lru_cache(maxsize=128)
def _list_external_data(path: str, _checksum: str) -> tuple[str, ...]:
    """Return the files in which the graph stores weights."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    except DecodeError as error:
        raise InputError("the file is not an ONNX model, or is truncated") from error
    entries = (entry for tensor in _iter_tensors(graph) for entry in tensor.external_data)
    return tuple(sorted({str(Path(path).parent / e.value) for e in entries if e.key == "location"}))


def _iter_tensors(graph: Any) -> Iterator[Any]:
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        yield from (attribute.t, *attribute.tensors)
        for subgraph in attribute.g, *attribute.graphs:
            yield from _iter_tensors(subgraph)
