"""The style, layout and drawing functions common to all figures."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
import mplhep
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from showerproof.arrays import Floats

__all__ = [
    "MARGIN_COLOUR",
    "MARKERS",
    "PANELS_PER_ROW",
    "add_legend",
    "assign_colours",
    "assign_styles",
    "create_grid",
    "create_panels",
    "draw_steps",
    "save_figure",
    "use_figure_style",
    "wrap_name",
]

# Petroff's colours for readers with colour-vision deficiency, arXiv:2107.02270.
_COLOURS = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#94a4a2"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)
_EXTRA_COLOURS = (
    *("#000000", "#1b7f46", "#f06fb5", "#0b2f8a", "#7fd13b", "#6b0f2b", "#00a6a6"),
    *("#5c5200", "#c9a0ff", "#ffd9a0", "#ff4d6d", "#004d4d", "#d4d400", "#c000c0"),
)
_MAX_FIGURE_WIDTH = 15
"""In inches. A wider figure would be unreadable on a page."""
MARGIN_COLOUR = "#d9efdf"
MARKERS = "osD^vPX"
PANELS_PER_ROW = 3

_PANEL_RC_PARAMS = {
    "font.size": 13,
    "axes.labelsize": 14,
    "axes.titlesize": 14,
    "axes.titley": 1.0,  # an automatic position measures every tick label in each draw
    "axes.linewidth": 1.1,
    "legend.fontsize": 13,
    "lines.linewidth": 1.6,
    "figure.labelsize": 14,
    **{f"{axis}tick.labelsize": 12 for axis in "xy"},
    **{f"{axis}tick.major.size": 7 for axis in "xy"},
    **{f"{axis}tick.minor.size": 3.5 for axis in "xy"},
    **{f"{axis}tick.minor.visible": False for axis in "xy"},  # they double the time to draw
    "savefig.dpi": 110,
}


@contextmanager
def use_figure_style() -> Iterator[None]:
    """Apply mplhep's ROOT style, scaled for panels. Draw and save figures inside this context."""
    with mpl.style.context([mplhep.style.ROOT, _PANEL_RC_PARAMS]):
        yield


def assign_colours(names: Sequence[str]) -> dict[str, str]:
    """Return a colour for each of `names`. They are distinct for the most showers of a study."""
    return dict(zip(names, cycle(_COLOURS + _EXTRA_COLOURS)))


def assign_styles(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return a colour, a marker and a line style for each of `names`."""
    return {
        name: {
            "color": colour,
            "marker": MARKERS[index % len(MARKERS)],
            "ls": "-" if index < len(_COLOURS) else "--",
        }
        for index, (name, colour) in enumerate(assign_colours(names).items())
    }


def wrap_name(name: str, width: int = 24) -> str:
    """Break a long name into lines."""
    return textwrap.fill(name, width)


def create_grid(
    row_count: int, column_count: int, panel_size: tuple[float, float], **options: Any
) -> tuple[Figure, Any]:
    """Return a figure and its two-dimensional array of axes, each of about `panel_size` inches."""
    figure_size = max(column_count * panel_size[0], 7), row_count * panel_size[1] + 0.6
    figure = Figure(figsize=figure_size, layout="constrained")
    return figure, figure.subplots(row_count, column_count, squeeze=False, **options)


def create_panels(
    panel_count: int, panel_size: tuple[float, float], **options: Any
) -> tuple[Figure, list[Any]]:
    """Return a figure and its `panel_count` axes, in rows of up to `PANELS_PER_ROW`."""
    column_count = min(panel_count, PANELS_PER_ROW, max(1, int(_MAX_FIGURE_WIDTH / panel_size[0])))
    figure, axes = create_grid(
        math.ceil(panel_count / column_count), column_count, panel_size, **options
    )
    for ax in axes.flat[panel_count:]:
        ax.set_visible(False)
    return figure, list(axes.flat[:panel_count])


def draw_steps(
    ax: Any, values: Floats, errors: Floats, edges: Floats, colour: str, line_style: str = "-"
) -> None:
    """Draw `values` as a step histogram, with `errors` as a band."""
    ax.stairs(values, edges, color=colour, ls=line_style, lw=1.5, baseline=None)
    low, high = np.nan_to_num([values - errors, values + errors])
    ax.stairs(high, edges, baseline=low, color=colour, fill=True, alpha=0.14, linewidth=0)


def save_figure(figure: Figure, directory: Path, name: str) -> tuple[Path, Path]:
    """Write `figure` to `directory` as PNG and PDF, and return both paths."""
    png_path, pdf_path = directory / f"{name}.png", directory / f"{name}.pdf"
    # With a layout engine, each savefig would compute the layout and draw the figure twice.
    if layout_engine := figure.get_layout_engine():
        figure.set_dpi(mpl.rcParams["savefig.dpi"])
        layout_engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(png_path, pil_kwargs={"compress_level": 0})
    with Image.open(png_path) as image:  # a palette gives a third of the size, with no visible loss
        palette_image = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    palette_image.save(png_path)
    figure.savefig(pdf_path, metadata={"CreationDate": None})
    return png_path, pdf_path


def add_legend(figure: Figure, entries: dict[str, dict[str, Any]], title: str = "") -> None:
    """Add a legend above all panels. `entries` maps each label to its line properties."""
    handles = [Line2D([], [], label=label, **style) for label, style in entries.items()]
    entry_width_inches = 0.85 + 0.095 * max(map(len, entries))
    column_count = max(1, min(len(handles), int(figure.get_figwidth() / entry_width_inches)))
    figure.set_figheight(figure.get_figheight() + 0.27 * ((len(handles) - 1) // column_count))
    figure.legend(
        handles=handles, loc="outside upper center", ncols=column_count, title=title or None
    )
