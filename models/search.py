"""KerasTuner's Bayesian search, as a function from the completed trials to the next ones."""

import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import keras_tuner

from showerproof.models.taggers.base import Tagger

__all__ = ["Changes", "propose_trials"]

Changes = dict[str, Any]
"""Settings that replace those of a tagger."""

_RANDOM_TRIAL_COUNT = 8


def propose_trials(
    tagger: Tagger, history: Sequence[tuple[Changes, float]], trial_count: int, seed: int
) -> list[Changes]:
    """Return settings to try in parallel, given the settings and AUC of each completed trial."""
    oracle = keras_tuner.oracles.BayesianOptimizationOracle(
        keras_tuner.Objective("auc", "max"), None, hyperparameters=_build_space(tagger), seed=seed
    )
    with tempfile.TemporaryDirectory() as scratch:
        keras_tuner.Tuner(oracle, lambda _: None, directory=scratch)  # sets the oracle's directory
        oracle.num_initial_points = sys.maxsize  # replaying the history needs no surrogate model
        for changes, auc in history:
            trial = oracle.create_trial("past")
            trial.hyperparameters.values = _flatten_lists(changes)
            oracle.update_trial(trial.trial_id, {"auc": auc})
            trial.status = keras_tuner.engine.trial.TrialStatus.COMPLETED
            oracle.end_trial(trial)
        oracle.num_initial_points = _RANDOM_TRIAL_COUNT
        trials = (oracle.create_trial(f"next{index}") for index in range(trial_count))
        return [_restore_lists(trial.hyperparameters.values) for trial in trials]


def _build_space(tagger: Tagger) -> keras_tuner.HyperParameters:
    space = keras_tuner.HyperParameters()
    for name, (lower, upper, step, sampling) in tagger.get_search_space().items():
        add_parameter = space.Int if step else space.Float
        add_parameter(name, lower, upper, step=step, sampling=sampling)
    return space


def _restore_lists(values: Changes) -> Changes:
    """Join `layers.0` and `layers.1` into the list `layers`, and round to three digits."""
    changes: Changes = {}
    for name, value in values.items():
        key, is_list_entry, _ = name.partition(".")
        number = float(f"{value:.3g}") if isinstance(value, float) else int(value)
        changes[key] = [*changes.get(key, []), number] if is_list_entry else number
    return changes


def _flatten_lists(changes: Changes) -> Changes:
    values: Changes = {}
    for key, value in changes.items():
        if isinstance(value, list):
            values |= {f"{key}.{index}": entry for index, entry in enumerate(value)}
        else:
            values[key] = value
    return values
