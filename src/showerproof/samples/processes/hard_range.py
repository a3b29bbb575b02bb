"""The pT range and the seeding of a stream of hard events."""

from typing import NamedTuple

__all__ = ["BIAS_POWER", "SEED_BLOCK_SIZE", "HardRange"]

BIAS_POWER = 4
"""The acceptance scales as about pT^8, and the optimal bias is its square root."""
SEED_BLOCK_SIZE = 50
"""The number of hard events between reseedings. A shard can start at any multiple of it."""


class HardRange(NamedTuple):
    """The pT range of the hard process, in GeV.

    Below `bias_reference_pt`, events are sampled less often and have weights above 1.
    """

    lower: float
    bias_reference_pt: float
    upper: float

    @property
    def is_biased(self) -> bool:
        """Whether part of the range is below `bias_reference_pt`."""
        return self.bias_reference_pt > self.lower
