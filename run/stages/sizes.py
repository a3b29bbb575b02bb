"""The sizes of a study's samples and training sets."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path

from showerproof.engine.tasks import Task
from showerproof.errors import InputError
from showerproof.models.folds import Fold
from showerproof.models.sizes import SampleSize, SizeLimits
from showerproof.run.stages import versions
from showerproof.run.stages.context import StudyContext
from showerproof.run.stages.jet_tables import JetTables
from showerproof.samples.labels import LABELS, Label

__all__ = ["measure_samples"]


def measure_samples(
    context: StudyContext, tables: JetTables
) -> tuple[dict[str, dict[Label, SampleSize]], SizeLimits]:
    """Return each sample's size, and the limits for fits of equal size.

    Raise `InputError` if a few large weights leave a training shower with almost no jets.
    """
    study, layout = context.study, context.study.layout
    folds = layout.get_folds() | layout.get_replicas()

    def create_task(shower: str) -> Task:
        key = versions.TRAINING_SIZES.compute_key(tables.compute_content_key(shower, []), folds)
        function = partial(_measure_shower, tables.get_files(shower), folds)
        return Task(shower, context.path / "summaries" / f"sizes-{key}", function)

    results = context.run_in_driver(list(map(create_task, study.showers)), "sizes", "showers")
    values = {shower: result.value for shower, result in zip(study.showers, results, strict=True)}
    trained_showers = study.training_showers if study.trains_models else ()
    limits = SizeLimits(
        {name: values[name]["folds"] for name in trained_showers}, [*layout.get_folds()]
    )
    sizes: dict[str, dict[Label, SampleSize]] = {shower: {} for shower in study.showers}
    for shower, label in product(study.showers, LABELS):
        size = SampleSize(*values[shower]["samples"][label])
        message = size.describe_dominant_weight(shower, label)
        if shower in trained_showers:
            if size.is_unusable:
                raise InputError(
                    f"showers.{shower}: too few effective jets to train on. {message} Remove the "
                    "event, or set `train: false`"
                )
            full_size = limits.get_mean_size(shower, label)
            equal_size = (
                limits.get_smallest_size(label) if limits.needs_limits([shower]) else full_size
            )
            size = size._replace(training_size=full_size, equal_size=equal_size)
        if (base := study.get_base(shower)) != shower:
            fraction = (
                size.effective_size / SampleSize(*values[base]["samples"][label]).effective_size
            )
            context.monitor.log_message(
                f"{shower} {label}: its effective size is {size.effective_size:,.0f} jets, or "
                f"{fraction:.0%} of that of {base}."
            )
        if message:
            context.monitor.log_message(message)
        sizes[shower][label] = size
    return sizes, limits


def _measure_shower(
    files: Mapping[Label, Sequence[Path]], folds: Mapping[str, Fold], _: Path
) -> object:
    from showerproof.models.training import read_population

    populations = {label: read_population(files[label]) for label in LABELS}
    return {
        "samples": {c: SampleSize.measure_weights(jets.weight) for c, jets in populations.items()},
        "folds": {
            name: {c: fold.compute_available_size(jets, c) for c, jets in populations.items()}
            for name, fold in folds.items()
        },
    }
