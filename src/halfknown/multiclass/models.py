"""What the learners have in common.

Each is fitted to `seeds`: a row for each training row and a column for each class, one-hot where
the row's label may be used and zero elsewhere.
"""

from typing import NamedTuple, Protocol

import numpy as np

from halfknown.problem.arrays import Floats, Matrix


class Opinion(NamedTuple):
    proba: Floats  # (rows, classes), not calibrated
    familiarity: Floats  # (rows,): how much like any labelled row, on any scale


class Model(Protocol):
    def __call__(self, X: Matrix, /) -> Opinion: ...


def normalised(values: Floats) -> Floats:
    """Rows that sum to 1. A row of zeros becomes even."""
    values = values + np.finfo(np.float32).tiny ** 0.5
    return values / values.sum(axis=1, keepdims=True)
