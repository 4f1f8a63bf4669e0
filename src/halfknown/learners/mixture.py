"""Self-training as a mixture of normals with independent columns, fitted by EM.

It finds classes that differ in a few columns among many, where distances say little.

References
----------
Nigam, McCallum, Thrun and Mitchell (2000), "Text classification from labeled and unlabeled
documents using EM", Machine Learning 39.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp, softmax

from halfknown.core import threads
from halfknown.core.arrays import Floats
from halfknown.core.stored import floats, stored
from halfknown.learners.protocol import Model
from halfknown.learners.targets import Targets

_STEPS = 12
MAX_UNLABELED = 5000
_LABEL_WEIGHT = 10.0
_TEMPER = 0.5  # columns are never independent, so their log-likelihoods are scaled down
_SHRINKAGE = 0.1  # of the variances, towards their mean


@stored("mixture", means=floats("KD"), variances=floats("KD"))
@dataclass(frozen=True)
class GaussianMixture(Model):
    means: Floats
    variances: Floats

    @classmethod
    def from_memberships(cls, X: Floats, memberships: Floats, floor: float) -> Self:
        shares = (memberships / memberships.sum(axis=0)).T.astype(X.dtype)
        means = shares @ X
        return cls(means, (shares @ (X * X) - means**2).clip(0) + floor)

    def log_densities(self, X: Floats) -> Floats:
        means, variances = self.means, self.variances
        constant = np.sum(means**2 / variances + np.log(variances), axis=1)
        return _TEMPER * (X @ (means / variances).T - (X * X @ (1 / variances).T + constant) / 2)

    def __call__(self, X: Floats) -> Floats:
        densities = self.log_densities(X.astype(float))
        inlier_scores = np.arcsinh(logsumexp(densities, axis=1))
        return np.column_stack([softmax(densities, axis=1), inlier_scores])


def fit_mixture(X: Floats, folds: list[Targets], rng: np.random.Generator) -> list[GaussianMixture]:
    return list(threads.each(lambda fold: _run_em(X, fold.one_hot(), fold.pseudo_labels), folds))


def _run_em(X: Floats, one_hot: Floats, start: Any) -> GaussianMixture:
    """`start` holds pseudo-labels for all rows. The rows come in random order."""
    labeled = one_hot.sum(axis=1) > 0
    rows = labeled | (np.cumsum(~labeled) <= MAX_UNLABELED)
    X, one_hot, labeled, pseudo_labels = X[rows], one_hot[rows], labeled[rows, None], start[rows]
    floor = _SHRINKAGE * float(X.var(axis=0).mean()) + 1e-6
    for _ in range(_STEPS):
        memberships = np.where(labeled, _LABEL_WEIGHT * one_hot, pseudo_labels)
        mixture = GaussianMixture.from_memberships(X, memberships, floor)
        pseudo_labels = softmax(mixture.log_densities(X) + np.log(memberships.sum(axis=0)), axis=1)
    return mixture
