"""The index of an event in the errors of parsers."""

from collections.abc import Iterator
from contextlib import contextmanager

from showerproof.errors import InputError

__all__ = ["add_event_to_errors"]


@contextmanager
def add_event_to_errors(event_index: int, format_name: str) -> Iterator[None]:
    """Re-raise an error in the text or the content of an event as `InputError` with its index."""
    try:
        yield
    except (InputError, ValueError, IndexError) as error:
        cause = error if isinstance(error, InputError) else f"the event is not valid {format_name}"
        raise InputError(f"event {event_index}: {cause}") from error
