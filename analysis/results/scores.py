"""The scores of each cell of a matrix, joined to the jet tables by the jet identifier."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from showerproof.analysis.results.index import ResultIndex, StudyDescription
from showerproof.analysis.statistics.scores import CellScores, JetScores
from showerproof.arrays import Floats, Ints, Mask
from showerproof.jets.settings import FLAVOUR, FLAVOUR_NAMES
from showerproof.models.folds import Fold, is_for_tuning
from showerproof.models.rows import EQUAL_SIZE, FIXED, TrainingSpec
from showerproof.models.scoring import read_score_column
from showerproof.processors.jet_table import list_stored_columns, read_sample_columns
from showerproof.samples.labels import LABELS, Label

__all__ = ["ScoreReader", "finish_score_frame", "get_jet_columns"]

_LEADING_COLUMNS = ["event", "label", "weight", "fold", "score"]


class ScoreReader:
    """Reads the scores of a study. Jets that settings were tuned on are left out."""

    def __init__(self, output_directory: Path, index: ResultIndex) -> None:
        self._directory, self._index, self._layout = output_directory, index, index.study.layout
        # Every cell of a column needs the same jets and folds.
        self._read_jets = lru_cache(maxsize=4)(self._read_jets_uncached)
        self._assign_folds = lru_cache(maxsize=64)(self._assign_folds_uncached)

    def read_cell(self, model: str, row: str, column: str, shower: str) -> CellScores:
        """Return the scores on `shower` of a cell's fits, with replicas if that is its column."""
        layout, training = self._layout, self._layout.find_training(model, row, column)
        scores = self._read_scores(model, layout.get_score_column(training), shower)
        folds = [self._select_test_jets(scores, shower, f) for f in layout.get_folds().values()]
        replicas, equal_size_folds = [], []
        if training.has_replicas and shower == column and shower in layout.training_showers:
            for name, fold in layout.get_replicas().items():
                if training.row != FIXED:
                    scores = self._read_scores(
                        model, layout.get_score_column(training, name), shower
                    )
                replicas.append(self._select_test_jets(scores, shower, fold))
            name = layout.get_score_column(training, EQUAL_SIZE)
            if name in list_stored_columns(
                self._directory / self._index.score_files[model][shower]["signal"][0]
            ):
                scores = self._read_scores(model, name, shower)
                equal_size_folds = [
                    self._select_test_jets(scores, shower, f) for f in layout.get_folds().values()
                ]
        return CellScores(folds, replicas, equal_size_folds)

    def read_test_jets(self, training: TrainingSpec, shower: str) -> JetScores:
        """Return the test jets of all folds in their stored order, each with its fold's score."""
        scores = self._read_scores(training.model, self._layout.get_score_column(training), shower)
        return self._read_jets(shower)._replace(score=scores).select_rows(self._find_tested(shower))

    def read_observable(self, name: str, shower: str, label: Label) -> Floats:
        """Return an observable of the jets of one class that `read_test_jets` returns."""
        paths = [self._directory / path for path in self._index.jet_tables[shower][label]]
        in_class = self._read_jets(shower).is_signal == (label == "signal")
        values = read_sample_columns(paths, [name])[name].to_numpy()
        return np.asarray(values[self._find_tested(shower)[in_class]], np.float64)

    def find_common_jets(self, jets: JetScores, shower: str, label: Label, partner: str) -> Mask:
        """Return a mask of the `jets` of one sample whose hard events `partner` can shower too."""
        if not self._index.is_restricted(shower, partner):
            return np.ones(len(jets.weight), bool)
        id_file = self._directory / self._index.excluded_events[shower][label].id_file
        return ~np.isin(jets.hard_event, np.load(id_file))

    def read_frame(self, training: TrainingSpec, shower: str) -> pd.DataFrame:
        """Return every column of the test jets of one cell but the images and particles."""
        layout, study = self._layout, self._index.study
        frame = self._read_table(shower, get_jet_columns(study)).to_pandas()
        frame["score"] = self._read_scores(
            training.model, layout.get_score_column(training), shower
        )
        frame["fold"] = self._assign_folds(shower, layout.fold_count, layout.seed).astype(np.int64)
        return finish_score_frame(frame, study)

    def _find_tested(self, shower: str) -> Mask:
        return ~is_for_tuning(self._read_jets(shower).hard_event, self._layout.tuned_on)

    def _read_table(self, shower: str, columns: Sequence[str]) -> pa.Table:
        """Return the signal jets and then the background jets, with their `label`."""
        tables = []
        for label, paths in self._index.jet_tables[shower].items():
            table = read_sample_columns([self._directory / path for path in paths], columns)
            tables.append(
                table.append_column("label", pa.repeat(int(label == "signal"), len(table)))
            )
        return pa.concat_tables(tables)

    def _read_jets_uncached(self, shower: str) -> JetScores:
        """Return all jets of a shower, with zeros for their scores and folds."""
        has_mass = "mass" in self._index.study.measurement.all_observables
        table = self._read_table(shower, ["weight", "hard_event", "pt", *["mass"] * has_mass])
        weight, hard_event, pt = (column.to_numpy() for column in table.columns[:3])
        zeros, label = np.zeros(len(table), np.uint8), table["label"].to_numpy()
        kinematics = table["mass"].to_numpy() if has_mass else zeros, pt
        return JetScores(zeros, label == 1, weight, hard_event, zeros, *kinematics)  # type: ignore[arg-type]

    def _read_scores(self, model: str, column: str, shower: str) -> Floats:
        is_signal = self._read_jets(shower).is_signal
        jet_counts = {"signal": int(is_signal.sum()), "background": int((~is_signal).sum())}
        return np.concatenate(
            [
                read_score_column([self._directory / path for path in paths], column, jet_counts[c])
                for c, paths in self._index.score_files[model][shower].items()
            ]
        )

    def _assign_folds_uncached(self, shower: str, fold_count: int, seed: int) -> Ints:
        jets, fold = self._read_jets(shower), Fold(0, fold_count, seed)
        signal, background = (fold.assign_folds(jets.hard_event, label) for label in LABELS)
        return np.where(jets.is_signal, signal, background).astype(np.uint8)

    def _select_test_jets(self, scores: Floats, shower: str, fold: Fold) -> JetScores:
        assignment = self._assign_folds(shower, fold.count, fold.seed)
        jets = self._read_jets(shower)._replace(score=scores, fold=assignment)
        # A fit for the verdict that had too few training jets has no scores.
        jets = jets.select_rows(fold.is_tested_on(assignment) & ~np.isnan(scores))
        if tuned_on := self._layout.tuned_on:
            return jets.select_rows(~is_for_tuning(jets.hard_event, tuned_on))
        return jets


def get_jet_columns(study: StudyDescription) -> list[str]:
    """Return the columns of the jet tables that `get_scores` shows."""
    return ["event", "hard_event", "weight", *study.measurement.all_observables]


def finish_score_frame(frame: pd.DataFrame, study: StudyDescription) -> pd.DataFrame:
    """Drop the jets that settings were tuned on, and put the main columns first."""
    is_tested = ~is_for_tuning(frame["hard_event"].to_numpy(), study.layout.tuned_on)
    if FLAVOUR in study.measurement.observables:
        frame = frame.assign(**{FLAVOUR: frame[FLAVOUR].map(FLAVOUR_NAMES)})
    columns = list(dict.fromkeys([*_LEADING_COLUMNS, *frame.columns]))
    return frame.loc[is_tested, columns].reset_index(drop=True)
