"""Spreading labels over a graph of nearest neighbours."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from halfknown.graph.search import Index
from halfknown.problem.arrays import Floats, Matrix

_NEIGHBOURS = 10
_FALLOFF = 4.0  # the farthest neighbour's link has weight exp(-this)
_SOLVER_STEPS = 40


def links_to(index: Index, points: Floats, *, among_them: bool = False) -> Matrix:
    """Weights from each point to its nearest nodes, falling off at the point's own scale."""
    k = min(_NEIGHBOURS, len(index.points) // 8 + 1)
    squares, nodes = (part[:, among_them:] for part in index.nearest(points, k + among_them))
    reach = np.max(squares, axis=1, where=np.isfinite(squares), initial=1e-12, keepdims=True)
    weights = np.exp(-_FALLOFF * squares / reach)
    return sparse.csr_array(
        (weights.ravel(), nodes.ravel(), np.arange(0, nodes.size + 1, k)),
        shape=(len(points), len(index.points)),
    )


@dataclass(frozen=True)
class Graph:
    """S = D^-1/2 W D^-1/2, for symmetric weights W with degrees D."""

    matrix: Matrix
    roots: Floats  # of the degrees, as a column

    @classmethod
    def of(cls, links: Matrix) -> Self:
        weights = (links + links.T).astype(np.float32)
        roots = np.sqrt(np.maximum(weights.sum(axis=1), 1e-12))
        scale = sparse.diags_array(1 / roots)
        return cls((scale @ weights @ scale).tocsr(), roots[:, None])

    def spread(self, sources: Floats, reach: float, steps: int = _SOLVER_STEPS) -> Floats:
        """Solve (I - reach * S) F = sources (Zhou et al. 2004), and take out the degrees.

        By conjugate gradients on all columns at once, which SciPy's solver cannot do. Plain
        iteration needs hundreds of steps when `reach` is near 1.
        """
        residual = sources.astype(np.float32)
        solution, direction = np.zeros_like(residual), residual.copy()
        size = np.einsum("ij,ij->j", residual, residual)
        for _ in range(steps):
            image = direction - reach * (self.matrix @ direction)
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
