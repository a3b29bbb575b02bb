"""Training sets of jets sampled from the leading-log theory."""

from collections.abc import Callable

import numpy as np

from showerproof.analysis.leading_log import C_A, C_F, LeadingLog
from showerproof.arrays import Floats
from showerproof.models.algorithms.training_set import TrainingSet
from showerproof.models.taggers.base import Tagger

__all__ = ["sample_leading_log_jets", "sample_quarks_and_gluons"]

_JETS_PER_CLASS = 100_000


def sample_quarks_and_gluons(
    sample_jets: Callable[[float], Floats], signal_colour: float
) -> TrainingSet:
    """Return equal numbers of quark and gluon jets, from `sample_jets` of each colour factor.

    The jets with the colour factor `signal_colour` are labelled 1.
    """
    quarks, gluons = sample_jets(C_F), sample_jets(C_A)
    colour = np.repeat([C_F, C_A], len(quarks))
    return TrainingSet(np.vstack([quarks, gluons]), colour == signal_colour, np.ones(len(colour)))


def sample_leading_log_jets(tagger: Tagger, seed: int) -> TrainingSet:
    """Return jets with the inputs of `tagger`, sampled at its coupling, with quarks as signal."""
    assert tagger.leading_log_coupling
    names, rng = tagger.get_inputs().observables, np.random.default_rng(seed)
    beta, is_primary = float(names[0].split("_b")[1]), names[0].startswith("primary")
    theory = LeadingLog(tagger.leading_log_coupling, beta, is_primary)
    return sample_quarks_and_gluons(
        lambda colour: theory.sample(colour, len(names), _JETS_PER_CLASS, rng), C_F
    )
