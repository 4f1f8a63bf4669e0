"""From out-of-fold scores to probabilities.

`ScoreHistogram` sums up the scores, `Count` is what is estimated from it, and `Curve` turns a score
into an unlabeled row's chance of being positive.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from halfknown.core.arrays import Floats, Ints
from halfknown.core.labels import PULabels
from halfknown.core.stored import floats, stored

_BINS = 40  # of each of three kinds
Z_90 = 1.645  # standard deviations to either end of a 90% interval
# What a count chiefly rests on. "top rows" is how many unlabeled rows score like the known ones.
Grounds = Literal["top rows", "delays", "propensities", "checked rows"]


def standardised(scores: Floats, labels: PULabels) -> Floats:
    """Scale the scores to mean 0 and standard deviation 1 over the unlabeled rows."""
    mean, spread = moments(scores, labels)
    return (scores - mean) / spread


def moments(scores: Floats, labels: PULabels) -> tuple[Floats, Floats]:
    """The mean and the spread of the unlabeled rows' scores, for each column."""
    return weighted_moments(scores, labels.weights * labels.unlabeled)


def weighted_moments(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean = np.average(scores, axis=0, weights=weights)
    spread = np.sqrt(np.average((scores - mean) ** 2, axis=0, weights=weights))
    # Where no unlabeled row is like a positive, their own spread may be nothing but rounding.
    return mean, np.maximum(spread, np.ptp(scores, axis=0) / 30 + 1e-6)


def score_bins(scores: Floats, labels: PULabels, n_steps: int = _BINS) -> Ints:
    """Each row's bin. Bins are narrow where either set is dense, and never very wide."""
    sets = [rows & (labels.weights > 0) for rows in (labels.known, labels.unlabeled)]
    steps = np.linspace(0, 1, n_steps + 1)
    edges = [np.quantile(scores[rows], steps) for rows in sets]
    edges.append(scores.min() + steps * np.ptp(scores))
    # Scores that differ only by rounding share a bin.
    bins = np.searchsorted(np.unique(edges) + 1e-7 * (np.ptp(scores) + 1e-3), scores)
    is_used = np.bincount(bins, sets[0] | sets[1]) > 0
    return (is_used.cumsum() - 1).clip(0)[bins]


@stored("histogram", scores=floats("N"), known=floats("N"), unlabeled=floats("N"))
@dataclass(frozen=True)
class ScoreHistogram:
    """Out-of-fold scores, binned, so that an estimate costs the same at any size.

    Each array has shape (n_bins,).
    """

    scores: Floats  # each bin's mean, rising
    known: Floats  # the share of the known positives in each bin
    unlabeled: Floats
    n_known: float  # effective numbers of rows
    n_unlabeled: float

    @classmethod
    def from_scores(cls, scores: Floats, labels: PULabels, bins: Ints | None = None) -> Self:
        bins = score_bins(scores, labels) if bins is None else bins
        sets = labels.known, labels.unlabeled
        shares = [labels.weights * rows / labels.total(rows) for rows in sets]
        known, unlabeled = (np.bincount(bins, share).astype(float) for share in shares)
        means = np.bincount(bins, sum(shares) * scores) / (known + unlabeled)
        sizes = (labels.effective(rows, bins.astype(float)) for rows in sets)
        return cls(means, known, unlabeled, *sizes)

    def above(self) -> tuple[Floats, Floats]:
        """The shares of the known positives and of the unlabeled rows in or above each bin."""
        known, unlabeled = (np.cumsum(x[::-1])[::-1] for x in (self.known, self.unlabeled))
        return known.clip(0, 1), unlabeled.clip(0, 1)

    def resampled(self, rng: np.random.Generator) -> Self:
        def drawn(shares: Floats, n: float) -> Floats:
            return rng.multinomial(round(n), shares / shares.sum()) / round(n)

        known, unlabeled = drawn(self.known, self.n_known), drawn(self.unlabeled, self.n_unlabeled)
        return replace(self, known=known, unlabeled=unlabeled)

    @property
    def auc(self) -> float:
        """Of the known positives against the unlabeled rows."""
        return float(self.known @ (np.cumsum(self.unlabeled) - self.unlabeled / 2))


def shift_to_mean(log_odds: Floats, weights: Floats, mean: float) -> float:
    """What must be added to all of these log-odds for their probabilities to have this mean."""
    log_odds, weights = log_odds[weights > 0], weights[weights > 0] / weights.sum()

    def excess(shift: float) -> float:
        return float(weights @ expit(log_odds + shift)) - mean

    return brentq(excess, logit(mean) - log_odds.max() - 1, logit(mean) - log_odds.min() + 1)


@stored(
    "curve",
    knots=floats("N"),
    heights=floats("N"),
    holds=lambda curve: len(curve.knots) > 1 and (np.diff(curve.knots) > 0).all(),
)
@dataclass(frozen=True)
class Curve:
    """Log-odds as a function of the score: straight between its knots, and beyond the last ones."""

    knots: Floats  # at least two, rising
    heights: Floats

    @classmethod
    def straight(cls, slope: float, intercept: float = 0.0) -> Self:
        return cls(np.array([0.0, 1.0]), np.array([intercept, intercept + slope]))

    def log_odds(self, scores: Floats) -> Floats:
        first, last = (np.diff(self.heights) / np.diff(self.knots))[[0, -1]]
        below, above = np.minimum(scores - self.knots[0], 0), np.maximum(scores - self.knots[-1], 0)
        return np.interp(scores, self.knots, self.heights) + first * below + last * above

    def with_mean(
        self, mean: float, scores: Floats, weights: Floats, offsets: Floats | float = 0.0
    ) -> Self:
        """Raised or lowered until these rows' probabilities have this mean, after the `offsets`."""
        shift = shift_to_mean(self.log_odds(scores) + offsets, weights, mean)
        return replace(self, heights=self.heights + shift)

    def mean_slope(self, scores: Floats, weights: Floats) -> float:
        """Of the straight line that is nearest to it where these rows' chances are in doubt."""
        log_odds = self.log_odds(scores)
        doubt = weights * (expit(log_odds) * expit(-log_odds) + 1e-12)
        covariance = np.cov(scores, log_odds, aweights=doubt, ddof=0)
        return float(covariance[0, 1] / max(covariance[0, 0], 1e-12))


@stored(
    "curve-draws",
    log_odds=floats("N"),
    chances=floats("DN"),
    holds=lambda draws: len(draws.log_odds) > 1,
)
@dataclass(frozen=True)
class CurveDraws:
    """What else a row's chance may be, given the log-odds that it was estimated to have."""

    log_odds: Floats  # (n_knots,), rising
    chances: Floats  # (n_draws, n_knots), in the rising order of the counts that they give

    def sums(self, log_odds: Floats, weights: Floats, parts: Ints, n_parts: int) -> Floats:
        """The positives in each part of these rows, under each draw. Shape (n_draws, n_parts)."""
        n_knots = len(self.log_odds)
        places = np.interp(log_odds, self.log_odds, np.arange(n_knots))
        left = places.astype(int).clip(max=n_knots - 2)
        cells, size = left * n_parts + parts, n_knots * n_parts
        shares = np.bincount(cells, weights * (left + 1 - places), size)
        shares += np.bincount(cells + n_parts, weights * (places - left), size)
        return self.chances @ shares.reshape(n_knots, n_parts)


@stored("count")
@dataclass(frozen=True)
class Count:
    """The unlabeled rows as a mixture of positives and negatives.

    The mixture proportion, `unlabeled_prior`, is the positives' share of the rows that were
    unlabeled before any was checked. `PopulationCounts.prior` turns it, and the interval and the
    bound, into shares of all rows.
    """

    histogram: ScoreHistogram
    unlabeled_prior: float
    interval: tuple[float, float]  # 90%
    upper_bound: float  # which holds only if the labels are a random pick, but for any named bias
    curve: Curve
    has_signal: bool
    rests_on: Grounds = "top rows"
    draws: CurveDraws | None = None

    @property
    def shares(self) -> Floats:
        """The estimate, and the ends of its interval."""
        return np.array([self.unlabeled_prior, *self.interval])
