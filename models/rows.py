"""The rows and columns of a study's matrices, and the fits behind each cell."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

from showerproof.hashing import derive_seed
from showerproof.models.folds import REPLICA_COUNT, Fold
from showerproof.models.taggers.base import Tagger
from showerproof.settings import Settings

__all__ = [
    "EQUAL_SIZE",
    "FIXED",
    "LEADING_LOG",
    "MatrixLayout",
    "MixedRow",
    "TrainingSpec",
    "plan_trainings",
]

MixedRow = Literal["all-showers", "all-but-tested"]

# The rows of a matrix that are not showers.
_ALL_SHOWERS, _ALL_BUT_TESTED = "all-showers", "all-but-tested"
LEADING_LOG, FIXED = "leading-log", "fixed"

EQUAL_SIZE = "equal"
"""The variant of a training that has only as many effective jets as the smallest shower."""


class TrainingSpec(NamedTuple):
    """One set of fits of a model: the same training showers, in every fold."""

    model: str
    row: str
    sources: tuple[str, ...]
    """The training showers. The rows `fixed` and `leading-log` have none."""
    column: str | None = None
    """The one test shower that these fits serve, or None for the whole row."""
    has_replicas: bool = False

    @property
    def title(self) -> str:
        """The row's name, made specific if the row has other fits for each column."""
        return f"all-but-{self.column}" if self.column else self.row


class MatrixLayout(Settings):
    """The cells of a study's matrices, and how the jets are split into folds."""

    showers: tuple[str, ...]
    """The columns."""
    training_showers: tuple[str, ...]
    trainings: tuple[TrainingSpec, ...]
    reference_models: dict[str, str | None]
    """For each model, the model whose matched trainings its rows are compared with."""
    seed: int
    fold_count: int
    replica_repeats: int
    tuned_on: float
    """The fraction of hard events that some model was tuned on, which no result includes."""

    def get_folds(self) -> dict[str, Fold]:
        """Return the folds of the cross-validation, by name."""
        count = self.fold_count
        return {f"fold{index}of{count}": Fold(index, count, self.seed) for index in range(count)}

    def get_replicas(self) -> dict[str, Fold]:
        """Return the folds of the replicas, by name: `REPLICA_COUNT` for each repeat."""
        return {
            f"third{repeat}.{index}": Fold(
                index, REPLICA_COUNT, derive_seed(self.seed, "thirds", repeat), is_replica=True
            )
            for repeat in range(self.replica_repeats)
            for index in range(REPLICA_COUNT)
        }

    def get_trainings(self, model: str) -> list[TrainingSpec]:
        """Return the trainings of one model."""
        return [training for training in self.trainings if training.model == model]

    def count_fits(self, model: str) -> tuple[int, int]:
        """Return the number of a trained model's fits in its matrix, and of their replicas."""
        trainings = self.get_trainings(model)
        replica_count = len(self.get_replicas()) * sum(t.has_replicas for t in trainings)
        return len(trainings) * self.fold_count, replica_count

    def get_columns(self, training: TrainingSpec) -> Sequence[str]:
        """Return the test showers that a training serves."""
        return [training.column] if training.column else self.showers

    def get_rows(self, model: str) -> list[str]:
        """Return the rows of one model's matrix."""
        return list(dict.fromkeys(training.row for training in self.get_trainings(model)))

    def find_training(self, model: str, row: str, column: str) -> TrainingSpec:
        """Return the training behind one cell."""
        trainings = self.get_trainings(model)
        return next(t for t in trainings if t.row == row and t.column in (None, column))

    def get_nominal_row(self, model: str, nominal: str) -> str:
        """Return the row whose uncertainties are quoted."""
        return FIXED if FIXED in self.get_rows(model) else nominal

    def get_score_column(self, training: TrainingSpec, variant: str | None = None) -> str:
        """Return the score column of a training, or of its `EQUAL_SIZE` or replica variant."""
        name = f"training{self.get_trainings(training.model).index(training)}"
        return f"{name}-{variant}" if variant else name


def plan_trainings(
    models: Mapping[str, Tagger],
    showers: Sequence[str],
    training_showers: tuple[str, ...],
    mixed_rows: Sequence[MixedRow],
) -> Iterator[TrainingSpec]:
    """Yield the trainings of all models. Those that are compared with another have replicas."""
    reference_models = {tagger.reference_model for tagger in models.values()}
    for model, tagger in models.items():
        if not tagger.trains:
            yield TrainingSpec(model, FIXED, (), has_replicas=True)
            continue
        is_compared = len(training_showers) > 1 or model in reference_models
        create_spec = partial(
            TrainingSpec, model, has_replicas=is_compared or bool(tagger.leading_log_coupling)
        )
        yield from (create_spec(shower, (shower,)) for shower in training_showers)
        if _ALL_SHOWERS in mixed_rows:
            yield create_spec(_ALL_SHOWERS, training_showers)
        for shower in showers if _ALL_BUT_TESTED in mixed_rows else ():
            others = tuple(name for name in training_showers if name != shower)
            yield create_spec(_ALL_BUT_TESTED, others, shower)
        if tagger.leading_log_coupling:
            yield create_spec(LEADING_LOG, ())
