"""Studies from Python. Each command of the command line calls one function here.

study = load_study("example", ["folds=4"])
results = run(study, "results/example")
results.matrix["bdt", "pythia-default", "pythia-vincia", "auc"].mean
"""

from pathlib import Path

from showerproof.analysis.results.matrix import Matrix
from showerproof.analysis.statistics.verdict import Verdict
from showerproof.engine.directory import read_status
from showerproof.engine.executors.executor import Executor
from showerproof.engine.progress import SILENT, Monitor
from showerproof.models.trained import load_taggers
from showerproof.run.cleaning import clean
from showerproof.run.dry_run import describe_run
from showerproof.run.jet_files import write_jets, write_scores
from showerproof.run.plotting import plot
from showerproof.run.results import Results
from showerproof.run.stages.context import Sample, StudyContext, open_study
from showerproof.run.stages.process import process_events
from showerproof.run.stages.report import write_report
from showerproof.run.stages.shards import EVENT_FILE, JET_FILE
from showerproof.run.stages.sizing import generate_events
from showerproof.run.stages.summary import summarise_scores
from showerproof.run.stages.trials import try_outside_taggers
from showerproof.run.stages.tune import Search, TuningResult, tune_tagger
from showerproof.run.study.presets import load_study, preset_text
from showerproof.run.study.settings import Study

__all__ = [
    "Executor",
    "Matrix",
    "Monitor",
    "Results",
    "Search",
    "clean",
    "describe_run",
    "generate",
    "load_results",
    "load_study",
    "load_taggers",
    "plot",
    "preset_text",
    "process",
    "read_status",
    "read_verdicts",
    "report",
    "run",
    "train",
    "tune",
    "write_jets",
    "write_scores",
]

_LOCAL = Executor()


def load_results(directory: str | Path) -> Results:
    """Return the results in an output directory. This needs no study and starts no work."""
    return Results(Path(directory))


def read_verdicts(out: str | Path) -> dict[str, Verdict]:
    """Return the verdict on each model of a trained study."""
    return load_results(out).verdicts


def run(
    study: Study, out: str | Path, executor: Executor = _LOCAL, monitor: Monitor = SILENT
) -> Results:
    """Run the incomplete tasks of every stage."""
    with open_study(study, Path(out), executor, monitor, "generate", "process", "train") as context:
        _run_all_stages(context)
    return Results(context.path)


def generate(
    study: Study, out: str | Path, executor: Executor = _LOCAL, monitor: Monitor = SILENT
) -> dict[Sample, list[Path]]:
    """Make the events, and return the ROOT files of each shower and class."""
    with open_study(study, Path(out), executor, monitor, "generate") as context:
        try_outside_taggers(context)
        events, _ = generate_events(context)
    file_name = JET_FILE if study.ntuple_showers else EVENT_FILE
    return {sample: [shard.directory / file_name for shard in events[sample]] for sample in events}


def process(
    study: Study, out: str | Path, executor: Executor = _LOCAL, monitor: Monitor = SILENT
) -> dict[Sample, list[Path]]:
    """Make jets and histograms from the events, and return the parquet files of jets."""
    with open_study(study, Path(out), executor, monitor, "process") as context:
        events, _ = generate_events(context)
        return process_events(context, events).table_files


def train(
    study: Study, out: str | Path, executor: Executor = _LOCAL, monitor: Monitor = SILENT
) -> Matrix:
    """Fit the taggers, score the jets, and return the matrix."""
    with open_study(study, Path(out), executor, monitor, "train") as context:
        events, sizing = generate_events(context)
        summarise_scores(context, events, process_events(context, events), sizing)
    return Results(context.path).matrix


def report(
    study: Study, out: str | Path, executor: Executor = _LOCAL, monitor: Monitor = SILENT
) -> Results:
    """Draw the figures and write the report of a trained study."""
    with open_study(study, Path(out), executor, monitor) as context:
        _run_all_stages(context)
    return Results(context.path)


def tune(
    study: Study,
    out: str | Path,
    search: Search,
    executor: Executor = _LOCAL,
    monitor: Monitor = SILENT,
) -> TuningResult:
    """Search for a model's best settings, after making any missing events and jets."""
    search.check_study(study)
    with open_study(study, Path(out), executor, monitor, "generate", "process", "train") as context:
        events, _ = generate_events(context)
        return tune_tagger(context, process_events(context, events), search)


def _run_all_stages(context: StudyContext) -> None:
    try_outside_taggers(context)
    events, sizing = generate_events(context)
    index = summarise_scores(context, events, process_events(context, events), sizing)
    write_report(context, events, index)
