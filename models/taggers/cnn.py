"""The paper's convolutional network on jet images."""

from typing import TYPE_CHECKING

from pydantic import Field, PositiveInt

from showerproof.errors import InputError
from showerproof.models.taggers.base import SearchRange
from showerproof.models.taggers.inputs import ImageInputs, TaggerInputs
from showerproof.models.taggers.network import DenseHeadTagger
from showerproof.processors.settings import Measurement

if TYPE_CHECKING:
    import keras

__all__ = ["Cnn"]


class Cnn(DenseHeadTagger):
    """Two unpadded convolutions, each followed by max pooling, and then the dense layers."""

    pinned_keys = {"filters", "kernel"}

    kind: str = "cnn"
    filters: tuple[PositiveInt, PositiveInt] = (96, 32)
    kernel: int = Field(5, ge=1, le=11)
    layers: tuple[PositiveInt, ...] = (350, 400)

    def get_inputs(self) -> TaggerInputs:
        return ImageInputs()

    def check_measurement(self, measurement: Measurement) -> None:
        if self.get_inputs().get_size(measurement) < (min_pixels := 3 * self.kernel + 1):
            raise InputError(
                f"kernel: two convolutions of {self.kernel} pixels, with pooling, "
                f"need images.pixels to be at least {min_pixels}"
            )

    def build_model(self, shape: tuple[int, ...]) -> "keras.Model":
        import keras

        layers = [keras.Input(shape)]
        for filter_count in self.filters:
            layers.append(keras.layers.Conv2D(filter_count, self.kernel, activation="relu"))
            layers.append(keras.layers.MaxPooling2D(2))
        head = self.build_head()
        return keras.Sequential([*layers, keras.layers.Flatten(), *head])

    def get_search_space(self) -> dict[str, SearchRange]:
        filters = {f"filters.{index}": SearchRange(16, 128, step=16) for index in range(2)}
        return super().get_search_space() | filters
