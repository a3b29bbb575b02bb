"""The paper's dense network on observables."""

from typing import TYPE_CHECKING

from pydantic import Field, PositiveInt

from showerproof.models.taggers.base import ObservableTagger
from showerproof.models.taggers.network import DenseHeadTagger

if TYPE_CHECKING:
    import keras

__all__ = ["Dnn"]


class Dnn(DenseHeadTagger, ObservableTagger):
    """The paper's dense network."""

    max_tuned_layer_size = 1024

    kind: str = "dnn"
    layers: tuple[PositiveInt, ...] = (224, 928, 288, 1024)
    batch_size: int = Field(256, ge=1, le=65_536)
    min_gain: float = Field(1e-3, ge=0, le=1)

    def build_model(self, shape: tuple[int, ...]) -> "keras.Model":
        import keras

        return keras.Sequential([keras.Input(shape), *self.build_head()])
