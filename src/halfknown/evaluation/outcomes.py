"""True finds and false alarms at each threshold, worked out without a negative.

The hidden positives score as the known ones do. So if they are a share a of the unlabeled rows,

    their share of false alarms = (their share above t) - a * (the known positives' share above t).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit, ndtri

from halfknown.evaluation.estimate import LEVELS, Estimate
from halfknown.evaluation.tally import Tally
from halfknown.problem.arrays import Floats
from halfknown.problem.census import Census

_DRAWS = 1000
_EDGE = 1e-9


@dataclass(frozen=True)
class Outcomes:
    """Each array has a row for each draw, and a column for each threshold."""

    tally: Tally
    census: Census
    share: Floats  # of the unlabeled rows that are positive; one column
    recall: Floats
    unlabeled: Floats
    possible: bool = True  # False leaves the counts unbiased, and at times impossible

    @classmethod
    def given(cls, tally: Tally, census: Census, shares: Floats, *, possible: bool) -> Self:
        """The estimate alone, under each of these hidden shares."""
        above = (np.tile(part, (len(shares), 1)) for part in (tally.known, tally.unlabeled))
        return cls(tally, census, shares[:, None], next(above), next(above), possible)

    @classmethod
    def drawn(cls, tally: Tally, census: Census, share: Estimate) -> Self:
        """The estimate, and then draws of what the luck of the sample and the prior's doubt allow.

        The seed is fixed, so that the same scores always get the same interval.
        """
        rng = np.random.default_rng(0)
        return cls(tally, census, _shares(share, rng)[:, None], *tally.redrawn(_DRAWS, rng))

    @cached_property
    def hidden_finds(self) -> Floats:
        """As a share of the unlabeled rows.

        By chance the formula can give false alarms that are negative, or that fall as more rows
        pass. They are replaced by the nearest that are possible.
        """
        if not self.possible:
            return self.share * self.recall
        raw = self.unlabeled - self.share * self.recall
        alarms = np.array([isotonic_regression(draw).x for draw in raw])
        least, most = (self.unlabeled - self.share).clip(0), self.unlabeled.clip(0, 1 - self.share)
        return self.unlabeled - alarms.clip(least, most)

    @cached_property
    def finds(self) -> Floats:
        """As a share of the population, like all that follows."""
        census = self.census
        return (census.known * self.recall + census.unlabeled * self.hidden_finds) / census.size

    @cached_property
    def flagged(self) -> Floats:
        census = self.census
        labeled = census.known * self.recall + census.negative * self.tally.negative
        return (labeled + census.unlabeled * self.unlabeled) / census.size

    @cached_property
    def prior(self) -> Floats:
        return (self.census.known + self.share * self.census.unlabeled) / self.census.size

    @cached_property
    def false_positive_rate(self) -> Floats:
        return ((self.flagged - self.finds) / (1 - self.prior)).clip(0, 1)

    @cached_property
    def precision(self) -> Floats:
        """Zero where no row passes, as in scikit-learn."""
        return _ratio(self.finds, self.flagged).clip(0, 1)

    @property
    def f1(self) -> Floats:
        return 2 * self.finds / (self.flagged + self.prior)

    @property
    def accuracy(self) -> Floats:
        return 2 * self.finds + 1 - self.flagged - self.prior

    @property
    def lift(self) -> Floats:
        return _ratio(self.recall, self.flagged)

    @property
    def auc(self) -> Floats:
        return np.trapezoid(self.finds / self.prior, self.false_positive_rate).clip(0, 1)

    @property
    def average_precision(self) -> Floats:
        return (np.diff(self.finds / self.prior) * self.precision[:, 1:]).sum(axis=1).clip(0, 1)


def _shares(share: Estimate, rng: np.random.Generator) -> Floats:
    """From a normal in log-odds, with a spread on either side that meets the interval's end."""
    centre, low, high = logit(np.clip(share, _EDGE, 1 - _EDGE))
    z = np.append(0, rng.permutation(ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS))) / ndtri(LEVELS[1])
    return expit(centre + z * np.where(z > 0, high - centre, centre - low)).clip(_EDGE, 1 - _EDGE)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
