"""Trees of a few splits, which are quicker looked up than walked."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from halfknown.problem.arrays import Floats, Ints, Matrix

MOST_SPLITS = 7
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Shrubs:
    """A row answers all of a tree's splits, and the answers, as bits, number its leaf's value."""

    used: Ints  # the columns that any split reads
    columns: Ints  # (splits, trees), among those
    thresholds: Floats  # (splits, trees, 1)
    values: Floats  # (trees, patterns of answers)

    @classmethod
    def of(
        cls, roots: Ints, columns: Ints, thresholds: Floats, steps: Ints, values: Floats
    ) -> Self | None:
        """From the arrays of `Trees`. None if a tree is too large, or has several outputs."""
        inner = steps[:, 0] > 0
        splits = np.flatnonzero(inner)
        trees = np.searchsorted(roots, splits, side="right") - 1
        bits = np.zeros(len(inner), dtype=int)
        bits[splits] = np.arange(len(splits)) - np.searchsorted(trees, trees)
        if values.shape[1] > 1 or bits.max() >= MOST_SPLITS:
            return None
        asked = np.zeros((MOST_SPLITS, len(roots)), dtype=int)
        asked[bits[splits], trees] = splits
        patterns, nodes = np.arange(2**MOST_SPLITS), roots[:, None]
        for _ in range(MOST_SPLITS):
            nodes = nodes + steps[nodes, patterns >> bits[nodes] & 1]
        used, places = np.unique(columns[asked], return_inverse=True)
        leaves = np.cumsum(~inner)[nodes] - 1
        return cls(used, places.reshape(asked.shape), thresholds[asked, None], values[leaves, 0])

    def total(self, X: Matrix) -> Floats:
        totals = np.zeros((X.shape[0], 1))
        for start in range(0, len(totals), _ROWS_AT_ONCE):
            rows: Any = X[start : start + _ROWS_AT_ONCE]
            cells = (rows.toarray() if sparse.issparse(rows) else rows).T[self.used]
            cells = np.ascontiguousarray(cells)
            patterns = np.zeros((len(self.values), cells.shape[1]), dtype=np.uint8)
            for columns, thresholds in zip(self.columns[::-1], self.thresholds[::-1], strict=True):
                patterns += patterns
                patterns += (cells[columns] > thresholds).view(np.uint8)
            sums = totals[start : start + _ROWS_AT_ONCE, 0]
            for values, pattern in zip(self.values, patterns, strict=True):
                sums += values.take(pattern)
        return totals
