"""The results of the leading-log perceptron study, and its report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from showerproof.analysis.leading_log import LeadingLog
from showerproof.analysis.report.figures.performance import plot_heat_maps
from showerproof.analysis.report.figures.style import use_figure_style
from showerproof.analysis.report.figures.theory import (
    plot_auc_against_n,
    plot_convergence,
    plot_gluon_excess,
)
from showerproof.analysis.report.page import Page
from showerproof.analysis.results.matrix import Matrix
from showerproof.analysis.results.tables import write_rows
from showerproof.analysis.results.theory import NeuronResult

__all__ = ["TheoryResults", "write_theory_report"]

_DISPLAYED_N = 3


class TheoryResults(NamedTuple):
    """All results of `showerproof theory`."""

    theory: LeadingLog
    jets_per_class: int
    """The size of each class in the training set, and also in the test set."""
    neurons: Sequence[NeuronResult]
    standard_auc: Mapping[int, float]
    """The optimal AUC from standard N-subjettiness, for each n."""
    couplings: Matrix
    resolution: float
    """The smallest emission that the taggers of `couplings` resolve."""


class _PerceptronRow(NamedTuple):
    """A row of perceptron.csv. Weights are separated by spaces."""

    n: int
    inputs: str
    auc: float
    optimal_auc: float
    minimum_auc: float
    weights: str
    bias: float
    minimum_weights: str
    minimum_bias: float


def _build_perceptron_row(neuron: NeuronResult) -> _PerceptronRow:
    trained, minimum = (
        (" ".join(f"{weight:.6g}" for weight in weights), bias)
        for weights, bias in (neuron.trained, neuron.minimum)
    )
    aucs = neuron.auc, neuron.optimal_auc, neuron.minimum_auc
    return _PerceptronRow(neuron.n, neuron.transform, *aucs, *trained, *minimum)


def write_theory_report(results: TheoryResults, directory: Path) -> None:
    """Write perceptron.csv, couplings.csv, report.html and the figures."""
    write_rows(
        directory / "perceptron.csv", _PerceptronRow, map(_build_perceptron_row, results.neurons)
    )
    results.couplings.write(directory / "couplings.csv")

    page = Page(directory)
    displayed_neurons = [neuron for neuron in results.neurons if neuron.n == _DISPLAYED_N]
    with use_figure_style():
        captioned_figures = {
            "roc": (
                plot_gluon_excess(displayed_neurons),
                (
                    f"ROC curves of the trained neuron at n = {_DISPLAYED_N}, and below them its "
                    "excess of gluons over the likelihood ratio's."
                ),
            ),
            "convergence": (
                plot_convergence(displayed_neurons),
                (
                    f"Test cross-entropy at n = {_DISPLAYED_N}, minus the likelihood ratio's. "
                    "Dashed lines mark the theory's minimum for each input transform."
                ),
            ),
            "auc": (
                plot_auc_against_n(results.neurons, results.standard_auc),
                (
                    "The trained neuron's AUC against the number of inputs, with the optimal "
                    "AUC from primary and from standard N-subjettiness."
                ),
            ),
            "couplings": (
                plot_heat_maps(results.couplings, "auc"),
                "Taggers trained at one value of the coupling and tested at another.",
            ),
        }
        figures = {
            name: page.add_figure(f"theory-{name}", figure, caption)
            for name, (figure, caption) in captioned_figures.items()
        }
    context = {
        **results._asdict(),
        "displayed_neurons": displayed_neurons,
        "closed_form_neuron": results.theory.log2_minimum(_DISPLAYED_N),
        "figures": figures,
    }
    page.write(directory / "report.html", "theory.html", **context)
