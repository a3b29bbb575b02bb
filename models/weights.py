"""Event weights: the effective sample size, and the resampling of negative weights for training."""

import numpy as np

from showerproof.arrays import Floats

__all__ = ["compute_effective_size", "resample_negative_weights"]


def compute_effective_size(weight: Floats) -> float:
    """Return (sum w)^2 / sum w^2, the number of unweighted jets with the same precision.

    >>> compute_effective_size(np.array([1.0, 1.0, 2.0, -1.0]))
    1.2857142857142858
    """
    sum_of_squares = float(weight @ weight)
    return float(weight.sum()) ** 2 / sum_of_squares if sum_of_squares else 0.0


def resample_negative_weights(weight: Floats, observables: Floats) -> Floats:
    """Cancel each negative weight against its nearest jets (Andersen and Maier, arXiv:2109.07851).

    Cross-entropy with signed weights has no minimum. A cell is extended around each jet of negative
    weight until its weights have a positive sum, which is then redistributed in proportion to their
    absolute values. Each cell's sum is conserved, so distributions are preserved on scales above
    the cell size. Distance is measured in the ranks of `observables`.
    """
    if (weight >= 0).all():
        return weight
    if weight.sum() <= 0:
        raise ValueError(f"the sum of the weights must be positive, found {weight.sum():g}")
    from scipy.spatial import KDTree
    from scipy.stats import rankdata

    ranks = rankdata(observables, axis=0)
    tree, resampled = KDTree(ranks), weight.copy()
    for centre in np.argsort(weight, kind="stable")[: np.count_nonzero(weight < 0)]:
        neighbour_count = 8
        while resampled[centre] < 0:
            _, neighbours = tree.query(ranks[centre], min(neighbour_count, len(weight)))
            cell = np.concatenate([[centre], neighbours[neighbours != centre]])
            positive_sum_indices = np.flatnonzero(np.cumsum(resampled[cell]) > 0)
            if len(positive_sum_indices):
                cell = cell[: positive_sum_indices[0] + 1]
                magnitudes = np.abs(resampled[cell])
                resampled[cell] = magnitudes * resampled[cell].sum() / magnitudes.sum()
            neighbour_count *= 4
    return resampled
