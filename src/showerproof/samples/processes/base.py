"""The interface of every hard process."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

from pydantic import Field, model_validator

from showerproof.errors import InputError
from showerproof.file_lists import FileList
from showerproof.hashing import derive_seed
from showerproof.jets.settings import PAPER_FEATURES, JetDefinition, Selection
from showerproof.samples.hard_events import HardEvents
from showerproof.samples.labels import Label
from showerproof.samples.processes.hard_range import HardRange
from showerproof.settings import Settings, Window

__all__ = ["Process"]

_MIN_HARD_PT = 10.0


class Process(Settings):
    """The settings of a signal and a background process, common to all generated showers.

    If `pt` is not set, the range of transverse momentum is derived from the selection.
    """

    pinned_keys = {"name", "energy", "pt", "signal", "background"}
    version: ClassVar[int] = 1
    """Raise this when a change of code changes this process's events."""
    class_names: ClassVar[Mapping[Label, str]]
    """The names of the two classes in figures."""
    resonance: ClassVar[int | None] = None
    """The PDG ID of the particle that signal jets are matched to by default."""
    default_jets: ClassVar[JetDefinition] = JetDefinition()
    default_selection: ClassVar[Selection] = Selection()
    features: ClassVar[tuple[str, ...]] = PAPER_FEATURES
    """The default inputs of the models that train on observables."""
    histogram_ranges: ClassVar[Mapping[str, tuple[float, float]]] = {}
    labels_flavour: ClassVar[bool] = False
    """Whether jets get their flavour even without truth matching."""

    name: str
    energy: float = Field(14_000.0, ge=1_000, le=100_000)
    pt: Window | None = None
    signal: FileList = ()
    """LHE files, which replace the built-in process."""
    background: FileList = ()

    @model_validator(mode="after")
    def _check_lhe_files(self) -> Self:
        if bool(self.signal) != bool(self.background):
            raise ValueError("LHE files must be listed for both signal and background")
        if duplicates := set(self.signal) & set(self.background):
            raise ValueError(f"{min(duplicates)} is listed twice, once in each class")
        return self

    @abstractmethod
    def get_pythia_settings(self, label: Label) -> Sequence[str]:
        """Return the lines that select the process and the decays of one class in Pythia."""

    def compute_hard_range(self, selection: Selection) -> HardRange:
        """Return `pt` without bias if it is set, else a range with nearly all selected jets.

        Initial-state radiation can raise a jet's pT far above the hard pT, so the default range
        starts at half the lower edge of `selection.pt`. Events at such low pT are frequent and
        rarely selected, so the sampling is biased against them.
        """
        lower, upper = self.pt or selection.pt
        hard_range = HardRange(lower, lower, upper)
        if not self.pt:
            hard_range = HardRange(0.5 * lower, 0.85 * lower, 1.5 * upper)
        if not _MIN_HARD_PT <= hard_range.lower < 0.4 * self.energy:
            raise InputError(
                f"{'process.pt' if self.pt else 'selection.pt'}: the minimum pT of the hard "
                f"process would be {hard_range.lower:g} GeV; it must be between {_MIN_HARD_PT:g} "
                f"and {0.4 * self.energy:g} GeV"
            )
        return hard_range

    def generate_events(
        self, hard_range: HardRange, label: Label, seed: int, event_indices: range
    ) -> HardEvents:
        """Return the events at `event_indices` of the class's stream, whatever ran before."""
        from showerproof.samples.processes.pythia_events import generate_hard_events

        stream_seed = derive_seed(seed, "hard events", label)
        settings = self.get_pythia_settings(label)
        return generate_hard_events(settings, self.energy, hard_range, stream_seed, event_indices)
