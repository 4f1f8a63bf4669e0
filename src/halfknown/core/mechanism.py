"""The labelling mechanism: which positives got a label.

A positive's chance of having a label is its *propensity* e. If e is the same for all, the known
positives are selected completely at random (SCAR). Otherwise they are biased, and are selected at
random (SAR) only among rows of equal e. With r the chance that an unlabeled row is positive,

    odds(a row is a known positive rather than unlabeled) = e / (1 - e) * r.

So weights undo the bias, and everything that was written for SCAR then applies as it stands.

References
----------
Bekker, Robberechts and Davis (2019), "Beyond the selected completely at random assumption for
learning from positive and unlabeled data", ECML PKDD.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.labels import PULabels
from halfknown.core.sampling import Sampling
from halfknown.core.stored import among, count, floats, or_none, stored

Source = Literal["random", "columns", "given"]
MAX_PROPENSITY = 0.98  # of an estimate, and in any weight


@stored("named-column", kind=among("number", "category", "time"))
@dataclass(frozen=True)
class NamedColumn:
    """A column that labelling depended on."""

    name: str
    kind: str  # "number", "category", or "time" for a date that says how old a row is
    place: int  # among a table's category codes, or else among its numbers

    def cells(self, numbers: Floats, codes: Ints) -> Floats:
        return (codes if self.kind == "category" else numbers)[:, self.place].astype(float)


@stored(
    "effect",
    values=floats("N"),
    effects=floats("E"),
    holds=lambda effect: len(effect.effects) == len(effect.values) + 1,
)
@dataclass(frozen=True)
class Effect:
    """A function of one column: linear between `values`, or one level for each category code."""

    column: NamedColumn
    values: Floats  # rising
    effects: Floats  # one for each value, and a last one for a blank cell or another category

    def __call__(self, cells: Floats) -> Floats:
        if self.column.kind == "category":
            nearest = self.values.searchsorted(cells).clip(max=len(self.values) - 1)
            return self.effects[np.where(self.values[nearest] == cells, nearest, -1)]
        between = np.interp(cells, self.values, self.effects[:-1])
        return np.where(np.isnan(cells), self.effects[-1], between)


@stored("propensity-model")
@dataclass(frozen=True)
class PropensityModel:
    """The propensity as a function of the named columns, up to a factor."""

    intercept: float
    effects: list[Effect]  # on its log-odds
    elapsed: Effect | None  # by a row's date, the share of the labels' delays that have run out
    floor: float

    def __call__(self, numbers: Floats, codes: Ints, sampling: Sampling) -> Floats:
        log_odds = np.full(len(numbers), self.intercept)
        for effect in self.effects:
            log_odds += effect(effect.column.cells(numbers, codes))
        relative = expit(log_odds) if sampling == "censoring" else np.exp(log_odds)
        if self.elapsed is not None:
            relative *= self.elapsed(self.elapsed.column.cells(numbers, codes))
        return np.maximum(relative, self.floor)


@stored("mechanism", relative=or_none(floats("N")))
@dataclass(frozen=True)
class Mechanism:
    """The propensities of some rows. The default is a random pick, which needs no weights.

    The labels show only how the propensity varies. Its level follows from the number of hidden
    positives, and `scale` sets it. Under case-control it is the odds that are scaled, since a
    separate sample of positives can be of any size.
    """

    source: Source = "random"
    sampling: Sampling = "censoring"
    relative: Floats | None = None  # (n_rows,)
    scale: float = 1.0
    model: PropensityModel | None = None

    @property
    def biased(self) -> bool:
        return self.relative is not None

    @property
    def columns(self) -> list[NamedColumn]:
        effects = [] if self.model is None else [*self.model.effects, self.model.elapsed]
        return list({effect.column.name: effect.column for effect in effects if effect}.values())

    def subset(self, rows: Ints) -> Self:
        return self if self.relative is None else replace(self, relative=self.relative[rows])

    def for_rows(self, numbers: Floats, codes: Ints) -> Self:
        """That of other rows, if it was estimated from columns."""
        assert self.model is not None
        return replace(self, relative=self.model(numbers, codes, self.sampling))

    def with_unlabeled_prior(self, unlabeled_prior: float, labels: PULabels) -> Self:
        """Scaled so that the known positives stand for as many hidden ones as this implies."""
        if self.relative is None:
            return self
        n_hidden = unlabeled_prior * labels.total(labels.unlabeled)
        known, weights = self.subset(np.flatnonzero(labels.known)), labels.weights[labels.known]

        def excess(log_scale: float) -> float:
            propensity = replace(known, scale=np.exp(log_scale))._propensity
            return float(weights @ (1 / propensity - 1) - n_hidden)

        too_few = excess(40) >= 0
        return replace(self, scale=float(np.exp(40 if too_few else brentq(excess, -60, 40))))

    @property
    def _propensity(self) -> Floats:
        assert self.relative is not None
        scaled = self.scale * self.relative
        if self.sampling == "case-control":
            return scaled / (1 + scaled)
        return scaled.clip(max=1 if self.source == "given" else MAX_PROPENSITY)

    @property
    def _odds(self) -> Floats:
        """Finite, though a given propensity may be 1."""
        propensity = self._propensity.clip(
            max=MAX_PROPENSITY if self.source == "given" else 1 - 1e-9
        )
        return propensity / (1 - propensity)

    def propensity(self, labels: PULabels, unlabeled_prior: float) -> Floats:
        """Each row's chance of having a label if it is positive."""
        if self.biased:
            return self._propensity
        return np.full(len(labels), _label_frequency(labels, unlabeled_prior))

    def balanced(self, labels: PULabels) -> PULabels:
        """With the other rows weighted by their odds of a label, so that SCAR holds.

        This is for learning. Weighing the known positives by the inverse would do as well in
        theory, but they are few, and would count for still fewer.
        """
        return _reweighted(labels, ~labels.known, self._odds) if self.biased else labels

    def for_learning(self, labels: PULabels) -> PULabels:
        """Balanced, unless the propensity hangs on something that the learners do not see.

        Balanced rows teach r, which is lower where a label was likelier. Learners would pin that on
        whatever column goes with the date, and carry it over to new rows. Weights of e teach the
        chance of being positive whatever the label.
        """
        seen = self.model is not None and all(column.kind != "time" for column in self.columns)
        if not self.biased or seen or self.sampling == "case-control":
            return self.balanced(labels)
        return _reweighted(labels, ~labels.known, self._propensity)

    def balanced_share(self, unlabeled_prior: float | None, labels: PULabels) -> float | None:
        """What the mixture proportion that this is scaled to becomes among the balanced rows."""
        if not self.biased or unlabeled_prior is None:
            return unlabeled_prior
        share = labels.total(labels.known) / (labels.weights @ (self._odds * labels.unlabeled))
        return float(np.clip(share, 1e-9, max(unlabeled_prior, 0.95)))

    def as_hidden(self, labels: PULabels) -> PULabels:
        """With the known positives weighted to stand for the hidden ones."""
        return _reweighted(labels, labels.known, 1 / self._odds) if self.biased else labels

    def as_positives(self, labels: PULabels) -> PULabels:
        """With the known positives weighted to stand for all positives of the population."""
        if self.biased and self.sampling == "censoring":
            return _reweighted(labels, labels.known, 1 / self._propensity)
        return self.as_hidden(labels)

    @property
    def log_missed(self) -> Floats | float:
        """The logarithm of each row's chance of no label if it is positive, if that varies."""
        if not self.biased or self.sampling == "case-control":
            return 0.0
        return np.log1p(-self._propensity.clip(max=1 - 1e-9))

    def offsets(self, labels: PULabels, unlabeled_prior: float) -> Floats | float:
        """What having no label adds to each row's log-odds, beyond what it adds on average.

        It says little against a row that would hardly have got one anyway.
        """
        if np.isscalar(missed := self.log_missed):
            return 0.0
        return missed - np.log1p(-_label_frequency(labels, unlabeled_prior))


def _label_frequency(labels: PULabels, unlabeled_prior: float) -> float:
    n_known = labels.total(labels.known)
    return n_known / (n_known + unlabeled_prior * labels.total(labels.unlabeled))


def _reweighted(labels: PULabels, rows: Mask, factors: Floats) -> PULabels:
    """These rows keep their total weight."""
    weights = labels.weights * factors
    weights *= labels.total(rows) / weights[rows].sum()
    return replace(labels, weights=np.where(rows, weights, labels.weights))


@stored("edge", n_unlabeled=count)
@dataclass(frozen=True)
class Edge:
    """Values of one column that have next to no labels, though their rows look like any others."""

    column: str
    where: str  # such as "is below 80"
    n_unlabeled: int  # there
    n_known: int
    n_expected: float  # known positives, by the other columns
