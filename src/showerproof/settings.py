"""The base class and field types common to all sections of a study."""

import math
import re
from collections.abc import Iterable
from typing import Annotated, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from showerproof.spelling import suggest_name

__all__ = ["Line", "Name", "Range", "Settings", "Window"]


class Settings(BaseModel):
    """An immutable section of a study. Unknown keys are validation errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    pinned_keys: ClassVar[set[str]] = set()
    """Keys that are in the identity even at their defaults, besides those of the base classes."""
    excluded_keys: ClassVar[set[str]] = set()
    """Keys that are never in the identity, besides those of the base classes."""

    def get_identity(self) -> dict[str, object]:
        """Return the values that task keys and seeds are computed from, by study-file key.

        An unpinned key is included only if its value differs from the default, so adding a setting
        changes no existing task key or seed. A new setting's default must preserve the behaviour
        without that setting.
        """
        bases, fields = type(self).__mro__, type(self).model_fields
        pinned_keys = {key for base in bases for key in getattr(base, "pinned_keys", ())}
        excluded_keys = {key for base in bases for key in getattr(base, "excluded_keys", ())}
        identity = {}
        for name, field in fields.items():
            key, value = field.alias or name, getattr(self, name)
            is_default = value == field.get_default(call_default_factory=True)
            if key in pinned_keys or not (is_default or key in excluded_keys):
                identity[key] = value
        return identity

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: object) -> object:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggest_name(key, cls.model_fields)}")
        return values

    @field_validator("*", mode="wrap")
    @classmethod
    def _reject_decimal_counts(
        cls, value: object, validate: ValidatorFunctionWrapHandler
    ) -> object:
        """Reject 20.000, which means twenty thousand in many countries. 2e4 is unambiguous."""
        result = validate(value)
        pairs: Iterable[tuple[object, object]] = [(value, result)]
        if isinstance(value, list) and isinstance(result, tuple):
            pairs = zip(value, result, strict=False)
        for raw, number in pairs:
            if type(number) is int and abs(number) < 1000 and "." in str(raw):
                raise ValueError(f"expected a whole number without a decimal point, found {raw}")
        return result


def _fill_missing_edges(window: object) -> object:
    match window:
        case None:
            return 0, math.inf
        case [lower, upper]:
            return 0 if lower is None else lower, math.inf if upper is None else upper
    raise ValueError(f"expected [lower, upper] in GeV, found {window!r}")


def _check_edges(window: tuple[float, float]) -> tuple[float, float]:
    lower, upper = window
    if lower > upper:
        raise ValueError(f"the lower edge {lower:g} is above the upper edge {upper:g}")
    if not 0 <= lower < upper:
        raise ValueError(
            f"[{lower:g}, {upper:g}] is not a valid range: expected 0 <= lower < upper"
        )
    return window


def _fill_missing_limits(limits: object) -> object:
    match limits:
        case [lower, upper]:
            return -math.inf if lower is None else lower, math.inf if upper is None else upper
    raise ValueError(f"expected [lower, upper], found {limits!r}")


def _check_limits(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[0] <= limits[1]:
        raise ValueError(f"the lower edge {limits[0]:g} is above the upper edge {limits[1]:g}")
    return limits


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_]([\w .+-]{0,58}\w)?", name):
        raise ValueError(
            f"{name!r} cannot be a name: use up to 60 letters, digits, spaces and '_.+-', "
            "with a letter or digit at each end"
        )
    return name


def _check_line(line: str) -> str:
    if not line.isprintable():
        raise ValueError(f"{line!r} is not a single line of text")
    return line


Window = Annotated[
    tuple[float, float], BeforeValidator(_fill_missing_edges), AfterValidator(_check_edges)
]
"""A closed interval in GeV. `null`, for one edge or for the whole interval, means no limit."""

Range = Annotated[
    tuple[float, float], BeforeValidator(_fill_missing_limits), AfterValidator(_check_limits)
]
"""A closed interval of any observable. `null` for an edge means no limit."""

Name = Annotated[str, AfterValidator(_check_name)]
"""The name of a shower or model: safe as a file name, a ROOT key, a CSV cell and a plot label."""

Line = Annotated[str, AfterValidator(_check_line)]
"""Text that occupies exactly one line of a generator card or a job script."""
