"""The last part of `train`: the result tables, and the index that `load_results` reads."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from showerproof.analysis.results.index import (
    RESULT_INDEX_FILE,
    ResultIndex,
    SampleFiles,
    SampleOrigin,
)
from showerproof.analysis.results.sizing import Sizing
from showerproof.analysis.results.tables import EXPORT_FILES, TABLE_FILES
from showerproof.checksums import compute_checksum
from showerproof.engine.tasks import Task, TaskResult
from showerproof.models.trained import INDEX_FILE
from showerproof.run.stages import versions
from showerproof.run.stages.context import Sample, StudyContext
from showerproof.run.stages.generate import EventFiles
from showerproof.run.stages.incoming_b import find_excluded_events
from showerproof.run.stages.process import ProcessedJets
from showerproof.run.stages.shards import list_generated_counts
from showerproof.run.stages.train import TrainedModels, train_models
from showerproof.run.study.description import describe_study
from showerproof.run.study.settings import Study
from showerproof.samples.labels import LABELS, Label

__all__ = ["build_result_index", "summarise_scores"]

_SUMMARY_PREFIX = "matrix-"


def summarise_scores(
    context: StudyContext, events: EventFiles, jets: ProcessedJets, sizing: Sizing | None
) -> ResultIndex:
    """Train the models, write the result tables, and return the index of all results."""
    models = train_models(context, events, jets)
    index = build_result_index(context, events, jets, models).model_copy(update={"sizing": sizing})
    directory = context.path / index.summary_directory
    task = Task("matrix", directory, partial(_write_summary, context.path, index))
    context.run_in_driver([task], "matrix", "files")
    files: dict[str, Path | str] = {
        name: directory / name for name in (*TABLE_FILES, *EXPORT_FILES)
    }
    files[INDEX_FILE] = models.tagger_index.model_dump_json(indent=1)
    files[RESULT_INDEX_FILE] = index.model_dump_json()
    context.publish_stage("train", directory.name.removeprefix(_SUMMARY_PREFIX), files)
    return index


def build_result_index(
    context: StudyContext, events: EventFiles, jets: ProcessedJets, models: TrainedModels
) -> ResultIndex:
    """Return the index. The name of its summary directory has a key of all that it refers to."""
    study, tables = context.study, models.tables

    def group_by_shower(files: Mapping[Sample, list[Path]]) -> SampleFiles:
        return {
            shower: {
                c: [path.relative_to(context.path) for path in files[shower, c]] for c in LABELS
            }
            for shower in study.showers
        }

    score_files = {model: group_by_shower(files) for model, files in models.score_files.items()}
    origins = {
        s: {c: _describe_origin(study, s, c, events[s, c]) for c in LABELS} for s in study.showers
    }
    excluded_events = find_excluded_events(context, events)
    key = versions.SUMMARY.compute_key(
        *([study.showers_without_incoming_b, [*excluded_events]] if excluded_events else []),
        study.layout,
        study.verdict,
        study.shift_settings,
        study.class_names,
        [origin[:2] for by_class in origins.values() for origin in by_class.values()],
        [tables.compute_content_key(s, study.measurement.all_observables) for s in study.showers],
        [
            compute_checksum(path, is_immutable=True)
            for files in models.score_files.values()
            for path in chain(*files.values())
        ],
    )
    return ResultIndex(
        study=describe_study(study),
        jet_tables=group_by_shower({s: [table.path for table in tables[s]] for s in tables}),
        sample_sizes=models.sample_sizes,
        sample_origins=origins,
        excluded_events=excluded_events,
        score_files=score_files,
        histogram_file=jets.histogram_file.relative_to(context.path),
        summary_directory=Path("summaries", _SUMMARY_PREFIX + key),
    )


def _describe_origin(
    study: Study, shower: str, label: Label, shards: Sequence[TaskResult]
) -> SampleOrigin:
    seconds_per_jet = None
    if shower in study.generated:
        seconds_per_jet = sum(s.cpu_seconds for s in shards) / sum(s.value["jets"] for s in shards)
    elif shower in study.references:
        seconds_per_jet = study.references[shower].estimate_cpu_seconds_per_jet(label)
    counts = list_generated_counts(shards)
    if (total := sum(count["sum_w"] for count in counts)) <= 0:
        return SampleOrigin(cpu_seconds_per_jet=seconds_per_jet)
    return SampleOrigin(total, total**2 / sum(count["sum_w2"] for count in counts), seconds_per_jet)


def _write_summary(output_directory: Path, index: ResultIndex, directory: Path) -> None:
    from showerproof.analysis.results.summary import write_summary

    write_summary(output_directory, index, directory)
