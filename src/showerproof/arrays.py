"""Array type aliases, and the layout of ragged arrays and image arrays."""

import math

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Floats",
    "Ints",
    "Mask",
    "compute_image_shape",
    "compute_offsets",
    "compute_parent_indices",
]

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Mask = NDArray[np.bool_]


def compute_offsets(counts: Ints) -> Ints:
    """Return the start index of each list of a ragged array, then the end index of the last list.

    >>> compute_offsets(np.array([2, 0, 3])).tolist()
    [0, 2, 2, 5]
    """
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def compute_parent_indices(offsets: Ints) -> Ints:
    """Return the list index of each entry of a ragged array.

    >>> compute_parent_indices(np.array([0, 2, 2, 5])).tolist()
    [0, 0, 2, 2, 2]
    """
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def compute_image_shape(flattened_size: int) -> tuple[int, int, int]:
    """Return the shape of a square three-channel image with `flattened_size` values."""
    pixels_per_side = math.isqrt(flattened_size // 3)
    return pixels_per_side, pixels_per_side, 3
