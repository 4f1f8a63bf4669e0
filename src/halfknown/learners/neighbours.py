"""Nearest-neighbour search.

`ExactIndex` compares a query with each of some thousands of points. `IVFIndex` is approximate, and
serves where comparing every row with every other would take too long.

References
----------
Jégou, Douze and Schmid (2011), "Product quantization for nearest neighbor search", IEEE
Transactions on Pattern Analysis and Machine Intelligence 33.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin
from sklearn.metrics.pairwise import euclidean_distances

from halfknown.core import threads
from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.stored import ints, modest_floats, stored

_RADIUS = 2000  # in steps of the grid; three times its square is still exact in float32
_BLOCK = 16
_EXACT_BATCH_SIZE = 128
_PROBES = 8
MIN_LIST_SIZE = 100  # mean number of points
_LLOYD_STEPS = 3
_IVF_BATCH_SIZE = 20_000


@dataclass(frozen=True)
class ExactIndex:
    """Points rounded to whole numbers, with which float32 computes exactly.

    That is twice as quick as float64, and no rounding makes a row's neighbours depend on the rows
    that it is looked up with.
    """

    step: float
    table: Floats  # a column for each point: -2 x, and then |x|^2

    @classmethod
    def fit(cls, points: Floats) -> Self:
        step = max(float(np.linalg.norm(points, axis=1).max()), 1e-12) / _RADIUS
        whole = np.rint(points / step)
        table = np.zeros((points.shape[1] + 1, -(-len(points) // _BLOCK) * _BLOCK), np.float32)
        table[-1] = 2.0**30  # the columns that fill up the last block are far from everything
        table[:, : len(points)] = np.vstack([-2 * whole.T, np.sum(whole**2, axis=1)])
        return cls(step, table)

    def nearest(self, queries: Floats, k: int) -> Ints:
        """The numbers of each query's k nearest points, in no order."""
        # A query beyond all points is drawn in to their rim.
        steps = np.maximum(np.linalg.norm(queries, axis=1, keepdims=True) / _RADIUS, self.step)
        whole = np.hstack([np.rint(queries / steps), np.ones_like(steps)], dtype=np.float32)
        found = threads.in_batches(
            lambda at: self._nearest(whole[at], k), len(whole), _EXACT_BATCH_SIZE
        )
        return np.vstack(found)

    def _nearest(self, queries: Floats, k: int) -> Ints:
        """The k nearest points lie in the k blocks of points whose own nearest are nearest."""
        distances = queries @ self.table
        height, width = distances.shape
        blocks = smallest(distances.reshape(height, _BLOCK, -1).min(axis=1), k)
        members = np.arange(0, width, width // _BLOCK)[:, None]
        candidates = (blocks[:, None] + members).reshape(height, -1)
        near = distances.take(candidates + width * np.arange(height)[:, None])
        return np.take_along_axis(candidates, smallest(near, k), axis=1)


@stored(
    "index",
    points=modest_floats("ND"),
    centres=modest_floats("CD"),
    lists=ints("N"),
    holds=lambda index: np.array_equal(np.unique(index.lists), np.arange(len(index.centres))),
)
@dataclass(frozen=True)
class IVFIndex:
    """An inverted file index: k-means puts the points in about sqrt(n) inverted lists.

    A query looks only in the few lists whose centres are nearest to it. That costs n^1.5 for a
    whole graph, and finds nearly all of the true neighbours. Trees are no quicker than brute force
    beyond a few dimensions, and the libraries that are would bring a compiler or a second OpenMP
    runtime with them.
    """

    points: Floats
    centres: Floats
    lists: Ints  # (n_points,): the list that each point is in

    @classmethod
    def fit(cls, points: Floats, rng: np.random.Generator) -> Self:
        # Without the jitter, which of two equally near points wins would depend on the batch.
        points = points + rng.normal(scale=1e-4, size=points.shape)
        n_lists = max(min(int(len(points) ** 0.5), len(points) // MIN_LIST_SIZE), 1)
        centres = points[rng.choice(len(points), n_lists, replace=False)]
        for _ in range(_LLOYD_STEPS):
            _, lists = np.unique(pairwise_distances_argmin(points, centres), return_inverse=True)
            centres = np.array([points[lists == c].mean(axis=0) for c in range(lists.max() + 1)])
        return cls(points, centres, lists)

    def nearest(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        """The squared distances and the numbers of each query's k nearest points, nearest first.

        Both have shape (n_queries, k).
        Where the lists searched hold fewer than k, the distances of the missing are infinite.
        """
        found = threads.in_batches(
            lambda at: self._nearest(queries[at], k), len(queries), _IVF_BATCH_SIZE
        )
        return np.vstack([d for d, _ in found]), np.vstack([i for _, i in found])

    def _nearest(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        probed = smallest(euclidean_distances(queries, self.centres, squared=True), _PROBES)
        distances = np.full((*probed.shape, k), np.inf)
        numbers = np.zeros(distances.shape, dtype=np.intp)
        for number in np.unique(probed):
            rows, slots = np.nonzero(probed == number)
            members = np.flatnonzero(self.lists == number)
            block = queries[rows] @ (-2 * self.points[members].T)
            block += np.sum(self.points[members] ** 2, axis=1)
            best = smallest(block, k)
            distances[rows, slots, : best.shape[1]] = np.take_along_axis(block, best, axis=1)
            numbers[rows, slots, : best.shape[1]] = members[best]
        flat, among = distances.reshape(len(queries), -1), numbers.reshape(len(queries), -1)
        order = np.argsort(flat, axis=1)[:, :k]
        squares = np.take_along_axis(flat, order, axis=1) + np.sum(queries**2, axis=1)[:, None]
        return squares.clip(0), np.take_along_axis(among, order, axis=1)


def adjacency(weights: Floats, nearest: Ints, n_nodes: int) -> Matrix:
    """From two arrays of shape (n_queries, k), a sparse matrix of shape (n_queries, n_nodes)."""
    starts = np.arange(0, nearest.size + 1, nearest.shape[1])
    return sparse.csr_array((weights.ravel(), nearest.ravel(), starts), (len(nearest), n_nodes))


def smallest(values: Floats, k: int) -> Ints:
    """The column numbers of each row's k smallest values, in no order."""
    k = min(k, values.shape[1])
    return np.argpartition(values, k - 1, axis=1)[:, :k]
