"""What the processes with two boosted, hadronically decaying resonances have in common."""

import math
from collections.abc import Sequence
from typing import ClassVar

from showerproof.jets.settings import JetDefinition, Selection
from showerproof.samples.labels import Label
from showerproof.samples.processes.base import Process

__all__ = ["BoostedPair"]


class BoostedPair(Process):
    """A pair of resonances against QCD dijets, with the jets that most public taggers expect."""

    default_jets = JetDefinition(radius=0.8)
    default_selection = Selection(pt=(500, 1000), mass=(0, math.inf), b_hadrons=0, max_rapidity=2)
    features: ClassVar[tuple[str, ...]] = "sd_mass", "mass", "tau21", "d2_b1", "c2_b1", "n_charged"
    histogram_ranges = {"mass": (0, 300), "sd_mass": (0, 300)}
    labels_flavour = True
    signal_settings: ClassVar[tuple[str, ...]]

    def get_pythia_settings(self, label: Label) -> Sequence[str]:
        return self.signal_settings if label == "signal" else ("HardQCD:all = on",)
