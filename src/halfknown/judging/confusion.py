"""True finds and false alarms at each threshold, worked out without a negative.

If hidden positives score as the known ones do, and are a share a of the unlabeled rows,

    their share of false alarms = (their share above t) - a * (the known positives' share above t).

Intervals come from a Bayesian bootstrap of those shares, together with draws of a. All that is for
labels that are a random pick. Otherwise, and once rows are checked, it is the count's posterior
that says where the hidden positives stand.

References
----------
Jain, White and Radivojac (2017), "Recovering true classifier performance in positive-unlabeled
learning", AAAI.

Rubin (1981), "The Bayesian bootstrap", Annals of Statistics 9.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit, ndtri

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.labels import POSITIVE, PULabels
from halfknown.core.mechanism import Mechanism
from halfknown.core.sampling import PopulationCounts, population_mask
from halfknown.core.targets import UNLABELED
from halfknown.judging.estimate import LEVELS, Estimate

_STEPS = 200  # thresholds among the known positives, and as many among the unlabeled rows
_DRAWS = 1000
_EDGE = 1e-9
UNLABELED_ONLY = PopulationCounts(0, 1)  # the population that goes with `under_bias`


@dataclass(frozen=True)
class ThresholdCounts:
    """Shares at or above each threshold. They rise from 0, at an infinite threshold, to 1."""

    thresholds: Floats  # falling
    known: Floats
    unlabeled: Floats
    negative: Floats
    n_known: float  # effective numbers of rows
    n_unlabeled: float

    @classmethod
    def from_scores(
        cls, scores: Floats, labels: PULabels, threshold: float, steps: int = _STEPS
    ) -> Self:
        """`threshold` is among the thresholds."""
        sets = labels.known, labels.unlabeled
        edges = [np.array([threshold, scores.min()])]
        for ordered in (np.sort(scores[rows]) for rows in sets):
            edges.append(ordered[np.linspace(0, len(ordered) - 1, steps).astype(int)])
            # Where positives are rare, all that matters happens among the first few rows.
            edges.append(ordered[-np.geomspace(1, len(ordered), steps // 4).astype(int)])
        rising = np.unique(np.concatenate(edges))
        indices = len(rising) + 1 - np.searchsorted(rising, scores, side="right")

        def above(rows: Mask) -> Floats:
            totals = np.bincount(indices, labels.weights * rows, len(rising) + 1).cumsum()
            return totals / totals[-1] if totals[-1] else totals

        known, unlabeled, negative = map(above, (*sets, labels.negative))
        sizes = (labels.effective(rows, indices.astype(float)) for rows in sets)
        return cls(np.append(np.inf, rising[::-1]), known, unlabeled, negative, *sizes)

    @classmethod
    def under_bias(
        cls,
        scores: Floats,
        labels: PULabels,
        mechanism: Mechanism,
        threshold: float,
        steps: int = _STEPS,
    ) -> Self:
        """As if the positives had been collected separately, and the population had no labels.

        A biased known positive has one weight among all positives, and another in the population.
        """
        inside = np.flatnonzero(population_mask(~labels.unlabeled, mechanism.sampling))
        known = np.flatnonzero(labels.known)
        rows, codes = (
            np.append(known, inside),
            np.repeat([POSITIVE, UNLABELED], [len(known), len(inside)]),
        )
        weights = np.append(mechanism.as_positives(labels).weights[known], labels.weights[inside])
        return cls.from_scores(
            scores[rows], PULabels(codes, weights, labels.groups[rows]), threshold, steps
        )

    def place(self, threshold: float) -> int:
        return int((self.thresholds >= threshold).sum()) - 1

    def redrawn(self, n_draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Rubin's Bayesian bootstrap of `known` and `unlabeled`, with the originals in front.

        A bootstrap knows no score beyond those seen. So half of the draws get one more row at the
        top, and the others one at the bottom, which for a single share gives the mid-p interval.
        """

        def drawn(above: Floats, n_rows: float) -> Floats:
            counts = np.tile(n_rows * np.diff(above), (n_draws, 1))
            counts[np.arange(n_draws), rng.choice([0, -1], n_draws)] += 1
            totals = rng.gamma(counts).cumsum(axis=1)
            return np.vstack([above, np.pad(totals / totals[:, -1:], [(0, 0), (1, 0)])])

        return drawn(self.known, self.n_known), drawn(self.unlabeled, self.n_unlabeled)


@dataclass(frozen=True)
class ConfusionDraws:
    """Draws of the confusion matrix at every threshold, and the metrics that follow from it.

    Each array has shape (n_draws, n_thresholds).
    """

    counts: ThresholdCounts
    population: PopulationCounts
    unlabeled_prior: Floats  # of the unlabeled rows that are positive; one column
    known: Floats  # these three are the shares of each set that pass
    hidden: Floats
    unlabeled: Floats
    possible: bool = True  # False leaves the counts unbiased, and at times impossible

    @classmethod
    def given(
        cls, counts: ThresholdCounts, population: PopulationCounts, unlabeled_priors: Floats
    ) -> Self:
        """The estimate alone, under each of these values of `unlabeled_prior`."""
        repeats = len(unlabeled_priors), 1
        known, unlabeled = np.tile(counts.known, repeats), np.tile(counts.unlabeled, repeats)
        return cls(counts, population, unlabeled_priors[:, None], known, known, unlabeled)

    @classmethod
    def drawn(
        cls,
        counts: ThresholdCounts,
        population: PopulationCounts,
        unlabeled_prior: Estimate,
        hidden: Floats | None = None,
    ) -> Self:
        """The estimate, and then draws that cover sampling error and the prior's interval.

        Unless they score as the known ones do, `hidden` has the share of the hidden positives that
        pass: the estimate, and then draws in the rising order of their counts. The seed is fixed,
        so that the same scores always get the same interval.
        """
        rng = np.random.default_rng(0)
        ranks = rng.permutation(_DRAWS)
        known, unlabeled = counts.redrawn(_DRAWS, rng)
        if hidden is None:
            hidden = known
        else:
            hidden = hidden[np.append(0, 1 + ranks * (len(hidden) - 1) // _DRAWS)]
        priors = _prior_draws(unlabeled_prior, ranks)[:, None]
        return cls(counts, population, priors, known, hidden, unlabeled)

    @cached_property
    def recall(self) -> Floats:
        n_known, n_hidden = self.population.known, self.unlabeled_prior * self.population.unlabeled
        return self.hidden + (self.known - self.hidden) * n_known / (n_known + n_hidden + _EDGE)

    @cached_property
    def hidden_finds(self) -> Floats:
        """As a share of the unlabeled rows.

        By chance the formula can give false alarms that are negative, or that fall as more rows
        pass. They are replaced by the nearest that are possible.
        """
        if not self.possible:
            return self.unlabeled_prior * self.hidden
        raw = self.unlabeled - self.unlabeled_prior * self.hidden
        alarms = np.array([isotonic_regression(draw).x for draw in raw])
        lowest = (self.unlabeled - self.unlabeled_prior).clip(0)
        highest = self.unlabeled.clip(0, 1 - self.unlabeled_prior)
        return self.unlabeled - alarms.clip(lowest, highest)

    @cached_property
    def finds(self) -> Floats:
        """As a share of the population, like all that follows."""
        population = self.population
        found = population.known * self.known + population.unlabeled * self.hidden_finds
        return found / population.size

    @cached_property
    def flagged(self) -> Floats:
        population = self.population
        labeled = population.known * self.known + population.negative * self.counts.negative
        return (labeled + population.unlabeled * self.unlabeled) / population.size

    @cached_property
    def prior(self) -> Floats:
        population = self.population
        return (population.known + self.unlabeled_prior * population.unlabeled) / population.size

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


def _prior_draws(unlabeled_prior: Estimate, ranks: Ints) -> Floats:
    """The estimate, and then draws from a normal in log-odds that meets the interval's ends."""
    centre, low, high = logit(np.clip(unlabeled_prior, _EDGE, 1 - _EDGE))
    z = np.append(0, ndtri((ranks + 0.5) / _DRAWS)) / ndtri(LEVELS[1])
    return expit(centre + z * np.where(z > 0, high - centre, centre - low)).clip(_EDGE, 1 - _EDGE)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
