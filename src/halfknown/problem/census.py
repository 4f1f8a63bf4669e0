"""Converting between what holds for the unlabeled rows and what holds for the population."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfknown.problem.errors import InputError, warn
from halfknown.problem.evidence import Evidence
from halfknown.problem.sampling import Sampling, check_reaches
from halfknown.problem.settings import check_share

_TINY = 1e-9


@dataclass(frozen=True)
class Census:
    """The weight of each kind of row in the population.

    Learning and estimation speak only of the *hidden share*, the positives' share of the
    unlabeled rows. The sampling scheme enters here: under case-control the labelled rows are no
    part of the population, so the hidden share is the prior.
    """

    known: float
    unlabeled: float
    negative: float = 0.0

    @classmethod
    def of(cls, evidence: Evidence, sampling: Sampling) -> Self:
        unlabeled = evidence.total(evidence.unlabeled)
        if sampling == "case-control":
            return cls(0.0, unlabeled)
        return cls(evidence.total(evidence.known), unlabeled, evidence.total(evidence.negative))

    @property
    def size(self) -> float:
        return self.known + self.unlabeled + self.negative

    def prior(self, hidden_share: float) -> float:
        return float((self.known + hidden_share * self.unlabeled) / self.size)

    def hidden_share(self, prior: float) -> float:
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
        if self.hidden_share(prior) * self.unlabeled < 0.5 <= self.unlabeled / 2:
            warn(
                f"A prior of {prior:g} leaves no positive among the unlabeled rows, so all of "
                "their probabilities are near zero; give the share of all positives, found or not."
            )
        return prior

    def label_log_odds(self, hidden_share: float) -> float:
        """By how much having no label lowers a row's log-odds of being positive.

        With a share c of the positives labelled and no known negatives this is -ln(1 - c), which
        turns a probability f into (1 - c)f / (1 - cf).
        """
        positives, negatives = hidden_share * self.unlabeled, (1 - hidden_share) * self.unlabeled
        return float(np.log1p(self.known / positives) - np.log1p(self.negative / negatives))
