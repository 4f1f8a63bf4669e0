"""What the scores show with no model of their curve: whether there is a signal, and a bound.

References
----------
Blanchard, Lee and Scott (2010), "Semi-supervised novelty detection", JMLR 11.

Clopper and Pearson (1934), "The use of confidence or fiducial limits illustrated in the case of the
binomial", Biometrika 26.

Mann and Whitney (1947), "On a test of whether one of two random variables is stochastically larger
than the other", Annals of Mathematical Statistics 18.
"""

import numpy as np
from scipy.special import betainc, betaincinv, ndtri

from halfknown.core.calibration import ScoreHistogram

MIN_SIGNAL = 3.0  # pure noise passes it in about one fit of thirty
_RECALLS = np.array([0.95, 0.8, 0.6, 0.4, 0.2])
_RISK = 0.05  # of the bound being wrong
_TAILS = np.array([0.1, 0.2, 0.35])  # the shares of the lowest scores that the tail test tries


def upper_bound(histogram: ScoreHistogram) -> float:
    """The most that the mixture proportion can be if the labels are a random pick (95% confidence).

    The hidden positives then score as the known ones do, so above any threshold

        proportion <= (share of the unlabeled rows there) / (share of the known positives there).

    If 80% of the known positives pass and 20% of the unlabeled rows, it is at most 0.25. This is
    the least such ratio over a few thresholds, with Clopper-Pearson limits on both shares and the
    risk of error divided among them all.
    """
    known, unlabeled = histogram.above()
    cuts = (known[:, None] >= _RECALLS).sum(axis=0) - 1
    risk = _RISK / (2 * len(_RECALLS))

    def at_least(share: np.ndarray, n: float) -> np.ndarray:
        return betaincinv(np.maximum(share * n, 1e-9), (1 - share) * n + 1, risk)

    most_unlabeled = 1 - at_least(1 - unlabeled[cuts], histogram.n_unlabeled)
    return float(min(1, *most_unlabeled / at_least(known[cuts], histogram.n_known)))


def signal(histogram: ScoreHistogram) -> float:
    """How clearly the known positives stand out: the stronger of two tests, as a z-score.

    Held-out scores are not independent, so pure noise reaches 2 in about one fit of five.
    """
    return max(rank_signal(histogram), _tail_signal(histogram))


def rank_signal(histogram: ScoreHistogram) -> float:
    """By how many standard errors the AUC exceeds one half (Mann and Whitney)."""
    ties = np.sum(_pooled(histogram) ** 3)
    variance = (1 - ties) / 12 * (1 / histogram.n_known + 1 / histogram.n_unlabeled)
    return float((histogram.auc - 0.5) / np.sqrt(max(variance, 1e-12)))


def _tail_signal(histogram: ScoreHistogram) -> float:
    """How surprisingly few known positives are among the lowest scores.

    Where most rows are positive, that is all there is to see, and the AUC stays near one half.
    """
    cumulative = np.cumsum(_pooled(histogram)).clip(0, 1)
    cuts = np.searchsorted(cumulative, _TAILS)
    low = histogram.n_known * np.cumsum(histogram.known)[cuts]
    chance = betainc(np.maximum(histogram.n_known - low, 1e-9), low + 1, 1 - cumulative[cuts])
    return float(-ndtri(np.clip(len(_TAILS) * chance.min(), 1e-300, 0.999)))


def _pooled(histogram: ScoreHistogram) -> np.ndarray:
    sizes = np.array([histogram.n_known, histogram.n_unlabeled])
    return sizes @ np.array([histogram.known, histogram.unlabeled]) / sizes.sum()
