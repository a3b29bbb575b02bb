"""Boosted decision trees."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from showerproof.jets.settings import PAPER_FEATURES
from showerproof.models.algorithms.settings import BoostingSettings
from showerproof.models.taggers.base import ObservableTagger, SearchRange, get_learning_rate_range
from showerproof.models.taggers.inputs import ObservableNames

if TYPE_CHECKING:
    from showerproof.models.algorithms.training_set import FittedTagger, TrainingSet

__all__ = ["Bdt", "WideBdt"]

_WIDE_FEATURES = (
    *(*PAPER_FEATURES, "pt", "tau32", "tau1..5_b0.5", "tau1..5_b1", "tau1..5_b2", "primary2..4_b1"),
    *("e2_b0.5", "e2_b1", "e2_b2", "c2_b0.5", "d2_b0.5", "sd_mass", "sd_z", "sd_delta"),
    *("n_constituents", "n_charged", "ptd", "n_emissions", "n_emissions_kt1", "n_emissions_kt5"),
    *("lund_kt1..3", "lund_z1..3", "lund_delta1..3", "lund_outer"),
)


class Bdt(BoostingSettings, ObservableTagger):
    """The paper's trees on its six features."""

    standardises_inputs = False

    kind: str = "bdt"

    def fit(self, training_set: "TrainingSet", seed: int) -> "FittedTagger":
        from showerproof.models.algorithms.boosting import convert_to_forest, fit_classifier

        return convert_to_forest(fit_classifier(self, training_set, seed))

    def load(self, directory: Path) -> "FittedTagger":
        from showerproof.models.algorithms.forest import Forest

        return Forest.load(directory)

    def get_search_space(self) -> dict[str, SearchRange]:
        return {
            "learning_rate": get_learning_rate_range(self.learning_rate),
            "depth": SearchRange(2, 10, step=1),
            "min_leaf": SearchRange(0.001, 0.1, sampling="log"),
            "feature_share": SearchRange(0.2, 1),
        }


class WideBdt(Bdt):
    """Trees on subjettiness, correlators, soft drop, multiplicities and the Lund plane."""

    kind: str = "wide-bdt"
    inputs: ObservableNames = Field(_WIDE_FEATURES, validate_default=True)
    learning_rate: float = Field(0.04, gt=0, le=1)
    feature_share: float = Field(0.3, gt=0, le=1)
