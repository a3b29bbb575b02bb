"""Suggestions for misspelt names."""

import difflib
from collections.abc import Iterable

__all__ = ["suggest_name"]


def suggest_name(name: object, choices: Iterable[str]) -> str:
    """Return an error-message suffix with the closest match to `name`, or else all `choices`.

    >>> suggest_name("vinca", ["simple", "vincia"])
    "did you mean 'vincia'?"
    """
    valid_names = list(choices)
    matches = difflib.get_close_matches(str(name).lower(), valid_names, n=1)
    return f"did you mean {matches[0]!r}?" if matches else f"choose from {', '.join(valid_names)}"
