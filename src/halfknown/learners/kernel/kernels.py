"""Kernels, and weighted sums of them.

The kernel matrix is never held whole. It is computed a strip of rows at a time, and `RowCache`
keeps the rows that the solver used last.
"""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg.blas import daxpy

from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.stored import either, floats, sparse_floats, stored

KERNELS = ("rbf", "linear")
_STRIP = 2**20  # values computed at once


@dataclass(frozen=True)
class Points:
    """Rows in double precision: in single, rounding would swamp the duality gap."""

    matrix: Matrix

    @classmethod
    def from_matrix(cls, matrix: Matrix) -> Self:
        return cls(matrix.astype(np.float64))

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: Ints | slice) -> Self:
        return type(self)(self.matrix[rows])

    @cached_property
    def squares(self) -> Floats:
        return (self.matrix * self.matrix).sum(axis=1)

    @property
    def variance(self) -> float:
        """Summed over the columns: half the mean squared distance between two rows."""
        mean = self.matrix.mean(axis=0)
        return max(float(self.squares.mean() - mean @ mean), 1e-12)


@stored("kernel")
@dataclass(frozen=True)
class Kernel:
    """exp(-gamma * |x - z|^2), or without a gamma the inner product of x and z."""

    gamma: float | None

    def __call__(self, few: Points, many: Points) -> Floats:
        """The kernel's values, shape (len(few), len(many))."""
        if sparse.issparse(many.matrix):
            # This way round, SciPy converts only the small matrix to the other layout.
            values = (many.matrix @ few.matrix.T).T.toarray(order="C")
        else:
            values = few.matrix @ many.matrix.T
        if self.gamma is None:
            return values
        values -= few.squares[:, None] / 2
        values -= many.squares / 2
        values *= 2 * self.gamma
        return np.exp(values, out=values)

    def strips(self, few: Points, many: Points) -> Iterator[tuple[slice, Floats]]:
        height = _STRIP // max(len(many), 1) + 1
        for start in range(0, len(few), height):
            rows = slice(start, start + height)
            yield rows, self(few[rows], many)

    def sums(self, centers: Points, weights: Floats, points: Points) -> Floats:
        """For each point x, the sum of weight * k(center, x)."""
        if self.gamma is None:
            return points.matrix @ (weights @ centers.matrix)
        sums = np.zeros(len(points))
        for rows, values in self.strips(points, centers):
            sums[rows] = values @ weights
        return sums


@stored(
    "expansion",
    centers=either(floats("nD"), sparse_floats("nD")),
    weights=floats("n"),
    holds=lambda model: model.kernel.gamma is not None or isinstance(model.centers, np.ndarray),
)
@dataclass(frozen=True)
class Expansion:
    """The model: f(x) = sum of weight * k(center, x), plus the bias."""

    kernel: Kernel
    centers: Matrix
    weights: Floats
    bias: float

    @classmethod
    def from_weights(cls, kernel: Kernel, points: Points, weights: Floats, bias: float) -> Self:
        """Keeps only the rows that count, and of a linear model only their weighted sum."""
        if kernel.gamma is not None:
            used = np.flatnonzero(weights)
            return cls(kernel, points.matrix[used], weights[used], bias)
        return cls(kernel, (weights @ points.matrix)[None], np.ones(1), bias)

    def __call__(self, points: Points) -> Floats:
        return self.kernel.sums(Points(self.centers), self.weights, points) + self.bias


class RowCache:
    """The most recently used rows of the kernel matrix, within a limit on memory."""

    def __init__(self, kernel: Kernel, points: Points, megabytes: float) -> None:
        self.kernel, self.points = kernel, points
        self.capacity = int(megabytes * 2**20) // (8 * len(points))
        self.rows: OrderedDict[int, Floats] = OrderedDict()

    def sums(self, rows: Ints, weights: Floats) -> Floats:
        """The weighted sum of these rows of the kernel matrix."""
        if self.kernel.gamma is None:  # a linear kernel's sums need no rows
            return self.kernel.sums(self.points[rows], weights, self.points)
        sums = np.zeros(len(self.points))
        held = np.array([row in self.rows for row in rows.tolist()], dtype=bool)
        for row, weight in zip(rows[held].tolist(), weights[held].tolist(), strict=True):
            self.rows.move_to_end(row)
            sums = daxpy(self.rows[row], sums, a=weight)
        rows, weights = rows[~held], weights[~held]
        for part, strip in self.kernel.strips(self.points[rows], self.points):
            sums += weights[part] @ strip
            for row, values in zip(rows[part].tolist(), strip, strict=True):
                self.rows[row] = values.copy()  # a view would keep its whole strip alive
                if len(self.rows) > self.capacity:
                    self.rows.popitem(last=False)
        return sums
