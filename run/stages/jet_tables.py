"""The jet tables of a study, with a hash of each column.

Fits and scores are keyed on the hashes of the columns that they read. A column added for one
model, or a table made again with equal content, therefore changes no other model's keys.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from showerproof.checksums import compute_checksum
from showerproof.engine.tasks import Task
from showerproof.hashing import compute_key
from showerproof.models.folds import Population
from showerproof.run.stages import versions
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.run.stages.links import link_copied_jets
from showerproof.run.stages.process import ProcessedJets
from showerproof.samples.labels import LABELS, Label

__all__ = ["JetTable", "JetTables", "hash_jet_tables"]


class JetTable(NamedTuple):
    """One chunk of a sample."""

    path: Path
    first_jet: int
    """The jet identifier of its first row, which is that jet's index in the sample."""
    column_hashes: dict[str, str]

    def get_hashes(self, columns: Iterable[str]) -> list[str]:
        """Return the identity of the content of some columns."""
        return [self.column_hashes[name] for name in columns]


class JetTables(dict[Sample, list[JetTable]]):
    """The chunks of each sample."""

    def get_files(self, shower: str) -> dict[Label, list[Path]]:
        """Return the files of each class of one shower."""
        return {label: [table.path for table in self[shower, label]] for label in LABELS}

    def compute_content_key(self, shower: str, columns: Sequence[str]) -> str:
        """Return a key of one shower's `columns`, hard events and weights."""
        columns = [*columns, *Population._fields]
        return compute_key([[t.get_hashes(columns) for t in self[shower, c]] for c in LABELS])


def hash_jet_tables(context: StudyContext, jets: ProcessedJets) -> JetTables:
    """Link the copies of each jet, and hash the columns of each table."""

    def create_task(path: Path) -> Task:
        key = versions.COLUMN_HASHES.compute_key(compute_checksum(path, is_immutable=True))
        directory = context.path / "summaries" / f"columns-{key}"
        return Task(str(path), directory, partial(_hash_columns, path))

    table_files = link_copied_jets(context, jets.table_files)
    tasks = [create_task(path) for paths in table_files.values() for path in paths]
    results = iter(context.run_in_driver(tasks, "checksums", "tables"))
    tables = JetTables()
    for sample, paths in table_files.items():
        tables[sample], first_jet = [], 0
        for path in paths:
            jet_count, column_hashes = next(results).value
            tables[sample].append(JetTable(path, first_jet, column_hashes))
            first_jet += jet_count
    return tables


def _hash_columns(path: Path, _directory: Path) -> object:
    from showerproof.processors.jet_table import hash_columns

    return hash_columns(path)
