"""The settings that all taggers trained elsewhere share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from showerproof.engine.resources import Device
from showerproof.file_lists import SingleFile
from showerproof.jets.settings import PAPER_FEATURES
from showerproof.models.algorithms.device import configure_backend
from showerproof.models.algorithms.settings import Activation, format_class
from showerproof.models.taggers.base import Tagger
from showerproof.models.taggers.inputs import (
    ConstituentInputs,
    InputSetting,
    TaggerInputs,
    parse_inputs,
)
from showerproof.settings import Name
from showerproof.user_code.references import CodeReference

if TYPE_CHECKING:
    from showerproof.models.algorithms.class_scores import ScoreDefinition
    from showerproof.models.outside.networks import Network
    from showerproof.models.outside.tensor_model import TensorModel

__all__ = ["OutsideTagger"]

_NameList = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda value: [*map(format_class, value if isinstance(value, list | tuple) else [value])]
    ),
]


class OutsideTagger(Tagger):
    """A tagger that gets `inputs`, or the constituents through `preprocess` or a function."""

    excluded_keys = {"against", "preprocess", "input_function", "variables"}
    trains = False

    inputs: InputSetting | None = None
    preprocess: SingleFile | None = None
    input_function: CodeReference | None = None
    variables: dict[
        str, Annotated[FiniteFloat | CodeReference, Field(union_mode="left_to_right")]
    ] = {}
    """Constants and functions for the variables of `preprocess`."""
    outputs: _NameList = ()
    classes: _NameList = ()
    activation: Activation | None = None
    signal: _NameList = ()
    background: _NameList = ()
    against: Name | None = None

    @model_validator(mode="after")
    def _check_inputs_and_classes(self) -> Self:
        if sum(map(bool, (self.inputs, self.preprocess, self.input_function))) > 1:
            raise ValueError("give only one of `inputs`, `preprocess` and `input_function`")
        if self.variables and not self.preprocess:
            raise ValueError("`variables` defines those of `preprocess`, which is not set")
        names = [*self.signal, *self.background]
        if bool(self.signal) != bool(self.background) or len(set(names)) < len(names):
            raise ValueError("`signal` and `background` must both list classes, and different ones")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("`classes` lists a name twice")
        return self

    @property
    def reference_model(self) -> str | None:
        return self.against

    @property
    def input_files(self) -> tuple[str, ...]:
        return (self.preprocess,) if self.preprocess else ()

    def get_inputs(self) -> TaggerInputs:
        if self.preprocess or self.input_function:
            return ConstituentInputs()
        return parse_inputs(self.inputs or PAPER_FEATURES)

    def get_identity(self) -> dict[str, object]:
        """Task keys have the content of the code and files, so their directories are left out."""
        variables = {
            k: Path(v).name if isinstance(v, str) else v for k, v in self.variables.items()
        }
        return super().get_identity() | ({"variables": variables} if variables else {})

    def list_code_references(self) -> tuple[str, ...]:
        references = self.code_reference, self.input_function, *self.variables.values()
        return tuple(dict.fromkeys(value for value in references if isinstance(value, str)))

    def describe_assumptions(self) -> str | None:
        constants = [f"{k} = {v:g}" for k, v in self.variables.items() if not isinstance(v, str)]
        return (
            f"It gets constants in place of these inputs: {', '.join(constants)}."
            if constants
            else None
        )

    def prepare_device(self, device: Device, thread_count: int = 1) -> str:
        """Import no library, since only the user's code knows which one it needs."""
        configure_backend(thread_count)
        if device == "cpu":
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        return device

    def _create_definition(self, default_activation: Activation | None) -> "ScoreDefinition":
        from showerproof.models.algorithms.class_scores import ScoreDefinition

        return ScoreDefinition(
            self.signal, self.background, self.classes, self.activation or default_activation
        )

    def _create_tensor_model(
        self, title: str, network: "Network", default_activation: Activation | None
    ) -> "TensorModel":
        from showerproof.models.outside.builders import ArrayBuilder, FunctionBuilder, TensorBuilder
        from showerproof.models.outside.preprocessing import PreprocessBuilder
        from showerproof.models.outside.tensor_model import TensorModel

        builder: TensorBuilder = ArrayBuilder(network.input_ranks, self.get_inputs().observables)
        if self.preprocess:
            builder = PreprocessBuilder(network.input_ranks, self.preprocess, self.variables)
        elif self.input_function:
            builder = FunctionBuilder(network.input_ranks, self.input_function)
        return TensorModel(
            title, network, builder, self.outputs, self._create_definition(default_activation)
        )
