"""Histograms of every shower, each above its ratio to a reference shower."""

import math
from collections.abc import Mapping, Sequence

import hist
import numpy as np
from matplotlib.figure import Figure

from showerproof.analysis.report.figures.distributions import choose_rebin_factor, compute_density
from showerproof.analysis.report.figures.style import (
    add_legend,
    assign_styles,
    create_grid,
    draw_steps,
)

__all__ = ["plot_overlay", "plot_ratio_panels"]


def plot_overlay(histograms: Mapping[str, Mapping[str, hist.Hist]], reference: str) -> Figure:
    """Plot one column per class, from `histograms` by class and then by shower.

    Bands are standard errors. A two-dimensional histogram has one row for its projection on each
    axis.
    """
    panels = [
        (title, {shower: histogram.project(axis) for shower, histogram in by_shower.items()})
        for axis in range(next(iter(histograms.values()))[reference].ndim)
        for title, by_shower in histograms.items()
    ]
    return plot_ratio_panels(panels, len(histograms), reference, error_factor=1)


def plot_ratio_panels(
    panels: Sequence[tuple[str, Mapping[str, hist.Hist]]],
    column_count: int,
    reference: str,
    error_factor: float,
) -> Figure:
    """Plot titled panels of histograms by shower, with bands of `error_factor` standard errors."""
    row_count, styles = math.ceil(len(panels) / column_count), assign_styles(list(panels[0][1]))
    panel_size = 5 if column_count < 3 else 4.2, 2.3
    figure, axes = create_grid(
        2 * row_count, column_count, panel_size, height_ratios=[3, 1.5] * row_count
    )
    for main_ax, ratio_ax, (title, histograms) in zip(
        axes[::2].flat, axes[1::2].flat, panels, strict=True
    ):
        rebin_factor = choose_rebin_factor(list(histograms.values()))
        reference_density = compute_density(histograms[reference], rebin_factor).values
        ratio_denominator = np.where(reference_density > 0, reference_density, np.nan)
        filled_bins: set[int] = set()
        for shower, histogram in histograms.items():
            values, errors, edges = compute_density(histogram, rebin_factor)
            filled_bins |= set(np.flatnonzero(values > 0.003 * values.max()).tolist())
            style = styles[shower]["color"], styles[shower]["ls"]
            for ax, scale in (main_ax, 1), (ratio_ax, ratio_denominator):
                draw_steps(ax, values / scale, error_factor * errors / scale, edges, *style)
        x_range = edges[[min(filled_bins, default=0), max(filled_bins, default=-2) + 1]]
        main_ax.set(title=title, ylabel="Density", xlim=x_range, xticklabels=[])
        main_ax.set_ylim(bottom=0)
        ratio_ax.set(xlabel=histogram.axes[0].label, ylabel="Ratio", xlim=x_range, ylim=(0, 2.2))
    entries = {shower: {**style, "marker": ""} for shower, style in styles.items()}
    add_legend(figure, entries, f"Ratios are to {reference}")
    return figure
