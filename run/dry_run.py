"""A description of what a run would do."""

from collections.abc import Iterator
from pathlib import Path

from showerproof.engine.executors.executor import Executor
from showerproof.engine.progress import format_duration
from showerproof.engine.resources import ResourceClass
from showerproof.run.stages.generate import plan_shards
from showerproof.run.study.checks import check_detector, check_generators, check_study
from showerproof.run.study.settings import Study

__all__ = ["describe_run"]


def describe_run(study: Study, out: str | Path, executor: Executor) -> str:
    """Return the tasks of each resource class and, on a batch system, its job script."""
    output_directory = Path(out).resolve()
    check_study(study)
    check_detector(study)
    plan: dict[ResourceClass, list[str]] = {
        "generate": list(_describe_generation(study, output_directory)),
        "process": [
            *(
                f"{name}: {len(shower.signal + shower.background):,} files to read"
                for name, shower in (study.file_showers | study.ntuple_showers).items()
            ),
            f"features, images and histograms of {2 * len(study.showers)} samples",
        ],
    }
    for name, tagger in study.models.items():
        plan.setdefault(tagger.resource_class, []).append(_describe_model(study, name))

    lines = [f"Results would go to {output_directory}, by the executor {executor.name}."]
    for resource_class, items in plan.items():
        lines += ["", f"== {resource_class}", *items]
        if template := executor.create_job_template(study.resources, resource_class):
            lines += filter(None, [template.default_walltime_notice])
            lines += ["", template.render_script(output_directory / "logs")]
    return "\n".join(lines)


def _describe_generation(study: Study, output_directory: Path) -> Iterator[str]:
    if target := study.target_precision:
        check_generators(study, [name for name, s in study.generated.items() if s.is_bundled])
        yield (
            f"{', '.join(study.generated)}: rounds of generation, training and scoring, until the "
            f"half-widths of the shifts' intervals are {target.signal:g} for signal and "
            f"{target.background:g} for background, or for {study.max_cpu_hours:g} CPU-hours"
        )
        return
    if study.process.signal:
        for name in study.generated:
            yield f"{name}: up to {study.jets_per_class:,} jets per class from LHE files"
        return
    all_series = plan_shards(study, {}, output_directory)
    check_generators(study, {name for (name, _), s in all_series.items() if not s.is_complete})
    for (name, label), series in all_series.items():
        done, total = series.completed_jet_count, series.target_jet_count
        line = f"{name} {label}: {done:,} of {total:,} jets are generated"
        if series.is_pilot_complete and not series.is_complete:
            seconds = series.seconds_per_jet * (total - done)
            line += f"; the rest take about {format_duration(seconds)} of CPU"
        yield line


def _describe_model(study: Study, model: str) -> str:
    if not study.models[model].trains:
        return f"{model}: no fits, and one score for each jet"
    fit_count, replica_count = study.layout.count_fits(model)
    line = f"{model}: {fit_count} fits ({fit_count // study.folds} trainings, {study.folds} folds)"
    return f"{line}, and {replica_count} on a third of the jets" if replica_count else line
