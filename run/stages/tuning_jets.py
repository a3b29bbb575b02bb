"""The check that `tuned_on` still excludes the jets on which settings were tuned.

It selects jets by their hard-event IDs, which change with `shared_events` and the order of files.
`tune` therefore also records a few jets, each as a hash of its kinematics and one of its ID.
"""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from showerproof.arrays import Ints
from showerproof.engine.tasks import Task
from showerproof.errors import InputError
from showerproof.hashing import compute_key, hash_to_uniform
from showerproof.models.folds import is_for_tuning
from showerproof.run.stages import versions
from showerproof.run.stages.context import StudyContext
from showerproof.run.stages.jet_tables import JetTables

__all__ = ["check_tuning_jets", "list_tuning_markers"]

_MARKERS_PER_CLASS = 3
_HASH_RANGE = 16**10


def list_tuning_markers(tables: JetTables, shower: str, fraction: float) -> list[str]:
    """Return the markers of a few of the jets that a search on `shower` uses."""
    markers = []
    for paths in tables.get_files(shower).values():
        jet_hashes, hard_event = _read_jets(paths)
        rows = np.flatnonzero(is_for_tuning(hard_event, fraction))
        for row in rows[np.argsort(jet_hashes[rows])[:_MARKERS_PER_CLASS]]:
            markers.append(f"{jet_hashes[row]:010x}-{_hash_id(hard_event[row])}")  # noqa: PERF401
    return markers


def check_tuning_jets(context: StudyContext, tables: JetTables) -> None:
    """Raise `InputError` if a jet that a model was tuned on has another ID now."""
    for model, tagger in context.study.models.items():
        markers = tagger.tuned_jets or _read_published_markers(context.path, model)
        if tagger.tuned_on and markers:
            content = [tables.compute_content_key(s, ["pt"]) for s in context.study.showers]
            key = versions.TUNING_CHECK.compute_key(markers, content)
            files = [[table.path for table in sample_tables] for sample_tables in tables.values()]
            function = partial(_check_markers, markers, files)
            task = Task(f"models.{model}", context.path / "summaries" / f"tuning-{key}", function)
            context.run_in_driver([task], "tuning jets", "models")


def _read_published_markers(output_directory: Path, model: str) -> list[str]:
    """Return the markers of this directory's search, for settings that were copied without them."""
    path = output_directory / "tuning" / f"{model}.yaml"
    return re.findall(r"\b[0-9a-f]{10}-[0-9a-f]{4}\b", path.read_text()) if path.exists() else []


def _check_markers(markers: Sequence[str], files: Sequence[Sequence[Path]], _: Path) -> None:
    expected = {int(marker[:10], 16): marker[11:] for marker in markers}
    for jet_hashes, hard_event in map(_read_jets, files):
        rows = np.flatnonzero(np.isin(jet_hashes, list(expected)))
        if any(_hash_id(hard_event[row]) != expected[jet_hashes[row]] for row in rows):
            raise InputError(
                "its settings were tuned when the hard events had other IDs, so `tuned_on` no "
                "longer excludes the jets of that search from the tests. "
                "Run `showerproof tune` again"
            )


def _read_jets(paths: Sequence[Path]) -> tuple[Ints, Ints]:
    from showerproof.processors.jet_table import list_stored_columns, read_sample_columns

    columns = list_stored_columns(paths[0])
    second_name = "phi" if "phi" in columns else columns[-1]  # ready-made jets may have no azimuth
    pt, phi, hard_event = (
        read_sample_columns(paths, [n])[n].to_numpy() for n in ("pt", second_name, "hard_event")
    )
    bits = np.column_stack([pt, phi]).astype(np.float32).view(np.int64).ravel()
    return (hash_to_uniform(bits, "marker") * _HASH_RANGE).astype(np.int64), hard_event


def _hash_id(hard_event_id: int) -> str:
    return compute_key(int(hard_event_id))[:4]
