"""Scores from a network with named input tensors, in the fastest batches that leave them equal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.errors import InputError
from showerproof.models.algorithms.class_scores import ScoreDefinition
from showerproof.models.algorithms.settings import format_class
from showerproof.models.outside.builders import TensorBuilder, Tensors, count_jets
from showerproof.models.outside.networks import Network

__all__ = ["TensorModel"]

_JETS_PER_BUILD = 1024
_TRIAL_JET_COUNT = 5


class _Batching(NamedTuple):
    size: int
    is_trimmed: bool = False


class _Output(NamedTuple):
    values: Floats
    """A row for each jet."""
    classes: Sequence[str]


@dataclass(frozen=True)
class TensorModel:
    """A network, the source of its inputs, and the meaning of its outputs."""

    title: str
    network: Network
    builder: TensorBuilder
    output_names: Sequence[str]
    """The outputs to concatenate. The default is all that are not integers."""
    definition: ScoreDefinition

    def save(self, directory: Path) -> None:
        """Write nothing, since the model is in the user's files."""

    def score(self, inputs: Any) -> Floats:
        """Return one number for each jet."""
        if not count_jets(inputs):
            return np.empty(0)
        try:
            values, classes = self._run_network(inputs, self._choose_batching(inputs))
            return self.definition.compute_scores(values, self.builder.list_classes() or classes)
        except InputError as error:
            if str(error).startswith(self.title):
                raise
            raise InputError(f"{self.title}: {error}") from error

    def _choose_batching(self, jets: Any) -> _Batching:
        """Return the fastest batching that gives a few jets the outputs that each has alone."""
        fixed_size = self.network.fixed_batch_size
        reference = _Batching(fixed_size or 1)
        sizes = [fixed_size] if fixed_size else [self.builder.batch_size, 1]
        options = [
            _Batching(size, is_trimmed)
            for size in sizes
            for is_trimmed in ([True, False] if self.builder.can_trim else [False])
        ]
        # The trial has the shortest and the longest jet. Each is in it twice, to share a batch.
        is_ragged = isinstance(jets, ak.Array)
        order = np.argsort(ak.to_numpy(ak.num(jets))) if is_ragged else np.arange(count_jets(jets))
        trial_rows = order[np.linspace(0, len(order) - 1, _TRIAL_JET_COUNT).astype(int)]
        expected = np.repeat(self._run_network(jets[trial_rows], reference).values, 2, axis=0)
        for option in options[:-1]:
            try:
                actual = self._run_network(jets[np.repeat(trial_rows, 2)], option).values
            except InputError:
                continue
            if actual.shape == expected.shape and np.allclose(
                actual, expected, 1e-4, np.fmin(2e-6, 0.01 * abs(expected)), equal_nan=True
            ):
                return option
        return reference

    def _run_network(self, jets: Any, batching: _Batching) -> _Output:
        keys = self.builder.get_group_keys(jets, batching.is_trimmed)
        build_size = batching.size * max(_JETS_PER_BUILD // batching.size, 1)
        row_parts, outputs = [], []
        for key in np.unique(keys):
            group_rows = np.flatnonzero(keys == key)
            for start in range(0, len(group_rows), build_size):
                rows = group_rows[start : start + build_size]
                if self.network.fixed_batch_size:  # the last batch is filled with repeated jets
                    rows = np.resize(rows, len(rows) + -len(rows) % batching.size)
                row_parts.append(rows)
                outputs += [
                    self._join_outputs(self.network.compute_outputs(tensors), jet_count)
                    for tensors, jet_count in self._iter_batches(jets, rows, batching)
                ]
        if len({output.values.shape[1] for output in outputs}) > 1:
            raise InputError(
                "its outputs differ in size between jets; list the scores under `outputs`"
            )
        values = np.empty((len(keys), outputs[0].values.shape[1]))
        values[np.concatenate(row_parts)] = np.concatenate([output.values for output in outputs])
        return _Output(values, outputs[0].classes)

    def _iter_batches(
        self, jets: Any, rows: Ints, batching: _Batching
    ) -> Iterator[tuple[Tensors, int]]:
        """Slice tensors whose first axis is the jet. Any others are built for each batch."""
        tensors = self.builder.build_tensors(jets[rows], batching.is_trimmed)
        can_slice = all(_has_length(tensor, len(rows)) for tensor in tensors.values())
        for start in range(0, len(rows), batching.size):
            stop = min(start + batching.size, len(rows))
            if can_slice:
                batch = {name: tensor[start:stop] for name, tensor in tensors.items()}
            else:
                batch = self.builder.build_tensors(jets[rows[start:stop]], batching.is_trimmed)
            yield {name: self._match_rank(name, x) for name, x in batch.items()}, stop - start

    def _match_rank(self, name: str, tensor: Any) -> Any:
        """Return an array. That of one jet loses its first axis if the network's input lacks it."""
        try:
            array = ak.to_numpy(tensor) if isinstance(tensor, ak.Array) else np.asarray(tensor)
        except ValueError as error:
            raise InputError(f"the input {name} is not a rectangular array; pad it") from error
        has_extra_axis = array.ndim - 1 == self.network.input_ranks.get(name) and len(array) == 1
        return array[0] if has_extra_axis else array

    def _join_outputs(self, outputs: Mapping[str, Any], jet_count: int) -> _Output:
        if unknown := [name for name in self.output_names if name not in outputs]:
            raise InputError(f"it has no output {unknown[0]!r}; its outputs are {[*outputs]}")
        columns, classes = [], []
        for name in self.output_names or outputs:
            output, names = outputs[name], [name]
            if isinstance(output, list) and isinstance(output[0], Mapping):
                output, names = [[*row.values()] for row in output], [*map(format_class, output[0])]
            array = np.asarray(output)
            if array.dtype.kind != "f" and not self.output_names:
                continue
            if (jet_count > 1 or array.ndim > 1) and array.shape[:1] != (jet_count,):
                raise InputError(
                    f"its output {name} has the shape {array.shape} for {jet_count} jets"
                )
            columns.append(array.reshape(jet_count, -1).astype(np.float64))
            classes += names if len(names) == columns[-1].shape[1] else [""] * columns[-1].shape[1]
        if not columns:
            raise InputError(f"none of its outputs {[*outputs]} is a score; set `outputs`")
        class_count = len(self.definition.classes or self.builder.list_classes())
        boundaries = np.cumsum([0, *(column.shape[1] for column in columns)])
        if len(columns) > 1 and class_count < boundaries[-1] and class_count not in boundaries:
            raise InputError(
                f"its outputs {[*outputs]} do not begin with its {class_count} classes; "
                "list those with the scores under `outputs`"
            )
        names = [name or str(index) for index, name in enumerate(classes)]
        return _Output(np.hstack(columns), names if any(classes) else ())


def _has_length(tensor: Any, length: int) -> bool:
    is_scalar = np.isscalar(tensor) or getattr(tensor, "shape", None) == ()
    return not is_scalar and len(tensor) == length
