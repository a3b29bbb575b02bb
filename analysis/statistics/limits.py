"""Confidence limits on binomial fractions."""

from scipy.special import betaincinv

__all__ = ["compute_upper_limit"]


def compute_upper_limit(success_count: int, trial_count: int) -> float:
    """Return the one-sided 95% Clopper-Pearson upper limit on `success_count` / `trial_count`.

    >>> round(compute_upper_limit(0, 300), 4)
    0.0099
    """
    if success_count >= trial_count:
        return 1.0
    return float(betaincinv(success_count + 1, trial_count - success_count, 0.95))
