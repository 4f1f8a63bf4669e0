"""Principal components."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from halfknown.problem.arrays import Floats, Matrix

_MOST_ROWS = 12_000
_WIDEST_EXACT = 500


@dataclass(frozen=True)
class Projection:
    axes: Floats  # (columns, components)
    offset: Floats

    @classmethod
    def principal(cls, X: Matrix, most: int, rng: np.random.Generator) -> Self:
        """The main axes of the first rows. A sparse matrix is centred only afterwards."""
        X = X[:_MOST_ROWS]
        mean = np.asarray(X.mean(axis=0), dtype=float)
        if not sparse.issparse(X):
            X = X - mean
        if X.shape[1] > _WIDEST_EXACT or sparse.issparse(X):
            seed = rng.integers(2**31)
            axes = randomized_svd(X, min(most, *X.shape), n_iter=3, random_state=seed)[2].T
        else:
            axes = np.linalg.eigh(X.T @ X)[1][:, ::-1][:, :most]
        return cls(np.ascontiguousarray(axes), mean @ axes)

    def scaled(self, factors: Floats | float) -> Self:
        return type(self)(self.axes * factors, self.offset * factors)

    def __call__(self, X: Matrix) -> Floats:
        return X @ self.axes - self.offset
