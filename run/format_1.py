"""Reading the results of a format 1 directory, which has no `results.json`, without writing."""

import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from showerproof.analysis.results.index import ResultIndex, StudyDescription
from showerproof.analysis.results.matrix import Cell, Matrix
from showerproof.analysis.results.scores import finish_score_frame, get_jet_columns
from showerproof.analysis.results.tables import MATRIX_FILE, StoredTable
from showerproof.engine.directory import STUDY_FILE
from showerproof.errors import InputError
from showerproof.models.rows import TrainingSpec
from showerproof.models.trained import INDEX_FILE
from showerproof.processors.settings import HISTOGRAM_FILE
from showerproof.run.study.description import describe_study
from showerproof.run.study.study_file import read_study
from showerproof.samples.labels import LABELS

__all__ = ["build_format_1_index", "read_format_1_scores"]

_JET_KEY = ["label", "hard_event", "pt", "mass"]
"""Format 1 stored these with each score, the last two in single precision."""


def build_format_1_index(directory: Path, matrix_table: StoredTable) -> ResultIndex:
    """Return an index of the stored study and summaries. It lists no jet tables or scores."""
    study = read_study(directory / STUDY_FILE, checks_files=False)
    summaries = [
        path.parent
        for path in sorted(directory.glob(f"summaries/matrix-*/{MATRIX_FILE}"))
        if path.read_bytes() == matrix_table.content
    ]
    matrix = Matrix(matrix_table.parse_rows(Cell))
    if not summaries or (matrix.models, matrix.showers) != (
        list(study.models),
        list(study.showers),
    ):
        raise _create_upgrade_error(directory)
    return ResultIndex(
        study=describe_study(study),
        jet_tables={},
        score_files={},
        histogram_file=Path(HISTOGRAM_FILE),
        summary_directory=max(summaries, key=lambda path: path.stat().st_mtime),
    )


def read_format_1_scores(
    directory: Path, study: StudyDescription, training: TrainingSpec, test: str
) -> pd.DataFrame:
    """Return the scores of one cell, matched to the stored jets by hard event, pT and mass."""
    entries = json.loads((directory / INDEX_FILE).read_bytes())["entries"]
    entry = next(e for e in entries if (e["model"], e["train"]) == (training.model, training.title))
    file_name = f"scores-shower{study.layout.showers.index(test)}.parquet"
    scores = pd.concat(pd.read_parquet(directory / fit / file_name) for fit in entry["folds"])
    scores = scores.assign(label=scores["is_signal"].astype(int), fold=scores["part"].astype(int))

    columns = get_jet_columns(study)
    tables = [
        pd.read_parquet(path, columns=columns).assign(label=int(label == "signal"))
        for label in LABELS
        for path in sorted(directory.glob(f"jets/{label}-*/jets.parquet"))
        if set(columns) <= set(pq.read_schema(path).names)
    ]
    if not tables:
        raise _create_upgrade_error(directory)
    jets = pd.concat(tables).drop_duplicates()
    keys = [jets[name].astype(scores[name].dtype) for name in _JET_KEY]
    frame = jets.set_index(keys).join(scores.set_index(_JET_KEY)[["fold", "score"]], how="inner")
    if len(frame) != len(scores):
        raise _create_upgrade_error(directory)
    return finish_score_frame(frame, study)


def _create_upgrade_error(directory: Path) -> InputError:
    return InputError(
        f"{directory}: this format 1 directory has incomplete results, or those of several "
        "studies. Run its study again, which reuses the stored events and fits"
    )
