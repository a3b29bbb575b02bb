"""ROC curves, summary plots and heat maps."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from showerproof.analysis.report.figures.style import (
    MARKERS,
    PANELS_PER_ROW,
    add_legend,
    assign_colours,
    create_grid,
    create_panels,
    wrap_name,
)
from showerproof.analysis.results.evaluation import EFFICIENCIES
from showerproof.analysis.results.matrix import METRIC_TITLES, Matrix
from showerproof.arrays import Floats

__all__ = ["plot_heat_maps", "plot_rocs", "plot_summary"]

_MAX_MODELS_WITH_MARKERS = 4
_MAX_CELLS_IN_ONE_PANEL = 300


def plot_rocs(curves: Mapping[str, Mapping[str, Floats]], test: str, error_factor: float) -> Figure:
    """Plot one panel per model, from `curves` by model and then by training shower.

    Below each panel is the ratio to the matched training, that on the shower `test`.
    """
    column_count = min(len(curves), PANELS_PER_ROW)
    row_count = math.ceil(len(curves) / column_count)
    figure, axes = create_grid(
        2 * row_count, column_count, (4.3, 2.6), sharex=True, height_ratios=[3, 1.2] * row_count
    )
    colours = assign_colours(
        list(dict.fromkeys(train for by_training in curves.values() for train in by_training))
    )
    axes_pairs = list(zip(axes[::2].flat, axes[1::2].flat, strict=True))
    for (main_ax, ratio_ax), (model, by_training) in zip(axes_pairs, curves.items(), strict=False):
        matched = _convert_to_rejection(by_training.get(test, next(iter(by_training.values()))))[0]
        for train, curve in by_training.items():
            rejection, relative_error = _convert_to_rejection(curve)
            factor = np.exp(error_factor * relative_error)
            for ax, scale in (main_ax, 1), (ratio_ax, matched):
                ax.plot(EFFICIENCIES, rejection / scale, color=colours[train])
                band = (rejection / factor / scale, rejection * factor / scale)
                ax.fill_between(EFFICIENCIES, *band, color=colours[train], alpha=0.15, linewidth=0)
        main_ax.set(title=wrap_name(model, 30), ylabel="Background rejection", xlim=(0.1, 1))
        main_ax.set(yscale="log", ylim=(1, 2 * np.nanmax([*matched[EFFICIENCIES >= 0.1], 10])))
        main_ax.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        main_ax.yaxis.set_major_formatter("{x:g}")
        ratio_ax.set(xlabel="Signal efficiency", ylabel="Ratio", ylim=(0.4, 1.6))
    for main_ax, ratio_ax in axes_pairs[len(curves) :]:
        main_ax.set_visible(False)
        ratio_ax.set_visible(False)
    entries = {train: {"color": colour} for train, colour in colours.items()}
    add_legend(figure, entries, f"Tested on {test}; trained on")
    return figure


def _convert_to_rejection(curve: Floats) -> tuple[Floats, Floats]:
    """Return the rejection and its relative error.

    Both are NaN unless the rejection is determined to better than a factor of two.
    """
    efficiency, error = curve
    valid_efficiency = np.where(efficiency > np.maximum(error, 0) * 1.5, efficiency, np.nan)
    return 1 / valid_efficiency, error / valid_efficiency


def plot_summary(matrix: Matrix, metric: str) -> Figure:
    """Plot every cell of `metric`, with a row per test shower and a colour per training shower."""
    colours = assign_colours(list(dict.fromkeys(cell.train for cell in matrix)))
    if len(matrix.models) > _MAX_MODELS_WITH_MARKERS or len(matrix) > _MAX_CELLS_IN_ONE_PANEL:
        return _plot_summary_by_model(matrix, metric, colours)
    markers = {model: MARKERS[i] for i, model in enumerate(matrix.models)}
    row_keys = [(model, train) for model in matrix.models for train in matrix.trainings(model)]
    figure, axes = create_grid(1, 1, (10, len(matrix.showers) * (0.4 + 0.1 * len(row_keys)) + 1))
    ax = axes[0, 0]
    offsets = np.linspace(-0.4, 0.4, len(row_keys))
    for row, test in enumerate(matrix.showers):
        ax.axhspan(row - 0.5, row + 0.5, color="0.95" if row % 2 else "white", linewidth=0)
        for offset, (model, train) in zip(offsets, row_keys, strict=True):
            cell = matrix[model, train, test, metric]
            style = {"color": colours[train], "marker": markers[model], "markersize": 6}
            ax.errorbar(cell.mean, row + offset, xerr=cell.half_width, linewidth=1.1, **style)
    ax.set_yticks(range(len(matrix.showers)), [*map(wrap_name, matrix.showers)])
    ax.set(xlabel=METRIC_TITLES[metric], ylim=(len(matrix.showers) - 0.5, -0.5))
    ax.set_ylabel("Tested on", loc="center")
    ax.tick_params(axis="y", which="both", length=0)
    train_entries = {train: {"color": colour, "linewidth": 5} for train, colour in colours.items()}
    model_entries = {
        model: {"color": "k", "marker": marker, "ls": ""} for model, marker in markers.items()
    }
    add_legend(figure, train_entries | model_entries, "Trained on (colour), and model (marker)")
    return figure


def _plot_summary_by_model(matrix: Matrix, metric: str, colours: Mapping[str, str]) -> Figure:
    """Plot the summary of many models, with one panel per test shower and one row per model."""
    panel_size = 4.0, 0.4 * len(matrix.models) + 1.2
    figure, axes = create_panels(len(matrix.showers), panel_size, sharex=True, sharey=True)
    offsets = dict(zip(colours, np.linspace(-0.5, 0.5, len(colours) + 2)[1:], strict=False))
    for ax, test in zip(axes, matrix.showers, strict=True):
        for row, model in enumerate(matrix.models):
            ax.axhspan(row - 0.5, row + 0.5, color="0.95" if row % 2 else "white", linewidth=0)
            for train in matrix.trainings(model):
                cell = matrix[model, train, test, metric]
                style = {"color": colours[train], "ms": 3.5}
                ax.errorbar(
                    cell.mean, row + offsets[train], xerr=cell.half_width, fmt="o", lw=1, **style
                )
        ax.set(title=wrap_name(f"on {test}", 30), ylim=(len(matrix.models) - 0.5, -0.5))
        ax.set_yticks(range(len(matrix.models)), [*map(wrap_name, matrix.models)])
        ax.tick_params(axis="y", which="both", length=0)
    figure.supxlabel(METRIC_TITLES[metric])
    entries = {train: {"color": colour, "linewidth": 5} for train, colour in colours.items()}
    add_legend(figure, entries, "Trained on")
    return figure


def plot_heat_maps(matrix: Matrix, metric: str) -> Figure:
    """Plot each model's matrix of `metric`. A universal tagger has one colour in each column."""
    row_count = max(len(matrix.trainings(model)) for model in matrix.models)
    label_height = 0.8 * (max(map(len, matrix.showers)) > 20)
    figure, panels = create_panels(
        len(matrix.models), (0.7 * len(matrix.showers) + 1.8, 0.6 * row_count + 1.6 + label_height)
    )
    for ax, model in zip(panels, matrix.models, strict=True):
        trainings = matrix.trainings(model)
        cells = [
            [matrix[model, train, test, metric] for test in matrix.showers] for train in trainings
        ]
        values = np.ma.masked_invalid([[cell.mean for cell in row] for row in cells])
        artist = ax.imshow(values, cmap="Blues", aspect="auto")
        for (row, column), value in np.ndenumerate(values.filled(np.nan)):
            is_dark = not np.isnan(value) and artist.norm(value) > 0.6
            text = cells[row][column].format_value(value)
            ax.text(column, row, text, ha="center", va="center", color="w" if is_dark else "k")
        ax.set_xticks(
            range(len(matrix.showers)),
            [*map(wrap_name, matrix.showers)],
            rotation=30 + 60 * bool(label_height),
            ha="center" if label_height else "right",
        )
        ax.set_yticks(range(len(trainings)), [*map(wrap_name, trainings)])
        ax.tick_params(which="both", length=0)
        ax.set_title(wrap_name(model, 40))
    figure.suptitle(METRIC_TITLES[metric], fontsize=15)
    figure.supxlabel("Tested on")
    figure.supylabel("Trained on")
    return figure
