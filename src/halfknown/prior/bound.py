"""The upper bound on the hidden share, which holds however the classes overlap."""

import numpy as np
from scipy.special import betaincinv

from halfknown.prior.histogram import Histogram

_RECALLS = np.array([0.95, 0.8, 0.6, 0.4, 0.2])
_RISK = 0.05  # of the bound being wrong


def upper_bound(histogram: Histogram) -> float:
    """The hidden positives score as the known ones do, so above any threshold

        hidden share <= (share of the unlabeled rows there) / (share of the known positives there).

    This is the least such ratio over a few thresholds, with Clopper-Pearson limits on both shares
    and the risk divided among them all.
    """
    known, unlabeled = histogram.above()
    cuts = (known[:, None] >= _RECALLS).sum(axis=0) - 1
    risk = _RISK / (2 * len(_RECALLS))

    def at_least(share: np.ndarray, n: float) -> np.ndarray:
        return betaincinv(np.maximum(share * n, 1e-9), (1 - share) * n + 1, risk)

    most_unlabeled = 1 - at_least(1 - unlabeled[cuts], histogram.n_unlabeled)
    return float(min(1, *most_unlabeled / at_least(known[cuts], histogram.n_known)))
