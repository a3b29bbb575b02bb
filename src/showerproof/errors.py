"""User-facing exceptions."""

from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["InputError", "ShowerproofError", "WorkError", "add_path_to_errors", "summarise_error"]


class ShowerproofError(Exception):
    """An error whose message gives its location and cause, so that no traceback is needed."""

    exit_code = 1


class InputError(ShowerproofError):
    """The study or an input file is invalid. A retry with the same input fails again."""

    exit_code = 2


class WorkError(ShowerproofError):
    """Execution failed although the study is valid. The results of completed tasks are kept."""


@contextmanager
def add_path_to_errors(path: str) -> Iterator[None]:
    """Re-raise any exception as an `InputError` whose message starts with `path`.

    All exception types are caught, because each library raises its own for a corrupt file.
    """
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:
        raise InputError(f"{path}: cannot read the file: {summarise_error(error)}") from error


def summarise_error(error: Exception) -> str:
    """Return the first line of the message of `error`, or its type name if it has no message."""
    message = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return message.split("\n")[0]
