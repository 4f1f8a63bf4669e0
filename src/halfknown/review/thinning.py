"""What the thinning out of positives down a ranked list says of the rows not yet read.

A row's *depth* is the share of the list that was read before it, or ranked above it when it was
answered. It needs no calibrated score, so it stays comparable while the ranker keeps changing.

References
----------
Callaghan and Müller-Hansen (2020), "Statistical stopping criteria for automated screening in
systematic reviews", Systematic Reviews 9.
"""

import numpy as np
from scipy.special import expit, softmax
from scipy.stats import binom
from scipy.stats import t as student

from halfknown._runtime.arrays import Floats, Mask
from halfknown.evaluation.estimate import LEVELS, Estimate
from halfknown.evaluation.guarantee import CONFIDENCE

_TOP = 0.003  # added to a depth, lest the very first rows count without limit
_BOTTOM = 0.3  # likewise for the last ones
_USUAL_SLOPE, _SLOPE_SPREAD = 2.3, 0.7  # a log-normal prior
_FEW = 3  # positives. A ranking that has learnt from so few is expected to be half as steep
_SLOPE_STEPS, _HEIGHTS = np.linspace(-2.5, 2.5, 11), np.linspace(-13, 9, 67)
_RECENCY = 3  # an answer at half the present depth counts for about 1 / 2**this
_EXTRAPOLATION_ERROR = 0.5  # in the logarithm of the count
_STRETCHES = np.linspace(0, 1, 41) ** 2  # of the unread rows
_BINS_A_UNIT, MAX_BINS, _DRAWS = 6, 40, 4000


def positives_left(
    depths: Floats,
    positive: Mask,
    unsure: Floats,
    read: float,
    n_unread: int,
    n_known: int,
    n_found: int,
    first: Estimate,
) -> Estimate:
    """The positives among the unread rows, which lie below the depth `read`, and the `unsure`.

    The log-odds of a positive are taken to fall along a straight line in about the log-odds of the
    depth. The line's height and slope get a posterior, in which the latest answers count most.
    `first` is the number of positives in the whole list as estimated before any answer.
    """
    skill = (n_known + n_found) / (n_known + n_found + _FEW)
    slopes = skill * _USUAL_SLOPE * np.exp(_SLOPE_SPREAD * _SLOPE_STEPS)[:, None, None]

    def log_odds(places: Floats) -> Floats:  # (n_slopes, n_heights, n_places)
        return _HEIGHTS[:, None] - slopes * places

    weights = np.exp(_RECENCY * np.minimum(places := _place(depths) - _place(read), 0))
    _, bins = np.unique((places * _BINS_A_UNIT).round().clip(-MAX_BINS), return_inverse=True)
    n, yes, sums = (np.bincount(bins, weights * each) for each in (1, positive, places))
    at_bins = log_odds(sums / n)
    density = (yes * at_bins - n * np.logaddexp(0, at_bins)).sum(axis=2)

    unread = np.append(read + (1 - read) * (_STRETCHES[1:] + _STRETCHES[:-1]) / 2, unsure)
    sizes = np.append(n_unread * np.diff(_STRETCHES), np.ones(len(unsure)))
    left = expit(log_odds(_place(unread) - _place(read))) @ sizes
    density += _log_prior(left, n_found, first) - _SLOPE_STEPS[:, None] ** 2 / 2

    rng, n_left = np.random.default_rng(0), n_unread + len(unsure)
    means = rng.choice(left.ravel(), _DRAWS, p=softmax(density.ravel()))
    odds = means / (n_left - means + 1e-6) * rng.lognormal(0, _EXTRAPOLATION_ERROR, _DRAWS)
    draws = rng.binomial(n_left, odds / (1 + odds))
    return Estimate(*np.quantile(draws, [0.5, *LEVELS], method="nearest").astype(float).tolist())


def _place(depth: Floats | float) -> Floats:
    return np.log((depth + _TOP) / (1 - depth + _BOTTOM))


def _log_prior(left: Floats, n_found: int, first: Estimate) -> Floats:
    """Student's t on the logarithm of the total, whose heavy tails let the answers overrule it."""
    total, (centre, low, high) = np.log(n_found + left + 0.5), np.log(np.add(first, 0.5))
    spread = np.where(total > centre, high - centre, centre - low).clip(0.6) / 2
    # With the root of each cell's width it is Jeffreys' prior for the rate of rare finds.
    width = np.log(np.gradient(left, axis=1) + 1e-12) - total
    return student.logpdf((total - centre) / spread, 2) - np.log(spread) + width / 2


def rules_out(n_missed: int, depths: Floats, positive: Mask, read: float, n_unread: int) -> bool:
    """Whether the latest answers were too often no for so many positives to be unread.

    It assumes that a row's chance falls at least in inverse proportion to its depth: twice as far
    down, at most half as likely. The unread positives and those of the last k answers then share
    themselves out between the two stretches with known odds, and a binomial test is made for each
    k. Callaghan and Müller-Hansen assume no fall at all, which is safer, and reads a fifth more.
    """
    order = np.argsort(-depths, kind="stable")
    hits, recent = positive[order].cumsum(), (1 / (depths[order] + _TOP)).cumsum()
    unread = n_unread / (1 - read) * np.log((1 + _TOP) / (read + _TOP))
    chance = binom.cdf(hits, hits + n_missed, recent / (recent + unread))
    return bool((chance < 1 - CONFIDENCE).any())
