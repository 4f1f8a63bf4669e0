"""What a checked sample says of a list. It rests on no model, label or prior."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfknown.evaluation.estimate import LEVELS, Estimate
from halfknown.evaluation.strata import Strata
from halfknown.problem.arrays import Floats, Ints, Mask

_DRAWS = 4000


@dataclass(frozen=True)
class Checks:
    """For each stratum: its rows, how many were checked, and how many of those are positive."""

    sizes: Ints
    checked: Ints
    positive: Ints

    @classmethod
    def of(cls, strata: Strata, answered: Mask, positive: Mask) -> Self:
        """The masks are over the sample."""
        counts = (
            np.bincount(strata.of_places[rows], minlength=len(strata.ends))
            for rows in (answered, answered & positive)
        )
        return cls(strata.sizes, *counts)

    def __getitem__(self, strata: Mask) -> Self:
        return type(self)(self.sizes[strata], self.checked[strata], self.positive[strata])

    def draws(self) -> Floats:
        """How many positives these strata hold: the estimate, and then what else is plausible.

        The unchecked rows of a stratum follow a beta-binomial. That has no spread where all checked
        rows agree, so half of the draws get one more positive, and the others one more negative,
        in the stratum where that counts most. For one stratum this gives the mid-p interval.
        """
        rng, negative = np.random.default_rng(0), self.checked - self.positive
        unchecked = self.sizes - self.checked
        rates = np.where(self.checked > 0, self.positive / np.maximum(self.checked, 1), 0.5)
        step = unchecked / (self.checked + 1)
        sides = []
        for up, room in ((True, 1 - rates), (False, rates)):
            # A stratum with no checked row may hold anything.
            extra = (np.arange(len(step)) == np.argmax(step * room)) | (self.checked == 0)
            shapes = self.positive + extra * up, negative + extra * (not up)
            yes, no = (rng.gamma(shape, size=(_DRAWS // 2, len(step))) for shape in shapes)
            sides.append(rng.binomial(unchecked, yes / (yes + no)).sum(axis=1))
        return self.positive.sum() + np.concatenate([[unchecked @ rates], *sides])

    def positives(self) -> Estimate:
        draws = self.draws()
        low, high = np.quantile(draws[1:], LEVELS, method="nearest")
        return Estimate(float(draws[0]), float(min(low, draws[0])), float(max(high, draws[0])))
