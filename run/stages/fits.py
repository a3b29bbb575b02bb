"""The tasks that train a tagger. A fit depends on its settings and its training jets alone."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from showerproof.engine.fingerprints import compute_input_checksum
from showerproof.engine.resources import Device
from showerproof.engine.tasks import Task
from showerproof.hashing import compute_key, derive_seed
from showerproof.models.folds import Fold
from showerproof.models.rows import EQUAL_SIZE, TrainingSpec
from showerproof.models.sizes import ClassSizes, SizeLimits
from showerproof.models.taggers.base import Tagger
from showerproof.processors.settings import Measurement
from showerproof.run.stages import versions
from showerproof.run.stages.context import StudyContext
from showerproof.run.stages.jet_tables import JetTables
from showerproof.samples.labels import Label
from showerproof.user_code.references import get_code_identity

if TYPE_CHECKING:
    from showerproof.models.algorithms.training_set import FittedTagger

__all__ = ["FitPlanner", "FitSpec", "compute_source_key", "compute_tagger_key"]


class FitSpec(NamedTuple):
    """Everything that a worker needs for one fit."""

    tagger: Tagger
    measurement: Measurement
    sources: list[dict[Label, list[Path]]]
    """The jet tables of each training shower. There are none for a fit to the theory."""
    fold: Fold
    size_limits: ClassSizes
    """A class without a limit trains on all of its jets."""
    device: Device

    def fit_tagger(self) -> "tuple[FittedTagger, ClassSizes]":
        """Return the fitted tagger, and the effective size of each class of its training set."""
        from showerproof.models.fitting import fit_tagger
        from showerproof.models.training import load_training_set

        self.tagger.prepare_device(self.device)
        seed = derive_seed(self.fold.seed, "fit", self.fold.index)
        if not self.sources:
            from showerproof.run.stages.theory_jets import sample_leading_log_jets

            return fit_tagger(self.tagger, sample_leading_log_jets(self.tagger, seed), seed), {}
        training_set, effective_sizes = load_training_set(
            self.tagger, self.measurement, self.sources, self.fold, self.size_limits
        )
        return fit_tagger(self.tagger, training_set, seed), effective_sizes

    def write_fit(self, directory: Path) -> object:
        """Train and save the tagger. A fit for the verdict alone may have too few jets for one."""
        from showerproof.models.training import TooFewJetsError

        effective_sizes: ClassSizes = {}
        try:
            fitted, effective_sizes = self.fit_tagger()
            fitted.save(directory)
        except TooFewJetsError:
            if not (self.fold.is_replica or self.size_limits):
                raise
        device = self.tagger.prepare_device(self.device)
        return {"device": device, "effective_jets": effective_sizes}


def compute_tagger_key(tagger: Tagger, measurement: Measurement) -> str:
    """Return a key of everything but the jets that decides a tagger's fits and scores."""
    return compute_key(
        tagger,
        tagger.version,
        tagger.code_reference and get_code_identity(tagger.code_reference),
        list(map(compute_input_checksum, tagger.input_files)),
        tagger.get_inputs().get_size(measurement),
        *(
            get_code_identity(r)
            for r in tagger.list_code_references()
            if r != tagger.code_reference
        ),
    )


def compute_source_key(tables: JetTables, shower: str, tagger: Tagger) -> str:
    """Return a key of everything that training `tagger` reads from the jets of `shower`."""
    inputs = tagger.get_inputs()
    return tables.compute_content_key(shower, [*inputs.columns, *inputs.resampling_observables])


class FitPlanner:
    """Creates the fits of each training: on all its jets, at equal size, and the replicas."""

    def __init__(self, context: StudyContext, tables: JetTables, limits: SizeLimits) -> None:
        study = self._study = context.study
        self._directory, self._tables, self.limits = context.path / "fits", tables, limits
        self._layout, self._measurement = study.layout, study.measurement
        self.tagger_keys = {
            model: compute_tagger_key(tagger, self._measurement)
            for model, tagger in study.models.items()
        }
        self._get_source_key = cache(
            lambda model, shower: compute_source_key(tables, shower, study.models[model])
        )

    def create_columns(self, training: TrainingSpec) -> dict[str, list[tuple[Task, Fold]]]:
        """Return the fits behind each score column of a training, the matrix's first."""
        layout, sources = self._layout, training.sources

        def create_fits(folds: Mapping[str, Fold], is_limited: bool) -> list[tuple[Task, Fold]]:
            return [
                (self.create_task(training, name, fold, is_limited), fold)
                for name, fold in folds.items()
            ]

        columns = {layout.get_score_column(training): create_fits(layout.get_folds(), False)}
        if training.has_replicas:
            if self.limits.needs_limits(sources):
                column = layout.get_score_column(training, EQUAL_SIZE)
                columns[column] = create_fits(layout.get_folds(), True)
            for name, fold in layout.get_replicas().items():
                columns[layout.get_score_column(training, name)] = create_fits({name: fold}, True)
        return columns

    def create_task(self, training: TrainingSpec, name: str, fold: Fold, is_limited: bool) -> Task:
        """Return the task of one fold. With `is_limited`, it has the smallest shower's size."""
        model, study = training.model, self._study
        tagger, tagger_key = study.models[model], self.tagger_keys[model]
        size_limits = self.limits.get_limits(training.sources, name) if is_limited else {}
        source_keys = [self._get_source_key(model, shower) for shower in training.sources]
        key = versions.FIT.compute_key(tagger_key, source_keys, fold, size_limits)
        sources = [self._tables.get_files(shower) for shower in training.sources]
        spec = FitSpec(tagger, self._measurement, sources, fold, size_limits, study.device)
        directory = self._directory / f"{tagger.kind}-{tagger_key}" / f"{name}-{key}"
        title = f"{model} on {training.title}, {name}"
        return Task(title, directory, spec.write_fit, tagger.list_code_references())
