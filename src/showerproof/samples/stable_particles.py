"""Which hadrons a sample treats as stable.

Experiments leave K0S and hyperons to the detector simulation, while generators decay them by
default. The choice changes a jet's multiplicities by about as much as the shower model does.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from showerproof.arrays import Ints
from showerproof.errors import InputError

__all__ = ["SpeciesCounts", "check_one_convention", "count_species"]

SpeciesCounts = dict[str, int]
"""The number of stable particles of each group in `_SPECIES`."""

_SPECIES = {"K0S and Lambda": (310, 3122), "K0L": (130,), "pi0": (111,), "pi+-": (211,)}
_ALWAYS_STABLE_PARTNERS = {"K0S and Lambda": "K0L", "pi0": "pi+-"}
"""For each group that may be stable, a group of similar abundance that always is."""
_MIN_PARTNER_COUNT = 10


def count_species(pdg: Ints) -> SpeciesCounts:
    """Count the stable particles from which a sample's convention follows."""
    abs_pdg = np.abs(pdg)
    return {
        name: sum(int(np.count_nonzero(abs_pdg == pdg_id)) for pdg_id in ids)
        for name, ids in _SPECIES.items()
    }


def check_one_convention(counts_by_source: Mapping[str, Sequence[SpeciesCounts]]) -> None:
    """Raise `InputError` if a hadron is stable in one source of events and decayed in another."""
    for name, partner in _ALWAYS_STABLE_PARTNERS.items():
        sources: dict[bool, str] = {}
        for source, parts in counts_by_source.items():
            count, partner_count = (
                sum(part.get(key, 0) for part in parts) for key in (name, partner)
            )
            if partner_count >= _MIN_PARTNER_COUNT:
                sources.setdefault(count > 0.1 * partner_count, source)
        if len(sources) > 1:
            raise InputError(
                f"{name} are stable in {sources[True]}, but decayed in {sources[False]}. That "
                "changes the jets' constituents, and would look like a dependence on the shower. "
                "Use one convention in all samples, as docs/own-samples.md describes"
            )
