"""The part of `generate` that reads users' showered events."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate, chain, islice
from pathlib import Path

from showerproof.engine.fingerprints import Fingerprint
from showerproof.engine.keys import remove_version
from showerproof.engine.tasks import Task, TaskResult
from showerproof.errors import InputError
from showerproof.jets.cutflow import WeightedCount, scale_cut_flow
from showerproof.run.stages import versions
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.run.stages.sample_checks import check_duplicate_files, check_selected_jets
from showerproof.run.stages.shards import EVENT_FILE, format_shard_name
from showerproof.run.stages.shared_events import check_identifiable, create_id_policy
from showerproof.run.study.settings import Study
from showerproof.samples.cross_sections import CROSS_SECTION_MESSAGE, compute_file_scales
from showerproof.samples.labels import LABELS, Label
from showerproof.samples.readers.input_file import (
    NO_HARD_EVENT_ID,
    EntryRange,
    EventIdPolicy,
    InputFile,
)
from showerproof.samples.readers.settings import FileShower

__all__ = ["convert_input_files"]

_Scans = dict[Sample, list[TaskResult]]

_ALL_EVENTS = "all events"
_NO_EVENTS = WeightedCount(events=0, sum_w=0, sum_w2=0)


def convert_input_files(context: StudyContext) -> dict[Sample, list[TaskResult]]:
    """Scan each file of each shower, and then convert its entry ranges in parallel."""
    study = context.study
    input_files = {
        (name, label): _describe_files(study, shower, label)
        for name, shower in study.file_showers.items()
        for label in LABELS
    }
    fingerprints = context.file_index.identify_files(f.path for f in chain(*input_files.values()))
    scan_tasks = {
        sample: [
            _create_scan_task(context, sample, file, fingerprints[file.path]) for file in files
        ]
        for sample, files in input_files.items()
    }
    with context.open_queue("generate", "process") as queue:
        scans = queue.run_task_groups(scan_tasks, "scan", "files")
        _check_scanned_contents(study, scans)
        _check_one_detector(study, scans)
        check_identifiable(study, scans)
        tasks = {
            sample: list(_create_conversion_tasks(context, sample, files, scans[sample]))
            for sample, files in input_files.items()
        }
        conversions = queue.run_task_groups(tasks, "read", "ranges")
    check_selected_jets(conversions)
    file_results = {
        sample: _group_by_file(files, scans[sample], conversions[sample])
        for sample, files in input_files.items()
    }
    weighted_results = {}
    for name, label in input_files:
        # A shower from weights is normalised as its base.
        base_results = file_results[study.get_base(name), label]
        scales = compute_file_scales(
            {path: [part.value["run"] for part in parts] for path, parts in base_results.items()}
        )
        if set(scales.values()) != {1}:
            context.monitor.log_message(f"{name} {label}: {CROSS_SECTION_MESSAGE}")
        sample = name, label
        weighted_results[sample] = _weight_files(file_results[sample], scans[sample], scales)
    return weighted_results


def _group_by_file(
    files: list[InputFile], scans: list[TaskResult], conversions: list[TaskResult]
) -> dict[str, list[TaskResult]]:
    iterator = iter(conversions)
    return {
        file.path: list(islice(iterator, len(scan.value["pieces"])))
        for file, scan in zip(files, scans, strict=True)
    }


def _weight_files(
    results_by_path: dict[str, list[TaskResult]], scans: list[TaskResult], scales: dict[str, float]
) -> list[TaskResult]:
    """Add to each result its `path`, its `weight_scale` and the count of what was `generated`."""
    weighted_results = []
    for (path, parts), scan in zip(results_by_path.items(), scans, strict=True):
        for part in parts:
            cut_flow = scale_cut_flow(part.value["cut_flow"], scales[path])
            generated = scan.value["generated"]
            if generated == _ALL_EVENTS:
                generated = cut_flow.get("events", _NO_EVENTS)
            elif generated and part is not parts[0]:
                generated = _NO_EVENTS
            changes = {"path": path, "weight_scale": scales[path], "cut_flow": cut_flow}
            changes["generated"] = generated
            weighted_results.append(part._replace(value=part.value | changes))
    return weighted_results


def _describe_files(study: Study, shower: FileShower, label: Label) -> list[InputFile]:
    template = InputFile(
        path="",
        reading=shower.reader_options,
        jets=study.jets,
        selection=study.get_selection(label),
        cut_functions=study.measurement.cut_functions,
        identity="number" if study.shared_events == "number" else "record",
        label=label,
        labels=shower.labels,
        detector=study.get_detector(),
    )
    return [template.model_copy(update={"path": path}) for path in getattr(shower, label)]


def _create_scan_task(
    context: StudyContext, sample: Sample, input_file: InputFile, fingerprint: Fingerprint
) -> Task:
    counts_events = context.study.shared_events == "position"
    name = versions.FILE_SCAN.format_name("survey", fingerprint, input_file, counts_events)
    function = partial(_scan_file, input_file, counts_events, fingerprint.content)
    return Task(" ".join(sample), context.path / "inputs" / name, function)


def _check_scanned_contents(study: Study, scans: _Scans) -> None:
    """Raise `InputError` if a file, or a copy of it, would count twice in one shower."""
    for name, shower in study.file_showers.items():
        # A file with labels gives each class different jets.
        files = (
            (path, (scan.value["content"], scan.value["labelled"] and label))
            for label in LABELS
            for path, scan in zip(getattr(shower, label), scans[name, label], strict=True)
        )
        check_duplicate_files(name, files)


def _check_one_detector(study: Study, scans: _Scans) -> None:
    """Raise `InputError` if only some samples are event files that a detector has made."""
    showers = {scan.value.get("detector"): name for (name, _), s in scans.items() for scan in s}
    showers |= {None: min(study.generated)} if study.generated else {}
    if len(showers) > 1:
        texts = (f"{name} has {detector or 'none'}" for detector, name in showers.items())
        raise InputError(f"showers: the samples differ in their detector: {', and '.join(texts)}")


def _create_conversion_tasks(
    context: StudyContext, sample: Sample, input_files: list[InputFile], scans: list[TaskResult]
) -> Iterator[Task]:
    study, (name, label) = context.study, sample
    event_counts = [scan.value["pieces"][-1][1] or 0 for scan in scans]
    # The reference showers identify their hard events, whatever the user's files do.
    rule = "record" if name in study.references else study.shared_events
    first_indices = accumulate([0, *event_counts])
    for input_file, scan, first_index in zip(input_files, scans, first_indices, strict=False):
        id_policy = create_id_policy(rule, first_index, scan.value["content"])
        identity = remove_version(scan.directory.name), id_policy
        directory = (
            context.path / "events" / versions.CONVERSION.format_name(f"files-{label}", *identity)
        )
        for index, entry_range in enumerate(scan.value["pieces"]):
            function = partial(_convert_range, input_file, EntryRange(*entry_range), id_policy)
            references = tuple(input_file.cut_functions.values())
            yield Task(" ".join(sample), directory / format_shard_name(index), function, references)


def _scan_file(
    input_file: InputFile, counts_events: bool, content: int, _directory: Path
) -> object:
    """Split a file and read its first events, so that most errors show before any long task."""
    from showerproof.samples.readers.formats import (
        detect_format,
        read_entry_range,
        split_input_file,
    )

    entry_ranges = split_input_file(input_file, counts_events)
    first_range = entry_ranges[0]._replace(stop=min(entry_ranges[0].stop or 20, 20))
    events = next(read_entry_range(input_file, first_range))
    hard_event_ids = events.hard_event[events.particles.counts > 0]
    has_ids = len(hard_event_ids) and (hard_event_ids != NO_HARD_EVENT_ID).all()
    id_kind = "column" if input_file.reading.columns else "record"
    file_format = detect_format(input_file)
    # A file of selected events may record what was generated. A file of jets cannot.
    read_count = getattr(file_format.import_reader(), "read_generated_count", None)
    read_detector = getattr(file_format.import_reader(), "read_detector", None)
    generated = None if events.is_jet.any() else _ALL_EVENTS
    return {
        "generated": read_count(input_file) if read_count else generated,
        "detector": read_detector and read_detector(input_file.path),
        "pieces": entry_ranges,
        "content": content,
        "identity": id_kind if has_ids else None,
        "repeats_ids": len(hard_event_ids) > 2 and len(set(hard_event_ids)) == 1,
        "labelled": "labels" in file_format.keys,
    }


def _convert_range(
    input_file: InputFile, entry_range: EntryRange, id_policy: EventIdPolicy, directory: Path
) -> object:
    from showerproof.samples.readers.conversion import convert_entry_range

    return convert_entry_range(input_file, entry_range, id_policy, directory / EVENT_FILE)
