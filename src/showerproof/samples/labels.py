"""The two class labels of jets."""

from typing import Literal, get_args

__all__ = ["LABELS", "Label"]


Label = Literal["signal", "background"]


LABELS: tuple[Label, ...] = get_args(Label)
