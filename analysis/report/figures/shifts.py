"""The shifts of the efficiencies, at each cut and against pT."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from showerproof.analysis.report.figures.style import (
    MARGIN_COLOUR,
    add_legend,
    assign_styles,
    create_grid,
    wrap_name,
)
from showerproof.analysis.results.index import StudyDescription
from showerproof.analysis.results.rows import ComparisonRow
from showerproof.samples.labels import LABELS

__all__ = ["plot_shifts"]

_MAX_SHOWN_SHIFT = 4.0
_OFFSET_RANGE = 0.6
"""The fraction of the distance between two positions over which the showers' points are spread."""


def plot_shifts(rows: Sequence[ComparisonRow], study: StudyDescription, by_pt: bool) -> Figure:
    """Plot a row of panels for each model, with a point for each shower at each cut or pT bin."""
    models = list(dict.fromkeys(row.model for row in rows))
    figure, axes = create_grid(len(models), 2, (5.4, 2.7))
    styles = assign_styles(list(study.showers))
    showers = [comparison.test for comparison in study.shifts.comparisons]
    offsets = _OFFSET_RANGE * ((np.arange(len(showers)) + 0.5) / len(showers) - 0.5)

    def format_position(row: ComparisonRow) -> str:
        return (
            f"{row.pt_low:g}\N{EN DASH}{row.pt_high:g}"
            if by_pt
            else f"{row.working_point:.1%}".replace(".0%", "%")
        )

    for ax, (model, label) in zip(axes.flat, product(models, LABELS), strict=True):
        panel_rows = [row for row in rows if (row.model, row.label) == (model, label)]
        for offset, shower in zip(offsets, showers, strict=True):
            points = [row for row in panel_rows if row.test == shower]
            _draw_points(ax, points, offset, styles[shower])
        margin = study.verdict.shift_margins[label]
        ax.axhspan(-margin, margin, color=MARGIN_COLOUR, linewidth=0, zorder=0)
        ax.axhline(0, color="0.4", linewidth=0.8, zorder=1)
        labels = [format_position(row) for row in points]
        ax.set_xticks(range(len(labels)), labels, rotation=45 * (len(labels) > 5))
        ax.set(
            xlim=(-0.5, len(labels) - 0.5),
            title=wrap_name(f"{model}, {study.class_names[label]}", 45),
        )
        ax.set_ylim(max(ax.get_ylim()[0], -1), min(ax.get_ylim()[1], _MAX_SHOWN_SHIFT))
        ax.tick_params(axis="x", which="both", length=0)
        ax.yaxis.set_major_formatter(lambda x, _: f"{100 * x:+zg}%".replace("-", "\N{MINUS SIGN}"))
    figure.supylabel("Shift of the tagging efficiency")
    signal_name = study.class_names["signal"]
    figure.supxlabel("Jet $p_T$ [GeV]" if by_pt else f"Working point: {signal_name} efficiency")
    add_legend(figure, {shower: {**styles[shower], "ls": ""} for shower in showers})
    return figure


def _draw_points(
    ax: Any, rows: Sequence[ComparisonRow], offset: float, style: dict[str, Any]
) -> None:
    shift, low, high = np.array([(row.shift, row.low, row.high) for row in rows]).T
    errors = np.nan_to_num(np.abs([shift - low, high - shift]))
    ax.errorbar(np.arange(len(rows)) + offset, shift, errors, ms=5, lw=1.2, **{**style, "ls": ""})
