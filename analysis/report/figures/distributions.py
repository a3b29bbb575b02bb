"""Distributions of observables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import hist
import numpy as np
from matplotlib.figure import Figure

from showerproof.analysis.report.figures.style import add_legend, assign_colours, create_panels
from showerproof.arrays import Floats
from showerproof.samples.labels import Label

__all__ = ["Density", "choose_rebin_factor", "compute_density", "plot_distributions"]


class Density(NamedTuple):
    """A histogram with unit area."""

    values: Floats
    errors: Floats
    edges: Floats


def choose_rebin_factor(histograms: Sequence[hist.Hist]) -> int:
    """Return the number of bins to merge so that the smallest sample's shape is resolved."""
    totals = [histogram.sum(flow=True) for histogram in histograms]
    effective_size = min(total.value**2 / (total.variance or 1) for total in totals)
    bin_count = histograms[0].axes[0].size
    max_bin_count = min(50, max(10, 2 * effective_size ** (1 / 3)))
    return next(
        factor
        for factor in range(1, bin_count + 1)
        if bin_count % factor == 0 and bin_count / factor <= max_bin_count
    )


def compute_density(histogram: hist.Hist, rebin_factor: int) -> Density:
    """Return the rebinned density, normalised to all jets, including underflow and overflow."""
    edges = histogram.axes[0].edges[::rebin_factor]
    bin_groups = histogram.view().reshape(-1, rebin_factor)
    norm = np.diff(edges) * (histogram.sum(flow=True).value or 1)
    errors = np.sqrt(bin_groups["variance"].sum(axis=1))
    return Density(bin_groups["value"].sum(axis=1) / norm, errors / np.abs(norm), edges)


def plot_distributions(
    panels: Sequence[Mapping[tuple[str, Label], hist.Hist]], class_names: Mapping[Label, str]
) -> Figure:
    """Plot one panel per observable, from its histograms by shower and class."""
    figure, axes = create_panels(len(panels), (4.2, 3.5))
    colours = assign_colours(list(dict.fromkeys(shower for shower, _ in panels[0])))
    line_styles = dict(zip(class_names, ("-", "--"), strict=True))
    for ax, histograms in zip(axes, panels, strict=True):
        rebin_factor = choose_rebin_factor(list(histograms.values()))
        for (shower, label), histogram in histograms.items():
            values, _, edges = compute_density(histogram, rebin_factor)
            ax.stairs(
                values, edges, color=colours[shower], ls=line_styles[label], lw=1.5, baseline=None
            )
        ax.set(xlabel=histogram.axes[0].label, ylabel="Density", xlim=edges[[0, -1]])
        ax.set_ylim(bottom=0)
    shower_entries = {shower: {"color": colour} for shower, colour in colours.items()}
    class_entries = {
        name: {"color": "k", "ls": line_styles[label]} for label, name in class_names.items()
    }
    add_legend(figure, shower_entries | class_entries)
    return figure
