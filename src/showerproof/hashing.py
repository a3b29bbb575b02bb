"""Deterministic keys and seeds: identical on every machine and in every run."""

import hashlib
import json
from operator import methodcaller

import numpy as np

from showerproof.arrays import Floats, Ints

__all__ = ["compute_key", "derive_seed", "hash_to_uniform"]


def compute_key(*parts: object) -> str:
    """Hash `parts`, which are JSON values or have `get_identity`, to 16 hexadecimal digits."""
    serialised = json.dumps(parts, sort_keys=True, default=methodcaller("get_identity"))
    return hashlib.sha256(serialised.encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    """Return a positive 31-bit seed derived from the hash of `parts`."""
    return int(compute_key(*parts), 16) % (2**31 - 2) + 1


def hash_to_uniform(ids: Ints, *salt: object) -> Floats:
    """Hash each of `ids` with `salt` to [0, 1), independently of the other ids (SplitMix64)."""
    state = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state += np.uint64(int(compute_key(*salt), 16))
    for shift, multiplier in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(multiplier)
    return np.asarray(((state ^ (state >> np.uint64(31))) >> np.uint64(11)) / 2.0**53)
