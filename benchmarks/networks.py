"""The jets per second of the training loop, against those of Keras's own `fit` and `predict`.

    showerproof generate example --out DIR
    showerproof process example --set 'models=[pfn]' --out DIR
    python benchmarks/networks.py DIR [MODEL]... [--jets N] [--epochs N] [--seeds N]

It runs on the device that Keras finds. Both sides have the same network, optimiser and batch size.
Keras has its default settings, and its inputs are standardised beforehand and not timed.

For the speed, the training jets are repeated until there are N, and each side runs a fixed number
of epochs with validation, after a first run that compiles it. The AUC is a mean over seeds, of fits
on the distinct jets with early stopping.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from showerproof.jets.settings import Images
from showerproof.models.algorithms.device import has_bfloat16, use_device
from showerproof.models.algorithms.scaler import fit_scaler
from showerproof.models.algorithms.training_set import VALIDATION_FRACTION, TrainingSet
from showerproof.models.taggers.attention import Attention
from showerproof.models.taggers.cnn import Cnn
from showerproof.models.taggers.dnn import Dnn
from showerproof.models.taggers.pfn import Pfn
from showerproof.processors.jet_table import read_sample_columns
from showerproof.processors.settings import Measurement
from showerproof.samples.labels import LABELS

TAGGERS = {"dnn": Dnn(), "cnn": Cnn(), "pfn": Pfn(), "attention": Attention()}
MEASUREMENT = Measurement(images=Images(), particles=100)


def load_jets(directory, tagger):
    """Return a shuffled training set, and a test set with every fourth hard event."""
    inputs, parts, is_test = tagger.get_inputs(), [], []
    for label in LABELS:
        paths = sorted(directory.glob(f"jets/{label}-*/jets.parquet"))
        table = read_sample_columns(paths, [*inputs.columns, "hard_event"])
        is_signal = np.full(len(table), label == "signal")
        array = inputs.build_array(table, MEASUREMENT)
        parts.append(TrainingSet(array, is_signal, np.ones(len(table))))
        is_test.append(table["hard_event"].to_numpy() % 4 == 0)
    jets, is_test = TrainingSet.concatenate(parts), np.concatenate(is_test)
    training_rows = np.random.default_rng(0).permutation(np.flatnonzero(~is_test))
    return jets.take(training_rows), jets.take(np.flatnonzero(is_test))


def compile_keras_model(tagger, scaler):
    import keras

    model = tagger.build_model(scaler.mean.shape)
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(tagger.learning_rate), loss)
    return model


def fit_with_keras(model, tagger, inputs, is_signal):
    import keras

    model.fit(
        inputs,
        is_signal.astype(np.float32),
        batch_size=tagger.batch_size,
        epochs=tagger.epochs,
        validation_split=VALIDATION_FRACTION,
        callbacks=[
            keras.callbacks.EarlyStopping(patience=tagger.patience, restore_best_weights=True)
        ],
        verbose=0,
    )


def time_second_calls(*functions):
    """Return the wall seconds of each function, once all have been compiled."""
    seconds = []
    for function in functions * 2:
        start_time = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start_time)
    return seconds[len(functions) :]


def compare_speed(tagger, training_set, jet_count, epoch_count):
    """Return the jets per second of Keras and of showerproof, in training and then in scoring."""
    tagger = tagger.model_copy(update={"epochs": epoch_count, "patience": epoch_count})
    jets = training_set.take(np.arange(jet_count) % len(training_set.weight))
    scaler, fits = fit_scaler(jets), []
    model, scaled = compile_keras_model(tagger, scaler), scaler(jets.inputs)
    training_seconds = time_second_calls(
        lambda: fit_with_keras(model, tagger, scaled, jets.is_signal),
        lambda: fits.append(tagger.fit(jets, seed=1)),
    )
    scoring_seconds = time_second_calls(
        lambda: model.predict(scaled, batch_size=tagger.batch_size, verbose=0),
        lambda: fits[0].score(jets.inputs),
    )
    trained_count = epoch_count * (1 - VALIDATION_FRACTION) * jet_count
    return trained_count / np.array(training_seconds), jet_count / np.array(scoring_seconds)


def compare_aucs(tagger, training_set, test_set, seed):
    import keras

    keras.utils.set_random_seed(seed)
    scaler = fit_scaler(training_set)
    model = compile_keras_model(tagger, scaler)
    fit_with_keras(model, tagger, scaler(training_set.inputs), training_set.is_signal)
    all_scores = (
        model.predict(scaler(test_set.inputs), batch_size=tagger.batch_size, verbose=0)[:, 0],
        tagger.fit(training_set, seed).score(test_set.inputs),
    )
    return [roc_auc_score(test_set.is_signal, scores) for scores in all_scores]


def format_rates(rates):
    return f"{rates[0]:,.0f} | {rates[1]:,.0f} | {rates[1] / rates[0]:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", metavar="DIR", type=Path)
    parser.add_argument("models", metavar="MODEL", nargs="*", help=", ".join(TAGGERS))
    parser.add_argument("--jets", dest="jet_count", metavar="N", type=int, default=150_000)
    parser.add_argument("--epochs", dest="epoch_count", metavar="N", type=int, default=10)
    parser.add_argument("--seeds", dest="seed_count", metavar="N", type=int, default=3)
    args = parser.parse_args()
    print(f"{use_device('auto')}, {'mixed bfloat16' if has_bfloat16() else 'float32'}")
    print("| Model | Keras `fit` | Training | Ratio | Keras `predict` | Scoring | Ratio | AUCs |")
    for name in args.models or TAGGERS:
        tagger = TAGGERS[name]
        training_set, test_set = load_jets(args.directory, tagger)
        rates = compare_speed(tagger, training_set, args.jet_count, args.epoch_count)
        print(f"| {name} |", " | ".join(map(format_rates, rates)), end=" | ", flush=True)
        aucs = [compare_aucs(tagger, training_set, test_set, i) for i in range(args.seed_count)]
        keras_auc, auc = np.mean(aucs, axis=0) if aucs else (np.nan, np.nan)
        print(f"{keras_auc:.3f} and {auc:.3f} |", flush=True)
        assert not auc < keras_auc - 0.005, "the AUC is lower than with Keras's `fit`"


if __name__ == "__main__":
    main()
