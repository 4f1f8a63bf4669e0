"""An audit: which rows of a ranked list to check by hand, and what the answers say.

The list is cut into strata, and a random sample is drawn from each (`Strata`). The answers then
give the number of positives in any of the strata (`StratumCounts`). That estimate rests on no
model, label or prior: the model's probabilities only decide where the sample is densest.

References
----------
Neyman (1934), "On the two different aspects of the representative method: the method of stratified
sampling and the method of purposive selection", Journal of the Royal Statistical Society 97.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.stats import hypergeom

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.judging.estimate import LEVELS, Estimate

RECORD = "audit.json"  # beside a sheet, it says how the rows were drawn
_FOR_THE_TOP = 0.64  # of the sample
MAX_STRATA = 3  # in the top, and again below it
MIN_ROWS = 10  # to check in a stratum, if there are to be several
_DRAWS = 4000


@dataclass(frozen=True)
class Strata:
    """Strata, which are consecutive parts of the list, and a random sample of each."""

    ends: Ints  # (n_strata,): where each ends in the list; the top ends at one of these
    places: Ints  # (n_sampled,): the sampled rows' positions in the list, in the order for checking

    @classmethod
    def draw(cls, proba: Floats, top: int, size: int, rng: np.random.Generator) -> Self:
        """`proba` falls along the list. It makes the sample efficient, but cannot bias it."""
        size = min(size, len(proba))
        n_top = min(top, max(round(_FOR_THE_TOP * size), size - (len(proba) - top)))
        # Neyman's allocation, with room for positives where the model expects none.
        rest = proba[top:].clip(0, 0.5)
        spread = np.sqrt(rest + rest.sum() / max(len(rest), 1) / 4 + 1e-12)
        parts = [*_split(np.ones(top), n_top, 0), *_split(spread, size - n_top, top)]
        drawn = [start + rng.choice(end - start, n, replace=False) for start, end, n in parts]
        # Each stratum is spread evenly down the sheet, so that any first part is a fair sample.
        turns = np.concatenate([(np.arange(len(d)) + rng.random(len(d))) / len(d) for d in drawn])
        return cls(np.array([end for _, end, _ in parts]), np.concatenate(drawn)[turns.argsort()])

    @classmethod
    def simple(cls, n_rows: int, size: int, rng: np.random.Generator) -> Self:
        """One stratum: a simple random sample."""
        return cls(np.array([n_rows]), rng.choice(n_rows, size, replace=False))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.ends, prepend=0)

    @property
    def of_places(self) -> Ints:
        """The stratum of each sampled row."""
        return np.searchsorted(self.ends, self.places, side="right")


def _split(spread: Floats, size: int, offset: int) -> list[tuple[int, int, int]]:
    """Cut rows into strata that hold equal sums of `spread`, each row's standard deviation.

    Returns each one's start, its end, and how many of its rows to check.
    """
    if not len(spread):
        return []
    n_strata = int(np.clip(size // MIN_ROWS, 1, MAX_STRATA))
    counts = np.diff(np.arange(n_strata + 1) * size // n_strata)
    total = spread.cumsum()
    parts, start = [], 0
    for h, count in enumerate(counts):
        wanted = 1 + np.searchsorted(total, total[-1] * (h + 1) / n_strata)
        end = int(np.clip(wanted, start + count, len(spread) - counts[h + 1 :].sum()))
        parts.append((offset + start, offset + end, int(count)))
        start = end
    return parts


@dataclass(frozen=True)
class StratumCounts:
    """For each stratum: its rows, how many were checked, and how many of those are positive."""

    sizes: Ints
    checked: Ints
    positive: Ints

    @classmethod
    def from_answers(cls, strata: Strata, answered: Mask, positive: Mask) -> Self:
        """The masks are over the sample."""
        count = partial(np.bincount, minlength=len(strata.ends))
        stratum = strata.of_places
        return cls(strata.sizes, count(stratum[answered]), count(stratum[answered & positive]))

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

    def at_most(self, risk: float) -> int:
        """An exact upper bound on the positives in these strata, which is wrong with this chance.

        For each stratum, it is the greatest number under which so few finds are still plausible.
        """

        def bound(size: int, checked: int, positive: int) -> int:
            def too_many(n: int) -> bool:
                return bool(hypergeom.cdf(positive, size, n, checked) <= risk / len(self.sizes))

            return bisect_left(range(size + 1), True, lo=positive, key=too_many) - 1

        return sum(map(bound, self.sizes.tolist(), self.checked.tolist(), self.positive.tolist()))

    @classmethod
    def size_to_rule_out(cls, n_positives: int, n_rows: int, risk: float) -> int:
        """How many random rows must all prove negative for `at_most` to be below this number."""

        def enough(checked: int) -> bool:
            return cls(*np.array([[n_rows], [checked], [0]])).at_most(risk) < n_positives

        return bisect_left(range(n_rows), True, key=enough)
