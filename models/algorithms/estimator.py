"""Training and storage of a user's scikit-learn estimator."""

import pickle
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from showerproof.models.algorithms.external import ExternalModel, flatten_inputs
from showerproof.models.algorithms.training_set import TrainingSet
from showerproof.user_code.execution import load_user_code, run_user_code

__all__ = ["FittedEstimator", "fit_estimator"]

_FILE = "estimator.pickle"


class FittedEstimator(ExternalModel):
    """An estimator that is stored as a pickle."""

    @classmethod
    def load(cls, directory: Path, reference: str) -> Self:
        """Unpickle the estimator, after importing the module that may define its classes."""
        stored = (directory / _FILE).read_bytes()
        with run_user_code(reference):
            load_user_code(reference)
            return cls(pickle.loads(stored), reference)

    def save(self, directory: Path) -> None:
        """Pickle the estimator."""
        assert self.reference
        with run_user_code(self.reference, traces_calls=False):
            pickled = cloudpickle.dumps(self.model)
        (directory / _FILE).write_bytes(pickled)


def fit_estimator(estimator: Any, training_set: TrainingSet, seed: int) -> None:
    """Seed and fit. An estimator without `sample_weight` gets jets repeated by their weights."""
    seed_names = [name for name in estimator.get_params() if name.endswith("random_state")]
    estimator.set_params(**dict.fromkeys(seed_names, seed))
    # Some estimators depend on the order of the jets, which are sorted by class.
    jets = training_set.take(np.random.default_rng(seed).permutation(len(training_set.weight)))
    if keyword := _find_weight_keyword(estimator):
        estimator.fit(flatten_inputs(jets.inputs), jets.is_signal * 1, **{keyword: jets.weight})
    else:
        copy_counts = np.diff(np.round(np.cumsum(jets.weight)), prepend=0).astype(np.int64)
        jets = jets.take(np.repeat(np.arange(len(copy_counts)), copy_counts))
        estimator.fit(flatten_inputs(jets.inputs), jets.is_signal * 1)


def _find_weight_keyword(estimator: Any) -> str | None:
    if isinstance(estimator, Pipeline):
        name, last_step = estimator.steps[-1]
        return (keyword := _find_weight_keyword(last_step)) and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
