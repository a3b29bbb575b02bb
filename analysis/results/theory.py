"""The performance of a single neuron on leading-log jets."""

from typing import NamedTuple

from showerproof.arrays import Floats

__all__ = ["NeuronResult"]


class NeuronResult(NamedTuple):
    """A neuron on one input transform of T_1 to T_n, with gluons labelled 1."""

    n: int
    transform: str
    auc: float
    optimal_auc: float
    minimum_auc: float
    """The AUC at the minimum of the expected cross-entropy."""
    trained: tuple[Floats, float]
    """The weights and the bias after training."""
    minimum: tuple[Floats, float]
    """The weights and the bias at the minimum of the expected cross-entropy."""
    gluon_efficiency: Floats
    """The ROC curve, at the quark efficiencies `EFFICIENCIES`."""
    excess_loss: dict[int, float]
    """The test cross-entropy minus that of the likelihood ratio, by training step."""
    minimum_excess_loss: float
