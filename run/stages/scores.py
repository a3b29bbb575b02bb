"""The tasks that score jets: one for each model and each jet table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from showerproof.engine.resources import Device
from showerproof.engine.tasks import Task
from showerproof.hashing import compute_key
from showerproof.models.folds import Fold
from showerproof.models.rows import TrainingSpec
from showerproof.models.taggers.base import Tagger
from showerproof.processors.settings import Measurement
from showerproof.run.stages import versions
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.run.stages.jet_tables import JetTable, JetTables
from showerproof.samples.labels import Label

__all__ = ["SCORE_FILE", "plan_scores"]

SCORE_FILE = "scores.parquet"


class _ScoreSpec(NamedTuple):
    """Everything that a worker needs to score one jet table with all fits of one model."""

    tagger: Tagger
    measurement: Measurement
    table: JetTable
    label: Label
    fits: dict[str, list[tuple[Path, Fold | None]]]
    """For each column of the score file, each fit's directory and fold."""
    device: Device

    def write_scores(self, directory: Path) -> None:
        """Write the score file."""
        from showerproof.models.scoring import score_jet_table, write_score_file

        self.tagger.prepare_device(self.device)
        columns = score_jet_table(
            self.tagger, self.measurement, self.table.path, self.label, self.fits
        )
        write_score_file(directory / SCORE_FILE, self.table.first_jet, columns)


def plan_scores(
    context: StudyContext,
    tables: JetTables,
    model: str,
    tagger_key: str,
    fits: Mapping[TrainingSpec, Mapping[str, Sequence[tuple[Task, Fold]]]],
) -> dict[Sample, list[Task]]:
    """Return the task of each score file of one model, by sample. `fits` are by score column."""
    study = context.study
    layout, measurement, tagger = study.layout, study.measurement, study.models[model]
    trainings = layout.get_trainings(model)
    matrix_columns = list(map(layout.get_score_column, trainings))
    all_columns: dict[str, list[tuple[Path, Fold | None]]] = {
        name: [(task.directory, fold) for task, fold in column]
        for training in trainings
        for name, column in fits.get(training, {}).items()
    } or {matrix_columns[0]: [(Path(), None)]}
    tasks: dict[Sample, list[Task]] = {}
    for (shower, label), sample_tables in tables.items():
        # The other fits serve only the comparison with a matched training, which a column lacks.
        names = all_columns if shower in layout.training_showers else matrix_columns
        columns = {name: all_columns[name] for name in names}
        fit_key = compute_key({name: [path.name for path, _ in columns[name]] for name in columns})
        references = tagger.list_code_references()
        upstream = tuple(
            path for column in columns.values() for path, fold in column if fold and references
        )
        tasks[shower, label] = []
        for table in sample_tables:
            content = table.get_hashes([*tagger.get_inputs().columns, "hard_event"])
            key = versions.SCORES.compute_key(tagger_key, fit_key, content, label, table.first_jet)
            spec = _ScoreSpec(tagger, measurement, table, label, columns, study.device)
            directory = context.path / "scores" / f"{tagger.kind}-{key}"
            title = f"{model} on {shower} {label}"
            tasks[shower, label].append(
                Task(title, directory, spec.write_scores, references, upstream)
            )
    return tasks
