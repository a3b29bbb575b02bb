"""The taggers of a trained study, which `taggers.json` lists, applied to other jets."""

import json
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from loky import cpu_count
from pydantic import Field, ValidationError

from showerproof.arrays import Floats, Ints
from showerproof.engine.fingerprints import compute_input_checksum
from showerproof.engine.tasks import read_task_result
from showerproof.errors import InputError
from showerproof.models.taggers.registry import AnyTagger
from showerproof.processors.settings import Measurement
from showerproof.settings import Settings
from showerproof.user_code.dependencies import (
    Dependencies,
    find_changed_dependency,
    merge_dependencies,
    relocate_path,
)
from showerproof.user_code.execution import refresh_user_code
from showerproof.user_code.references import hash_source

if TYPE_CHECKING:
    import pyarrow as pa

    from showerproof.models.jet_matching import StudyJets

__all__ = [
    "INDEX_FILE",
    "IndexEntry",
    "TaggerIndex",
    "TrainedTaggers",
    "build_tagger_index",
    "load_taggers",
]

INDEX_FILE = "taggers.json"

_FORMAT = 1
# Fits of one network share a Keras model, so threads must not score at the same time.
_SCORING_LOCK = threading.Lock()


class IndexEntry(Settings):
    """One row of a matrix."""

    model: str
    train: str
    settings: AnyTagger
    folds: list[Path]
    """The directories of its fits, relative to the output directory."""


class TaggerIndex(Settings):
    """The content of `taggers.json`."""

    format: int = Field(_FORMAT, le=_FORMAT)
    measurement: Measurement
    detector: str | None = None
    entries: list[IndexEntry]
    code: dict[str, str] = {}
    """The hash that each of the user's code references had during training."""
    directory: Path | None = None
    """Where the output directory was. Paths that had a fixed relation to it move with it."""
    dependencies: dict[str, Dependencies] = {}
    """What the code of each reference read."""
    checksums: dict[str, str] = {}
    """Those of the files that the taggers list."""
    jet_file: Path | None = None
    """The study's jets and their folds, relative to the output directory."""

    def list_references(self) -> tuple[str, ...]:
        """Return the code that the taggers run."""
        return tuple(
            dict.fromkeys(r for e in self.entries for r in e.settings.list_code_references())
        )


@dataclass(frozen=True)
class TrainedTaggers:
    """The taggers in an output directory. The object is small, and loads a fit when it scores."""

    directory: Path
    index: TaggerIndex

    @property
    def measurement(self) -> Measurement:
        """The settings of the jet tables that the taggers were trained on."""
        return self.index.measurement

    def score_table(self, table: "pa.Table") -> dict[str, Floats]:
        """Return a column `score_MODEL_SHOWER` for each row of the matrices.

        A jet of the study has the score of its own fold's fit, and any other the mean of all folds.
        """
        entries = self.index.entries
        names = [f"score_{entry.model}_{entry.train}" for entry in entries]
        unique_names = [
            name if names.count(name) == 1 else f"score_{entry.model}/{entry.train}"
            for name, entry in zip(names, entries, strict=True)
        ]
        with _SCORING_LOCK:
            folds = self._find_folds(table)
            return {
                name: self._score_entry(entry, table, folds)
                for name, entry in zip(unique_names, entries, strict=True)
            }

    def _find_folds(self, table: "pa.Table") -> Ints:
        if not (self.index.jet_file and len(table)):
            return np.full(len(table), -1)
        path = self.directory / self.index.jet_file
        self._check_task(path.parent)
        return _load_study_jets(path).find_folds(table)

    def _check_task(self, directory: Path) -> None:
        if not read_task_result(directory):
            raise InputError(
                f"{directory}: this part of the study is missing or corrupt; train again"
            )

    def _score_entry(self, entry: IndexEntry, table: "pa.Table", folds: Ints) -> Floats:
        from showerproof.models.fitting import load_tagger

        tagger, total = entry.settings, np.zeros(len(table))
        if not len(table):
            return total
        # Worker processes set OMP_NUM_THREADS.
        tagger.prepare_device("auto", int(os.environ.get("OMP_NUM_THREADS") or cpu_count()))
        inputs = tagger.get_inputs().build_array(table, self.measurement)
        for reference in tagger.list_code_references():
            refresh_user_code(reference)
        if not tagger.trains:
            return load_tagger(tagger, Path()).score(inputs)
        own_fold_scores = np.zeros(len(table))
        for index, fit in enumerate(entry.folds):
            self._check_task(self.directory / fit)
            scores = load_tagger(tagger, self.directory / fit).score(inputs)
            total += scores
            own_fold_scores[folds == index] = scores[folds == index]
        return np.where(folds < 0, total / len(entry.folds), own_fold_scores)


@lru_cache(maxsize=1)
def _load_study_jets(path: Path) -> "StudyJets":
    from showerproof.models.jet_matching import StudyJets

    return StudyJets(path)


def build_tagger_index(
    output_directory: Path,
    measurement: Measurement,
    entries: list[IndexEntry],
    task_dependencies: Mapping[str, Sequence[Dependencies]],
    jet_file: Path | None,
    detector: str | None,
) -> TaggerIndex:
    """Return the content of `taggers.json`, with everything that the user's code depends on."""
    files = dict.fromkeys(file for entry in entries for file in entry.settings.input_files)
    return TaggerIndex(
        measurement=measurement,
        entries=entries,
        code={reference: hash_source(reference) for reference in task_dependencies},
        directory=output_directory,
        dependencies={r: merge_dependencies(parts, r) for r, parts in task_dependencies.items()},
        checksums={file: compute_input_checksum(file) for file in files},
        jet_file=jet_file,
        detector=detector,
    )


def load_taggers(directory: str | Path) -> TrainedTaggers:
    """Return the taggers of the study that was last trained in an output directory."""
    index_file = Path(directory, INDEX_FILE)
    try:
        values = json.loads(index_file.read_bytes())
        index = TaggerIndex.model_validate(_relocate_paths(values, Path(directory).resolve()))
    except OSError as error:
        raise InputError(f"{directory}: no study has been trained in this directory") from error
    except ValueError as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
        cause = cause.removeprefix("Value error, ")
        raise InputError(
            f"{index_file}: the file is corrupt, outdated or too new: {cause}"
        ) from error
    changes = chain(
        (name for name, source_hash in index.code.items() if hash_source(name) != source_hash),
        (name for name, value in index.checksums.items() if compute_input_checksum(name) != value),
        (find_changed_dependency(value, name) for name, value in index.dependencies.items()),
    )
    if name := next(filter(None, changes), None):
        raise InputError(f"{name} has changed since {directory} was trained; train again")
    return TrainedTaggers(Path(directory).absolute(), index)


def _relocate_paths(values: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Point the index to the code and files that were copied or moved with its directory."""
    if values.get("directory") in (None, str(directory)):
        return values
    new_names = {}
    for name in *values["code"], *values["checksums"]:
        path, separator, function = (
            name.rpartition(":") if name in values["code"] else (name, "", "")
        )
        if path.startswith("/"):
            new_names[name] = (
                relocate_path(path, values["directory"], directory) + separator + function
            )

    def rename(value: Any) -> Any:
        if isinstance(value, dict):
            return {rename(k): v if k == "states" else rename(v) for k, v in value.items()}
        if isinstance(value, list):
            return list(map(rename, value))
        return new_names.get(value, value) if isinstance(value, str) else value

    return dict(rename(values))
