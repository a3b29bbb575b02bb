"""What the command line shows: bars on a terminal, plain lines in a log, and the results."""

import os
import shutil
import sys
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import rich.box
import rich.progress
from rich.console import Console
from rich.table import Table

from showerproof.analysis.results.advice import describe_next_step, describe_scope
from showerproof.analysis.results.matrix import METRIC_TITLES, Matrix
from showerproof.engine.progress import Monitor, Progress, format_duration
from showerproof.run.results import Results

__all__ = ["BarMonitor", "LineMonitor", "open_monitor", "print_results"]

_LINE_INTERVAL_SECONDS = 30


class LineMonitor(Monitor):
    """Prints a line when a stage starts, ends or changes its status, and at fixed intervals."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._last_line: tuple[object, float] = None, 0.0

    def update(self, progress: Progress) -> None:
        state = progress.stage, progress.status_message, progress.done == progress.total
        if (
            state != self._last_line[0]
            or time.monotonic() - self._last_line[1] > _LINE_INTERVAL_SECONDS
        ):
            self._last_line = state, time.monotonic()
            self.log_message(str(progress))

    def log_message(self, message: str) -> None:
        print(time.strftime("%H:%M:%S"), message, file=self._stream, flush=True)


class BarMonitor(Monitor):
    """Shows a progress bar for each stage."""

    def __init__(self, bars: rich.progress.Progress) -> None:
        self._bars = bars
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def update(self, progress: Progress) -> None:
        stage, done, total, item_name, seconds_left, status_message = progress
        if stage not in self._tasks:
            self._tasks[stage] = self._bars.add_task(stage, detail="")
        time_left = (
            f"{format_duration(seconds_left)} to go" if seconds_left and done < total else ""
        )
        detail = "  ".join(
            filter(None, [f"{done:,}/{total:,} {item_name}", time_left, status_message])
        )
        self._bars.update(self._tasks[stage], completed=done, total=total, detail=detail)

    def log_message(self, message: str) -> None:
        self._bars.console.print(message, markup=False, highlight=False)


@contextmanager
def open_monitor() -> Iterator[Monitor]:
    """Yield a monitor on a copy of standard error, since in-process tasks redirect the original."""
    with os.fdopen(os.dup(2), "w", errors="replace") as stream:
        if not stream.isatty():
            yield LineMonitor(stream)
            return
        with rich.progress.Progress(
            rich.progress.TextColumn("{task.description}"),
            rich.progress.BarColumn(24),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TextColumn("{task.fields[detail]}", markup=False),
            console=Console(file=stream),
            refresh_per_second=2,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as bars:
            yield BarMonitor(bars)


def print_results(results: Results) -> None:
    """Print the matrices and the verdicts on retraining, and end with the answer."""
    study, verdicts = results.index.study, results.verdicts.values()
    _print_matrix(results.matrix, study.verdict.interval_title)
    compared = [v for v in verdicts if v.verdict != "not compared" and not v.is_defective]
    if compared:
        print("Would retraining on another shower help?")
    for verdict in compared:
        _print_paragraph(f"{verdict.model}: {verdict.headline}. {verdict.reason}")
    print("\n" * bool(compared) + "How far does the tagger move between showers?")
    for verdict in verdicts:
        if verdict.is_defective:
            _print_paragraph(f"{verdict.model}: {verdict.headline}. {verdict.reason}")
        _print_paragraph(
            f"{verdict.model}: {verdict.stability_headline}. {verdict.stability_reason}"
        )
        for sentence in filter(
            None, [study.assumptions.get(verdict.model), verdict.cause, verdict.fit_summary]
        ):
            _print_paragraph(sentence, indent="  ")
    print()
    _print_paragraph(describe_scope(results.index))
    _print_paragraph(f"Next: {describe_next_step(verdicts, results.index)}")


def _print_paragraph(text: str, indent: str = "") -> None:
    """Wrap the text on a terminal. In a log it stays one line, which can be searched."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    print(
        textwrap.fill(
            text, width, initial_indent=indent, subsequent_indent="  ", break_on_hyphens=False
        )
    )


def _print_matrix(matrix: Matrix, interval_title: str) -> None:
    """Print the AUC and the rejection, with each matched cell in bold."""
    console = Console(width=None if sys.stdout.isatty() else 250, highlight=False)
    for metric in "auc", "rejection50":
        title = f"{METRIC_TITLES[metric]} ± its {interval_title}; columns are the test shower"
        table = Table("model", "trained on", box=rich.box.SIMPLE)
        for test in matrix.showers:
            table.add_column(test, justify="right", overflow="fold")
        for model in matrix.models:
            for train in matrix.trainings(model):
                cells = (matrix[model, train, test, metric] for test in matrix.showers)
                texts = (
                    f"[{'b' if c.test == train else 'none'}]{c.text(c.half_width)}" for c in cells
                )
                table.add_row(model, train, *texts)
            table.add_section()
        console.print(title, table, sep="\n")
