"""Label spreading over a graph of nearest neighbours.

`Graph` does the spreading, and `Links` says which rows are neighbours. Two learners use
the graph: `PositiveDensity`, the density of known positives about a row, in the binary default; and
`LabelSpreading`, in the multiclass default.

References
----------
Zhou, Bousquet, Lal, Weston and Schölkopf (2004), "Learning with local and global consistency",
NeurIPS 16.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from halfknown.core import threads
from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.stored import any_floats, floats, per_output, stored
from halfknown.learners.bases import Projection
from halfknown.learners.feature_sets import RowMajor
from halfknown.learners.neighbours import IVFIndex, adjacency
from halfknown.learners.protocol import FeatureSet, Model, Rows
from halfknown.learners.stacking import normalised
from halfknown.learners.targets import Targets

_NEIGHBOURS = 10
_FALLOFF = 4.0  # the farthest neighbour's link has weight exp(-this)
_SOLVER_STEPS = 40
_DIMENSIONS = 50
_SHRINKAGE = 0.3

_DENSITY_STEPS = 12
_DENSITY_ALPHA = 0.9  # the share of a node's value that comes from its neighbours
_FLOOR = 0.05
_ALPHA, _FAR_ALPHA = 0.92, 0.99
_ROUNDS, _STEPS = 3, 8


def links_to(index: IVFIndex, points: Floats, *, among_them: bool = False) -> Matrix:
    """Weights from each point to its nearest nodes, falling off at the point's own scale."""
    k = min(_NEIGHBOURS, len(index.points) // 8 + 1)
    squares, nodes = index.nearest(points, k + among_them)
    squares, nodes = squares[:, among_them:], nodes[:, among_them:]
    radius = np.max(squares, axis=1, where=np.isfinite(squares), initial=1e-12, keepdims=True)
    return adjacency(np.exp(-_FALLOFF * squares / radius), nodes, len(index.points))


@dataclass(frozen=True)
class Graph:
    """S = D^-1/2 W D^-1/2, for symmetric weights W with degrees D."""

    matrix: Matrix
    roots: Floats  # of the degrees, as a column

    @classmethod
    def from_links(cls, links: Matrix) -> Self:
        weights = (links + links.T).astype(np.float32)
        roots = np.sqrt(np.maximum(weights.sum(axis=1), 1e-12))
        scale = sparse.diags_array(1 / roots)
        return cls((scale @ weights @ scale).tocsr(), roots[:, None])

    def spread(self, sources: Floats, alpha: float, steps: int = _SOLVER_STEPS) -> Floats:
        """Solve (I - alpha * S) F = sources, shape (n_nodes, n_columns), and take out the degrees.

        By conjugate gradients on all columns at once, which SciPy's solver cannot do. Plain
        iteration needs hundreds of steps when `alpha` is near 1.
        """
        residual = sources.astype(np.float32)
        solution, direction = np.zeros_like(residual), residual.copy()
        size = np.einsum("ij,ij->j", residual, residual)
        for _ in range(steps):
            image = direction - alpha * (self.matrix @ direction)
            step = size / (np.einsum("ij,ij->j", direction, image) + 1e-20)
            solution += step * direction
            residual -= step * image
            size, earlier = np.einsum("ij,ij->j", residual, residual), size
            direction = residual + size / (earlier + 1e-20) * direction
        return solution.clip(0) / self.roots

    def smooth(self, values: Floats, steps: int) -> Floats:
        """Replace each node's values by the mean of its neighbours', this many times."""
        values = (values * self.roots).astype(np.float32)
        for _ in range(steps):
            values = self.matrix @ values
        return values / self.roots


@stored("links")
@dataclass(frozen=True)
class Links(FeatureSet):
    """The links from each row to its nearest training rows, shape (n_rows, n_nodes)."""

    name = "links"
    needs = (RowMajor,)
    projection: Projection
    index: IVFIndex  # of the training rows, projected

    @classmethod
    def fit(cls, rows: Rows, rng: np.random.Generator) -> Self:
        projection = Projection.principal(rows[RowMajor], _DIMENSIONS, rng)
        return cls(projection, IVFIndex.fit(projection(rows[RowMajor]), rng))

    def transform(self, rows: Rows) -> Matrix:
        return links_to(self.index, self.projection(rows[RowMajor]))

    def transform_training(self, rows: Rows) -> Matrix:
        return links_to(self.index, self.index.points, among_them=True)


@stored("adapted-links")
class AdaptedLinks(Links):
    name = "adapted-links"

    @classmethod
    def to(cls, classes: Ints, plain: Links, rng: np.random.Generator) -> Self:
        """Shrink the directions in which the training rows of one predicted class vary."""
        points = plain.index.points
        _, classes = np.unique(classes, return_inverse=True)
        means = np.array([points[classes == k].mean(axis=0) for k in range(classes.max() + 1)])
        within = points - means[classes]
        variances, axes = np.linalg.eigh(within.T @ within / len(within))
        turn = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-6)
        projection = Projection(plain.projection.axes @ turn, plain.projection.offset @ turn)
        return cls(projection, IVFIndex.fit(points @ turn, rng))


@stored("positive-density", density=per_output("N"))
@dataclass(frozen=True)
class PositiveDensity(Model):
    density: Floats  # of positives about each node, relative to the mean

    def __call__(self, neighbours: Matrix) -> Floats:
        return np.log(_FLOOR + neighbours @ self.density)


def fit_positive_density(
    neighbours: Matrix, folds: list[Targets], rng: np.random.Generator
) -> list[PositiveDensity]:
    n_nodes = neighbours.shape[1]
    examples = (fold.examples() for fold in folds)
    positives = [np.bincount(own.rows, own.weights * own.targets, n_nodes) for own in examples]
    densities = spread_densities(neighbours, np.column_stack([p[:n_nodes] for p in positives]))
    return [PositiveDensity(density) for density in densities.T.astype(float, order="C")]


def spread_densities(neighbours: Matrix, sources: Floats) -> Floats:
    """`neighbours` averages over each row's nearest nodes. The first rows are the nodes."""
    links = neighbours[: neighbours.shape[1]]
    links.setdiag(0)
    graph = Graph.from_links(links)
    sources = sources * (
        (1 - _DENSITY_ALPHA) * graph.roots / np.maximum(sources.mean(axis=0), 1e-12)
    )
    return graph.spread(sources, _DENSITY_ALPHA, _DENSITY_STEPS)


@stored("label-spreading", proba=floats("NK"), inlier_scores=any_floats("N"))
@dataclass(frozen=True)
class LabelSpreading(Model):
    proba: Floats  # (n_nodes, n_classes)
    inlier_scores: Floats

    def __call__(self, links: Matrix) -> Floats:
        totals = np.column_stack([links @ self.proba, links @ self.inlier_scores])
        return totals / links.sum(axis=1)[:, None]


def fit_label_spreading(
    links: Matrix, folds: list[Targets], rng: np.random.Generator
) -> list[LabelSpreading]:
    graph = Graph.from_links(links)
    return list(threads.each(lambda fold: _spread_classes(graph, fold.one_hot()), folds))


def _spread_classes(graph: Graph, one_hot: Floats) -> LabelSpreading:
    """Spread the labels, then let neighbours vote until borders lie where links are few."""
    density = graph.spread(one_hot / one_hot.sum(axis=0), _ALPHA)
    # A small class's labels lie closer together, so unchecked it wins rows from the large ones.
    # The root of the sizes checks that; the sizes themselves would let one class snowball.
    sizes: Floats = np.ones(one_hot.shape[1])
    for _ in range(_ROUNDS):
        sizes = 1.0 + np.bincount((density * np.sqrt(sizes)).argmax(axis=1), minlength=len(sizes))
    votes = normalised(normalised(density * np.sqrt(sizes)) ** 4)
    labeled = one_hot.sum(axis=1, keepdims=True)
    for _ in range(_ROUNDS):
        proba = graph.smooth(np.where(labeled, one_hot, votes), _STEPS)
        votes = normalised(proba**2)
    # Seen from afar, a labelled class's outskirts differ from a cluster that has no label.
    far = graph.spread(labeled, _FAR_ALPHA)[:, 0]
    return LabelSpreading(normalised(proba), np.log(far + far.mean() / 100))
