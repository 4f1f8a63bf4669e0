"""How each column's values are spread, in brief, so that new data can be compared with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.stored import apart, count, floats, ints, many, stored
from halfknown.features.schema import Features

MAX_ROWS = 5000
_STEPS = np.linspace(0.05, 0.95, 19)
MAX_LEVELS, MAX_TERMS = 30, 300


@stored(
    "profile",
    cuts=floats("nC"),
    terms=many(apart(ints("t"))),
    shares=many(apart(floats("cs"))),
    n_rows=count,
)
@dataclass(frozen=True)
class TrainingProfile:
    cuts: Floats  # quantiles of each number
    terms: list[Ints]  # each sparse block's commonest columns
    shares: list[Floats]  # as `shares_in` gives them
    n_rows: int

    @classmethod
    def fit(cls, features: Features, rows: Mask) -> Self:
        indices = np.flatnonzero(rows)
        sample = features[indices[:: len(indices) // MAX_ROWS + 1]]
        ordered = np.sort(sample.numbers, axis=0)  # which puts NaN last
        ranks = np.outer(_STEPS, np.isfinite(ordered).sum(axis=0)).astype(int)
        cuts = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=0)).T
        terms: list[Ints] = [
            np.argsort(-_filled(b), kind="stable")[:MAX_TERMS] for b in sample.blocks
        ]
        draft = cls(np.ascontiguousarray(cuts), terms, [], len(sample))
        return cls(draft.cuts, terms, list(draft.shares_in(sample)), len(sample))

    def shares_in(self, features: Features) -> Iterator[Floats]:
        """Three kinds of array, with a row for each column.

        For the numbers, the shares of rows up to each cut, below it, and blank. For the categories,
        the shares of the commonest levels and of all others. For each block, the shares of rows
        that have each term.
        """
        numbers = features.numbers
        # Rounding, as by a spreadsheet, must not carry a common value across its own cut.
        slack = 1e-6 * np.abs(self.cuts)
        sides = np.hstack([self.cuts + slack, np.nextafter(self.cuts - slack, -np.inf)])
        up_to = [(numbers <= side).mean(axis=0) for side in sides.T]
        yield np.column_stack([*up_to, np.isnan(numbers).mean(axis=0)])
        levels = np.minimum(features.codes, MAX_LEVELS)
        counts = [np.bincount(column, minlength=MAX_LEVELS + 1) for column in levels.T]
        yield np.reshape(counts, (-1, MAX_LEVELS + 1)) / len(features)
        for block, terms in zip(features.blocks, self.terms, strict=True):
            yield _filled(block)[None, terms]


def _filled(block: Floats) -> Floats:
    return np.asarray((block != 0).mean(axis=0), dtype=float).ravel()
