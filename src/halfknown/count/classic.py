"""The estimators of the mixture proportion that papers compare with.

References
----------
Elkan and Noto (2008), "Learning classifiers from only positive and unlabeled data", KDD.

Garg, Wu, Smola, Balakrishnan and Lipton (2021), "Mixture proportion estimation and PU learning: a
modern approach", NeurIPS.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from halfknown.core.calibration import ScoreHistogram

_RESAMPLES = 400


def elkan_noto(histogram: ScoreHistogram) -> float:
    """Estimate it through the label frequency c, the share of the positives that are labelled.

    c is taken to be the known positives' mean chance of being labelled, by isotonic regression.
    """
    known = histogram.n_known * histogram.known
    rows = known + histogram.n_unlabeled * histogram.unlabeled
    known, rows = known[rows > 0], rows[rows > 0]
    c = np.average(isotonic_regression(known / rows, weights=rows).x, weights=known)
    return float(min(histogram.n_known * (1 - c) / (c * histogram.n_unlabeled), 1))


def best_bin(histogram: ScoreHistogram) -> float:
    """Garg et al. (2021), with their delta = 0.1 and gamma = 0.01.

    The ratio of the two sets' shares above a threshold, where its upper confidence limit is least.
    """
    known, unlabeled = histogram.above()
    known, unlabeled = known[known > 0], unlabeled[known > 0]
    sizes = histogram.n_known, histogram.n_unlabeled
    slack = sum(np.sqrt(np.log(4 / 0.1) / (2 * n)) for n in sizes)
    best = np.argmin((unlabeled + 1.01 * slack) / known)
    return float(min(unlabeled[best] / known[best], 1))


CLASSIC = {"elkan-noto": elkan_noto, "best-bin": best_bin}


def bootstrapped(
    method: str, histogram: ScoreHistogram, rng: np.random.Generator
) -> tuple[float, tuple[float, float]]:
    """The estimate and a 90% interval, which covers chance but not the method's bias."""
    estimate = CLASSIC[method](histogram)
    again = [CLASSIC[method](histogram.resampled(rng)) for _ in range(_RESAMPLES)]
    return with_interval(estimate, again)


def with_interval(estimate: float, again: list[float]) -> tuple[float, tuple[float, float]]:
    """From its values on resampled data."""
    low, high = np.quantile(again, [0.05, 0.95])
    return estimate, (min(float(low), estimate), max(float(high), estimate))
