"""The `showerproof` command. Each command imports what it needs, so that help starts quickly."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import showerproof
from showerproof.errors import ShowerproofError

if TYPE_CHECKING:
    from showerproof.engine.progress import Monitor
    from showerproof.jets.cutflow import CutFlow

__all__ = ["app", "main"]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

StudyArgument = Annotated[
    str, typer.Argument(help="A YAML file, the name of a preset, or an output directory.")
]
OutOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where results go. [default: results/STUDY]")
]
OverridesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting: a dotted key, a YAML value."
    ),
]
ExecutorOption = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="iterative, futures, dask, slurm, htcondor, pbs, lsf, sge, or a scheduler's address.",
    ),
]
WorkersOption = Annotated[
    int | None,
    typer.Option(metavar="N", help="At most this many. [default: all cores; 20 on a batch system]"),
]
DirectoryArgument = Annotated[
    Path, typer.Argument(metavar="DIR", help="The output directory of a study.")
]
FilesArgument = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="Paths, globs or URLs.")
]
OutputOption = Annotated[
    Path, typer.Option("--output", "-o", metavar="OUT.parquet", help="The jet table.")
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Show the work and the job scripts only.")
]

_STAGES = {
    "run": "Take a study from hard events to the report, doing only what is missing.",
    "generate": "Stage 1: make the event files.",
    "process": "Stage 2: make jets, features, images and histograms.",
    "train": "Stage 3: fit the taggers, score the jets and write the matrix.",
    "report": "Stage 4: draw the figures and write the report.",
}


@app.callback(invoke_without_command=True)
def _show_version(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Does your jet tagger depend on the parton shower it was trained on?"""
    if version:
        print(f"showerproof {showerproof.__version__}")
        raise typer.Exit


def _get_output_directory(study: str, out: Path | None) -> Path:
    from showerproof.run.study.presets import is_output_directory

    return out or (Path(study) if is_output_directory(study) else Path("results", Path(study).stem))


@contextmanager
def _monitor_resumable_run() -> Iterator["Monitor"]:
    from showerproof.run.display import open_monitor

    with open_monitor() as monitor:
        try:
            yield monitor
        except KeyboardInterrupt:
            monitor.log_message(
                "Interrupted. Finished work is kept: the same command resumes the run."
            )
            raise


def _create_stage_command(stage: str) -> Callable[..., None]:
    def run_stage(
        study: StudyArgument,
        out: OutOption = None,
        overrides: OverridesOption = None,
        executor: ExecutorOption = "futures",
        workers: WorkersOption = None,
        dry_run: DryRunOption = False,
    ) -> None:
        from showerproof.run import api
        from showerproof.run.display import print_results

        loaded_study = api.load_study(study, overrides or ())
        chosen_executor = api.Executor(executor, workers)
        out = _get_output_directory(study, out)
        if dry_run:
            print(api.describe_run(loaded_study, out, chosen_executor))
            return
        with _monitor_resumable_run() as monitor:
            result = getattr(api, stage)(loaded_study, out, chosen_executor, monitor)
        if isinstance(result, api.Results | api.Matrix):
            print_results(api.load_results(out))
        if isinstance(result, api.Results):
            print(f"Report: {result.report}")

    return run_stage


for _name, _summary in _STAGES.items():
    app.command(_name, help=_summary)(_create_stage_command(_name))


@app.command()
def tune(
    study: StudyArgument,
    model: Annotated[str, typer.Option(metavar="NAME", help="A model of the study.")],
    trials: Annotated[int, typer.Option(metavar="N", help="Settings to try.")] = 20,
    share: Annotated[
        float, typer.Option(help="The fraction of the jets to tune on. Results exclude them.")
    ] = 0.25,
    shower: Annotated[
        str | None, typer.Option(metavar="NAME", help="The one to tune on. [default: the first]")
    ] = None,
    out: OutOption = None,
    overrides: OverridesOption = None,
    executor: ExecutorOption = "futures",
    workers: WorkersOption = None,
) -> None:
    """Search for a model's best settings with KerasTuner, and print them for the study file."""
    from showerproof.run import api

    loaded_study = api.load_study(study, overrides or ())
    chosen_executor = api.Executor(executor, workers)
    with _monitor_resumable_run() as monitor:
        search = api.Search(model, trials, share, shower)
        result = api.tune(
            loaded_study, _get_output_directory(study, out), search, chosen_executor, monitor
        )
    print(f"# AUC on the tuning jets: {result.best.auc:.4f}, from {result.trials[0].auc:.4f}.")
    print("# Keep `tuned_on` and `tuned_jets`: they take those jets out of every result.")
    print(result.settings, end="")


@app.command()
def plot(
    directory: DirectoryArgument,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Histograms. [default: all]")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="SHOWER", help="For the ratios. [default: the first]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where figures go. [default: DIR/plots]")
    ] = None,
) -> None:
    """Overlay stored histograms across showers, with a ratio panel."""
    from showerproof.run import api

    print(*api.plot(directory, names or (), reference, out), sep="\n")


@app.command()
def jets(
    files: FilesArgument,
    output: OutputOption,
    overrides: OverridesOption = None,
    workers: WorkersOption = None,
) -> None:
    """Write the selected jets of some files, with their features. No study is needed."""
    from showerproof.run import api
    from showerproof.run.display import open_monitor

    with open_monitor() as monitor:
        cut_flow = api.write_jets(files, output, overrides or (), workers, monitor)
    _print_cut_flow(cut_flow, output)


@app.command()
def score(
    directory: DirectoryArgument,
    files: FilesArgument,
    output: OutputOption,
    overrides: OverridesOption = None,
    workers: WorkersOption = None,
) -> None:
    """Apply a study's selection and taggers to other events."""
    from showerproof.run import api
    from showerproof.run.display import open_monitor

    with open_monitor() as monitor:
        cut_flow = api.write_scores(directory, files, output, overrides or (), workers, monitor)
    _print_cut_flow(cut_flow, output)


def _print_cut_flow(cut_flow: "CutFlow", output: Path) -> None:
    from showerproof.jets.cutflow import format_cut_flow

    print(format_cut_flow(cut_flow))
    print(f"Wrote {list(cut_flow.values())[-1]['events']:,} jets to {output}")


@app.command()
def theory(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where results go.")] = Path(
        "results/theory"
    ),
) -> None:
    """Train single neurons on leading-log quark and gluon jets, beside the theory's optimum."""
    from showerproof.run.theory import run_theory_study

    print("n  inputs  AUC     optimum")
    for row in run_theory_study(out).neurons:
        print(f"{row.n}  {row.transform:6}  {row.auc:.4f}  {row.optimal_auc:.4f}")
    print(f"Report: {out.resolve() / 'report.html'}")


@app.command()
def init(
    preset: Annotated[str, typer.Argument(help="A preset, or `onnx` or `stored-scores`.")],
) -> None:
    """Print a commented study file: `showerproof init example > my-study.yaml`."""
    from showerproof.run.study.presets import preset_text

    print(preset_text(preset), end="")


@app.command()
def status(directory: DirectoryArgument) -> None:
    """Show what a running or finished study has done, and the time to go."""
    from showerproof.engine.directory import read_status

    state, stages = read_status(directory)
    print(f"{directory}: {state}", *stages, sep="\n")


@app.command()
def clean(
    directory: DirectoryArgument,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
) -> None:
    """Delete the stored events, jets and fits that the directory's study no longer uses."""
    from showerproof.run import cleaning

    tasks = cleaning.clean(directory, dry_run)
    for task in tasks:
        print(
            f"{task.size_bytes / 1e6:10,.1f} MB  {task.directory.relative_to(directory.resolve())}"
        )
    megabytes = sum(task.size_bytes for task in tasks) / 1e6
    print(f"{'Would delete' if dry_run else 'Deleted'} {len(tasks):,} tasks, {megabytes:,.1f} MB.")


@app.command()
def doctor() -> None:
    """Look for the generators, a GPU and a batch system."""
    from showerproof.run.doctor import check_installation

    for subject, is_found, detail in check_installation():
        print(f"{subject:<13} {'found' if is_found else 'missing':<8} {detail}")


def main() -> None:
    """Exit with 0 when done, 1 for failed work, 2 for a bad study or input, 130 if interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except ShowerproofError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
