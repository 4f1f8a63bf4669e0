"""Expansions of the columns that are learnt without labels, and so serve every fold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from halfknown.graph.exhaustive import Grid
from halfknown.problem import threads
from halfknown.problem.arrays import Floats, Ints, Matrix

_KNOTS = 7
_MOST_CURVED = 200  # columns
_LANDMARKS = 300
_SHARPNESS = 1.5  # the kernel is exp(-this) at the mean squared distance between two rows
_NODES = 12_000
_NEIGHBOURS = 13
_ROWS_AT_ONCE = 256  # their kernel values stay in the processor's cache


@dataclass(frozen=True)
class Ramps:
    """Linear splines: each ramp rises from 0 to 1 between two quantiles of one column."""

    columns: Ints
    starts: Floats
    widths: Floats
    means: Floats

    @classmethod
    def fit(cls, numbers: Floats) -> Self:
        ramps = []
        for j, values in enumerate(numbers.T[:_MOST_CURVED]):
            # The least value is often a mass of zeros, which would use up all the quantiles.
            above = values[values > values.min()]
            if len(above) and np.ptp(above):
                inner = np.quantile(above, np.linspace(0, 1, _KNOTS))[1:]
                knots = np.unique([values.min(), *inner])
                for start, width in zip(knots, np.diff(knots), strict=False):
                    ramps.append((j, start, width, ((values - start) / width).clip(0, 1).mean()))
        columns, *rest = np.reshape(ramps, (-1, 4)).T.astype(np.float32)
        return cls(columns.astype(int), *rest)

    def __call__(self, numbers: Floats) -> Floats:
        return ((numbers[:, self.columns] - self.starts) / self.widths).clip(0, 1) - self.means


@dataclass(frozen=True)
class Landmarks:
    """The first rows, with which any row is compared by a Gaussian kernel."""

    points: Floats
    gamma: float

    @classmethod
    def fit(cls, points: Floats) -> Self:
        return cls(points[:_LANDMARKS], _SHARPNESS / max(2 * points.var(axis=0).sum(), 1e-12))

    def __call__(self, points: Floats) -> Floats:
        """One product gives the exponents, so that the result is passed over only once more."""
        own = self.points
        right = self.gamma * np.vstack([2 * own.T, -np.ones(len(own)), -np.sum(own**2, axis=1)])
        values = np.empty((len(points), len(own)))

        def fill(at: slice) -> None:
            rows = points[at]
            left = np.column_stack([rows, np.sum(rows**2, axis=1), np.ones(len(rows))])
            np.exp(np.matmul(left, right, out=values[at]), out=values[at])

        threads.in_pieces(fill, len(points), _ROWS_AT_ONCE)
        return values


@dataclass(frozen=True)
class Nodes:
    """The first rows, among which any row's nearest neighbours are looked up."""

    points: Floats

    @classmethod
    def fit(cls, points: Floats, rng: np.random.Generator) -> Self:
        # The jitter breaks some ties between equally near nodes.
        points = points[:_NODES]
        return cls(points + rng.normal(scale=1e-4, size=points.shape))

    @cached_property
    def _grid(self) -> Grid:
        return Grid.of(self.points)

    def __call__(self, points: Floats) -> Matrix:
        """A sparse matrix that averages over each point's nearest nodes."""
        k = min(_NEIGHBOURS, len(self.points) // 5 + 2)
        nearest = self._grid.nearest(points, k).ravel()
        return sparse.csr_array(
            (np.full(len(nearest), 1 / k), nearest, np.arange(0, len(nearest) + 1, k)),
            shape=(len(points), len(self.points)),
        )
