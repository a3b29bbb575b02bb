"""The ways to make a network's named input tensors from a batch of jets."""

from collections.abc import Mapping, Sequence
from typing import Any

import awkward as ak
import numpy as np

from showerproof.arrays import Ints
from showerproof.errors import InputError
from showerproof.models.algorithms.external import convert_to_dense
from showerproof.user_code.execution import load_user_code, run_user_code

__all__ = ["ArrayBuilder", "FunctionBuilder", "TensorBuilder", "Tensors", "count_jets"]

Tensors = dict[str, Any]


class TensorBuilder:
    """The interface. `input_ranks` has the network's inputs, and is empty if those are unknown."""

    batch_size = 32
    """The jets in one call. Small batches of particles stay in the processor's cache."""
    can_trim = False
    """Whether `is_trimmed` shortens the padding."""

    def __init__(self, input_ranks: Mapping[str, int]) -> None:
        self.input_ranks = input_ranks

    def build_tensors(self, jets: Any, is_trimmed: bool) -> Tensors:
        """Return the tensors of jets that `get_group_keys` allows in one batch."""
        raise NotImplementedError

    def get_group_keys(self, jets: Any, is_trimmed: bool) -> Ints:  # noqa: ARG002
        """Return a number for each jet. Only jets with equal numbers may share a batch."""
        return np.zeros(count_jets(jets), np.int64)

    def list_classes(self) -> Sequence[str]:
        """Return the names of the network's output columns, if they are known here."""
        return ()

    def _name_single_tensor(self, tensor: Any) -> Tensors:
        if len(self.input_ranks) > 1:
            raise InputError(f"it has the inputs {[*self.input_ranks]}, but is given one array")
        return {next(iter(self.input_ranks), "inputs"): tensor}


def count_jets(jets: Any) -> int:
    """Return the length of an Awkward, NumPy or sparse array."""
    return len(jets) if isinstance(jets, ak.Array) else int(jets.shape[0])


class ArrayBuilder(TensorBuilder):
    """Passes observables, images or particles as one array, or observables as one input each."""

    batch_size = 1024

    def __init__(self, input_ranks: Mapping[str, int], observables: Sequence[str]) -> None:
        super().__init__(input_ranks)
        self._observables = observables

    def build_tensors(self, jets: Any, is_trimmed: bool) -> Tensors:  # noqa: ARG002
        array = convert_to_dense(jets)
        if len(self.input_ranks) > 1 and {*self.input_ranks} == {*self._observables}:
            columns = dict(zip(self._observables, array.T, strict=True))
            return {n: columns[n].reshape(-1, *[1] * (r - 1)) for n, r in self.input_ranks.items()}
        return self._name_single_tensor(array)


class FunctionBuilder(TensorBuilder):
    """Calls the user's function on the constituents."""

    def __init__(self, input_ranks: Mapping[str, int], reference: str) -> None:
        super().__init__(input_ranks)
        self._reference = reference

    def build_tensors(self, jets: Any, is_trimmed: bool) -> Tensors:  # noqa: ARG002
        with run_user_code(self._reference):
            tensors = load_user_code(self._reference)(jets)
        if not isinstance(tensors, Mapping):
            return self._name_single_tensor(tensors)
        if self.input_ranks and tensors.keys() != self.input_ranks.keys():
            raise InputError(
                f"it has the inputs {[*self.input_ranks]}, but {self._reference} returns "
                f"{[*tensors]}"
            )
        return dict(tensors)
