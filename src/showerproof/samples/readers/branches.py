"""Branches by name, optionally with an index into their lists, as in `PSWeight[3]`."""

import re

import awkward as ak
import numpy as np

from showerproof.arrays import Floats
from showerproof.errors import InputError

__all__ = ["get_branch_name", "read_branch", "read_event_values"]

_INDEX_PATTERN = re.compile(r"(.+?)\s*\[\s*(\d+)\s*\]")


def get_branch_name(expression: str) -> str:
    """Return the name without its index."""
    match = _INDEX_PATTERN.fullmatch(expression)
    return match[1] if match else expression


def read_branch(rows: ak.Array, expression: str) -> ak.Array:
    """Return a branch, or the entry of each of its innermost lists that the index selects."""
    if not (match := _INDEX_PATTERN.fullmatch(expression)):
        return rows[expression]
    values, index = rows[match[1]], int(match[2])
    if values.ndim < 2:
        raise InputError(f"{expression}: the branch contains numbers, not lists")
    if (length := ak.min(ak.num(values, axis=-1), axis=None)) is not None and length <= index:
        hint = ". NanoAOD has one dummy weight if there are no variations" if length == 1 else ""
        raise InputError(f"{expression}: a list of the branch has the length {length}{hint}")
    return values[..., index]


def read_event_values(rows: ak.Array, expression: str | None, default: float) -> Floats:
    """Return one number for each row, which is `default` if there is no expression."""
    if not expression:
        return np.full(len(rows), default)
    values = read_branch(rows, expression)
    if values.ndim > 1:
        raise InputError(f"the column {expression!r} contains lists; expected one number per row")
    if np.ma.is_masked(array := ak.to_numpy(values)):
        raise InputError(f"the column {expression!r} has missing values")
    return np.asarray(array)
