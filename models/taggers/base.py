"""The interface of every kind of tagger.

The driver imports each kind to validate a study, so methods import their training libraries.
"""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field, FiniteFloat, JsonValue

from showerproof.engine.resources import Device, ResourceClass
from showerproof.jets.settings import PAPER_FEATURES
from showerproof.models.algorithms.device import use_device
from showerproof.models.algorithms.settings import InputTransform
from showerproof.models.algorithms.transforms import transform_inputs
from showerproof.models.taggers.inputs import (
    InputSetting,
    ObservableNames,
    TaggerInputs,
    parse_inputs,
)
from showerproof.processors.settings import Measurement
from showerproof.settings import Settings
from showerproof.user_code.references import CodeReference

if TYPE_CHECKING:
    from showerproof.models.algorithms.training_set import FittedTagger, Inputs, TrainingSet

__all__ = ["ObservableTagger", "SearchRange", "Tagger", "UserTagger", "get_learning_rate_range"]


class Tagger(Settings):
    """The settings of a tagger, which declare its inputs and resources and whether it trains."""

    pinned_keys = {"kind"}
    excluded_keys = {"tuned_on", "tuned_jets", "score_thresholds"}
    version: ClassVar[int] = 1
    """Raise this when a change of code changes this kind's fits or scores."""
    trains: ClassVar[bool] = True
    """False for a tagger trained elsewhere, which has the single row `fixed` and no fits."""
    standardises_inputs: ClassVar[bool] = True
    """Whether `fit` divides each observable by its standard deviation."""

    kind: str
    tuned_on: float = Field(0.0, ge=0, le=0.5)
    """The fraction of hard events on which `tune` chose these settings. No result includes them."""
    tuned_jets: tuple[Annotated[str, Field(pattern=r"^[0-9a-f]{10}-[0-9a-f]{4}$")], ...] = ()
    """Hashes of a few of those jets, which show whether `tuned_on` still selects them."""
    score_thresholds: tuple[FiniteFloat, ...] = Field((), max_length=20)
    """Cuts on the score, in place of the study's working points."""

    @abstractmethod
    def get_inputs(self) -> TaggerInputs:
        """Return the inputs that the tagger reads from the jet table."""

    @abstractmethod
    def load(self, directory: Path) -> "FittedTagger":
        """Return the tagger whose fit was saved in `directory`, which is unused if none trains."""

    def fit(self, training_set: "TrainingSet", seed: int) -> "FittedTagger":
        """Train the tagger. Equal arguments must give equal results, whatever ran before."""
        raise NotImplementedError

    @property
    def resource_class(self) -> ResourceClass:
        """The resources that its fits and scores need."""
        return "trees"

    @property
    def code_reference(self) -> str | None:
        """The user's code that creates the tagger."""
        return None

    def list_code_references(self) -> tuple[str, ...]:
        """Return all of the user's code that the tagger runs, starting with `code_reference`."""
        return (self.code_reference,) if self.code_reference else ()

    @property
    def input_files(self) -> tuple[str, ...]:
        """The user's files that the tagger reads."""
        return ()

    @property
    def reference_model(self) -> str | None:
        """For a tagger that does not train, the model that it is compared with."""
        return None

    @property
    def leading_log_coupling(self) -> float | None:
        """The alpha_s at which a further row is trained on jets sampled from the theory."""
        return None

    def describe_assumptions(self) -> str | None:
        """Return a sentence that the report must show about this tagger."""
        return None

    def get_search_space(self) -> "dict[str, SearchRange]":
        """Return the ranges of the settings that `tune` varies. `key.0` is an entry of a list."""
        return {}

    def check_measurement(self, measurement: Measurement) -> None:
        """Raise `InputError`, starting with a key, if the tagger cannot use such jet tables."""

    def prepare_device(self, device: Device, thread_count: int = 1) -> str:
        """Set up this process for `fit` and `score`, and return the device that they will use."""
        return use_device(device, thread_count) if self.resource_class == "networks" else "cpu"

    def transform_inputs(self, inputs: "Inputs") -> "Inputs":
        """Return the array that `fit` and `score` get in place of `inputs`."""
        return inputs


class SearchRange(NamedTuple):
    """The values of one setting that `tune` may try. It is an integer if it has a `step`."""

    lower: float
    upper: float
    step: int | None = None
    sampling: Literal["linear", "log"] = "linear"


class ObservableTagger(Tagger):
    """A tagger that reads a list of observables."""

    pinned_keys = {"inputs", "form"}

    inputs: ObservableNames = PAPER_FEATURES
    form: InputTransform = "linear"

    def get_inputs(self) -> TaggerInputs:
        return TaggerInputs(self.inputs)

    def transform_inputs(self, inputs: "Inputs") -> "Inputs":
        return transform_inputs(inputs, self.form)


class UserTagger(Tagger):
    """A tagger that the user's `factory` creates and the study trains."""

    pinned_keys = {"options", "inputs"}
    excluded_keys = {"factory"}  # task keys include the code's content instead of its path

    factory: CodeReference
    options: dict[str, JsonValue] = {}
    """Keyword arguments for the factory."""
    inputs: InputSetting = PAPER_FEATURES

    @property
    def code_reference(self) -> str:
        return self.factory

    def get_inputs(self) -> TaggerInputs:
        return parse_inputs(self.inputs)


def get_learning_rate_range(learning_rate: float) -> SearchRange:
    """Return the range within a factor of ten of `learning_rate`, and at most one."""
    return SearchRange(learning_rate / 10, min(learning_rate * 10, 1), sampling="log")
