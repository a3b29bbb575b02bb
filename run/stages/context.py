"""What every stage gets: the study, its output directory, and queues for its tasks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from showerproof.engine.directory import OutputDirectory
from showerproof.engine.executors.executor import Executor
from showerproof.engine.executors.processes import IdleWorkers
from showerproof.engine.fingerprints import FileIndex
from showerproof.engine.pool import InProcessPool, Pool
from showerproof.engine.progress import Monitor, Progress
from showerproof.engine.queue import TaskHistory, TaskQueue
from showerproof.engine.resources import ResourceClass
from showerproof.engine.tasks import Task, TaskResult
from showerproof.errors import InputError, WorkError
from showerproof.run.stages.publication import Publication
from showerproof.run.study.checks import check_study
from showerproof.run.study.settings import Study
from showerproof.samples.labels import Label

__all__ = ["Sample", "StudyContext", "open_study"]

Sample = tuple[str, Label]
"""A shower's name and a class."""


@dataclass(frozen=True)
class StudyContext:
    """A study in a locked output directory. Only the stages in `commands` may start tasks."""

    study: Study
    directory: OutputDirectory
    executor: Executor
    monitor: Monitor
    commands: Sequence[str]
    idle_workers: IdleWorkers
    publication: Publication
    file_index: FileIndex
    history: TaskHistory
    is_draft: bool = False

    @property
    def path(self) -> Path:
        """The path of the output directory."""
        return self.directory.path

    def create_draft(self, study: Study) -> Self:
        """Return a context that publishes nothing. Its tasks belong to the stage `generate`."""
        commands = (
            ("generate", "process", "train") if "generate" in self.commands else self.commands
        )
        return replace(self, study=study, commands=commands, is_draft=True)

    def open_queue(self, command: str, resource_class: ResourceClass) -> TaskQueue:
        """Return a queue whose tasks belong to `command` and run on the executor."""

        def open_pool() -> Pool:
            if command not in self.commands:
                raise InputError(
                    f"{self.path} lacks the results of `{command}` for this study. "
                    f"Run `showerproof {command}` first, or `showerproof run` for every stage"
                )
            template = self.executor.create_job_template(self.study.resources, resource_class)
            if template and template.default_walltime_notice:
                self.monitor.log_message(template.default_walltime_notice)
            return self._open_pool(resource_class)

        return self._create_queue(open_pool)

    def open_local_queue(self) -> TaskQueue:
        """Return a queue that runs under any command: on local workers, or else in this process."""
        is_local = self.executor.is_local
        return self._create_queue(
            partial(self._open_pool, "process") if is_local else InProcessPool
        )

    def run_in_driver(self, tasks: Sequence[Task], stage: str, item_name: str) -> list[TaskResult]:
        """Run tasks that only summarise stored results, in this process and under any command."""
        with self._create_queue(InProcessPool) as queue:
            return queue.run_tasks(tasks, stage, item_name)

    def publish_stage(self, stage: str, key: str, files: Mapping[str, Path | str | None]) -> None:
        """Add the files of a stage, and the tasks used since the last stage, to the publication."""
        if not self.is_draft:
            self.publication.add_group(stage, key, files, self.history.directories)
            self.history.directories.clear()

    def _open_pool(self, resource_class: ResourceClass) -> Pool:
        resources = self.study.resources
        return self.executor.open_pool(resources, resource_class, self.directory, self.idle_workers)

    def _create_queue(self, open_pool: Callable[[], Pool]) -> TaskQueue:
        attempts_directory = self.directory.attempts_directory
        return TaskQueue(open_pool, attempts_directory, self._report_progress, self.history)

    def _report_progress(self, progress: Progress) -> None:
        self.directory.record_progress(progress)
        self.monitor.update(progress)


@contextmanager
def open_study(
    study: Study, output_directory: Path, executor: Executor, monitor: Monitor, *commands: str
) -> Iterator[StudyContext]:
    """Check the study, lock its output directory, and publish the results if the block succeeds."""
    check_study(study)
    executor.check_resources(study.resources)
    directory = OutputDirectory(output_directory)
    try:
        with directory.lock_directory(), closing(IdleWorkers()) as workers:
            file_index = FileIndex(directory.path / "inputs" / "checksums.json")
            publication = Publication(study, directory)
            with directory.record_run():
                shared_state = workers, publication, file_index, TaskHistory()
                try:
                    yield StudyContext(study, directory, executor, monitor, commands, *shared_state)
                    directory.remaining_stages = publication.commit()
                except (WorkError, KeyboardInterrupt):
                    file_index.save(keeps_unused=True)
                    raise
                file_index.save(keeps_unused="train" not in commands)
    except OSError as error:
        raise WorkError(f"{error.filename or directory.path}: {error.strerror or error}") from error
