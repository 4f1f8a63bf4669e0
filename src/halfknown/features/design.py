"""The float32 matrix that networks and linear models train on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from halfknown.features.scaling import DenseScaler, SparseScaler
from halfknown.features.schema import Features
from halfknown.problem.arrays import Mask, Matrix

_WIDEST_DENSE = 500  # more one-hot columns than this are cheaper kept sparse


@dataclass(frozen=True)
class Design:
    """Scaled numbers, a flag for each column that had gaps, and one-hot categories."""

    numbers: DenseScaler
    has_gaps: Mask
    sparse: SparseScaler

    @classmethod
    def fit(cls, features: Features) -> Self:
        gaps = np.isnan(features.numbers)
        return cls(
            DenseScaler.fit(features.numbers),
            np.logical_and(gaps.any(axis=0), ~gaps.all(axis=0)),
            SparseScaler.fit(features.sparse),
        )

    def transform(self, features: Features) -> Matrix:
        flags = np.isnan(features.numbers[:, self.has_gaps])
        dense = np.hstack([self.numbers.transform(features.numbers), flags], dtype=np.float32)
        levels = _one_hot(features)
        if not features.sparse.shape[1] and levels.shape[1] <= _WIDEST_DENSE:
            return np.hstack([dense, levels.toarray()])
        blocks = [sparse.csr_array(dense), levels, self.sparse.transform(features.sparse)]
        return sparse.hstack(blocks, format="csr", dtype=np.float32)


def _one_hot(features: Features) -> Matrix:
    """A rare or unseen value sets no column at all."""
    n_levels = np.array(features.n_codes, dtype=int) - 1
    rows, columns = np.nonzero(features.codes < n_levels)
    places = features.codes[rows, columns] + (np.cumsum(n_levels) - n_levels)[columns]
    ones = np.ones(len(rows), dtype=np.float32)
    return sparse.csr_array((ones, (rows, places)), shape=(len(features), n_levels.sum()))
