"""Mean jet images, their differences, and Lund planes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize, SymLogNorm
from matplotlib.figure import Figure

from showerproof.analysis.report.figures.style import create_grid, wrap_name
from showerproof.arrays import Floats

__all__ = ["MeanImages", "plot_lund_planes", "plot_mean_images", "plot_shower_differences"]

MeanImages = Mapping[str, Sequence[Floats]]
"""For each shower, the mean signal and background image, indexed by Q1 and then Q2."""

_MIN_INTENSITY = 1e-5
_MAX_COLUMNS = 4


def plot_mean_images(images: MeanImages, class_names: Sequence[str], half_width: float) -> Figure:
    """Plot one column per shower, with its signal image, background image and their difference."""
    figure, columns = _create_columns(3, len(images), (3.1, 2.7))
    max_intensity = max(
        10 * _MIN_INTENSITY, *(image.max() for pair in images.values() for image in pair)
    )
    log_norm = LogNorm(_MIN_INTENSITY, max_intensity)
    symlog_norm = _create_symlog_norm(
        [signal - background for signal, background in images.values()]
    )
    for column, (shower, (signal, background)) in zip(columns, images.items(), strict=True):
        for ax, class_name, image in zip(column, class_names, (signal, background), strict=False):
            mean_artist = _draw_image(
                ax, np.maximum(image, _MIN_INTENSITY), half_width, class_name, "viridis", log_norm
            )
        title = " \N{MINUS SIGN} ".join(class_names)
        difference_artist = _draw_image(
            column[2], signal - background, half_width, title, "RdBu_r", symlog_norm
        )
        column[0].set_title(wrap_name(shower))
    figure.colorbar(
        mean_artist, ax=columns[:_MAX_COLUMNS, :2], label="Mean fraction of the channel", aspect=40
    )
    figure.colorbar(difference_artist, ax=columns[:_MAX_COLUMNS, 2], label="Difference")
    return figure


def plot_shower_differences(
    images: MeanImages, class_names: Sequence[str], half_width: float
) -> Figure:
    """Plot one column per shower except the first, with the first shower's images subtracted."""
    nominal, *varied_showers = images
    figure, columns = _create_columns(2, len(varied_showers), (3.3, 3.0))
    differences = np.array(
        [np.subtract(images[shower], images[nominal]) for shower in varied_showers]
    )
    norm = _create_symlog_norm(list(differences))
    for column, shower, class_images in zip(columns, varied_showers, differences, strict=True):
        for ax, class_name, image in zip(column, class_names, class_images, strict=True):
            artist = _draw_image(ax, image, half_width, class_name, "RdBu_r", norm)
        column[0].set_title(wrap_name(shower))
    figure.colorbar(
        artist, ax=columns, label=wrap_name(f"Difference from {nominal}", 50), aspect=40
    )
    return figure


def plot_lund_planes(planes: MeanImages, class_names: Sequence[str], histogram_axes: Any) -> Figure:
    """Plot one column per shower, with the density of primary emissions in each class."""
    figure, columns = _create_columns(2, len(planes), (3.3, 2.9))
    norm = Normalize(0, np.quantile(list(planes.values()), 0.995) or 1)
    for column, (shower, class_planes) in zip(columns, planes.items(), strict=True):
        for ax, name, plane in zip(column, class_names, class_planes, strict=True):
            artist = ax.pcolormesh(
                *(axis.edges for axis in histogram_axes), plane.T, norm=norm, rasterized=True
            )
            ax.text(0.94, 0.93, name, transform=ax.transAxes, ha="right", va="top", color="white")
            ax.set(xlabel=histogram_axes[0].label, ylabel=histogram_axes[1].label)
            ax.label_outer()
        column[0].set_title(wrap_name(shower))
    figure.colorbar(artist, ax=columns, label="Emissions per jet and unit area", aspect=40)
    return figure


def _create_columns(
    row_count: int, count: int, panel_size: tuple[float, float]
) -> tuple[Figure, Any]:
    """Return a figure and the axes of `count` columns, which continue below when a row is full."""
    width = min(count, _MAX_COLUMNS)
    figure, axes = create_grid(
        row_count * math.ceil(count / width), width, panel_size, sharex=True, sharey=True
    )
    columns = axes.reshape(-1, row_count, width).transpose(0, 2, 1).reshape(-1, row_count)
    for ax in columns[count:].flat:
        ax.set_visible(False)
    return figure, columns[:count]


def _create_symlog_norm(images: Sequence[Floats]) -> Normalize:
    max_magnitude = max(1e-3, *(np.abs(image).max() for image in images))
    return SymLogNorm(1e-4, vmin=-max_magnitude, vmax=max_magnitude)


def _draw_image(
    ax: Any, image: Floats, half_width: float, title: str, cmap: str, norm: Normalize
) -> Any:
    extent = (-half_width, half_width) * 2
    artist = ax.imshow(image.T, origin="lower", extent=extent, cmap=cmap, norm=norm)
    box_style = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 2}
    ax.text(0.06, 0.93, title, transform=ax.transAxes, va="top", fontsize=11, bbox=box_style)
    ax.set(xlabel="$Q_1$", ylabel="$Q_2$")
    ax.label_outer()
    return artist
