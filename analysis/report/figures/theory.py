"""Figures of the leading-log perceptron study."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from showerproof.analysis.leading_log import primary_gluon_efficiency
from showerproof.analysis.report.figures.style import (
    MARKERS,
    add_legend,
    assign_colours,
    create_grid,
)
from showerproof.analysis.results.evaluation import EFFICIENCIES
from showerproof.analysis.results.theory import NeuronResult

__all__ = ["plot_auc_against_n", "plot_convergence", "plot_gluon_excess"]

_LABELS = {"log2": r"$\ln^2 T$", "log": r"$\ln T$", "linear": "$T$", "ratio": "ratios"}
_COLOURS = assign_colours(list(_LABELS))
# The first line of each pair is wider, since the second often overlaps it.
_STYLES = {
    transform: {"color": colour, "lw": 1.6 if index % 2 else 3.5}
    for index, (transform, colour) in enumerate(_COLOURS.items())
}
_LEGEND_ENTRIES = {_LABELS[transform]: style for transform, style in _STYLES.items()}
_OPTIMUM_STYLE = {"color": "k", "ls": ":"}


def plot_gluon_excess(neurons: Sequence[NeuronResult]) -> Figure:
    """Plot the ROC curves, and below them Delta eps_g = ROC / optimal ROC - 1."""
    figure, ((roc_ax,), (excess_ax,)) = create_grid(2, 1, (8, 3), sharex=True)
    optimal_efficiency = primary_gluon_efficiency(EFFICIENCIES, neurons[0].n)
    for neuron in neurons:
        style = _STYLES[neuron.transform]
        roc_ax.plot(EFFICIENCIES, neuron.gluon_efficiency, **style)
        excess_ax.plot(EFFICIENCIES, neuron.gluon_efficiency / optimal_efficiency - 1, **style)
    roc_ax.plot(EFFICIENCIES, optimal_efficiency, **_OPTIMUM_STYLE)
    roc_ax.set(yscale="log", ylabel="Gluon efficiency", ylim=(1e-3, 1))
    excess_ax.set_yscale("symlog", linthresh=0.1)
    excess_ax.set(
        xlabel="Quark efficiency", ylabel=r"$\Delta\epsilon_g$", xlim=(0.2, 1), ylim=(-0.1, 30)
    )
    add_legend(figure, {**_LEGEND_ENTRIES, "optimum": _OPTIMUM_STYLE})
    return figure


def plot_convergence(neurons: Sequence[NeuronResult]) -> Figure:
    """Plot the excess cross-entropy against the training step."""
    figure, ((ax,),) = create_grid(1, 1, (8, 4.2))
    for neuron in neurons:
        colour = _COLOURS[neuron.transform]
        ax.plot(*zip(*neuron.excess_loss.items(), strict=True), **_STYLES[neuron.transform])
        ax.axhline(neuron.minimum_excess_loss, color=colour, ls="--", lw=1)
    ax.set_yscale("symlog", linthresh=1e-3)
    ax.set(
        xscale="log", xlabel="Steps of 1,024 jets", ylabel="Excess cross-entropy", ylim=(-2e-4, 0.4)
    )
    add_legend(figure, _LEGEND_ENTRIES)
    return figure


def plot_auc_against_n(
    neurons: Sequence[NeuronResult], standard_auc: Mapping[int, float]
) -> Figure:
    """Plot each input transform's AUC, with the optima of primary and standard N-subjettiness."""
    figure, ((ax,),) = create_grid(1, 1, (8, 4.6))
    entries = {}
    for marker, (transform, colour) in zip(MARKERS, _COLOURS.items(), strict=False):
        series = [neuron for neuron in neurons if neuron.transform == transform]
        style = {"color": colour, "marker": marker, "fillstyle": "none"}
        entries[_LABELS[transform]] = style
        ax.plot([neuron.n for neuron in series], [neuron.auc for neuron in series], **style)
    standard_style = {"color": "0.5", "ls": "--"}
    ax.plot(
        [neuron.n for neuron in series], [neuron.optimal_auc for neuron in series], **_OPTIMUM_STYLE
    )
    ax.plot(list(standard_auc), list(standard_auc.values()), **standard_style)
    ax.set(xlabel="$n$", ylabel="AUC", xticks=list(standard_auc))
    ax.tick_params(axis="x", which="minor", length=0)
    add_legend(
        figure, {**entries, "best, primary": _OPTIMUM_STYLE, "best, standard": standard_style}
    )
    return figure
