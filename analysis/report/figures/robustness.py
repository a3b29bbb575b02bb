"""Performance against robustness, mass sculpting, and efficiency against pT."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from showerproof.analysis.report.figures.style import (
    MARGIN_COLOUR,
    add_legend,
    assign_colours,
    assign_styles,
    create_grid,
    create_panels,
    draw_steps,
    wrap_name,
)
from showerproof.analysis.results.matrix import METRIC_TITLES, Matrix
from showerproof.analysis.statistics.verdict import Degradation
from showerproof.arrays import Floats

__all__ = ["plot_profiles", "plot_robustness"]


def plot_robustness(
    matrix: Matrix, degradations: Sequence[Degradation], margins: Mapping[str, float]
) -> Figure:
    """Plot each model's largest degradation, with its interval, against its mean matched metric."""
    figure, (axes,) = create_grid(1, len(margins), (5.6, 4.2))
    models = list(dict.fromkeys(degradation.model for degradation in degradations))
    styles = {model: {**style, "ls": ""} for model, style in assign_styles(models).items()}
    for ax, (metric, margin) in zip(axes, margins.items(), strict=True):
        for model, style in styles.items():
            model_degradations = [
                degradation
                for degradation in degradations
                if (degradation.model, degradation.metric) == (model, metric)
                and not math.isnan(degradation.loss)
            ]
            if model_degradations:
                worst = max(model_degradations, key=lambda degradation: degradation.loss)
                trainings = matrix.trainings(model)
                matched_keys = [
                    (test if test in trainings else trainings[0], test) for test in matrix.showers
                ]
                mean = np.mean([matrix[model, *cell_key, metric].mean for cell_key in matched_keys])
                errors = [[worst.loss - max(worst.low, -1)], [worst.high - worst.loss]]
                ax.errorbar(mean, worst.loss, np.abs(errors), markersize=7, elinewidth=1.1, **style)
        ax.axhspan(0, margin, color=MARGIN_COLOUR, linewidth=0)
        ax.set_xlabel(METRIC_TITLES[metric])
        ax.set_ylabel("Largest degradation")
        ax.margins(x=0.15)
        if metric != "auc":
            ax.yaxis.set_major_formatter("{x:.0%}")
    add_legend(figure, styles)
    return figure


def plot_profiles(
    profiles: Mapping[str, Mapping[str, Mapping[str, Floats]]],
    edges: Floats,
    x_label: str,
    error_factor: float,
) -> Figure:
    """Plot one panel per model, from efficiencies and their errors by model, shower and class."""
    figure, panels = create_panels(len(profiles), (4.2, 3.2), sharey=True)
    first_model = next(iter(profiles.values()))
    colours, class_names = assign_colours(list(first_model)), list(next(iter(first_model.values())))
    line_styles = dict(zip(reversed(class_names), ("--", "-"), strict=False))
    for ax, (model, by_shower) in zip(panels, profiles.items(), strict=True):
        for shower, by_class in by_shower.items():
            for name, profile in by_class.items():
                efficiency, error = profile.T
                draw_steps(
                    ax,
                    np.nan_to_num(efficiency),
                    error_factor * error,
                    edges,
                    colours[shower],
                    line_styles[name],
                )
        ax.set(title=wrap_name(model, 30), xlabel=x_label)
        ax.margins(x=0)
    panels[0].set_ylim(0, min(1, panels[0].get_ylim()[1]))
    figure.supylabel("Efficiency")
    shower_entries = {shower: {"color": colour} for shower, colour in colours.items()}
    class_entries = {name: {"color": "k", "ls": line_styles[name]} for name in class_names}
    add_legend(figure, shower_entries | class_entries, "Tested on")
    return figure
