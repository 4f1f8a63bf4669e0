"""Self-training as a mixture of normals with independent columns, fitted by EM.

It finds classes that differ in a few columns among many, where distances say little.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from halfknown.multiclass.models import Opinion
from halfknown.problem.arrays import Floats

_STEPS = 12
_MOST_UNLABELED = 5000
_LABEL_WEIGHT = 10.0
_TEMPER = 0.5  # columns are never independent, so their evidence is overcounted
_SHRINKAGE = 0.1  # of the variances, towards their mean


@dataclass(frozen=True)
class Mixture:
    means: Floats
    variances: Floats

    @classmethod
    def of(cls, X: Floats, memberships: Floats, floor: float) -> Self:
        shares = (memberships / memberships.sum(axis=0)).T.astype(X.dtype)
        means = shares @ X
        return cls(means, (shares @ (X * X) - means**2).clip(0) + floor)

    def log_densities(self, X: Floats) -> Floats:
        means, variances = self.means, self.variances
        constant = np.sum(means**2 / variances + np.log(variances), axis=1)
        return _TEMPER * (X @ (means / variances).T - (X * X @ (1 / variances).T + constant) / 2)

    def __call__(self, X: Floats) -> Opinion:
        densities = self.log_densities(X.astype(float))
        return Opinion(softmax(densities, axis=1), np.arcsinh(logsumexp(densities, axis=1)))


def fit_mixture(X: Floats, seeds: Floats, start: Floats) -> Mixture:
    """`start` holds first guesses for all rows. The rows come in random order."""
    labeled = seeds.sum(axis=1) > 0
    rows = labeled | (np.cumsum(~labeled) <= _MOST_UNLABELED)
    X, seeds, labeled, guesses = X[rows], seeds[rows], labeled[rows, None], start[rows]
    floor = _SHRINKAGE * float(X.var(axis=0).mean()) + 1e-6
    for _ in range(_STEPS):
        memberships = np.where(labeled, _LABEL_WEIGHT * seeds, guesses)
        mixture = Mixture.of(X, memberships, floor)
        guesses = softmax(mixture.log_densities(X) + np.log(memberships.sum(axis=0)), axis=1)
    return mixture
