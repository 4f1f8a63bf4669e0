"""The built-in feature sets: the same rows, in the form that suits each kind of learner.

References
----------
Deerwester, Dumais, Furnas, Landauer and Harshman (1990), "Indexing by latent semantic analysis",
Journal of the American Society for Information Science 41.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.stored import ints, or_none, stored
from halfknown.learners.bases import KNNGraph, LinearSplineBasis, NystroemBasis, Projection
from halfknown.learners.protocol import FeatureSet, Rows

_PCA_FEATURES = 12
_LSA_COMPONENTS = 100
_LSA_LENGTH = 4.0  # so that a text weighs as much as 16 columns of numbers
_DIMENSIONS = 200
MAX_SPARSE_COLUMNS = 500  # for boosting


@stored("dense")
@dataclass(frozen=True)
class Dense(FeatureSet):
    """The dense columns, and the LSA components of any text or wide sparse matrix."""

    name = "dense"
    lsa: Projection | None

    @classmethod
    def fit(cls, rows: Rows, rng: np.random.Generator) -> Self:
        counts = rows.parts.counts
        return cls(Projection.principal(counts, _LSA_COMPONENTS, rng) if counts.shape[1] else None)

    def transform(self, rows: Rows) -> Floats:
        if self.lsa is None:
            return rows.parts.dense
        lsa = _LSA_LENGTH * normalize(self.lsa(rows.parts.counts.astype(float)))
        return np.hstack([rows.parts.dense, lsa], dtype=np.float32)


@stored("components")
@dataclass(frozen=True)
class Components(FeatureSet):
    """A few principal components of the numbers, which let trees cut across the axes."""

    name = "components"
    pca: Projection | None

    @classmethod
    def fit(cls, rows: Rows, rng: np.random.Generator) -> Self:
        if rows.parts.n_numbers < 2:
            return cls(None)
        return cls(Projection.principal(_numbers(rows), _PCA_FEATURES, rng))

    def transform(self, rows: Rows) -> Floats:
        return _numbers(rows)[:, :0] if self.pca is None else self.pca(_numbers(rows))


@stored("table")
@dataclass(frozen=True)
class Table(FeatureSet):
    """For forests."""

    name, needs = "table", (Components, Dense)

    def transform(self, rows: Rows) -> Floats:
        return np.ascontiguousarray(np.hstack([rows[Dense], rows[Components]], dtype=np.float32))


@stored("columns", common=or_none(ints("N")))
@dataclass(frozen=True)
class Columns(FeatureSet):
    """The dense columns and the commonest sparse ones, for trees that pick among them."""

    name, needs = "columns", (Dense,)
    common: Ints | None

    @classmethod
    def fit(cls, rows: Rows, rng: np.random.Generator) -> Self:
        thin = rows.parts.thin
        counts = np.bincount(thin.indices, minlength=thin.shape[1])
        return cls(np.argsort(-counts, kind="stable")[:MAX_SPARSE_COLUMNS] if len(counts) else None)

    def transform(self, rows: Rows) -> Matrix:
        if self.common is None:
            return rows[Dense]
        return sparse.hstack([rows[Dense], rows.parts.thin[:, self.common]], format="csr")


@stored("splines")
@dataclass(frozen=True)
class Splines(FeatureSet):
    """The dense columns, splines of the numbers, and the sparse columns, for a linear model."""

    name = "splines"
    basis: LinearSplineBasis

    @classmethod
    def fit(cls, rows: Rows, rng: np.random.Generator) -> Self:
        return cls(LinearSplineBasis.fit(_numbers(rows)))

    def transform(self, rows: Rows) -> Matrix:
        dense, thin = np.hstack([rows.parts.dense / 2, self.basis(_numbers(rows))]), rows.parts.thin
        return sparse.hstack([dense, thin], format="csr") if thin.shape[1] else dense


@stored("curves")
@dataclass(frozen=True)
class Curves(FeatureSet):
    """The same with LSA components in place of the sparse columns, for a network."""

    name, needs = "curves", (Dense, Splines)

    def transform(self, rows: Rows) -> Floats:
        if not rows.parts.thin.shape[1]:
            return rows[Splines]
        return np.hstack([rows[Dense] / 2, rows.transforms[Splines].basis(_numbers(rows))])


@stored("whitened")
@dataclass(frozen=True)
class Whitened(FeatureSet):
    """Partly whitened PCA, in which distances between rows mean something.

    Half-way whitening keeps a group of correlated columns from drowning the others, without
    raising noise to their level as full whitening does.
    """

    name, needs = "whitened", (Dense,)
    projection: Projection

    @classmethod
    def fit(cls, rows: Rows, rng: np.random.Generator) -> Self:
        axes = Projection.principal(rows[Dense], _DIMENSIONS, rng)
        variances = axes(rows[Dense]).var(axis=0)
        return cls(axes.scaled((variances + variances.mean() / 20 + 1e-12) ** -0.25))

    def transform(self, rows: Rows) -> Floats:
        return self.projection(rows[Dense])


@stored("landmarks")
@dataclass(frozen=True)
class Landmarks(FeatureSet):
    """Each row's Gaussian kernel with the first training rows."""

    name, needs = "landmarks", (Whitened,)
    basis: NystroemBasis

    @classmethod
    def fit(cls, rows: Rows, rng: np.random.Generator) -> Self:
        return cls(NystroemBasis.fit(rows[Whitened]))

    def transform(self, rows: Rows) -> Floats:
        return self.basis(rows[Whitened])


@stored("neighbours")
@dataclass(frozen=True)
class Neighbours(FeatureSet):
    """Each row's links to the nearest of the first training rows."""

    name, needs = "neighbours", (Whitened,)
    graph: KNNGraph

    @classmethod
    def fit(cls, rows: Rows, rng: np.random.Generator) -> Self:
        return cls(KNNGraph.fit(rows[Whitened], rng))

    def transform(self, rows: Rows) -> Matrix:
        return self.graph(rows[Whitened])


@stored("row-major")
@dataclass(frozen=True)
class RowMajor(FeatureSet):
    """`Dense`, laid out as trees read it fastest."""

    name, needs = "row-major", (Dense,)

    def transform(self, rows: Rows) -> Floats:
        return np.ascontiguousarray(rows[Dense])


def _numbers(rows: Rows) -> Floats:
    return rows.parts.dense[:, : rows.parts.n_numbers]
