"""DEDPUL: the mixture proportion from the ratio of two densities of scores.

Let r be the known positives' density over the unlabeled rows' density, at a row's score. If a share
a of the unlabeled rows is positive, that row is positive with chance min(a * r, 1). These chances
should average a, so the estimate is the largest root of

    D(a) = a - mean over the unlabeled rows of min(a * r, 1).

The constants are the defaults of the author's program. That has one more pass of smoothing, which
is left out here.

References
----------
Ivanov (2020), "DEDPUL: difference-of-estimated-densities-based positive-unlabeled learning", arXiv
1902.06965.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from halfknown.core.arrays import Floats, Mask

KNOWN_BANDWIDTH, UNLABELED_BANDWIDTH = 0.1, 0.05  # in standard deviations of each set's scores
_WINDOW = 0.05  # of the unlabeled rows, on either side, for the rolling median
_MAX_EXCESS = 0.05  # of D, where its bend stands in for a root
_SHARES = np.linspace(0, 1, 1001)
_QUANTILES, _CELLS = 1000, 4096  # so that the cost hardly grows with the table


def dedpul(known: Floats, unlabeled: Floats) -> float:
    """The positives' share of the unlabeled rows, from both sets' out-of-fold log-odds."""
    if np.ptp(np.append(known, unlabeled)) < 1e-9:  # the two sets cannot be told apart
        return 1.0
    points = np.quantile(unlabeled, (np.arange(_QUANTILES) + 0.5) / _QUANTILES, method="nearest")
    ratio = density_ratio(known, unlabeled, points)
    return share_from_ratio(smoothed(ratio, points >= (known.mean() + unlabeled.mean()) / 2))


def density_ratio(known: Floats, unlabeled: Floats, points: Floats) -> Floats:
    """Of two Gaussian kernel density estimates, at some of the unlabeled rows' scores."""
    edges = np.histogram_bin_edges(np.append(known, unlabeled), _CELLS)
    step = edges[1] - edges[0]

    def density(scores: Floats, bandwidth: float) -> Floats:
        shares = np.histogram(scores, edges)[0] / len(scores)
        width = max(bandwidth * scores.std() / step, 1.0)
        smooth = gaussian_filter1d(shares, width, mode="constant")
        return np.interp(points, edges[:-1] + step / 2, smooth)

    return density(known, KNOWN_BANDWIDTH) / density(unlabeled, UNLABELED_BANDWIDTH)


def smoothed(ratio: Floats, high: Mask) -> Floats:
    """The ratio at rising scores. Among the `high` ones it is not allowed to fall."""
    ratio = median_filter(ratio, 11, mode="mirror")  # or one spike would lift all that follow
    ratio[high] = np.maximum.accumulate(ratio[high])
    return median_filter(ratio, 2 * round(_WINDOW * len(ratio)) + 1, mode="nearest")


def share_from_ratio(ratio: Floats) -> float:
    """The largest root of D, to a thousandth, which is where EM ends if it starts from 1.

    D is convex and D(0) = 0. If the ratio averages less than 1 it has no other root, and the
    estimate is where it bends most, which is where the top rows' chances reach 1.
    """
    excess = _SHARES - np.minimum(np.outer(_SHARES, ratio), 1).mean(axis=1)
    if root := _SHARES[excess <= 1e-12].max():
        return float(root)
    bends = np.diff(excess, 2).round(12) * (excess[1:-1] < _MAX_EXCESS)
    return float(_SHARES[1 + bends.argmax()]) if bends.any() else 0.0
