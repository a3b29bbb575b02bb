"""The stage `train`: the fits behind every row of the matrices, and their scores."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, get_args

from showerproof.engine.resources import ResourceClass
from showerproof.engine.tasks import Task
from showerproof.models.folds import Fold
from showerproof.models.sizes import SampleSize
from showerproof.models.trained import IndexEntry, TaggerIndex, build_tagger_index
from showerproof.run.stages import versions
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.run.stages.fits import FitPlanner
from showerproof.run.stages.generate import EventFiles
from showerproof.run.stages.jet_tables import JetTables, hash_jet_tables
from showerproof.run.stages.migration import import_format_1_fits
from showerproof.run.stages.process import ProcessedJets
from showerproof.run.stages.scores import SCORE_FILE, plan_scores
from showerproof.run.stages.sizes import measure_samples
from showerproof.run.stages.tuning_jets import check_tuning_jets
from showerproof.samples.labels import Label

__all__ = ["TrainedModels", "train_models"]

_STUDY_JET_FILE = "jets.parquet"


class TrainedModels(NamedTuple):
    """The output of `train`."""

    tables: JetTables
    sample_sizes: dict[str, dict[Label, SampleSize]]
    score_files: dict[str, dict[Sample, list[Path]]]
    """By model."""
    tagger_index: TaggerIndex


def train_models(context: StudyContext, events: EventFiles, jets: ProcessedJets) -> TrainedModels:
    """Fit and score the trees and then the networks, each class on its own workers."""
    study, layout = context.study, context.study.layout
    tables = hash_jet_tables(context, jets)
    check_tuning_jets(context, tables)
    sample_sizes, limits = measure_samples(context, tables)
    planner = FitPlanner(context, tables, limits)
    fits = {t: planner.create_columns(t) for t in layout.trainings if study.models[t.model].trains}
    fit_tasks = {
        training: [task for column in columns.values() for task, _ in column]
        for training, columns in fits.items()
    }
    import_format_1_fits(
        context, events, tables, planner, {t.directory for t in chain(*fit_tasks.values())}
    )
    score_tasks = {
        model: plan_scores(context, tables, model, planner.tagger_keys[model], fits)
        for model in study.models
    }

    dependencies = {
        reference: [result.dependencies[index] for result in jets.results]
        for index, reference in enumerate(study.observables.values())
    }
    for resource_class in get_args(ResourceClass):
        models = [
            m for m, tagger in study.models.items() if tagger.resource_class == resource_class
        ]
        with context.open_queue("train", resource_class) as queue:
            tasks = [task for t in fit_tasks if t.model in models for task in fit_tasks[t]]
            queue.run_tasks(tasks, resource_class, "fits")
            tasks = [task for model in models for task in chain(*score_tasks[model].values())]
            results = queue.run_tasks(tasks, f"{resource_class.removesuffix('s')} scores", "tables")
        for task, result in zip(tasks, results, strict=True):
            for reference, task_dependencies in zip(
                task.code_references, result.dependencies, strict=True
            ):
                dependencies.setdefault(reference, []).append(task_dependencies)

    entries = [
        IndexEntry(
            model=training.model,
            train=training.title,
            settings=study.models[training.model],
            folds=[
                t.directory.relative_to(context.path)
                for t in fit_tasks.get(training, [])[: study.folds]
            ],
        )
        for training in layout.trainings
    ]
    jet_file = _store_study_jets(context, tables) if fits and not study.measurement.stored else None
    index = build_tagger_index(
        context.path, study.measurement, entries, dependencies, jet_file, study.detector
    )
    score_files = {
        model: {sample: [task.directory / SCORE_FILE for task in tasks[sample]] for sample in tasks}
        for model, tasks in score_tasks.items()
    }
    return TrainedModels(tables, sample_sizes, score_files, index)


def _store_study_jets(context: StudyContext, tables: JetTables) -> Path:
    """Store the kinematics and the fold of every jet, by which `score` recognises them."""
    study = context.study
    fold = Fold(0, study.folds, study.seed)
    content = [
        tables.compute_content_key(shower, ["pt", "phi", "mass"]) for shower in study.showers
    ]
    directory = (
        context.path / "summaries" / f"folds-{versions.STUDY_JETS.compute_key(content, fold)}"
    )
    files = [(label, table.path) for (_, label), parts in tables.items() for table in parts]
    context.run_in_driver(
        [Task("folds", directory, partial(_write_jets, files, fold))], "folds", "files"
    )
    return (directory / _STUDY_JET_FILE).relative_to(context.path)


def _write_jets(files: Sequence[tuple[Label, Path]], fold: Fold, directory: Path) -> None:
    from showerproof.models.jet_matching import write_study_jets

    write_study_jets(directory / _STUDY_JET_FILE, files, fold)
