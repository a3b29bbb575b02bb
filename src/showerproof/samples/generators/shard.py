"""The settings of a shard of generated events."""

from typing import TYPE_CHECKING

from showerproof.jets.settings import CutFunctions, JetDefinition, Selection
from showerproof.samples.detector import Detector
from showerproof.samples.generators.base import Generation, Generator
from showerproof.samples.generators.registry import AnyGenerator
from showerproof.samples.labels import Label
from showerproof.samples.processes.hard_source import HardSource
from showerproof.samples.processes.registry import AnyProcess

if TYPE_CHECKING:
    from showerproof.samples.processes.lhe_store import LheStream

__all__ = ["ShardSettings", "find_unvalidated_veto_condition"]

_MAX_VETO_ENERGY = 14_000
_MAX_VETO_RADIUS = 1.0


class ShardSettings(CutFunctions):
    """All settings that determine a sample's events, except their indices in its stream."""

    pinned_keys = {"seed", "label", "process", "shower", "jets", "selection", "generation"}

    seed: int
    label: Label
    process: AnyProcess
    shower: AnyGenerator
    jets: JetDefinition
    selection: Selection
    generation: Generation
    labels_flavour: bool = False
    detector: Detector | None = None

    def create_hard_source(self, lhe_stream: "LheStream | None") -> HardSource:
        """Return the sample's stream of hard events."""
        return HardSource(self.process, self.label, self.seed, self.selection, lhe_stream)


def find_unvalidated_veto_condition(
    generator: Generator, jets: JetDefinition, collision_energy: float, has_detector: bool
) -> str | None:
    """Return what puts a sample outside the range in which the early veto's losses are measured.

    The veto's margins for the underlying event are constants, which other conditions may exceed.
    """
    if has_detector:
        return "a detector"
    if collision_energy > _MAX_VETO_ENERGY:
        return f"energies above {_MAX_VETO_ENERGY:,} GeV"
    if jets.radius > _MAX_VETO_RADIUS:
        return f"radii above {_MAX_VETO_RADIUS}"
    return generator.find_unvalidated_setting()
