"""The two ways in which PU data comes about, and what follows from each."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from halfknown.problem.arrays import Floats, Ints, Mask
from halfknown.problem.errors import InputError, check_choice, warn
from halfknown.problem.labels import UNLABELED
from halfknown.problem.settings import check_share

Sampling = Literal["censoring", "case-control"]


def check_sampling(sampling: object) -> None:
    check_choice("sampling", sampling, get_args(Sampling))


def population(labeled: Mask, sampling: Sampling) -> Mask:
    """The rows that are a sample of the population: all under censoring, else the unlabeled."""
    return np.ones_like(labeled) if sampling == "censoring" else ~labeled


@dataclass(frozen=True)
class Problem:
    """K one-against-rest PU problems over the same rows. A binary problem has K = 1."""

    codes: Ints  # each row's known class, or UNLABELED
    priors: Floats  # each class's share of the population
    sampling: Sampling

    @classmethod
    def binary(cls, known: Mask, prior: float, sampling: Sampling) -> Self:
        problem = cls(
            np.where(known, 0, UNLABELED), np.array([check_share("The prior", prior)]), sampling
        )
        problem.check_priors(["positive"])
        if problem.hidden_counts[0] < 0.5:
            warn(
                f"A prior of {prior:g} leaves no positive among the unlabeled rows, so all of "
                "their probabilities are near zero; give the share of all positives, found or not."
            )
        return problem

    @property
    def labeled(self) -> Mask:
        return self.codes != UNLABELED

    @property
    def population(self) -> Mask:
        return population(self.labeled, self.sampling)

    @property
    def labeled_shares(self) -> Floats:
        """For each class, the share of the population that carries its label."""
        inside = self.population
        counts = np.bincount(self.codes[inside & self.labeled], minlength=len(self.priors))
        return counts / max(inside.sum(), 1)

    @property
    def hidden_counts(self) -> Floats:
        """For each class, how many unlabeled rows are expected to belong to it."""
        return np.maximum(self.priors - self.labeled_shares, 0) * self.population.sum()

    def subset(self, rows: Ints) -> Self:
        return replace(self, codes=self.codes[rows])

    def check_priors(self, names: list[str]) -> None:
        """Refuse a prior that the labels alone already exceed."""
        for name, prior, share in zip(names, self.priors, self.labeled_shares, strict=True):
            if prior < share - 1e-9:
                raise InputError(
                    f"The prior {prior:g} is below the {share:.4g} of all rows that are already "
                    f"labelled {name}; give their share of the whole table, known ones included, "
                    "or choose case-control sampling if they were collected separately."
                )

    def hidden_proba(self, proba: Floats) -> Floats:
        """Each row's chance of being positive given its label, from its chance given x alone.

        Under censoring, having no label is itself evidence: with a share c of the positives
        labelled, f becomes (1 - c)f / (1 - cf). Under case-control c is 0 and f stands.
        """
        c = min(self.labeled_shares[0] / self.priors[0], 1 - 1e-6)  # at 1 the order is lost
        hidden = (1 - c) * proba / (1 - c * proba)
        return np.where(self.labeled, 1.0, np.minimum(hidden, 1.0))
