"""Expansions of the columns that are learnt without labels, and so serve every fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from halfknown.problem.arrays import Floats, Ints, Matrix

_KNOTS = 7
_MOST_CURVED = 200  # columns
_LANDMARKS = 300
_SHARPNESS = 1.5  # the kernel is exp(-this) at the mean squared distance between two rows
_NODES = 12_000
_NEIGHBOURS = 13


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
class Nystroem:
    """Features whose inner products approximate a Gaussian kernel."""

    landmarks: Floats
    gamma: float
    whitening: Floats
    means: Floats

    @classmethod
    def fit(cls, points: Floats) -> Self:
        """The points come in random order, so the first ones are the landmarks."""
        landmarks = points[:_LANDMARKS]
        gamma = _SHARPNESS / max(2 * points.var(axis=0).sum(), 1e-12)
        gram = _kernel(landmarks, landmarks, gamma)
        values, vectors = np.linalg.eigh(gram)
        whitening = vectors[:, values > 1e-4] / np.sqrt(values[values > 1e-4])
        return cls(landmarks, gamma, whitening, gram.mean(axis=0) @ whitening)

    def __call__(self, points: Floats) -> Floats:
        return _kernel(points, self.landmarks, self.gamma) @ self.whitening - self.means


def _kernel(points: Floats, landmarks: Floats, gamma: float) -> Floats:
    return np.exp(-gamma * euclidean_distances(points, landmarks, squared=True))


@dataclass(frozen=True)
class Nodes:
    """The first rows, among which any row's nearest neighbours are looked up."""

    points: Floats

    @classmethod
    def fit(cls, points: Floats, rng: np.random.Generator) -> Self:
        # Without the jitter, which of two equally near nodes wins would depend on the batch.
        points = points[:_NODES]
        return cls(points + rng.normal(scale=1e-4, size=points.shape))

    def __call__(self, points: Floats) -> Matrix:
        """A sparse matrix that averages over each point's nearest nodes."""
        k = min(_NEIGHBOURS, len(self.points) // 5 + 2)
        search = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(self.points)
        nearest = search.kneighbors(points, return_distance=False).ravel()
        return sparse.csr_array(
            (np.full(len(nearest), 1 / k), nearest, np.arange(0, len(nearest) + 1, k)),
            shape=(len(points), len(self.points)),
        )
