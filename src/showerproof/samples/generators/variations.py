"""The variations of a shower, and the size that all generators give them.

"Up" always means more radiation, and therefore a lower renormalisation scale.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

__all__ = ["Variation", "VariationName", "describe_tune", "parse_variation"]

VariationName = Literal["fsr-up", "fsr-down", "isr-up", "isr-down", "ue-up", "ue-down"]

_SCALE_FACTOR = 2.0


class Variation(NamedTuple):
    """A change of the final-state or initial-state radiation, or of the underlying event."""

    component: str
    sign: int
    """+1 for up and -1 for down."""

    @property
    def scale_factor(self) -> float:
        """The factor on the renormalisation scale of the component's coupling."""
        return float(_SCALE_FACTOR**-self.sign)


def parse_variation(name: VariationName | None) -> Variation | None:
    """Return the variation that a shower's key `variation` names, if any."""
    if name is None:
        return None
    component, _, direction = name.partition("-")
    return Variation(component, 1 if direction == "up" else -1)


def describe_tune(tune: str, settings: Sequence[str], name: VariationName | None) -> str:
    """Return a shower's entry in the report's table of generators."""
    parts, variation = [tune, *settings], parse_variation(name)
    if variation and variation.component == "ue":
        parts.append(f"underlying event shifted as in A14 Var1{'+' if variation.sign > 0 else '-'}")
    elif variation:
        component, factor = variation.component.upper(), variation.scale_factor
        parts.append(f"{component} renormalisation scale times {factor:g}")
    return "; ".join(parts)
