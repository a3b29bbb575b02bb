"""The settings that every shower has, whether it is generated or read from files."""

from typing import NamedTuple

from showerproof.settings import Name, Settings

__all__ = ["DEFAULT_SOURCE", "USER_FILES", "Shower", "ShowerDescription"]

DEFAULT_SOURCE = "generator"
USER_FILES = "Your files"


class ShowerDescription(NamedTuple):
    """A generator and its configuration. Unknown values are empty."""

    program: str
    shower: str = ""
    tune: str = ""
    citations: tuple[str, ...] = ()
    """Keys of the report's bibliography."""
    pdf: str = ""


class Shower(Settings):
    """One source of signal and background events."""

    excluded_keys = {"train", "baseline", "source"}

    train: bool = True
    """False makes the shower a column of the matrices only."""
    baseline: Name | None = None
    """The shower that this one is compared with, by default the nominal one."""
    source: Name | None = DEFAULT_SOURCE
    """The source of uncertainty that this comparison measures, or None for a cross-check."""

    def describe_program(self) -> ShowerDescription:
        """Return the facts about the generator that a note should state."""
        return ShowerDescription(USER_FILES)

    def describe_pdf(self) -> str | None:
        """Return the name of the parton density of the shower and underlying event, if known."""
        return None

    def get_notes(self) -> tuple[str, ...]:
        """Return the sentences that the report must show about this shower."""
        return ()
