"""The hard-event IDs that `shared_events` assigns, and its checks against the files."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from showerproof.engine.tasks import Task, TaskResult
from showerproof.errors import InputError
from showerproof.run.stages import versions
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.run.study.settings import Study
from showerproof.samples.hard_event_ids import (
    ID_FILE,
    EventIds,
    find_offset,
    has_contradicting_records,
    has_unmatched_shared_events,
)
from showerproof.samples.labels import LABELS, Label
from showerproof.samples.readers.input_file import EventIdPolicy

if TYPE_CHECKING:
    from showerproof.samples.processes.lhe_store import LheStream

__all__ = ["check_against_records", "check_identifiable", "create_id_policy"]

_Results = Mapping[Sample, Sequence[TaskResult]]
_LHE_NAME = "the LHE files"


def create_id_policy(shared_events: str, first_index: int, content: int) -> EventIdPolicy:
    """Return the policy of a file with the hash `content` that starts at event `first_index`."""
    # Unrelated files are numbered from offsets that are far apart.
    first_id = first_index if shared_events == "position" else content
    return EventIdPolicy(first_id, shared_events in ("position", "independent"))


def check_identifiable(study: Study, scans: _Results) -> None:
    """Raise `InputError` if it is unknown whether two samples contain the same hard event."""
    for label in LABELS:
        id_kinds = {
            name: {scan.value["identity"] for scan in scans[name, label]}
            for name in study.user_showers
            if study.get_base(name) == name
        }
        without_ids = [name for name, kinds in id_kinds.items() if None in kinds]
        if study.shared_events == "number" and without_ids:
            raise InputError(f"shared_events: the files of {without_ids[0]} have no event numbers")
        if study.process.signal:
            id_kinds[_LHE_NAME] = {"record"}
        has_mixed_ids = len(id_kinds) > 1 and len(set().union(*id_kinds.values())) > 1
        if (
            study.shared_events == "record"
            and study.trains_models
            and len({*map(study.get_base, study.showers)}) > 1
            and (without_ids or has_mixed_ids)
        ):
            name = next(
                iter(without_ids or [n for n, kinds in id_kinds.items() if kinds != {"record"}])
            )
            raise InputError(
                f"showers.{name}: its files do not identify each event's hard event in the same "
                "way as the other showers. If the showers share hard events, a model could be "
                "tested on its training events. Set `shared_events` to `independent` if they share "
                "none, to `position` if their n-th events match, or to `number` if their event "
                "numbers do"
            )
    _check_repeated_ids(study, scans)


def check_against_records(
    context: StudyContext, conversions: _Results, lhe_streams: Mapping[Label, "LheStream"]
) -> None:
    """Raise `InputError` if the events' incoming partons contradict `shared_events`."""
    study = context.study
    if study.shared_events == "record" or study.ntuple_showers:
        return
    for label in LABELS:
        files = {
            name: [result.directory / ID_FILE for result in conversions[name, label]]
            for name in study.user_showers
        }
        stream = lhe_streams.get(label)
        key = versions.RECORD_CHECK.compute_key(
            [[path.parts[-3:] for path in paths] for paths in files.values()],
            stream and stream.get_identity(),
            study.shared_events,
        )
        function = partial(_compare_records, study.shared_events, files, stream)
        task = Task(label, context.path / "inputs" / f"records-{key}", function)
        context.run_in_driver([task], "records", "classes")


def _check_repeated_ids(study: Study, scans: _Results) -> None:
    for (name, label), results in scans.items():
        for path, scan in zip(getattr(study.file_showers[name], label), results, strict=True):
            rule = study.shared_events, scan.value["identity"]
            if scan.value["repeats_ids"] and (rule[0] == "number" or rule == ("record", "column")):
                raise InputError(
                    f"{path}: its event numbers repeat: the first events all have the same one, "
                    "which identifies no hard event. Set `shared_events` to `position` or "
                    "`independent`"
                )


def _compare_records(
    rule: str, files: Mapping[str, Sequence[Path]], stream: "LheStream | None", _directory: Path
) -> None:
    samples = {
        name: EventIds(*np.hstack([np.load(path) for path in files[name]])) for name in files
    }
    if stream:
        samples[_LHE_NAME] = stream.read_ids()
    for (name1, first), (name2, second) in combinations_with_replacement(samples.items(), 2):
        if has_unmatched_shared_events(first, second):
            finding = f"{name1} and {name2} share hard events that it does not match"
            if name1 == name2:
                finding = f"{name1} contains hard events more than once"
        elif rule == "number" and has_contradicting_records(first, second):
            finding = f"events of equal number in {name1} and {name2} are different hard events"
        else:
            continue
        if rule != "independent" and name1 != name2 and (offset := find_offset(first, second)):
            finding += f". Those of {name2} have the offset {offset:+d} in their {rule}"
        raise InputError(
            f"shared_events: `{rule}` contradicts the events' incoming partons: {finding}. "
            "Set it to `record`"
        )
