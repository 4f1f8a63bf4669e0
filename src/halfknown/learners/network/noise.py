"""Gaussian noise on a network's inputs, which keeps it from learning the known positives by heart.

References
----------
Bishop (1995), "Training with noise is equivalent to Tikhonov regularization", Neural Computation 7.
"""

import math

import numpy as np
from sklearn.neighbors import NearestNeighbors

from halfknown.core.arrays import Floats

MAX_POSITIVES = 2000  # that are read to find the usual noise
_GAP_SHARE, _MANY_COLUMNS = 0.8, 50
_STARTS, _STRIDE = 65_521, 40_493  # a prime, and about 0.618 of it


def usual_noise(positives: Floats) -> float:
    """The standard deviation that moves a known positive most of the way to the nearest other one.

    With few columns it is less, since more of each move then crosses the boundary between classes.
    """
    n_rows, n_columns = positives.shape
    if n_rows < 2 or not n_columns:
        return 0.0
    gaps, _ = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(positives).kneighbors()
    return round(_GAP_SHARE * float(gaps.mean()) / math.sqrt(max(n_columns, _MANY_COLUMNS)), 3)


class Noise:
    """Each step reads another stretch of one long draw, as drawing anew would double its time."""

    def __init__(self, deviation: float, rng: np.random.Generator) -> None:
        self.deviation, self.seed = deviation, rng.integers(2**62)
        self.draw: Floats = np.empty(0, np.float32)

    def add(self, values: Floats, step: int) -> None:
        if len(self.draw) < _STARTS + values.size:  # a longer draw begins with the same numbers
            rng = np.random.default_rng(self.seed)
            self.draw = self.deviation * rng.standard_normal(_STARTS + 2 * values.size, np.float32)
        values += self.draw[step * _STRIDE % _STARTS :][: values.size].reshape(values.shape)
