"""The base classes of the taggers that are Keras networks."""

from abc import abstractmethod
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, PositiveInt

from showerproof.engine.resources import ResourceClass
from showerproof.hashing import compute_key
from showerproof.models.algorithms.settings import NetworkSettings
from showerproof.models.taggers.base import SearchRange, Tagger, get_learning_rate_range
from showerproof.user_code.execution import refresh_user_code

if TYPE_CHECKING:
    import keras

    from showerproof.models.algorithms.network import Architecture, FittedNetwork
    from showerproof.models.algorithms.training_set import TrainingSet

__all__ = ["DenseHeadTagger", "NetworkTagger"]


class NetworkTagger(NetworkSettings, Tagger):
    """A network that is trained on standardised inputs."""

    @abstractmethod
    def build_model(self, shape: tuple[int, ...]) -> "keras.Model":
        """Return the untrained model for one jet's input of `shape`. It must end in one logit."""

    @property
    def resource_class(self) -> ResourceClass:
        return "networks"

    def fit(self, training_set: "TrainingSet", seed: int) -> "FittedNetwork":
        from showerproof.models.algorithms.network import fit_network
        from showerproof.models.algorithms.scaler import fit_scaler

        scaler = fit_scaler(training_set)
        architecture = self._describe_architecture(scaler.mean.shape)
        return fit_network(architecture, self, training_set, scaler, seed)

    def load(self, directory: Path) -> "FittedNetwork":
        from showerproof.models.algorithms.network import FittedNetwork

        return FittedNetwork.load(directory, compute_key(self))

    def _describe_architecture(self, shape: tuple[int, ...]) -> "Architecture":
        from showerproof.models.algorithms.network import Architecture

        code = [(name, refresh_user_code(name)) for name in self.list_code_references()]
        return Architecture(compute_key(self, shape, code), partial(self.build_model, shape))


class DenseHeadTagger(NetworkTagger):
    """A built-in network, which ends in dense layers of the sizes in `layers` and dropout."""

    pinned_keys = {"layers", "dropout"}
    max_tuned_layer_size: ClassVar[int] = 512

    layers: tuple[PositiveInt, ...] = (64, 64)
    dropout: float = Field(0.01, ge=0, lt=1)

    def build_head(self) -> "list[keras.Layer]":
        """Return the dense ReLU layers, dropout and the logit, which has no sigmoid."""
        from keras import layers

        hidden = [layers.Dense(size, activation="relu") for size in self.layers]
        return [*hidden, layers.Dropout(self.dropout), layers.Dense(1, dtype="float32")]

    def get_search_space(self) -> dict[str, SearchRange]:
        sizes = SearchRange(32, self.max_tuned_layer_size, step=32)
        return {
            "learning_rate": get_learning_rate_range(self.learning_rate),
            "dropout": SearchRange(0, 0.5),
            **{f"layers.{index}": sizes for index in range(len(self.layers))},
        }
