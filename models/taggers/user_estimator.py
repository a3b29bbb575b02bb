"""The user's scikit-learn classifier."""

import copy
from pathlib import Path
from typing import TYPE_CHECKING

from showerproof.errors import InputError
from showerproof.models.taggers.base import UserTagger
from showerproof.user_code.execution import load_user_code, run_user_code

if TYPE_CHECKING:
    from showerproof.models.algorithms.training_set import FittedTagger, TrainingSet

__all__ = ["UserEstimator"]


class UserEstimator(UserTagger):
    """The classifier that `factory(**options)` returns."""

    standardises_inputs = False

    kind: str = "sklearn"

    def fit(self, training_set: "TrainingSet", seed: int) -> "FittedTagger":
        from showerproof.models.algorithms.estimator import FittedEstimator, fit_estimator

        with run_user_code(self.factory):
            estimator = load_user_code(self.factory, is_fresh=True)(**self.options)
        if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
            raise InputError(
                f"{self.factory}: expected a scikit-learn estimator, "
                f"found {type(estimator).__name__}"
            )
        with run_user_code(self.factory, traces_calls=False):
            estimator = copy.deepcopy(estimator)  # an installed module may return one object twice
            fit_estimator(estimator, training_set, seed)
        return FittedEstimator(estimator, self.factory)

    def load(self, directory: Path) -> "FittedTagger":
        from showerproof.models.algorithms.estimator import FittedEstimator

        return FittedEstimator.load(directory, self.factory)
