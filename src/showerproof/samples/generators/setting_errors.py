"""The error for a line of a generator's settings, and the reasons that generators share."""

from typing import NoReturn

from showerproof.errors import InputError

__all__ = [
    "DECAYED_PARTICLE_REASON",
    "HARD_PROCESS_REASON",
    "SHOWER_MODEL_REASON",
    "VARIATION_REASON",
    "reject_setting",
]

HARD_PROCESS_REASON = "belongs to the hard process, which is the same in all showers; use `process`"
SHOWER_MODEL_REASON = "changes the shower model, which the key `shower` sets"
VARIATION_REASON = "conflicts with the key `variation`, which changes the same value"
DECAYED_PARTICLE_REASON = "has no effect, because the hard events contain that particle's decay"


def reject_setting(text: str, reason: str) -> NoReturn:
    """Raise `InputError` with the line `text` and `reason`."""
    raise InputError(f"the setting {text!r} {reason}")
