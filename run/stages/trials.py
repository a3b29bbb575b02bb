"""A trial of each tagger trained elsewhere on a few jets, before any event is generated."""

from functools import partial
from pathlib import Path

from showerproof.engine.resources import Device
from showerproof.engine.tasks import Task
from showerproof.jets.settings import JetDefinition, Selection
from showerproof.models.taggers.base import Tagger
from showerproof.processors.settings import Measurement
from showerproof.run.stages import versions
from showerproof.run.stages.context import StudyContext
from showerproof.run.stages.fits import compute_tagger_key
from showerproof.samples.readers.reference import get_reference_file

__all__ = ["try_outside_taggers"]

_JET_COUNT = 8


def try_outside_taggers(context: StudyContext) -> None:
    """Raise `InputError` if a tagger cannot be loaded, lacks an input, or gives no score."""
    study, tasks = context.study, []
    for name, tagger in study.models.items():
        # This process may lack the GPU that the user's code expects.
        needs_gpu = tagger.code_reference and study.device == "gpu"
        is_loaded = tagger.code_reference or tagger.input_files
        if is_loaded and not (tagger.trains or needs_gpu or study.measurement.stored):
            measurement = _restrict_measurement(study.measurement, tagger)
            key = versions.TRIAL.compute_key(compute_tagger_key(tagger, measurement))
            function = partial(_score_trial_jets, tagger, measurement, study.device)
            directory = context.path / "inputs" / f"trial-{key}"
            tasks.append(Task(f"models.{name}", directory, function, tagger.list_code_references()))
    if tasks and "generate" in context.commands:
        context.run_in_driver(tasks, "trial", "models")
    context.history.directories |= {task.directory for task in tasks}


def _restrict_measurement(measurement: Measurement, tagger: Tagger) -> Measurement:
    own = {k: v for k, v in measurement.own.items() if k in tagger.get_inputs().observables}
    return measurement.model_copy(
        update={"jets": JetDefinition(), "selection": Selection(), "own": own}
    )


def _score_trial_jets(tagger: Tagger, measurement: Measurement, device: Device, _: Path) -> None:
    from showerproof.models.fitting import load_tagger
    from showerproof.processors.measurement import measure_events
    from showerproof.samples.readers.event_files import read_events
    from showerproof.samples.readers.input_file import EntryRange, InputFile

    input_file = InputFile(path=str(get_reference_file("pythia-default", "signal")))
    events = next(read_events(input_file, EntryRange(0, _JET_COUNT)))
    table = measure_events(events, measurement, fills_histograms=False).table
    tagger.prepare_device(device)
    load_tagger(tagger, Path()).score(tagger.get_inputs().build_array(table, measurement))
