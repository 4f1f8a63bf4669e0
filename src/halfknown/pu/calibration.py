"""From out-of-fold scores to probabilities.

`ScoreHistogram` sums up the scores, `MixtureEstimate` is what is estimated from it, and
`SigmoidCalibrator` is the curve that follows.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from halfknown._runtime.arrays import Floats
from halfknown.pu.labels import PULabels

_BINS = 40  # of each of three kinds
_TINY = 1e-9
# What a count rests on. "top rows" is the positive subdomain assumption.
Grounds = Literal["top rows", "delays", "propensities", "checked rows"]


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
    def from_scores(cls, scores: Floats, labels: PULabels) -> Self:
        """Bins are narrow where either set is dense, and never very wide."""
        sets = labels.known, labels.unlabeled
        steps = np.linspace(0, 1, _BINS + 1)
        edges = [np.quantile(scores[rows], steps) for rows in sets]
        edges.append(scores.min() + steps * np.ptp(scores))
        bins = np.searchsorted(np.unique(edges), scores)
        shares = [labels.weights * rows / labels.total(rows) for rows in sets]
        known, unlabeled = (np.bincount(bins, share).astype(float) for share in shares)
        used = known + unlabeled > 0
        means = np.bincount(bins, sum(shares) * scores)[used] / (known + unlabeled)[used]
        sizes = (labels.effective(rows, bins.astype(float)) for rows in sets)
        return cls(means, known[used], unlabeled[used], *sizes)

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


@dataclass(frozen=True)
class SigmoidCalibrator:
    """An unlabeled row with score z is positive with chance sigmoid(slope * z + intercept).

    Checked rows can show that no row is surely positive. The chance is then `ceiling` times that.
    """

    slope: float
    intercept: float
    ceiling: float = 1.0

    @classmethod
    def with_mean(cls, mean: float, slope: float, scores: Floats, weights: Floats) -> Self:
        """The curve of this slope under which these rows' probabilities have this mean."""

        def excess(intercept: float) -> float:
            return float(np.average(expit(slope * scores + intercept), weights=weights)) - mean

        low, high = logit(mean) - slope * np.array([scores.max(), scores.min()])
        return cls(slope, brentq(excess, low - 1, high + 1))

    @classmethod
    def for_unlabeled(cls, mean: float, slope: float, scores: Floats, labels: PULabels) -> Self:
        """The same, from all rows' scores, for the mean over the unlabeled rows."""
        rows = labels.unlabeled
        return cls.with_mean(mean, slope, scores[rows], labels.weights[rows])

    def shifted(
        self, mean: float, scores: Floats, labels: PULabels, offsets: Floats | float
    ) -> Self:
        """With the intercept that gives the unlabeled rows this mean, after these `offsets`."""
        weights = labels.weights * labels.unlabeled

        def excess(intercept: float) -> float:
            log_odds = replace(self, intercept=intercept).log_odds(scores) + offsets
            return float(np.average(expit(log_odds), weights=weights)) - mean

        reach = 50 + self.slope * np.abs(scores).max()
        return replace(
            self, intercept=reach if excess(reach) < 0 else brentq(excess, -reach, reach)
        )

    def log_odds(self, scores: Floats) -> Floats:
        linear = self.slope * scores + self.intercept
        if self.ceiling == 1:
            return linear
        return np.log(self.ceiling) - np.logaddexp(-linear, np.log1p(-self.ceiling))


@dataclass(frozen=True)
class MixtureEstimate:
    """The unlabeled rows as a mixture of positives and negatives.

    The mixture proportion, `unlabeled_prior`, is the positives' share of the unlabeled rows.
    `PopulationCounts.prior` turns it, and the interval and the bound, into shares of all rows.
    """

    histogram: ScoreHistogram
    unlabeled_prior: float
    interval: tuple[float, float]  # 90%
    upper_bound: float
    calibrator: SigmoidCalibrator
    has_signal: bool
    rests_on: Grounds = "top rows"

    @property
    def shares(self) -> list[float]:
        """The estimate, the ends of its interval, and the bound."""
        return [self.unlabeled_prior, *self.interval, self.upper_bound]

    def with_shares(self, shares: list[float] | Floats) -> Self:
        """The calibrator is left for the caller to shift."""
        estimate, low, high, bound = np.clip(shares, 0, 1).tolist()
        estimate = min(max(estimate, _TINY), 1 - _TINY)
        return replace(self, unlabeled_prior=estimate, interval=(low, high), upper_bound=bound)


def carried(share: float, slope: float, scores: Floats, among: PULabels, to: PULabels) -> float:
    """What a curve that gives one set of unlabeled rows this share gives another set."""
    curve = SigmoidCalibrator.for_unlabeled(share, slope, scores, among)
    return float(np.average(expit(curve.log_odds(scores)), weights=to.weights * to.unlabeled))
