"""Feature sets: the same rows, in the form that suits each kind of learner.

First come the transforms: linear splines, a Gaussian kernel, a graph of nearest neighbours, and
principal components. They are learnt without labels, and so serve every fold. The training rows
come in random order, so "the first rows" are a random sample.

`FeatureSets` combines them. A `Learner` names one of its properties, each of which is a matrix with
one row for each row of the data.

References
----------
Williams and Seeger (2001), "Using the Nyström method to speed up kernel machines", NeurIPS 13.

Deerwester, Dumais, Furnas, Landauer and Harshman (1990), "Indexing by latent semantic analysis",
Journal of the American Society for Information Science 41.

Halko, Martinsson and Tropp (2011), "Finding structure with randomness: probabilistic algorithms for
constructing approximate matrix decompositions", SIAM Review 53.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import _safe_indexing
from sklearn.utils.extmath import randomized_svd

from halfknown.core import threads
from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.features.design import Design, Parts
from halfknown.features.schema import Features
from halfknown.learners.neighbours import ExactIndex, adjacency

Value = TypeVar("Value")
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

_PCA_FEATURES = 12  # principal components that let trees cut across the axes
_LSA_COMPONENTS = 100
_LSA_LENGTH = 4.0  # so that a text weighs as much as 16 columns of numbers
_DIMENSIONS = 200
MAX_SPARSE_COLUMNS = 500  # for boosting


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


@dataclass
class FittedTransforms:
    """What the feature sets have learnt from the training rows. Each is fitted on first use."""

    design: Design
    lsa: Projection | None = None
    pca: Projection | None = None
    whitened: Projection | None = None
    splines: LinearSplineBasis | None = None
    kernel: NystroemBasis | None = None
    nodes: KNNGraph | None = None
    common: Ints | None = None


class _once(cached_property[Value]):
    """In Python 3.11 one lock serves all instances, so threads with a batch each would queue."""

    def __init__(self, function: Callable[[Any], Value]) -> None:
        super().__init__(function)
        self.lock = nullcontext()


@dataclass
class FeatureSets:
    """Each feature set is worked out once, when a learner first asks for it.

    Training rows come in random order, and with `rng`, since the transforms are fitted on them.
    """

    transforms: FittedTransforms
    features: Features
    source: Any = None  # X as the user gave it
    rng: Any = None

    @classmethod
    def fit(cls, features: Features, rng: np.random.Generator, source: Any = None) -> Self:
        """The feature sets of the training rows, with transforms that are yet to be fitted."""
        feature_sets = cls(FittedTransforms(Design.fit(features)), features, source, rng)
        feature_sets.parts.check_varied()
        return feature_sets

    @_once
    def parts(self) -> Parts:
        return self.transforms.design.parts(self.features)

    @_once
    def design(self) -> Matrix:
        return self.parts.joined()

    @_once
    def dense(self) -> Floats:
        """The dense columns, and the LSA components of any text or wide sparse matrix."""
        counts = self.parts.counts
        if not counts.shape[1]:
            return self.parts.dense
        if self.transforms.lsa is None:
            self.transforms.lsa = Projection.principal(counts, _LSA_COMPONENTS, self.rng)
        lsa = _LSA_LENGTH * normalize(self.transforms.lsa(counts.astype(float)))
        return np.hstack([self.parts.dense, lsa], dtype=np.float32)

    @_once
    def numbers(self) -> Floats:
        return self.parts.dense[:, : self.parts.n_numbers]

    @_once
    def table(self) -> Floats:
        """The dense columns and a few PCA features, for forests."""
        if self.numbers.shape[1] < 2:
            return np.ascontiguousarray(self.dense)
        if self.transforms.pca is None:
            self.transforms.pca = Projection.principal(self.numbers, _PCA_FEATURES, self.rng)
        table = np.hstack([self.dense, self.transforms.pca(self.numbers)], dtype=np.float32)
        return np.ascontiguousarray(table)

    @_once
    def columns(self) -> Matrix:
        """The dense columns and the commonest sparse ones, for trees that pick among them."""
        thin = self.parts.thin
        if not thin.shape[1]:
            return self.dense
        if self.transforms.common is None:
            counts = np.bincount(thin.indices, minlength=thin.shape[1])
            self.transforms.common = np.argsort(-counts, kind="stable")[:MAX_SPARSE_COLUMNS]
        return sparse.hstack([self.dense, thin[:, self.transforms.common]], format="csr")

    @_once
    def splines(self) -> Matrix:
        dense, thin = self._with_splines(self.parts.dense), self.parts.thin
        return sparse.hstack([dense, thin], format="csr") if thin.shape[1] else dense

    @_once
    def curves(self) -> Floats:
        """The same with LSA components in place of the sparse columns, for a network."""
        return self._with_splines(self.dense) if self.parts.thin.shape[1] else self.splines

    def _with_splines(self, dense: Floats) -> Floats:
        self.transforms.splines = self.transforms.splines or LinearSplineBasis.fit(self.numbers)
        return np.hstack([dense / 2, self.transforms.splines(self.numbers)])

    @_once
    def whitened(self) -> Floats:
        """Partly whitened PCA, in which distances between rows mean something.

        Half-way whitening keeps a group of correlated columns from drowning the others, without
        raising noise to their level as full whitening does.
        """
        if self.transforms.whitened is None:
            axes = Projection.principal(self.dense, _DIMENSIONS, self.rng)
            variances = axes(self.dense).var(axis=0)
            factors = (variances + variances.mean() / 20 + 1e-12) ** -0.25
            self.transforms.whitened = axes.scaled(factors)
        return self.transforms.whitened(self.dense)

    @_once
    def kernel(self) -> Floats:
        self.transforms.kernel = self.transforms.kernel or NystroemBasis.fit(self.whitened)
        return self.transforms.kernel(self.whitened)

    @_once
    def neighbours(self) -> Matrix:
        self.transforms.nodes = self.transforms.nodes or KNNGraph.fit(self.whitened, self.rng)
        return self.transforms.nodes(self.whitened)


def take_rows(X: Any, rows: Ints) -> Any:
    """Rows of X as the user gave it, which only a user's own pipeline needs."""
    return None if X is None else _safe_indexing(X, rows)
