"""The two ways in which PU data comes about, and what follows from each."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from halfknown.problem.arrays import Floats, Ints, Mask
from halfknown.problem.errors import InputError, check_choice
from halfknown.problem.labels import UNLABELED

Sampling = Literal["censoring", "case-control"]


def check_sampling(sampling: object) -> None:
    check_choice("sampling", sampling, get_args(Sampling))


def population(labeled: Mask, sampling: Sampling) -> Mask:
    """The rows that are a sample of the population: all under censoring, else the unlabeled."""
    return np.ones_like(labeled) if sampling == "censoring" else ~labeled


@dataclass(frozen=True)
class Problem:
    """K one-against-rest PU problems over the same rows. A binary problem has K = 1."""

    codes: Ints  # each row's known class, K if it is known to be of none, or UNLABELED
    priors: Floats  # each class's share of the population
    sampling: Sampling

    @classmethod
    def from_hidden(cls, codes: Ints, shares: Floats, sampling: Sampling) -> Self:
        """From each class's share of the unlabeled rows."""
        draft = cls(codes, shares, sampling)
        labeled = draft.labeled_shares
        return replace(draft, priors=labeled + (1 - labeled.sum()) * shares)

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
        return counts[: len(self.priors)] / max(inside.sum(), 1)

    @property
    def hidden_counts(self) -> Floats:
        """For each class, how many unlabeled rows are expected to belong to it."""
        return np.maximum(self.priors - self.labeled_shares, 0) * self.population.sum()

    @property
    def hidden_shares(self) -> Floats:
        """Each class's share of the unlabeled rows, never quite zero."""
        n_unlabeled = (~self.labeled).sum()
        return np.maximum(self.hidden_counts / n_unlabeled, 1e-9) if n_unlabeled else self.priors

    def subset(self, rows: Ints) -> Self:
        return replace(self, codes=self.codes[rows])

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
