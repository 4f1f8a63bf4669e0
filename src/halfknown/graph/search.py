"""Nearest neighbours without comparing every row with every other."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics import pairwise_distances_argmin
from sklearn.metrics.pairwise import euclidean_distances

from halfknown.problem import threads
from halfknown.problem.arrays import Floats, Ints

_PROBES = 8
_LEAST_CELL = 100  # mean number of points
_LLOYD_STEPS = 3
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Index:
    """Points in about sqrt(n) cells. A query looks only in the few cells nearest to it.

    That costs n^1.5 for a whole graph, and finds nearly all of the true neighbours. Trees are no
    quicker than brute force beyond a few dimensions, and the libraries that are would bring a
    compiler or a second OpenMP runtime with them.
    """

    points: Floats
    centres: Floats
    cells: Ints  # of each point

    @classmethod
    def build(cls, points: Floats, rng: np.random.Generator) -> Self:
        # Without the jitter, which of two equally near points wins would depend on the batch.
        points = points + rng.normal(scale=1e-4, size=points.shape)
        n_cells = max(min(int(len(points) ** 0.5), len(points) // _LEAST_CELL), 1)
        centres = points[rng.choice(len(points), n_cells, replace=False)]
        for _ in range(_LLOYD_STEPS):
            _, cells = np.unique(pairwise_distances_argmin(points, centres), return_inverse=True)
            centres = np.array([points[cells == c].mean(axis=0) for c in range(cells.max() + 1)])
        return cls(points, centres, cells)

    def nearest(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        """The squared distances and the numbers of each query's k nearest points, nearest first.

        Where the cells searched hold fewer than k, the distances of the missing are infinite.
        """
        found = threads.in_pieces(
            lambda at: self._nearest(queries[at], k), len(queries), _ROWS_AT_ONCE
        )
        return np.vstack([d for d, _ in found]), np.vstack([i for _, i in found])

    def _nearest(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        probed = smallest(euclidean_distances(queries, self.centres, squared=True), _PROBES)
        distances = np.full((*probed.shape, k), np.inf)
        numbers = np.zeros(distances.shape, dtype=np.intp)
        for cell in np.unique(probed):
            rows, slots = np.nonzero(probed == cell)
            members = np.flatnonzero(self.cells == cell)
            block = queries[rows] @ (-2 * self.points[members].T)
            block += np.sum(self.points[members] ** 2, axis=1)
            best = smallest(block, k)
            distances[rows, slots, : best.shape[1]] = np.take_along_axis(block, best, axis=1)
            numbers[rows, slots, : best.shape[1]] = members[best]
        flat, among = distances.reshape(len(queries), -1), numbers.reshape(len(queries), -1)
        order = np.argsort(flat, axis=1)[:, :k]
        squares = np.take_along_axis(flat, order, axis=1) + np.sum(queries**2, axis=1)[:, None]
        return squares.clip(0), np.take_along_axis(among, order, axis=1)


def smallest(values: Floats, k: int) -> Ints:
    k = min(k, values.shape[1])
    return np.argpartition(values, k - 1, axis=1)[:, :k]
