"""Fitting, saving and loading a tagger of any kind."""

import json
from pathlib import Path
from typing import NamedTuple

from showerproof.arrays import Floats
from showerproof.models.algorithms.training_set import FittedTagger, Inputs, TrainingSet
from showerproof.models.taggers.base import Tagger

__all__ = ["FORMAT_VERSION", "TAGGER_FILE", "fit_tagger", "load_tagger"]

TAGGER_FILE = "tagger.json"

FORMAT_VERSION = 1


class _TransformingTagger(NamedTuple):
    """A fitted tagger that applies its settings' transform to its inputs."""

    tagger: Tagger
    fitted: FittedTagger

    def score(self, inputs: Inputs) -> Floats:
        return self.fitted.score(self.tagger.transform_inputs(inputs))

    def save(self, directory: Path) -> None:
        self.fitted.save(directory)
        description = {"format": FORMAT_VERSION, "settings": self.tagger.model_dump()}
        (directory / TAGGER_FILE).write_text(json.dumps(description, indent=2))


def fit_tagger(tagger: Tagger, training_set: TrainingSet, seed: int) -> FittedTagger:
    """Train a tagger. The result's `save` also writes the settings, for `load`."""
    transformed = training_set._replace(inputs=tagger.transform_inputs(training_set.inputs))
    return _TransformingTagger(tagger, tagger.fit(transformed, seed))


def load_tagger(tagger: Tagger, directory: Path) -> FittedTagger:
    """Load a fit whose settings are known."""
    return _TransformingTagger(tagger, tagger.load(directory))
