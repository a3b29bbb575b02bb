"""The record of the events that a generator's early veto has seen."""

from dataclasses import dataclass, field

__all__ = ["VetoRecord"]


@dataclass
class VetoRecord:
    """The indices of vetoed and audited hard events, which a generator adds as it runs."""

    vetoed: set[int] = field(default_factory=set)
    """Events that failed a veto test."""
    audited: set[int] = field(default_factory=set)
    """Events that were completed and yielded regardless of the veto tests."""
