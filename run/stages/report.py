"""The stage `report`: the figures and the page.

They are several megabytes, so only their published copies are stored.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import showerproof
from showerproof.analysis.results.index import ResultIndex
from showerproof.engine.publishing import list_files
from showerproof.engine.tasks import Task, TaskResult, read_task_result
from showerproof.jets.cutflow import add_cut_flows
from showerproof.run.stages import versions
from showerproof.run.stages.context import StudyContext
from showerproof.run.stages.generate import EventFiles
from showerproof.run.stages.publication import REPORT_FILE
from showerproof.run.stages.shards import EVENT_FILE
from showerproof.samples.showers import USER_FILES

if TYPE_CHECKING:
    from showerproof.analysis.results.samples import SampleSummary

__all__ = ["write_report"]

_PART_COUNT = 4
"""The figures are drawn in parallel, by this many tasks that each take every fourth."""


def write_report(context: StudyContext, events: EventFiles, index: ResultIndex) -> None:
    """Draw the figures and write the page, unless the published ones are current."""
    key = versions.REPORT.compute_key(
        index.study.text,
        [index.histogram_file.parent.name, index.summary_directory.name],
        [[shard.value["cut_flow"] for shard in shards] for shards in events.values()],
        index.sizing,
        showerproof.__version__,
    )
    published = context.publication.files
    group = published.groups.get("report")
    if group and group.key == key and all(map(published.is_intact, group.names)):
        context.publish_stage("report", key, dict.fromkeys(group.names))
        return
    directory = context.directory.attempts_directory / "report"
    directory.mkdir()
    figure_tasks = [
        Task(
            "figures",
            directory.with_name(f"figures-{part}"),
            partial(_draw_figures, context.path, index, directory, part),
        )
        for part in range(_PART_COUNT)
    ]
    figure_directories = [task.directory for task in figure_tasks]
    function = partial(_write_page, context.path, events, index, directory, figure_directories)
    with context.open_local_queue() as queue:
        queue.run_tasks(figure_tasks, "figures", "parts")
        queue.run_tasks([Task("report", directory.with_name("page"), function)], "report", "pages")
    context.history.directories.clear()
    context.publish_stage("report", key, list_files(directory))


def _draw_figures(
    output_directory: Path, index: ResultIndex, directory: Path, part: int, _: Path
) -> object:
    from showerproof.analysis.report.study_report import draw_study_figures

    return draw_study_figures(output_directory, index, directory, slice(part, None, _PART_COUNT))


def _write_page(
    output_directory: Path,
    events: EventFiles,
    index: ResultIndex,
    directory: Path,
    figure_directories: Sequence[Path],
    _: Path,
) -> None:
    from showerproof.analysis.report.page import EmbeddedFigure
    from showerproof.analysis.report.study_report import write_study_report

    parts = [result.value for result in map(read_task_result, figure_directories) if result]
    entries = filter(None, chain(*zip_longest(*parts)))
    figures = [(section, EmbeddedFigure(*values)) for section, values in entries]
    samples = _summarise_samples(events, index)
    write_study_report(output_directory, index, samples, figures, directory / REPORT_FILE)


def _summarise_samples(events: EventFiles, index: ResultIndex) -> "list[SampleSummary]":
    from showerproof.analysis.results.samples import SampleSummary

    return [
        SampleSummary(
            shower=shower,
            label=label,
            program_version=_read_program_version(index.study.showers[shower].program, shards[0]),
            cut_flow=add_cut_flows(shard.value["cut_flow"] for shard in shards),
            vetoed_event_count=sum(shard.value["stopped"] for shard in shards),
            audited_jet_count=sum(shard.value["audited"] for shard in shards),
            lost_jet_count=sum(shard.value["lost"] for shard in shards),
            size=index.sample_sizes[shower][label],
            duration_seconds=sum(shard.cpu_seconds for shard in shards),
        )
        for (shower, label), shards in events.items()
    ]


def _read_program_version(program: str, shard: TaskResult) -> str:
    """Return the version that made a sample's events, which may differ from the installed one."""
    from showerproof.samples.readers.event_files import read_provenance

    if program == USER_FILES:
        return ""
    provenance = read_provenance(shard.value.get("path") or str(shard.directory / EVENT_FILE))
    return str(provenance["versions"].get(program.lower(), "")).removeprefix(program).strip()
