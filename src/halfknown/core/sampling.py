"""The two ways in which PU data comes about, the population of each, and priors within it.

Under *censoring* there is one table, in which some positives got labelled, and all rows are the
population. Under *case-control* the labelled rows were collected separately, and the unlabeled rows
alone are the population. A *prior* is always a class's share of the population.

References
----------
Elkan and Noto (2008), "Learning classifiers from only positive and unlabeled data", KDD.

Bekker and Davis (2020), "Learning from positive and unlabeled data: a survey", Machine Learning
109.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import InputError, arg, check_choice, listing, suggestion, warn
from halfknown.core.labels import PULabels
from halfknown.core.settings import check_share
from halfknown.core.stored import stored
from halfknown.core.targets import UNLABELED

Sampling = Literal["censoring", "case-control"]
# "random": the known positives are a random pick of all positives, but for any bias that is named.
Labeling = Literal["unknown", "random"]
_TINY = 1e-9

ROUNDING = 0.011  # lets 0.33, 0.33, 0.33 pass


def check_sampling(sampling: object) -> None:
    check_choice("sampling", sampling, get_args(Sampling))


def check_labeling(labeling: object) -> None:
    check_choice(arg("labeling"), labeling, get_args(Labeling))


def population_mask(labeled: Mask, sampling: Sampling) -> Mask:
    """The rows that are a sample of the population: all under censoring, else the unlabeled."""
    return np.ones_like(labeled) if sampling == "censoring" else ~labeled


@dataclass(frozen=True)
class Problem:
    """K one-against-rest PU problems over the same rows. A binary problem has K = 1."""

    codes: Ints  # each row's known class, K if it is known to be of none, or UNLABELED
    priors: Floats  # each class's share of the population
    sampling: Sampling
    weights: Floats | None = None  # if the rows are a sample, for how many each stands

    @classmethod
    def from_unlabeled_priors(
        cls, codes: Ints, shares: Floats, sampling: Sampling, weights: Floats | None
    ) -> Self:
        """From each class's share of the unlabeled rows."""
        draft = cls(codes, shares, sampling, weights)
        labeled = draft.labeled_shares
        return replace(draft, priors=labeled + (1 - labeled.sum()) * shares)

    @property
    def labeled(self) -> Mask:
        return self.codes != UNLABELED

    @property
    def population_mask(self) -> Mask:
        return population_mask(self.labeled, self.sampling)

    @property
    def labeled_shares(self) -> Floats:
        """For each class, the share of the population that carries its label."""
        inside = self.population_mask
        counts = [self._total(inside & (self.codes == k)) for k in range(len(self.priors))]
        return np.array(counts) / max(self._total(inside), 1)

    @property
    def hidden_counts(self) -> Floats:
        """For each class, how many unlabeled rows are expected to belong to it."""
        return np.maximum(self.priors - self.labeled_shares, 0) * self._total(self.population_mask)

    @property
    def unlabeled_priors(self) -> Floats:
        """Each class's share of the unlabeled rows, never quite zero."""
        n_unlabeled = self._total(~self.labeled)
        return np.maximum(self.hidden_counts / n_unlabeled, 1e-9) if n_unlabeled else self.priors

    def _total(self, rows: Mask) -> float:
        return float(rows.sum() if self.weights is None else self.weights[rows].sum())

    def subset(self, rows: Ints) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, codes=self.codes[rows], weights=weights)

    def check_priors(self, names: list[str]) -> None:
        for name, prior, share in zip(names, self.priors, self.labeled_shares, strict=True):
            check_reaches(prior, share, name)


def check_reaches(prior: float, labeled_share: float, name: str) -> None:
    """Refuse a prior that the labels alone already exceed."""
    if prior < labeled_share - 1e-9:
        raise InputError(
            f"The prior {prior:g} is below the {labeled_share:.4g} of all rows that are already "
            f"labelled {name}; give their share of the whole table, known ones included, "
            "or choose case-control sampling if they were collected separately."
        )


@stored("population-counts")
@dataclass(frozen=True)
class PopulationCounts:
    """The weight of each kind of row in the population.

    Learning and estimation speak only of the `unlabeled_prior`, the positives' share of the
    unlabeled rows. The sampling scheme enters here: under case-control the labelled rows are no
    part of the population, so that share is the prior.
    """

    known: float
    unlabeled: float
    negative: float = 0.0

    @classmethod
    def from_labels(cls, labels: PULabels, sampling: Sampling) -> Self:
        unlabeled = labels.total(labels.unlabeled)
        if sampling == "case-control":
            return cls(0.0, unlabeled)
        return cls(labels.total(labels.known), unlabeled, labels.total(labels.negative))

    @property
    def size(self) -> float:
        return self.known + self.unlabeled + self.negative

    def prior(self, unlabeled_prior: float) -> float:
        return float((self.known + unlabeled_prior * self.unlabeled) / self.size)

    def unlabeled_prior(self, prior: float) -> float:
        """Strictly between 0 and 1, so that probabilities keep their order."""
        return float(np.clip((prior * self.size - self.known) / self.unlabeled, _TINY, 1 - _TINY))

    def check_prior(self, prior: object) -> float:
        """A prior that a user gave."""
        prior = check_share("The prior", prior)
        check_reaches(prior, self.prior(0), "positive")
        if prior > self.prior(1) + _TINY:
            raise InputError(
                f"The prior {prior:g} is above the {self.prior(1):.4g} of all rows that are not "
                "known negatives; give the positives' share of the whole table."
            )
        if self.unlabeled_prior(prior) * self.unlabeled < 0.5 <= self.unlabeled / 2:
            warn(
                "prior_leaves_none",
                f"A prior of {prior:g} leaves no positive among the unlabeled rows, so all of "
                "their probabilities are near zero; give the share of all positives, found or not.",
            )
        return prior

    def label_log_odds(self, unlabeled_prior: float) -> float:
        """By how much having no label lowers a row's log-odds of being positive.

        With a share c of the positives labelled and no known negatives this is -ln(1 - c), which
        turns a probability f into (1 - c)f / (1 - cf).
        """
        positives = unlabeled_prior * self.unlabeled
        negatives = (1 - unlabeled_prior) * self.unlabeled
        return float(np.log1p(self.known / positives) - np.log1p(self.negative / negatives))


def read_class_priors(priors: Any, classes: list[Any], other: Any = None) -> Floats:
    """Shares given by class, or as a list in the order of `classes`.

    With another class, which may be given a share too, they sum to less than 1.
    """
    if hasattr(priors, "to_dict"):  # such as the result of pandas' value_counts
        priors = priors.to_dict()
    if not isinstance(priors, Mapping):
        if np.ndim(priors) != 1 or len(priors) != len(classes):
            raise InputError(
                f"priors is {priors!r}; give one share for each of {listing(classes)}."
            )
        priors = dict(zip(classes, priors, strict=True))
    for name in priors:
        if name not in classes and (other is None or name != other):
            raise InputError(
                f"The priors name {name!r}, which no row is labelled as; "
                + suggestion(name, classes)
            )
    if missing := [name for name in classes if name not in priors]:
        raise InputError(f"The priors leave out {listing(missing)}; give a share for every class.")
    shares = np.array([check_share(f"The prior of {name!r}", priors[name]) for name in classes])
    total = shares.sum()
    if other is not None and other in priors:
        total += check_share(f"The prior of {other!r}", priors[other])
    elif other is not None:
        if total > 1 - 1e-9:
            raise InputError(
                f"The priors sum to {total:.3g}, which leaves nothing for {other!r}; "
                "give shares that sum to less than 1."
            )
        return shares
    if abs(total - 1) > ROUNDING:
        has_rest = total < 1 and other is None
        cure = f", or name the rest with {arg('other_label')}" if has_rest else ""
        raise InputError(f"The priors sum to {total:.3g}; give shares that sum to 1{cure}.")
    return shares / total
