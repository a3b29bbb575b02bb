"""The hard events that a comparison with a shower that cannot take incoming b quarks leaves out."""

from functools import partial
from pathlib import Path

import numpy as np

from showerproof.analysis.results.index import ExcludedEvents
from showerproof.engine.tasks import Task
from showerproof.run.stages import versions
from showerproof.run.stages.context import StudyContext
from showerproof.run.stages.generate import EventFiles, plan_shards
from showerproof.run.stages.lhe_inputs import import_lhe_files
from showerproof.run.stages.shards import list_generated_counts
from showerproof.run.study.settings import Study
from showerproof.samples.labels import LABELS, Label
from showerproof.samples.processes.hard_source import HardSource
from showerproof.samples.readers.reference import REFERENCE_PROCESS, REFERENCE_SEED

__all__ = ["find_excluded_events"]

_ID_FILE = "ids.npy"
_EVENTS_PER_BLOCK = 100_000


def find_excluded_events(
    context: StudyContext, events: EventFiles
) -> dict[str, dict[Label, ExcludedEvents]]:
    """Return them for each shower that has such events, and that such a shower is compared with."""
    study = context.study
    if not (names := _list_partners(study)):
        return {}
    lhe_streams = import_lhe_files(context)
    all_series, tasks = plan_shards(study, lhe_streams, context.path), {}
    for name, label in ((name, label) for name in names for label in LABELS):
        source = HardSource(REFERENCE_PROCESS, label, REFERENCE_SEED, study.selection)
        if name in study.generated:
            source = all_series[name, label].settings.create_hard_source(lhe_streams.get(label))
        event_count = sum(count["events"] for count in list_generated_counts(events[name, label]))
        key = versions.INCOMING_B.compute_key(source, event_count)
        function = partial(_scan_hard_events, source, event_count)
        tasks[name, label] = [
            Task(f"{name} {label}", context.path / "inputs" / f"b-{key}", function)
        ]
    with context.open_queue("train", "process") as queue:
        results = queue.run_task_groups(tasks, "incoming b quarks", "samples")
    excluded: dict[str, dict[Label, ExcludedEvents]] = {name: {} for name in names}
    for (name, label), (result,) in results.items():
        id_file = (result.directory / _ID_FILE).relative_to(context.path)
        excluded[name][label] = ExcludedEvents(id_file, *result.value)
    return excluded


def _list_partners(study: Study) -> list[str]:
    settings, excluding = study.shift_settings, {*study.showers_without_incoming_b}
    pairs = [{comparison.test, comparison.baseline} for comparison in settings.comparisons]
    rows = settings.nominal, *study.training_showers
    pairs += [{row, column} for row in rows for column in study.showers]
    return [
        name
        for name in study.showers_of_common_events
        if name not in excluding and any(name in pair and pair & excluding for pair in pairs)
    ]


def _scan_hard_events(source: HardSource, event_count: int, directory: Path) -> list[float]:
    """Write the IDs of the events with an incoming b quark. Return the others' weight and size."""
    id_parts, sums = [], np.zeros(2)
    for start in range(0, event_count, _EVENTS_PER_BLOCK):
        hard_events = source.read_events(range(start, min(start + _EVENTS_PER_BLOCK, event_count)))
        has_b_quark = hard_events.find_incoming_b_quarks()
        id_parts.append(hard_events.hard_event_ids[has_b_quark])
        weights = hard_events.weight[~has_b_quark]
        sums += weights.sum(), weights @ weights
    np.save(directory / _ID_FILE, np.concatenate(id_parts))
    return [sums[0], sums[0] ** 2 / sums[1]]
