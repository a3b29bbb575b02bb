"""The figures of a study: their names, sections and captions, and how each is drawn."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from matplotlib.figure import Figure

from showerproof.analysis.report.figures.distributions import plot_distributions
from showerproof.analysis.report.figures.images import (
    plot_lund_planes,
    plot_mean_images,
    plot_shower_differences,
)
from showerproof.analysis.report.figures.overlay import plot_ratio_panels
from showerproof.analysis.report.figures.performance import plot_heat_maps, plot_rocs, plot_summary
from showerproof.analysis.report.figures.robustness import plot_profiles, plot_robustness
from showerproof.analysis.report.figures.shifts import plot_shifts
from showerproof.analysis.report.figures.style import PANELS_PER_ROW
from showerproof.analysis.results.matrix import METRIC_TITLES, Matrix
from showerproof.analysis.results.rows import is_inclusive
from showerproof.analysis.results.summary import StudySummary
from showerproof.jets.settings import FLAVOUR
from showerproof.models.rows import FIXED
from showerproof.processors.settings import DEFAULT_OBSERVABLES
from showerproof.samples.labels import LABELS

__all__ = ["FigureSpec", "list_study_figures"]

_MAX_PLOTTED_INPUTS = 12
_CHANNEL_TITLES = {
    "charged_pt": "charged pT",
    "neutral_pt": "neutral pT",
    "charged_count": "charged count",
}


class FigureSpec(NamedTuple):
    """A figure that has not been drawn yet."""

    name: str
    """The stem of its files."""
    section: str
    caption: str
    draw_figure: Callable[[], Figure]


def list_study_figures(summary: StudySummary) -> dict[str, FigureSpec]:
    """Return every figure of the study, by name."""
    figures = chain(
        _list_shift_figures(summary),
        _list_matrix_figures(summary.matrix),
        _list_robustness_figure(summary),
        _list_profile_figures(summary),
        _list_roc_figures(summary),
        _list_distribution_figures(summary),
        ()
        if summary.study.measurement.stored
        else chain(_list_lund_figure(summary), _list_image_figures(summary)),
    )
    return {figure.name: figure for figure in figures}


def _list_shift_figures(summary: StudySummary) -> Iterator[FigureSpec]:
    study, assessment = summary.study, summary.assessment
    rows = [row for row in assessment.comparisons if row.quantity == "tagging"]
    if not rows:
        return
    caption = (
        "The change of the tagging efficiency from each shower's baseline, at each cut. The green "
        "band is the margin of stability."
    )
    draw_figure = partial(plot_shifts, list(filter(is_inclusive, rows)), study, by_pt=False)
    yield FigureSpec("shifts", "shifts", caption, draw_figure)
    main_cuts = {cut[:3] for cut in assessment.cuts if cut.is_main}
    rows = [
        r
        for r in rows
        if (r.model, r.working_point, r.threshold) in main_cuts and not is_inclusive(r)
    ]
    caption = "The change of the tagging efficiency in bins of pT, at each model's main cut."
    yield FigureSpec("shifts-pt", "shifts", caption, partial(plot_shifts, rows, study, by_pt=True))
    if assessment.causes:
        caption = "The observables that differ most between the showers, in each class."
        yield FigureSpec("causes", "causes", caption, partial(_plot_causes, summary))


def _plot_causes(summary: StudySummary) -> Figure:
    study = summary.study
    panels = [
        (name, {s: summary.histograms[f"{s}/{label}/{row.observable}"] for s in study.showers})
        for label, name in study.class_names.items()
        for row in summary.assessment.rank_observables(label)[:PANELS_PER_ROW]
    ]
    return plot_ratio_panels(
        panels, len(panels) // 2, study.shifts.nominal, study.verdict.error_factor
    )


def _list_matrix_figures(matrix: Matrix) -> Iterator[FigureSpec]:
    for metric, title in METRIC_TITLES.items():
        caption = (
            f"{title}, averaged over folds. Each panel has its own colour scale. "
            "A tagger that does not depend on its training shower has columns of one value."
        )
        draw_heat_maps = partial(plot_heat_maps, matrix, metric)
        yield FigureSpec(f"matrix-{metric}", "matrices", caption, draw_heat_maps)
        caption = f"{title} for every cell, with its interval due to the test jets."
        draw_summary = partial(plot_summary, matrix, metric)
        yield FigureSpec(f"summary-{metric}", "matrices", caption, draw_summary)


def _list_robustness_figure(summary: StudySummary) -> Iterator[FigureSpec]:
    verdict_rows = [*summary.study.layout.showers, FIXED]
    if degradations := [d for d in summary.assessment.degradations if d.train in verdict_rows]:
        caption = (
            "Performance against robustness: each model's matched result, averaged over showers, "
            "and its largest degradation with the interval. The band extends to the margin."
        )
        margins = summary.study.verdict.margins
        draw_figure = partial(plot_robustness, summary.matrix, degradations, margins)
        yield FigureSpec("robustness", "robustness", caption, draw_figure)


def _list_profile_figures(summary: StudySummary) -> Iterator[FigureSpec]:
    signal_name, background_name = summary.study.class_names.values()
    bins, profiles_by_model = summary.assessment.bins, summary.assessment.profiles
    condition = f"at each model's main cut, which is fixed on {summary.study.shifts.nominal}"
    plot = partial(plot_profiles, error_factor=summary.study.verdict.error_factor)
    by_mass = {
        model: {test: {background_name: p.background_by_mass} for test, p in by_shower.items()}
        for model, by_shower in profiles_by_model.items()
    }
    caption = (
        f"Mass sculpting, {condition}. "
        "A tagger that preserves the background's shape gives a flat line."
    )
    draw_figure = partial(plot, by_mass, bins.mass, "Jet mass [GeV]")
    if "mass" in summary.study.measurement.all_observables:
        yield FigureSpec("sculpting", "profiles", caption, draw_figure)
    by_pt = {
        model: {
            test: {signal_name: profiles.signal_by_pt, background_name: profiles.background_by_pt}
            for test, profiles in by_shower.items()
        }
        for model, by_shower in profiles_by_model.items()
    }
    draw_figure = partial(plot, by_pt, bins.pt, "Jet $p_T$ [GeV]")
    caption = f"Efficiency against pT, {condition}."
    yield FigureSpec("efficiency-pt", "profiles", caption, draw_figure)


def _list_roc_figures(summary: StudySummary) -> Iterator[FigureSpec]:
    matrix = summary.matrix
    for test in matrix.showers:
        curves = {
            model: {train: summary.curves[model, train, test] for train in matrix.trainings(model)}
            for model in matrix.models
        }
        is_row = test in summary.study.layout.training_showers
        caption = (
            f"ROC curves on {test}, with their intervals, and their ratio to the "
            + (f"model trained on {test}." if is_row else "first row.")
            + " A curve ends where too few background jets pass."
        )
        draw_figure = partial(plot_rocs, curves, test, summary.study.verdict.error_factor)
        yield FigureSpec(f"roc-{test}", "rocs", caption, draw_figure)


def _list_distribution_figures(summary: StudySummary) -> Iterator[FigureSpec]:
    study, measurement = summary.study, summary.study.measurement
    shown = {*DEFAULT_OBSERVABLES, *study.features, FLAVOUR}
    other_inputs = [n for n in (*measurement.own, *measurement.observables) if n not in shown]
    groups = [
        ("features", study.features, "The models' default inputs"),
        ("kinematics", ("pt", "rapidity", "n_constituents"), "Kinematics and multiplicity"),
        (
            "inputs",
            other_inputs[:_MAX_PLOTTED_INPUTS],
            "Other inputs (the plot command draws them all)",
        ),
    ]
    if measurement.stored:
        groups = [("features", measurement.stored[:_MAX_PLOTTED_INPUTS], "The stored columns")]
    samples = [(shower, label) for shower in study.layout.showers for label in LABELS]
    for name, observables, title in groups:
        panels = [
            {sample: summary.histograms["/".join([*sample, observable])] for sample in samples}
            for observable in observables
        ]
        if panels:
            caption = f"{title}, for selected jets with their weights."
            draw_figure = partial(plot_distributions, panels, study.class_names)
            yield FigureSpec(name, "distributions", caption, draw_figure)


def _list_lund_figure(summary: StudySummary) -> Iterator[FigureSpec]:
    study = summary.study
    axes = summary.histograms[f"{study.shifts.nominal}/signal/lund_plane"].axes
    planes = summary.compute_means_per_jet("lund_plane", axes[0].widths[0] * axes[1].widths[0])
    draw_planes = partial(plot_lund_planes, planes, list(study.class_names.values()), axes)
    caption = "The density of the primary Lund plane."
    yield FigureSpec("lund-planes", "distributions", caption, draw_planes)


def _list_image_figures(summary: StudySummary) -> Iterator[FigureSpec]:
    measurement, class_names = summary.study.measurement, list(summary.study.class_names.values())
    assert measurement.images
    nominal = summary.study.shifts.nominal
    half_width = measurement.images.get_half_width(measurement.jets.radius)
    for channel, title in _CHANNEL_TITLES.items():
        images = summary.compute_means_per_jet(f"image_{channel}")
        caption = f"Mean images in the {title} channel, and the difference between the classes."
        draw_figure = partial(plot_mean_images, images, class_names, half_width)
        yield FigureSpec(f"images-{channel}", "images", caption, draw_figure)
        if len(images) > 1 and channel == "charged_pt":
            caption = f"Each shower's mean {title} image, minus that of {nominal}."
            images = {nominal: images[nominal], **images}
            draw_figure = partial(plot_shower_differences, images, class_names, half_width)
            yield FigureSpec("images-shower-differences", "images", caption, draw_figure)
