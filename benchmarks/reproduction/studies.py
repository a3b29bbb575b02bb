"""The two studies of the reproduction, their scores, and fits on subsets of the larger one."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from showerproof.analysis.results.index import read_result_index
from showerproof.analysis.results.scores import ScoreReader
from showerproof.analysis.statistics.bootstrap import bootstrap_metrics
from showerproof.analysis.statistics.scores import JetScores
from showerproof.jets.settings import PAPER_FEATURES
from showerproof.models import catalogue
from showerproof.models.algorithms.device import use_device
from showerproof.models.fitting import fit_tagger
from showerproof.models.folds import Fold
from showerproof.models.training import load_test_set, load_training_set
from showerproof.run import api
from showerproof.run.display import open_monitor
from showerproof.run.stages.context import Sample
from showerproof.run.study.settings import Study
from showerproof.samples.labels import LABELS

MODELS = ("bdt", "dnn", "cnn")
SIMPLE_SHOWER = "pythia-default"
LARGE_STUDY_OVERRIDES = (
    f"showers={{{SIMPLE_SHOWER}: {{generator: pythia}}}}",
    "models=[bdt, dnn, cnn]",
    "folds=5",
    "jets_per_class=20000",
)


@dataclass(frozen=True)
class TrainedStudy:
    """A study, with its jet tables and the results in its output directory."""

    study: Study
    directory: Path
    table_files: dict[Sample, list[Path]]
    matrix: api.Matrix
    score_reader: ScoreReader

    def get_fold(self, fold_index):
        return Fold(fold_index, self.study.folds, self.study.seed)

    def get_table_files(self, shower):
        return {label: self.table_files[shower, label] for label in LABELS}

    def read_fold_scores(self, model, train, test):
        """Return the `JetScores` of each fold of one cell of the matrix."""
        return self.score_reader.read_cell(model, train, test, test).folds

    def load_fits(self, model, train):
        """Return the fitted tagger of each fold of one row of the matrix."""
        entries = api.load_taggers(self.directory).index.entries
        entry = next(entry for entry in entries if (entry.model, entry.train) == (model, train))
        return [catalogue.load(self.directory / path) for path in entry.folds]

    def score_test_jets(self, model, fitted, shower, fold_index):
        """Return the `JetScores` that `fitted`, with the inputs of `model`, gives in one fold."""
        test_set = load_test_set(
            self.study.models[model],
            self.study.measurement,
            self.get_table_files(shower),
            self.get_fold(fold_index),
        )
        # The stored scores are of the same jets, and have the hard-event IDs for the bootstrap.
        jets = self.read_fold_scores(model, shower, shower)[fold_index]
        np.testing.assert_array_equal(jets.is_signal, test_set.is_signal)
        return jets._replace(score=fitted.score(test_set.inputs))

    def load_training_subset(self, model, jets_per_class, repeat_index=0):
        """Return the first fold's training set for a Pythia simple sample of `jets_per_class`.

        The subsets for different values of `repeat_index` are disjoint.
        """
        files, fold = self.get_table_files(SIMPLE_SHOWER), self.get_fold(0)
        training_set, _ = load_training_set(
            self.study.models[model], self.study.measurement, [files], fold, {}
        )
        subset_size = jets_per_class - jets_per_class // fold.count
        subset_indices = np.arange(repeat_index * subset_size, (repeat_index + 1) * subset_size)
        class_masks = training_set.is_signal, ~training_set.is_signal
        indices = np.concatenate([np.flatnonzero(mask)[subset_indices] for mask in class_masks])
        # The events are unweighted and the classes of the subset have equal sizes.
        return training_set.take(indices)._replace(weight=np.ones(len(indices)))

    def fit_and_score_subset(self, model, jets_per_class, repeat_index=0):
        """Train `model` on `load_training_subset`, and return its scores in the first fold."""
        training_set = self.load_training_subset(model, jets_per_class, repeat_index)
        fitted = fit_tagger(self.study.models[model], training_set, seed=repeat_index)
        return self.score_test_jets(model, fitted, SIMPLE_SHOWER, 0)


def process_study(study, directory):
    """Make any missing jets, and return their tables by shower and class."""
    with open_monitor() as monitor:
        api.generate(study, directory, monitor=monitor)
        files = api.process(study, directory, monitor=monitor)
    return {name: {label: files[name, label] for label in LABELS} for name in study.showers}


def read_jets(files_by_label):
    """Return the signal and then the background jets of one shower, with `is_signal`."""
    columns = ["hard_event", "weight", "pt", *PAPER_FEATURES]
    frames = [
        pq.read_table(paths, columns=columns).to_pandas().assign(is_signal=label == "signal")
        for label, paths in files_by_label.items()
    ]
    return pd.concat(frames, ignore_index=True)


def create_jet_scores(jets, scores):
    """Return the `JetScores` of a frame from `read_jets`."""
    names = "is_signal", "weight", "hard_event", "mass", "pt"
    columns = {name: jets[name].to_numpy() for name in names}
    return JetScores(score=scores, fold=np.zeros(len(jets), np.uint8), **columns)


def train_study(study, directory):
    """Run the incomplete tasks of every stage but the report."""
    use_device("auto")
    with open_monitor() as monitor:
        api.generate(study, directory, monitor=monitor)
        table_files = api.process(study, directory, monitor=monitor)
        matrix = api.train(study, directory, monitor=monitor)
    index = read_result_index(directory)
    assert index
    return TrainedStudy(study, directory, table_files, matrix, ScoreReader(directory, index))


@cache
def train_example_study(output_directory):
    """Return the study of the reference sample, with the paper's CNN."""
    study = api.load_study("example", ["models.cnn={patience: 3}"])
    return train_study(study, output_directory / "example")


@cache
def train_large_study(output_directory):
    """Return the study of Pythia's simple shower alone."""
    return train_study(api.load_study("paper", LARGE_STUDY_OVERRIDES), output_directory / "simple")


def reprocess_large_study(output_directory, image_override):
    """Return the large study with other images of the same jets. Its stored fits are unchanged."""
    trained = train_large_study(output_directory)
    study = api.load_study("paper", [*LARGE_STUDY_OVERRIDES, image_override])
    with open_monitor() as monitor:
        table_files = api.process(study, trained.directory, monitor=monitor)
    return replace(trained, study=study, table_files=table_files)


def bootstrap_mean_auc(fit_scores):
    """Return the mean AUC over `fit_scores`, followed by that mean in each paired resample."""
    return np.mean([bootstrap_metrics(jets)[0] for jets in fit_scores], axis=0)


def format_estimate(values, format_spec=".3f"):
    """Format the point estimate `values[0]` with the standard deviation of the other values."""
    text = f"{values[0]:{format_spec}} ± {np.nanstd(values[1:]):.3f}"
    return text.replace("-", "\N{MINUS SIGN}")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
