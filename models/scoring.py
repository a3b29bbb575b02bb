"""Score files: the scores that every fit of one model gives the jets of one jet table.

A file has the jet identifier `jet`, which is the jet's index in its sample, and one column for
each set of fits. A jet on which none of those fits is tested has a null there.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from showerproof.arrays import Floats
from showerproof.errors import WorkError
from showerproof.models.fitting import TAGGER_FILE, load_tagger
from showerproof.models.folds import Fold
from showerproof.models.taggers.base import Tagger
from showerproof.processors.jet_table import read_columns, read_sample_columns, write_tables
from showerproof.processors.settings import Measurement
from showerproof.samples.labels import Label

__all__ = ["read_score_column", "score_jet_table", "write_score_file"]


def score_jet_table(
    tagger: Tagger,
    measurement: Measurement,
    table_file: Path,
    label: Label,
    fits: Mapping[str, Sequence[tuple[Path, Fold | None]]],
) -> dict[str, Floats]:
    """Return a column of scores for each entry of `fits`, with NaN for jets that none scores.

    A fit is its directory and its fold, whose test jets it scores. Without a fold it scores all.
    """
    table = read_columns(table_file, [*tagger.get_inputs().columns, "hard_event"])
    inputs = tagger.get_inputs().build_array(table, measurement)
    hard_event = table["hard_event"].to_numpy()
    columns = {}
    for name, column_fits in fits.items():
        scores = columns[name] = np.full(len(table), np.nan)
        for directory, fold in column_fits:
            indices = fold.get_test_indices(hard_event, label) if fold else np.arange(len(table))
            # A fit for the verdict that had too few training jets has no model.
            if len(indices) and (not tagger.trains or (directory / TAGGER_FILE).exists()):
                scores[indices] = load_tagger(tagger, directory).score(inputs[indices])
                if np.isnan(scores[indices]).any():
                    raise WorkError(f"the fit in {directory} gave a NaN score")
    return columns


def write_score_file(path: Path, first_jet: int, columns: Mapping[str, Floats]) -> None:
    """Write the scores of the jets from the identifier `first_jet` on, with nulls for NaN."""
    table = pa.table({name: pa.array(scores, from_pandas=True) for name, scores in columns.items()})
    write_tables(path, [table.add_column(0, "jet", pa.array(first_jet + np.arange(len(table))))])


def read_score_column(files: Sequence[Path], name: str, jet_count: int) -> Floats:
    """Return one column of a sample's score files, indexed by the jet identifier."""
    table = read_sample_columns(files, ["jet", name])
    scores = np.full(jet_count, np.nan)
    scores[table["jet"].to_numpy()] = table[name].to_numpy()
    return scores
