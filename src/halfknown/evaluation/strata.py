"""Which rows of a list to check by hand."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfknown.problem.arrays import Floats, Ints

_FOR_THE_TOP = 0.64  # of the sample
_MOST_STRATA = 3  # in the top, and again below it
_LEAST_ROWS = 10  # to check in a stratum, if there are to be several


@dataclass(frozen=True)
class Strata:
    """Stretches of the list, and a random sample of each."""

    ends: Ints  # the top ends at one of these
    places: Ints  # in the list, in the order for checking

    @classmethod
    def draw(cls, proba: Floats, top: int, size: int, rng: np.random.Generator) -> Self:
        """`proba` falls along the list. It makes the sample efficient, but cannot bias it."""
        size = min(size, len(proba))
        n_top = min(top, max(round(_FOR_THE_TOP * size), size - (len(proba) - top)))
        # Neyman's allocation, with room for positives where the model expects none.
        rest = proba[top:].clip(0, 0.5)
        doubt = np.sqrt(rest + rest.sum() / max(len(rest), 1) / 4 + 1e-12)
        parts = [*_split(np.ones(top), n_top, 0), *_split(doubt, size - n_top, top)]
        drawn = [start + rng.choice(end - start, n, replace=False) for start, end, n in parts]
        # Each stratum is spread evenly down the sheet, so that any first part is a fair sample.
        turns = np.concatenate([(np.arange(len(d)) + rng.random(len(d))) / len(d) for d in drawn])
        return cls(np.array([end for _, end, _ in parts]), np.concatenate(drawn)[turns.argsort()])

    @property
    def sizes(self) -> Ints:
        return np.diff(self.ends, prepend=0)

    @property
    def of_places(self) -> Ints:
        return np.searchsorted(self.ends, self.places, side="right")


def _split(doubt: Floats, size: int, offset: int) -> list[tuple[int, int, int]]:
    """Stretches with equal shares of the doubt: each one's start, end and rows to check."""
    if not len(doubt):
        return []
    n_strata = int(np.clip(size // _LEAST_ROWS, 1, _MOST_STRATA))
    counts = np.diff(np.arange(n_strata + 1) * size // n_strata)
    total = doubt.cumsum()
    parts, start = [], 0
    for h, count in enumerate(counts):
        wanted = 1 + np.searchsorted(total, total[-1] * (h + 1) / n_strata)
        end = int(np.clip(wanted, start + count, len(doubt) - counts[h + 1 :].sum()))
        parts.append((offset + start, offset + end, int(count)))
        start = end
    return parts
