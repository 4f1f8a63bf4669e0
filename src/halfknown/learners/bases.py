"""Maps that are learnt without labels: splines, a kernel, neighbours, and principal components.

The rows that they are fitted on come in random order, so "the first rows" are a random sample.

References
----------
Williams and Seeger (2001), "Using the Nyström method to speed up kernel machines", NeurIPS 13.

Halko, Martinsson and Tropp (2011), "Finding structure with randomness: probabilistic algorithms for
constructing approximate matrix decompositions", SIAM Review 53.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from halfknown.core import threads
from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.stored import floats, ints, modest_floats, stored
from halfknown.learners.neighbours import ExactIndex, adjacency

_KNOTS = 7
MAX_CURVED = 200  # columns
_LANDMARKS = 300
_GAMMA_FACTOR = 1.5  # the kernel is exp(-this) at the mean squared distance between two rows
MAX_NODES = 12_000
_NEIGHBOURS = 13
_GRAPH_DIMENSIONS = 64  # of the whitened PCA
BATCH_SIZE = 256  # rows, whose kernel values stay in the processor's cache
MAX_ROWS = 12_000  # to find principal components from
MAX_EXACT_COLUMNS = 500


@stored(
    "spline-basis", columns=ints("n"), starts=floats("n"), widths=floats("n"), means=floats("n")
)
@dataclass(frozen=True)
class LinearSplineBasis:
    """Linear splines: each basis function rises from 0 to 1 between two quantiles of one column."""

    columns: Ints
    starts: Floats
    widths: Floats
    means: Floats

    @classmethod
    def fit(cls, numbers: Floats) -> Self:
        splines = []
        for j, values in enumerate(numbers.T[:MAX_CURVED]):
            # The least value is often a mass of zeros, which would use up all the quantiles.
            above = values[values > values.min()]
            if len(above) and np.ptp(above):
                inner = np.quantile(above, np.linspace(0, 1, _KNOTS))[1:]
                knots = np.unique([values.min(), *inner])
                for start, width in zip(knots, np.diff(knots), strict=False):
                    splines.append((j, start, width, ((values - start) / width).clip(0, 1).mean()))
        columns, *rest = np.reshape(splines, (-1, 4)).T.astype(np.float32)
        return cls(columns.astype(int), *rest)

    def __call__(self, numbers: Floats) -> Floats:
        values = numbers.take(self.columns, axis=1)
        values -= self.starts
        values /= self.widths
        return np.subtract(values.clip(0, 1, out=values), self.means, out=values)


@stored("nystroem-basis", points=modest_floats("ND"))
@dataclass(frozen=True)
class NystroemBasis:
    """Nyström features: a row's Gaussian kernel with each of a few hundred landmark rows."""

    points: Floats
    gamma: float

    @classmethod
    def fit(cls, points: Floats) -> Self:
        return cls(points[:_LANDMARKS], _GAMMA_FACTOR / max(2 * points.var(axis=0).sum(), 1e-12))

    def __call__(self, points: Floats) -> Floats:
        """One product gives the exponents, so that the result is passed over only once more."""
        own = self.points
        right = self.gamma * np.vstack([2 * own.T, -np.ones(len(own)), -np.sum(own**2, axis=1)])
        values = np.empty((len(points), len(own)))

        def fill(at: slice) -> None:
            rows = points[at]
            left = np.column_stack([rows, np.sum(rows**2, axis=1), np.ones(len(rows))])
            np.exp(np.matmul(left, right, out=values[at]), out=values[at])

        threads.in_batches(fill, len(points), BATCH_SIZE)
        return values


@stored("knn-graph", points=modest_floats("ND"))
@dataclass(frozen=True)
class KNNGraph:
    """The nodes of a k-nearest-neighbour graph, which are the first training rows."""

    points: Floats

    @classmethod
    def fit(cls, points: Floats, rng: np.random.Generator) -> Self:
        # The jitter breaks some ties between equally near nodes.
        points = points[:MAX_NODES, :_GRAPH_DIMENSIONS]
        return cls(points + rng.normal(scale=1e-4, size=points.shape))

    @cached_property
    def _index(self) -> ExactIndex:
        return ExactIndex.fit(self.points)

    def __call__(self, points: Floats) -> Matrix:
        """A sparse matrix, shape (n_points, n_nodes), that averages over the nearest nodes."""
        k = min(_NEIGHBOURS, len(self.points) // 5 + 2)
        nearest = self._index.nearest(points[:, : self.points.shape[1]], k)
        return adjacency(np.full(nearest.shape, 1 / k), nearest, len(self.points))


@stored("projection", axes=modest_floats("NK"), offset=modest_floats("K"))
@dataclass(frozen=True)
class Projection:
    """A linear map to a few components, such as those of PCA or LSA."""

    axes: Floats  # (columns, components)
    offset: Floats

    @classmethod
    def principal(cls, X: Matrix, n_components: int, rng: np.random.Generator) -> Self:
        """The main axes of the first rows. A sparse matrix is centred only afterwards."""
        X = X[:MAX_ROWS]
        mean = np.asarray(X.mean(axis=0), dtype=float)
        if not sparse.issparse(X):
            X = X - mean
        if X.shape[1] > MAX_EXACT_COLUMNS or sparse.issparse(X):
            seed = rng.integers(2**31)
            axes = randomized_svd(X, min(n_components, *X.shape), n_iter=3, random_state=seed)[2].T
        else:
            axes = np.linalg.eigh(X.T @ X)[1][:, ::-1][:, :n_components]
        return cls(np.ascontiguousarray(axes), mean @ axes)

    def scaled(self, factors: Floats | float) -> Self:
        return type(self)(self.axes * factors, self.offset * factors)

    def __call__(self, X: Matrix) -> Floats:
        return X @ self.axes - self.offset
