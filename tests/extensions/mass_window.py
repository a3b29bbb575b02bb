"""A tagger that the package does not have: the distance from the signal's median mass."""

from typing import NamedTuple

import numpy as np

from showerproof.models.taggers.base import Tagger
from showerproof.models.taggers.inputs import TaggerInputs


class FittedWindow(NamedTuple):
    centre: float

    def score(self, inputs):
        return -np.abs(inputs[:, 0] - self.centre)

    def save(self, directory):
        (directory / "centre.txt").write_text(repr(self.centre))


class MassWindow(Tagger):
    kind: str = "mass-window"

    def get_inputs(self):
        return TaggerInputs(("sd_mass",))

    def fit(self, training_set, _seed):
        return FittedWindow(float(np.median(training_set.inputs[training_set.is_signal])))

    def load(self, directory):
        return FittedWindow(float((directory / "centre.txt").read_text()))
