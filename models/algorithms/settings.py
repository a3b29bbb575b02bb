"""The settings of the training algorithms. This module imports no training library."""

from typing import Literal

from pydantic import Field, PositiveInt

from showerproof.settings import Settings

__all__ = [
    "Activation",
    "BoostingSettings",
    "InputTransform",
    "NetworkSettings",
    "Precision",
    "format_class",
]

InputTransform = Literal["log2", "log", "linear", "ratio"]
Activation = Literal["none", "softmax", "sigmoid"]
Precision = Literal["auto", "float32", "bfloat16"]


class BoostingSettings(Settings):
    """How boosted trees are fitted. Only the `exact` algorithm uses `min_split`."""

    pinned_keys = {
        *("algorithm", "trees", "depth", "learning_rate"),
        *("min_split", "min_leaf", "feature_share", "patience"),
    }

    algorithm: Literal["histogram", "exact"] = "histogram"
    trees: int = Field(1400, ge=1, le=100_000)
    depth: int = Field(5, ge=1, le=30)
    learning_rate: float = Field(0.02, gt=0, le=1)
    min_split: float = Field(0.05, gt=0, le=1)
    """The smallest fraction of the jets that a node must contain to be split."""
    min_leaf: float = Field(0.01, gt=0, lt=0.5)
    feature_share: float = Field(1.0, gt=0, le=1)
    """The fraction of the inputs that each split may choose from."""
    patience: PositiveInt | None = 50
    """Trees without improvement on the validation set before stopping. None fits them all."""


class NetworkSettings(Settings):
    """How a network is trained. The defaults suit samples of any size; see the `paper` preset."""

    pinned_keys = {
        *("optimiser", "learning_rate", "decay", "batch_size", "epochs"),
        *("patience", "min_gain", "averaging", "precision"),
    }

    optimiser: Literal["adam", "adadelta"] = "adam"
    learning_rate: float = Field(1e-3, gt=0)
    decay: float = Field(0.5, gt=0, le=1)
    """The factor on the learning rate after every second epoch without improvement."""
    batch_size: int = Field(128, ge=1, le=65_536)
    epochs: int = Field(100, ge=1, le=10_000)
    patience: PositiveInt = 5
    """Epochs without improvement on the validation set before stopping at the best one."""
    min_gain: float = Field(0.0, ge=0, le=1)
    """The smallest decrease in cross-entropy that counts as an improvement."""
    averaging: bool = True
    """Whether an epoch is evaluated and kept with its mean weights, not its final weights."""
    precision: Precision = "auto"
    """The precision of training. `auto` is bfloat16 where the hardware supports it."""


def format_class(label: object) -> str:
    """Return the text by which a class label is compared, which is the same for 1 and 1.0."""
    return str(label).removesuffix(".0")
