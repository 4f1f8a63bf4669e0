"""The spaces in which neighbours are looked up."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfknown.graph.search import Index
from halfknown.graph.spreading import links_to
from halfknown.learners.projection import Projection
from halfknown.problem.arrays import Floats, Ints, Matrix

_DIMENSIONS = 50
_SHRINKAGE = 0.3


@dataclass(frozen=True)
class Space:
    projection: Projection
    index: Index

    @classmethod
    def plain(cls, X: Floats, rng: np.random.Generator) -> Self:
        projection = Projection.principal(X, _DIMENSIONS, rng)
        return cls(projection, Index.build(projection(X), rng))

    def adapted(self, classes: Ints, rng: np.random.Generator) -> Self:
        """Shrink the directions in which rows of one class vary."""
        points = self.index.points
        _, classes = np.unique(classes, return_inverse=True)
        means = np.array([points[classes == k].mean(axis=0) for k in range(classes.max() + 1)])
        within = points - means[classes]
        variances, axes = np.linalg.eigh(within.T @ within / len(within))
        turn = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-6)
        projection = Projection(self.projection.axes @ turn, self.projection.offset @ turn)
        return type(self)(projection, Index.build(points @ turn, rng))

    def own_links(self) -> Matrix:
        return links_to(self.index, self.index.points, among_them=True)

    def __call__(self, X: Floats) -> Matrix:
        return links_to(self.index, self.projection(X))
