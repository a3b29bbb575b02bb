"""The transforms that a tagger's `form` applies to its observables."""

import numpy as np

from showerproof.arrays import Floats
from showerproof.errors import InputError
from showerproof.models.algorithms.settings import InputTransform

__all__ = ["transform_inputs"]

_LOG_FLOOR = 1e-8
"""Replaces zero, the value for a jet with too few emissions or constituents, in a logarithm."""


def transform_inputs(values: Floats, transform: InputTransform) -> Floats:
    """Return the columns unchanged, their ln, their ln^2, or each divided by the previous one.

    >>> transform_inputs(np.array([[0.5, 0.1, 0.0, 0.0]]), "ratio").tolist()
    [[0.5, 0.2, 0.0, 0.0]]
    """
    if transform == "linear":
        return values
    if transform == "ratio":
        denominators = np.column_stack([np.ones(len(values)), values[:, :-1]])
        return np.divide(
            values, denominators, out=np.zeros_like(denominators), where=denominators != 0
        )
    if (values < 0).any():
        raise InputError(f"the form {transform!r} needs non-negative inputs")
    logs = np.log(np.where(values == 0, _LOG_FLOOR, values))
    return logs if transform == "log" else logs**2
