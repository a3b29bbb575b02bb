"""A tagger that the user's code loads, or whose scores are observables."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from showerproof.engine.resources import ResourceClass
from showerproof.file_lists import FileList
from showerproof.models.taggers.outside import OutsideTagger
from showerproof.user_code.execution import load_user_code, run_user_code
from showerproof.user_code.references import CodeReference

if TYPE_CHECKING:
    from showerproof.models.algorithms.training_set import FittedTagger

__all__ = ["Fixed"]


class Fixed(OutsideTagger):
    """The tagger that `factory(*files)` returns. Without a factory, its inputs are its outputs."""

    excluded_keys = {"factory", "files"}
    version = 3

    kind: str = "fixed"
    factory: CodeReference | None = None
    files: FileList = ()

    @model_validator(mode="after")
    def _check_score_source(self) -> Self:
        if self.factory:
            return self
        for key in "files", "preprocess", "input_function", "outputs", "classes":
            if getattr(self, key):
                raise ValueError(f"`{key}` has no effect without a `factory`")
        observables = self.get_inputs().observables
        if not self.signal and len(observables) != 1:
            raise ValueError(
                "give a factory, one input that is the score, or `signal` and `background`"
            )
        if self.signal and {*self.signal, *self.background} != {*observables}:
            raise ValueError("without a factory, `signal` and `background` must divide the inputs")
        return self

    @property
    def resource_class(self) -> ResourceClass:
        """The resources of networks if there is a factory, since it may return a network."""
        return "networks" if self.factory else "trees"

    @property
    def code_reference(self) -> str | None:
        return self.factory

    @property
    def input_files(self) -> tuple[str, ...]:
        return *self.files, *super().input_files

    def get_identity(self) -> dict[str, object]:
        return super().get_identity() | ({"keeps_sigmoid": True} if self.score_thresholds else {})

    def load(self, directory: Path) -> "FittedTagger":  # noqa: ARG002
        from showerproof.models.algorithms.external import ExternalModel, remove_final_sigmoid
        from showerproof.models.outside.networks import PythonNetwork, is_torch_module

        names = self.get_inputs().observables
        if not self.factory:
            definition = self._create_definition("none")._replace(classes=names)
            return ExternalModel(lambda columns: columns, None, names, definition)
        with run_user_code(self.factory):
            model = load_user_code(self.factory, is_fresh=True)(*self.files)
        if not (self.score_thresholds or self.activation):  # those refer to the model's own output
            remove_final_sigmoid(model)
        if is_torch_module(model) or self.outputs or self.get_inputs().uses_constituents:
            return self._create_tensor_model(self.factory, PythonNetwork(model, self.factory), None)
        return ExternalModel(model, self.factory, names, self._create_definition(None))
