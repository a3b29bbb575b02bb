"""The inputs that a tagger can declare, and how each is built from a jet table."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, ValidatorFunctionWrapHandler, WrapValidator

from showerproof.jets.settings import PAPER_FEATURES
from showerproof.processors.settings import (
    CLOUD_COLUMNS,
    CONSTITUENT_COLUMNS,
    IMAGE_COLUMNS,
    Measurement,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from showerproof.models.algorithms.training_set import Inputs

__all__ = [
    "ConstituentInputs",
    "ImageInputs",
    "InputSetting",
    "ObservableNames",
    "ParticleInputs",
    "TaggerInputs",
    "parse_inputs",
]


def _expand_ranges(names: tuple[str, ...]) -> tuple[str, ...]:
    """Expand `tau1..3_b1` to tau1_b1, tau2_b1 and tau3_b1."""
    expanded: list[str] = []
    for name in names:
        match = re.fullmatch(r"(\D+)(\d\d?)\.\.(\d\d?)(\D.*)?", name)
        numbers = range(int(match[2]), int(match[3]) + 1) if match else ()
        expanded += [f"{match[1]}{n}{match[4] or ''}" for n in numbers if match] or [name]
    if len(set(expanded)) < len(expanded):
        raise ValueError("an input is listed twice")
    return tuple(expanded)


def _check_input_type(inputs: object, validate: ValidatorFunctionWrapHandler) -> object:
    """Report one error, where pydantic would report one for each member of the union."""
    if not isinstance(inputs, list | tuple) and inputs not in ("images", "particles"):
        raise ValueError(f"expected images, particles or a list of observables, found {inputs!r}")
    return validate(inputs)


ObservableNames = Annotated[
    tuple[str, ...], Field(min_length=1, max_length=200), AfterValidator(_expand_ranges)
]
InputSetting = Annotated[
    ObservableNames | Literal["images", "particles"], WrapValidator(_check_input_type)
]
"""The value of `inputs` for a tagger that accepts every type of input."""


@dataclass(frozen=True)
class TaggerInputs:
    """The columns of the jet table that a tagger reads."""

    columns: tuple[str, ...]
    uses_particles: ClassVar[bool] = False
    uses_constituents: ClassVar[bool] = False

    @property
    def observables(self) -> tuple[str, ...]:
        """The observables that the tagger gets as a flat array."""
        return self.columns

    @property
    def resampling_observables(self) -> tuple[str, ...]:
        """The observables in which negative weights are cancelled against neighbouring jets."""
        return self.observables or PAPER_FEATURES

    def get_size(self, measurement: Measurement) -> int:  # noqa: ARG002
        """Return the number of observables, pixels per side or particles of one jet."""
        return len(self.columns)

    def build_array(self, table: "pa.Table", measurement: Measurement) -> "Inputs":  # noqa: ARG002
        """Return an array with one row for each jet of `table`."""
        from showerproof.processors.jet_table import stack_columns

        return stack_columns(table, self.columns)


@dataclass(frozen=True)
class ImageInputs(TaggerInputs):
    """Jet images, as the rows of a sparse array."""

    columns: tuple[str, ...] = IMAGE_COLUMNS
    observables = ()

    def get_size(self, measurement: Measurement) -> int:
        assert measurement.images
        return measurement.images.pixels

    def build_array(self, table: "pa.Table", measurement: Measurement) -> "Inputs":
        from showerproof.processors.jet_table import read_images

        return read_images(table, self.get_size(measurement))


@dataclass(frozen=True)
class ParticleInputs(TaggerInputs):
    """The features of each jet's hardest constituents, padded with zeros."""

    columns: tuple[str, ...] = (*CLOUD_COLUMNS, "mass")
    observables = ()
    uses_particles = True

    def get_size(self, measurement: Measurement) -> int:
        return measurement.particles

    def build_array(self, table: "pa.Table", measurement: Measurement) -> "Inputs":
        from showerproof.jets.clouds import build_padded_features
        from showerproof.processors.jet_table import read_clouds

        masses = table["mass"].to_numpy()
        return build_padded_features(read_clouds(table), masses, self.get_size(measurement))


@dataclass(frozen=True)
class ConstituentInputs(TaggerInputs):
    """All constituents, as an Awkward array of four-vectors by descending pT."""

    columns: tuple[str, ...] = CONSTITUENT_COLUMNS
    observables = ()
    uses_constituents = True

    def build_array(self, table: "pa.Table", measurement: Measurement) -> "Inputs":  # noqa: ARG002
        from showerproof.jets.user_observables import convert_to_vectors
        from showerproof.processors.jet_table import read_constituents

        return convert_to_vectors(read_constituents(table))


def parse_inputs(setting: InputSetting) -> TaggerInputs:
    """Return the inputs that the value of a study's `inputs` key names."""
    if isinstance(setting, str):
        return ImageInputs() if setting == "images" else ParticleInputs()
    return TaggerInputs(setting)
