"""What one learner is taught in one fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfknown.problem.arrays import Floats, Ints, Mask
from halfknown.problem.evidence import Evidence

_GUESSED_WEIGHT = 3.0


@dataclass(frozen=True)
class Lesson:
    """Rows with targets in [0, 1]. The known positives' weights sum to their effective number."""

    rows: Ints
    targets: Floats
    weights: Floats
    known: Mask

    @classmethod
    def against(cls, others: Mask, evidence: Evidence, allowed: Mask) -> Self:
        """The known positives against some other rows, with as much weight on either side."""
        return cls._of(evidence, allowed, others, np.zeros(len(evidence)), 1.0)

    @classmethod
    def guessed(cls, proba: Floats, evidence: Evidence, allowed: Mask) -> Self:
        """The unlabeled rows take their probabilities, sharpened, as targets.

        Hidden positives then no longer pose as negatives, and show the learner more of what
        positives look like.
        """
        sharpened = evidence.unlabeled * proba**2 / (proba**2 + (1 - proba) ** 2)
        return cls._of(evidence, allowed, ~evidence.known, sharpened, _GUESSED_WEIGHT)

    @classmethod
    def _of(
        cls, evidence: Evidence, allowed: Mask, others: Mask, targets: Floats, ratio: float
    ) -> Self:
        # A set that lies wholly in one fold cannot be held out.
        known, others = (
            s & allowed if (s & allowed).any() else s for s in (evidence.known, others)
        )
        rows = np.flatnonzero(known | others)
        known, weights = known[rows], evidence.weights[rows] / evidence.weights.max()
        size = weights[known].sum() ** 2 / (weights[known] ** 2).sum()
        weights *= size * np.where(known, 1 / weights[known].sum(), ratio / weights[~known].sum())
        return cls(rows, np.where(known, 1.0, targets[rows]), weights, known)

    def sample(self, n_others: int, rng: np.random.Generator) -> Self:
        """Every known positive and about this many other rows, weighted to stand for them all."""
        share = self.weights / self.weights[~self.known].sum()
        chance = np.where(self.known, 1.0, np.minimum(n_others * share, 1.0))
        kept = rng.random(len(chance)) < chance
        weights = self.weights[kept] / chance[kept]
        return type(self)(self.rows[kept], self.targets[kept], weights, self.known[kept])
