"""The formatting of numbers for display."""

import math

__all__ = ["format_interval", "format_number", "format_percentage"]


def format_number(value: float, format_spec: str) -> str:
    """Format `value` by `format_spec` with a Unicode minus sign, or return "n/a" if it is NaN."""
    return "n/a" if math.isnan(value) else format(value, format_spec).replace("-", "\N{MINUS SIGN}")


def format_percentage(fraction: float, is_signed: bool = False, precision: float = math.nan) -> str:
    """Format `fraction` in percent, with a decimal place if it or its `precision` is below 2%."""
    decimal_count = int(abs(fraction if math.isnan(precision) else precision) < 0.02)
    return format_number(fraction, f"{'+' * is_signed}z,.{decimal_count}%")


def format_interval(low: float, high: float, is_signed: bool = True) -> str:
    """Format the limits of an interval in percent."""
    if math.isnan(low + high):
        return "no interval"
    # A limit must not be rounded to zero, which would hide whether the interval contains it.
    precision = min((high - low) / 2, 4 * abs(low), 4 * abs(high))
    first, second = (format_percentage(x, is_signed, precision) for x in (low, high))
    return f"{first.removesuffix('%')} to {second}"
