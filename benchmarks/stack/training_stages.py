"""Comparisons of the stages from jets to taggers, and from scores to confidence intervals.

Each returns the baseline's seconds, showerproof's seconds and a description of its results.
"""

import time
from functools import partial

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from timing import time_alternating_calls, time_call

from showerproof.analysis.statistics.bootstrap import AUC, bootstrap_metrics
from showerproof.analysis.statistics.resampling import RESAMPLE_COUNT, get_multiplicities
from showerproof.analysis.statistics.scores import JetScores
from showerproof.models.algorithms.device import use_device
from showerproof.models.algorithms.scaler import fit_scaler
from showerproof.models.algorithms.training_set import VALIDATION_FRACTION
from showerproof.models.fitting import fit_tagger
from showerproof.models.taggers.bdt import Bdt
from showerproof.models.taggers.cnn import Cnn
from showerproof.models.taggers.dnn import Dnn
from showerproof.run import api

PAPER_TAGGERS = api.load_study("paper").models
TIMEOUT_FACTOR = 10
"""The timeout of the baseline Keras fit, as a multiple of showerproof's time."""


def check_aucs(test_set, baseline_scores, showerproof_scores, tolerance):
    """Assert that showerproof's AUC is at most `tolerance` lower, and return both as text."""
    baseline_auc = roc_auc_score(test_set.is_signal, baseline_scores)
    showerproof_auc = roc_auc_score(test_set.is_signal, showerproof_scores)
    assert showerproof_auc > baseline_auc - tolerance, (
        f"the AUC {showerproof_auc:.4f} is more than {tolerance} below "
        f"the baseline's {baseline_auc:.4f}"
    )
    return f"AUC {baseline_auc:.4f} and {showerproof_auc:.4f}"


def compare_bdt(jet_count, inputs):
    training_set, test_set = inputs.load_training_and_test_sets(Bdt(), jet_count)
    paper_bdt = PAPER_TAGGERS["bdt"]
    assert isinstance(paper_bdt, Bdt)
    classifier = GradientBoostingClassifier(
        n_estimators=paper_bdt.trees,
        max_depth=paper_bdt.depth,
        learning_rate=paper_bdt.learning_rate,
        min_samples_split=paper_bdt.min_split,
        min_samples_leaf=paper_bdt.min_leaf,
        random_state=0,
    )

    def run_baseline():
        classifier.fit(training_set.inputs, training_set.is_signal)
        return classifier.decision_function(test_set.inputs)

    fit_tagger(Bdt(trees=2), training_set, seed=0).score(test_set.inputs)  # warm-up
    baseline = time_call(run_baseline)
    showerproof = time_call(lambda: fit_tagger(Bdt(), training_set, seed=1).score(test_set.inputs))
    aucs = check_aucs(test_set, baseline.result, showerproof.result, tolerance=0.002)
    return baseline.seconds, showerproof.seconds, f"{aucs} on {jet_count:,} jets"


def run_keras_baseline(tagger, training_set, test_set, timeout=np.inf):
    """Train a new model with Keras's `fit`, and return its test scores and the epoch count.

    Training ends by early stopping, or after the epoch in which `timeout` seconds have elapsed.
    """
    import keras

    scaler = fit_scaler(training_set)
    model = tagger.build_model(scaler.mean.shape)
    optimiser = keras.optimizers.get(tagger.optimiser)
    optimiser.learning_rate = tagger.learning_rate
    model.compile(optimiser, keras.losses.BinaryCrossentropy(from_logits=True))
    deadline = time.perf_counter() + timeout

    def check_deadline(*_):
        model.stop_training |= time.perf_counter() > deadline

    history = model.fit(
        scaler(training_set.inputs),
        training_set.is_signal.astype(np.float32),
        batch_size=tagger.batch_size,
        epochs=tagger.epochs,
        verbose=0,
        callbacks=[
            keras.callbacks.EarlyStopping(patience=tagger.patience, restore_best_weights=True),
            keras.callbacks.LambdaCallback(on_epoch_end=check_deadline),
        ],
        validation_split=VALIDATION_FRACTION,
    )
    scores = model.predict(scaler(test_set.inputs), batch_size=512, verbose=0)[:, 0]
    return scores, len(history.epoch)


def warm_up_keras(inputs):
    """Train a minimal network with both implementations, and return the device."""
    device, tagger = use_device("auto"), Dnn(layers=(4,), epochs=1)
    training_set, test_set = inputs.load_training_and_test_sets(tagger, 100)
    run_keras_baseline(tagger, training_set, test_set)
    fit_tagger(tagger, training_set, seed=0)
    return device


def compare_network(tagger, jet_count, inputs):
    device = warm_up_keras(inputs)
    training_set, test_set = inputs.load_training_and_test_sets(tagger, jet_count)
    showerproof = time_call(lambda: fit_tagger(tagger, training_set, seed=1).score(test_set.inputs))
    timeout = TIMEOUT_FACTOR * showerproof.seconds
    baseline = time_call(
        partial(run_keras_baseline, PAPER_TAGGERS[tagger.kind], training_set, test_set, timeout)
    )
    baseline_scores, epoch_count = baseline.result
    aucs = check_aucs(test_set, baseline_scores, showerproof.result, tolerance=0.003)
    status = "timed out" if baseline.seconds > timeout else "completed"
    description = (
        f"{aucs} on {jet_count:,} jets, {device}; baseline {status} at epoch {epoch_count}"
    )
    return baseline.seconds, showerproof.seconds, description


def compare_small_fits(fit_count, jets_per_fit, inputs):
    """Time `fit_count` fits of the DNN on disjoint jets, with equal settings in both versions."""
    device, tagger = warm_up_keras(inputs), Dnn(batch_size=32, learning_rate=9e-4)
    jet_count = fit_count * jets_per_fit
    training_set, test_set = inputs.load_training_and_test_sets(tagger, jet_count)
    subsets = [training_set.take(indices) for indices in np.split(np.arange(jet_count), fit_count)]
    test_set = test_set.take(np.arange(jets_per_fit))

    def fit_and_score(index):
        return fit_tagger(tagger, subsets[index], seed=index).score(test_set.inputs)

    baseline = time_call(
        lambda: [run_keras_baseline(tagger, subset, test_set)[0] for subset in subsets]
    )
    showerproof = time_call(lambda: [fit_and_score(index) for index in range(fit_count)])
    # The fits share one Keras model, so check that their results do not depend on their order.
    for index in fit_count - 1, fit_count // 3, 0:
        np.testing.assert_array_equal(fit_and_score(index), showerproof.result[index])
    baseline_auc, showerproof_auc = (
        np.mean([roc_auc_score(test_set.is_signal, scores) for scores in call.result])
        for call in (baseline, showerproof)
    )
    description = f"mean AUC {baseline_auc:.3f} and {showerproof_auc:.3f}, {device}"
    assert showerproof_auc > baseline_auc - 0.01, description
    return baseline.seconds, showerproof.seconds, description


def compare_bootstrap(jet_count, inputs):
    """Bootstrap the AUCs of four fits on one test set, as in a column of a matrix."""
    training_set, test_set = inputs.load_training_and_test_sets(Bdt(), jet_count)
    jet_ids, unused_column, cells = np.arange(jet_count), np.zeros(jet_count), []
    for indices in np.split(jet_ids, 4):
        jets = JetScores(
            score=fit_tagger(Bdt(), training_set.take(indices), seed=0).score(test_set.inputs),
            is_signal=test_set.is_signal,
            weight=test_set.weight,
            hard_event=jet_ids,
            fold=np.zeros_like(jet_ids),
            mass=unused_column,
            pt=unused_column,
        )
        cells.append(jets)
    weights = [test_set.weight * get_multiplicities(cells[0], i) for i in range(RESAMPLE_COUNT)]

    def run_baseline():
        return [
            [roc_auc_score(cell.is_signal, cell.score, sample_weight=weight) for weight in weights]
            for cell in cells
        ]

    baseline, showerproof = time_alternating_calls(
        run_baseline, lambda: [bootstrap_metrics(cell)[AUC, 1:] for cell in cells], round_count=2
    )
    np.testing.assert_allclose(showerproof.result, baseline.result, atol=1e-9)
    description = f"{len(cells)} cells of {jet_count:,} jets, {RESAMPLE_COUNT} resamples"
    return baseline.seconds, showerproof.seconds, description


COMPARISONS = {
    "bdt": (partial(compare_bdt, 20_000), 30),
    "dnn": (partial(compare_network, Dnn(), 20_000), 5),
    "cnn": (partial(compare_network, Cnn(), 3000), 5),
    "small-fits": (partial(compare_small_fits, 20, 400), 2),
    "bootstrap": (partial(compare_bootstrap, 8000), 20),
}
"""The function and the target ratio of each comparison."""
