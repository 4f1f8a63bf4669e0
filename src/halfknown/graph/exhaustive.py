"""Nearest neighbours among some thousands of points, by comparing with all of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfknown.graph.search import smallest
from halfknown.problem import threads
from halfknown.problem.arrays import Floats, Ints

_RADIUS = 2000  # in steps of the grid; three times its square is still exact in float32
_BUNDLE = 16
_ROWS_AT_ONCE = 128


@dataclass(frozen=True)
class Grid:
    """Points rounded to whole numbers, with which float32 computes exactly.

    That is twice as quick as float64, and no rounding makes a row's neighbours depend on the rows
    that it is looked up with.
    """

    step: float
    table: Floats  # a column for each point: -2 x, and then |x|^2

    @classmethod
    def of(cls, points: Floats) -> Self:
        step = max(float(np.linalg.norm(points, axis=1).max()), 1e-12) / _RADIUS
        whole = np.rint(points / step)
        table = np.zeros((points.shape[1] + 1, -(-len(points) // _BUNDLE) * _BUNDLE), np.float32)
        table[-1] = 2.0**30  # the columns that fill up the last bundle are far from everything
        table[:, : len(points)] = np.vstack([-2 * whole.T, np.sum(whole**2, axis=1)])
        return cls(step, table)

    def nearest(self, queries: Floats, k: int) -> Ints:
        """The numbers of each query's k nearest points, in no order."""
        # A query beyond all points is drawn in to their rim.
        steps = np.maximum(np.linalg.norm(queries, axis=1, keepdims=True) / _RADIUS, self.step)
        whole = np.hstack([np.rint(queries / steps), np.ones_like(steps)], dtype=np.float32)
        found = threads.in_pieces(lambda at: self._nearest(whole[at], k), len(whole), _ROWS_AT_ONCE)
        return np.vstack(found)

    def _nearest(self, queries: Floats, k: int) -> Ints:
        """The k nearest points lie in the k bundles whose own nearest points are nearest."""
        distances = queries @ self.table
        height, width = distances.shape
        bundles = smallest(distances.reshape(height, _BUNDLE, -1).min(axis=1), k)
        members = np.arange(0, width, width // _BUNDLE)[:, None]
        candidates = (bundles[:, None] + members).reshape(height, -1)
        near = distances.take(candidates + width * np.arange(height)[:, None])
        return np.take_along_axis(candidates, smallest(near, k), axis=1)
