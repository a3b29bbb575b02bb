"""The command `tune`: a search for a tagger's settings, on jets that no result will include."""

import json
import math
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from showerproof.analysis.results.tables import write_rows
from showerproof.engine.queue import TaskQueue
from showerproof.engine.tasks import Task
from showerproof.errors import InputError
from showerproof.hashing import compute_key, derive_seed
from showerproof.models.algorithms.device import configure_backend
from showerproof.models.folds import Fold
from showerproof.models.taggers.base import Tagger
from showerproof.run.stages import versions
from showerproof.run.stages.context import StudyContext
from showerproof.run.stages.fits import FitSpec, compute_source_key, compute_tagger_key
from showerproof.run.stages.jet_tables import JetTables, hash_jet_tables
from showerproof.run.stages.process import ProcessedJets
from showerproof.run.stages.tuning_jets import list_tuning_markers
from showerproof.run.study.settings import Study
from showerproof.run.study.study_file import format_yaml
from showerproof.spelling import suggest_name

__all__ = ["Search", "Trial", "TuningResult", "tune_tagger"]

_FOLD_COUNT = 3
_TRIALS_PER_ROUND = 4
"""Trials that run in parallel. It is fixed, so that the worker count changes no result."""
_MAX_TRIALS = 500

_History = list[tuple[dict[str, Any], float]]
"""The changed settings and the AUC of each trial."""


class Search(NamedTuple):
    """The model to tune, and the extent of the search."""

    model: str
    trials: int = 20
    share: float = 0.25
    """The fraction of the hard events that the search uses, and that results then exclude."""
    shower: str | None = None
    """The shower to train and test on; by default the first that trains."""

    def check_study(self, study: Study) -> None:
        """Raise `InputError` if the search does not fit `study`, or is out of range."""
        if self.model not in study.models:
            hint = suggest_name(self.model, study.models)
            raise InputError(f"--model {self.model}: the study has no such model; {hint}")
        if not study.models[self.model].get_search_space():
            raise InputError(f"--model {self.model}: only built-in trees and networks can be tuned")
        if self.shower not in (None, *study.training_showers):
            hint = suggest_name(self.shower, study.training_showers)
            raise InputError(f"--shower {self.shower}: the study trains on no such shower; {hint}")
        if not 1 <= self.trials <= _MAX_TRIALS:
            raise InputError(f"--trials {self.trials}: expected 1 to {_MAX_TRIALS}")
        if not 0 < self.share <= 0.5:
            raise InputError(f"--share {self.share:g}: expected more than 0 and at most 0.5")


class Trial(NamedTuple):
    """One set of settings. Trial 0 has the study's settings."""

    trial: int
    auc: float
    changes: str
    """As JSON."""


class TuningResult(NamedTuple):
    """The result of a search."""

    trials: list[Trial]
    best: Trial
    settings: str
    """YAML to paste into the study."""


def tune_tagger(context: StudyContext, jets: ProcessedJets, search: Search) -> TuningResult:
    """Try settings in rounds. Trials and proposals are tasks, so a search resumes and extends."""
    tagger = context.study.models[search.model]
    history: _History = []
    tables = hash_jet_tables(context, jets)
    names = [f"tuning/{search.model}.{s}" for s in ("csv", "yaml")]
    context.publication.files.check_replaceable(names)
    with context.open_queue("train", tagger.resource_class) as queue:
        runner = _TrialRunner(context, tables, search, queue)
        (initial_auc,) = runner.evaluate_trials([tagger], first_trial=0)
        while len(history) < search.trials:
            changes = runner.propose_changes(tagger, history)[: search.trials - len(history)]
            candidates = [_apply_changes(tagger, trial_changes) for trial_changes in changes]
            aucs = runner.evaluate_trials(candidates, first_trial=len(history) + 1)
            history += zip(changes, aucs, strict=True)

    trials = [
        Trial(index, auc, json.dumps(trial_changes))
        for index, (trial_changes, auc) in enumerate([({}, initial_auc), *history])
    ]
    best = max(trials, key=lambda trial: trial.auc)
    markers = list_tuning_markers(tables, runner.shower, search.share)
    tuned_on = {"tuned_on": max(search.share, tagger.tuned_on), "tuned_jets": markers}
    best_tagger = _apply_changes(tagger, json.loads(best.changes) | tuned_on)
    values = {"kind": tagger.kind, **best_tagger.model_dump(mode="json", exclude_defaults=True)}
    result = TuningResult(trials, best, format_yaml({"models": {search.model: values}}))
    write_rows(table_file := context.directory.attempts_directory / "trials.csv", Trial, trials)
    files: dict[str, Path | str] = {names[0]: table_file, names[1]: result.settings}
    context.publish_stage(f"tuning {search.model}", compute_key(trials), files)
    return result


class _TrialRunner:
    """Creates and runs the tasks of one search."""

    def __init__(
        self, context: StudyContext, tables: JetTables, search: Search, queue: TaskQueue
    ) -> None:
        study = self._study = context.study
        self._tables, self._model, self._queue = tables, search.model, queue
        self._directory = context.path / "tuning"
        self.shower = search.shower or study.training_showers[0]
        self._folds = {
            f"fold{index}": Fold(index, _FOLD_COUNT, study.seed, tuning_fraction=search.share)
            for index in range(_FOLD_COUNT)
        }

    def evaluate_trials(self, taggers: list[Tagger], first_trial: int) -> list[float]:
        """Return each tagger's AUC, cross-validated within the tuning jets."""
        tasks = {
            index: [self._create_task(tagger, first_trial + index, name) for name in self._folds]
            for index, tagger in enumerate(taggers)
        }
        stage = f"trials to {first_trial + len(taggers) - 1}"
        results = self._queue.run_task_groups(tasks, stage, "fits")
        aucs = [fmean(fit.value for fit in fits) for fits in results.values()]
        if any(map(math.isnan, aucs)):
            raise InputError("too few jets to tune on; raise jets_per_class or --share")
        return aucs

    def propose_changes(self, tagger: Tagger, history: _History) -> list[dict[str, Any]]:
        """Return the changed settings of each trial of the next round."""
        seed = derive_seed(self._study.seed, "tune")
        key = versions.TUNING_PROPOSAL.compute_key(tagger, history, seed)
        function = partial(_propose_trials, tagger, list(history), seed)
        task = Task("the next trials", self._directory / f"proposal-{key}", function)
        changes: list[dict[str, Any]] = self._queue.run_tasks([task], "propose", "rounds")[0].value
        return changes

    def _create_task(self, tagger: Tagger, trial: int, fold_name: str) -> Task:
        measurement, sources = self._study.measurement, [self._tables.get_files(self.shower)]
        fold = self._folds[fold_name]
        key = versions.TUNING_TRIAL.compute_key(
            compute_tagger_key(tagger, measurement),
            compute_source_key(self._tables, self.shower, tagger),
            fold,
        )
        spec = FitSpec(tagger, measurement, sources, fold, {}, self._study.device)
        function = partial(_evaluate_fit, spec)
        return Task(f"{self._model}, trial {trial}", self._directory / f"fit-{key}", function)


def _apply_changes(tagger: Tagger, changes: dict[str, Any]) -> Tagger:
    return tagger.model_validate(tagger.model_dump(exclude_defaults=True) | changes)


def _evaluate_fit(spec: FitSpec, _directory: Path) -> float:
    """Train, and return the AUC on the test jets of the fold."""
    from showerproof.analysis.statistics.metrics import compute_auc, compute_roc
    from showerproof.models.training import load_test_set

    fitted, _ = spec.fit_tagger()
    jets = load_test_set(spec.tagger, spec.measurement, spec.sources[0], spec.fold)
    scores = fitted.score(jets.inputs) if len(jets.weight) else jets.weight
    return compute_auc(compute_roc(scores, jets.is_signal, jets.weight))


def _propose_trials(tagger: Tagger, history: _History, seed: int, _directory: Path) -> object:
    configure_backend()
    from showerproof.models.search import propose_trials

    return propose_trials(tagger, history, _TRIALS_PER_ROUND, seed)
