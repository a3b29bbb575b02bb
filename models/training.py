"""Building the training set of one fit from jet tables."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.errors import InputError
from showerproof.models.algorithms.training_set import TrainingSet
from showerproof.models.folds import Fold, Population
from showerproof.models.taggers.base import Tagger
from showerproof.models.weights import compute_effective_size, resample_negative_weights
from showerproof.processors.jet_table import iter_selected_rows, read_sample_columns, stack_columns
from showerproof.processors.settings import Measurement
from showerproof.samples.labels import LABELS, Label

__all__ = ["TableFiles", "TooFewJetsError", "load_test_set", "load_training_set", "read_population"]

_MIN_TRAINING_JETS = 4
_MAX_OUTLIER_FACTOR = 1e4
"""The distance from the median, in units of the range that contains 96% of the values."""

TableFiles = Mapping[Label, Sequence[Path]]
"""The jet tables of one shower."""


class TooFewJetsError(InputError):
    """A fold leaves too few jets to train on."""


def load_training_set(
    tagger: Tagger,
    measurement: Measurement,
    sources: Sequence[TableFiles],
    fold: Fold,
    size_limits: Mapping[Label, float],
) -> tuple[TrainingSet, dict[Label, float]]:
    """Return the training jets of `sources` in `fold`, up to any limits, and their effective sizes.

    Each class of each source has the same total weight.
    """
    parts, effective_sizes = [], {}
    for label in LABELS:
        populations = [read_population(files[label]) for files in sources]
        selections = fold.get_training_indices(populations, size_limits.get(label, math.inf), label)
        weights = []
        for files, population, indices in zip(sources, populations, selections, strict=True):
            weights.append(_normalise_weights(population.weight[indices], label))
            weight = _remove_negative_weights(tagger, files[label], indices, weights[-1])
            for table in iter_selected_rows(files[label], tagger.get_inputs().columns, indices):
                table_weight, weight = np.split(weight, [len(table)])
                inputs = tagger.get_inputs().build_array(table, measurement)
                is_signal = np.full(len(table), label == "signal")
                parts.append(TrainingSet(inputs, is_signal, table_weight))
        effective_sizes[label] = compute_effective_size(np.concatenate(weights))
    training_set = TrainingSet.concatenate(parts)
    for index, name in enumerate(tagger.get_inputs().observables):
        if tagger.standardises_inputs and name in measurement.own:
            inputs = training_set.inputs
            _check_outliers(name, inputs[:, index], tagger.transform_inputs(inputs)[:, index])
    normalised = training_set._replace(weight=training_set.weight / training_set.weight.mean())
    return normalised, effective_sizes


def load_test_set(
    tagger: Tagger, measurement: Measurement, files: TableFiles, fold: Fold
) -> TrainingSet:
    """Return the test jets of one shower in `fold`, with their signed weights."""
    columns = [*tagger.get_inputs().columns, *Population._fields]
    parts = []
    for label in LABELS:
        table = read_sample_columns(files[label], columns)
        table = table.take(fold.get_test_indices(table["hard_event"].to_numpy(), label))
        inputs = tagger.get_inputs().build_array(table, measurement)
        is_signal = np.full(len(table), label == "signal")
        parts.append(TrainingSet(inputs, is_signal, table["weight"].to_numpy()))
    return TrainingSet.concatenate(parts)


def _check_outliers(name: str, values: Floats, inputs: Floats) -> None:
    """Raise `InputError` if a few `inputs` would standardise all others to nearly one number."""
    lower, median, upper = np.quantile(inputs, [0.02, 0.5, 0.98], method="nearest")
    distances = np.abs(inputs - median)
    if distances.max() / _MAX_OUTLIER_FACTOR > ((upper - lower) or _MAX_OUTLIER_FACTOR):
        raise InputError(
            f"the observable {name} has the value {values[distances.argmax()]:.3g}, far from its "
            f"median of {np.median(values):.3g}. This model standardises its inputs, so it would "
            "not resolve the other values. Return a value within their range"
        )


def read_population(files: Sequence[Path]) -> Population:
    """Return the hard-event IDs and weights of one sample."""
    table = read_sample_columns(files, Population._fields)
    return Population(*(column.to_numpy() for column in table.columns))


def _normalise_weights(weight: Floats, label: Label) -> Floats:
    if len(weight) < _MIN_TRAINING_JETS or weight.sum() <= 0:
        raise TooFewJetsError(
            f"too few {label} jets to train on ({len(weight)}); raise jets_per_class"
        )
    return np.asarray(weight / weight.sum())


def _remove_negative_weights(
    tagger: Tagger, files: Sequence[Path], indices: Ints, weight: Floats
) -> Floats:
    if (weight >= 0).all():
        return weight
    names = tagger.get_inputs().resampling_observables
    table = read_sample_columns(files, names).take(indices)
    return resample_negative_weights(weight, stack_columns(table, names))
