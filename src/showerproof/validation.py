"""Validation of settings, with errors that name the source, the key and the cause."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from showerproof.errors import InputError
from showerproof.settings import Settings

__all__ = ["merge_settings", "validate_settings"]

S = TypeVar("S", bound=Settings)


def validate_settings(
    settings_class: type[S],
    values: Mapping[str, Any],
    source: str,
    directory: Path = Path(),
    checks_files: bool = True,
) -> S:
    """Return the validated settings, or raise `InputError` with a line for each error.

    Files are resolved relative to `directory`. Without `checks_files`, they need not exist.
    """
    try:
        context = {"directory": directory, "checks_files": checks_files}
        return settings_class.model_validate(values, context=context)
    except ValidationError as error:
        errors = error.errors()
        # An invalid entry also leaves its list too short, which is not a second error.
        causes = [details for details in errors if details["type"] != "too_short"] or errors
        lines = (f"{source}: {_describe_error(details)}" for details in causes[:10])
        raise InputError("\n".join(lines)) from error


def merge_settings(values: object, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of the mapping `values` with the nested `changes` applied."""
    merged = dict(values) if isinstance(values, dict) else {}
    for key, value in changes.items():
        merged[key] = merge_settings(merged.get(key), value) if isinstance(value, dict) else value
    return merged


def _describe_error(details: ErrorDetails) -> str:
    key_path = ".".join(str(part) for part in details["loc"] if part != "[key]")
    if details["type"] == "value_error":
        cause = str(details["ctx"]["error"])
    elif details["type"] == "missing":
        cause = "this key is required"
    elif details["type"] in ("model_type", "dict_type"):
        cause = f"expected `key: value` settings, found {reprlib.repr(details['input'])}"
    else:
        expected = details["msg"].removeprefix("Input ").split(", unable")[0]
        cause = f"{expected}, found {reprlib.repr(details['input'])}"
    return f"{key_path}: {cause}" if key_path else cause
