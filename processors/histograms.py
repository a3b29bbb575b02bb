"""Histograms of selected jets, filled with signed weights."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import hist
import numpy as np
import uproot
from scipy.sparse import csr_array

from showerproof.arrays import Floats, Ints, compute_image_shape
from showerproof.jets.images import CHANNELS
from showerproof.jets.lund import Declusterings
from showerproof.jets.observables import get_observable
from showerproof.processors.jet_table import read_columns, read_sample_columns
from showerproof.processors.settings import Measurement

__all__ = [
    "Histograms",
    "fill_image_histograms",
    "fill_lund_histogram",
    "fill_observable_histograms",
    "fill_table_histograms",
    "find_narrow_axes",
    "read_histograms",
    "write_histograms",
]

Histograms = dict[str, hist.Hist]

_FORMAT = 1
_MAX_FLOW_FRACTION = 0.01
_BIN_COUNT = 100
"""A number with many divisors, since figures merge bins to suit the size of the sample."""


def fill_observable_histograms(
    columns: Mapping[str, Floats | Ints], weight: Floats, settings: Measurement
) -> Histograms:
    """Return one histogram for each observable."""
    histograms = {}
    for name, values in columns.items():
        label, (lower, upper) = get_observable(name).label, _choose_range(name, settings)
        bin_count = min(_BIN_COUNT, int(upper - lower)) if values.dtype.kind == "i" else _BIN_COUNT
        axis = hist.axis.Regular(bin_count, lower, upper, name=name, label=label)
        histograms[name] = hist.Hist(axis, storage=hist.storage.Weight()).fill(
            values, weight=weight
        )
    return histograms


def _choose_range(name: str, settings: Measurement) -> tuple[float, float]:
    lower, upper = get_observable(name).histogram_range
    if name in ("pt", "mass"):
        lower, edge = getattr(settings.selection, name)
        if np.isfinite(edge):
            return lower, edge
        upper = lower + upper / 2
    return settings.histogram_ranges.get(name, (lower, upper))


def find_narrow_axes(histograms: Histograms) -> dict[str, hist.axis.Regular]:
    """Return, by observable, each axis outside which a sample has too many of its jets."""
    axes = {}
    for path, histogram in histograms.items():
        if histogram.ndim == 1:
            contents = np.abs(histogram.values(flow=True))
            if contents[0] + contents[-1] > _MAX_FLOW_FRACTION * contents.sum():
                axes[path.rpartition("/")[2]] = histogram.axes[0]
    return axes


def fill_table_histograms(
    name: str, tables: Mapping[str, Sequence[Path]], narrow_axis: hist.axis.Regular | None = None
) -> Histograms:
    """Return each sample's histogram of a column, on an axis that holds nearly all of each sample.

    The axis includes `narrow_axis`. Its upper edge is above the highest value that it must hold.
    """
    limits, is_integer = list(narrow_axis.edges[[0, -1]]) if narrow_axis else [], True
    for files in tables.values():
        values = read_sample_columns(files, [name])[name].to_numpy()
        lowest, highest = np.quantile(values, [0.001, 0.999], method="nearest").clip(-1e30, 1e30)
        is_integer &= bool((values == np.round(values)).all())
        limits += [lowest, highest + 1 if is_integer else highest + 1e-6 * (abs(highest) or 1)]
    lower, upper, bin_count = min(limits), max(limits), _BIN_COUNT
    if is_integer:  # bins of unequal numbers of integers would show a false pattern
        width = np.ceil((upper - lower) / _BIN_COUNT)
        bin_count = int(np.ceil((upper - lower) / width))
        upper = lower + bin_count * width
    axis = hist.axis.Regular(
        bin_count, lower, upper, label=narrow_axis.label if narrow_axis else name
    )
    histograms = {}
    for sample, files in tables.items():
        histogram = histograms[f"{sample}/{name}"] = hist.Hist(axis, storage=hist.storage.Weight())
        for file in files:
            values, weight = (column.to_numpy() for column in read_columns(file, [name, "weight"]))
            histogram.fill(values, weight=weight)
    return histograms


def fill_image_histograms(images: csr_array, weight: Floats, half_width: float) -> Histograms:
    """Return the weighted sum of the images, as one histogram for each channel."""
    shape = compute_image_shape(images.shape[1])
    sums = (weight @ images).reshape(shape), (weight**2 @ images.power(2)).reshape(shape)
    axes = [
        hist.axis.Regular(shape[0], -half_width, half_width, name=f"q{i}", label=f"$Q_{i}$")
        for i in (1, 2)
    ]
    histograms = {}
    for channel, name in enumerate(CHANNELS):
        image = histograms[f"image_{name}"] = hist.Hist(*axes, storage=hist.storage.Weight())
        image[...] = np.stack([total[:, :, channel].T for total in sums], axis=-1)
    return histograms


def fill_lund_histogram(emissions: Declusterings, weight: Floats, radius: float) -> hist.Hist:
    """Return the primary Lund plane, in which each declustering has its jet's weight."""
    axes = (
        hist.axis.Regular(24, 0, 6, name="angle", label=r"$\ln(R/\Delta)$"),
        hist.axis.Regular(30, -4, 6, name="kt", label=r"$\ln(k_t/\mathrm{GeV})$"),
    )
    with np.errstate(divide="ignore"):
        coordinates = np.log(radius / emissions.delta), np.log(emissions.kt)
    weights = weight[emissions.parent_index]
    return hist.Hist(*axes, storage=hist.storage.Weight()).fill(*coordinates, weight=weights)


def write_histograms(path: Path, histograms: Histograms) -> None:
    """Write a ROOT file. A slash in a name makes a directory."""
    with uproot.recreate(path) as file:
        file["format"] = str(_FORMAT)
        for name, histogram in histograms.items():
            file[name] = histogram


def read_histograms(path: Path) -> Histograms:
    """Return every histogram of a ROOT file, by its path in the file."""
    with uproot.open({path: None}) as file:
        stored_histograms = file.items(filter_classname="TH[12]*", cycle=False)
        return {name: stored.to_hist() for name, stored in stored_histograms}
