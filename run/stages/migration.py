"""The migration of format 1 fits, which all had the training size of the smallest shower.

Their keys hashed the event files of all showers. A fit that is found under that key is copied, if
the study still needs it. Replicas stored no model, and fits that depend on the user's code did not
record what it read, so those are trained again.
"""

import shutil
from collections.abc import Collection
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

from showerproof.engine.keys import remove_version
from showerproof.engine.tasks import MANIFEST_FILE, Task, TaskResult, read_task_result
from showerproof.hashing import compute_key
from showerproof.models.taggers.base import Tagger
from showerproof.run.stages import versions
from showerproof.run.stages.context import StudyContext
from showerproof.run.stages.fits import FitPlanner
from showerproof.run.stages.generate import EventFiles
from showerproof.run.stages.jet_tables import JetTables
from showerproof.run.study.settings import Study
from showerproof.samples.labels import LABELS

__all__ = ["import_format_1_fits"]


_INTEGER_DEFAULTS = {"feature_share": 1, "min_gain": 0}
"""Defaults that format 1 hashed as integers, but as floats if the study wrote them out."""


def import_format_1_fits(
    context: StudyContext,
    events: EventFiles,
    tables: JetTables,
    planner: FitPlanner,
    required_directories: Collection[Path],
) -> None:
    """Complete those fits in `required_directories` whose models format 1 fits contain."""
    study, layout = context.study, context.study.layout
    # Format 1 trained on every shower. Its results are those of these versions only.
    stage_versions = versions.JET_CHUNK.version, versions.FIT.version
    if layout.training_showers != layout.showers or stage_versions != (1, 2):
        return
    tasks: list[Task] = []
    for model, tagger in study.models.items():
        inputs = tagger.get_inputs()
        uses_code = tagger.code_reference or study.observables.keys() & inputs.observables
        # The species of particles in users' files may be read differently now.
        if (
            not tagger.trains
            or tagger.version > 1
            or uses_code
            or (inputs.uses_particles and study.user_showers)
        ):
            continue
        for key in _compute_old_keys(study, tagger, events):
            directory = context.path / "fits" / f"{tagger.kind}-{key}"
            if not directory.exists():
                continue
            has_equal_jets = cache(partial(_has_equal_jets, study, tables, directory))
            for training, (name, fold) in product(
                layout.get_trainings(model), layout.get_folds().items()
            ):
                task = planner.create_task(training, name, fold, is_limited=True)
                if task.directory not in required_directories or task.read_result():
                    continue
                indices = "+".join(str(layout.showers.index(shower)) for shower in training.sources)
                old_fit = read_task_result(
                    directory / f"{f'shower{indices}' if indices else training.row}-{name}"
                )
                if old_fit and has_equal_jets():
                    tasks.append(task._replace(function=partial(_copy_model, old_fit)))
    if tasks:
        context.run_in_driver(tasks, "migration", "fits")


def _has_equal_jets(study: Study, tables: JetTables, directory: Path) -> bool:
    """Return whether users' files give the same jets as they did in format 1."""
    from showerproof.processors.jet_table import read_columns, read_sample_columns

    columns = ["weight", "pt", "mass"]
    for shower, label in product(study.user_showers, LABELS):
        jets = read_sample_columns(
            tables.get_files(shower)[label], ["hard_event", *columns]
        ).to_pandas()
        for name, fold in study.layout.get_folds().items():
            file = next(
                directory.glob(
                    f"*-{name}/scores-shower{study.layout.showers.index(shower)}.parquet"
                ),
                None,
            )
            if file is None:
                return False
            stored = read_columns(file, ["is_signal", *columns]).to_pandas()
            old = stored.loc[stored["is_signal"] == (label == "signal"), columns]
            new = jets.loc[fold.get_test_indices(jets["hard_event"].to_numpy(), label), columns]
            if old.shape != new.shape or not np.allclose(old, new, rtol=1e-5, atol=0):
                return False
    return True


def _compute_old_keys(study: Study, tagger: Tagger, events: EventFiles) -> set[str]:
    inputs, identity = tagger.get_inputs(), tagger.get_identity()
    sample_keys = [
        compute_key([(remove_version(s.directory.parent.name), s.directory.name) for s in shards])
        for shards in events.values()
    ]
    other_parts: tuple[object, ...] = (
        [],  # the user's code
        [],  # the files that it loads
        None if inputs.observables else study.images,
        study.particles if inputs.uses_particles else None,
        compute_key(sample_keys),
    )
    integers = {
        key: value for key, value in _INTEGER_DEFAULTS.items() if identity.get(key) == value
    }
    variants = identity, identity | integers
    return {compute_key(compute_key(settings, *other_parts), study.seed) for settings in variants}


def _copy_model(old_fit: TaskResult, directory: Path) -> object:
    for path in old_fit.directory.iterdir():
        if path.name != MANIFEST_FILE and not path.name.startswith("scores-"):
            shutil.copyfile(path, directory / path.name)
    return old_fit.value
