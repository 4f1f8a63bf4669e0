"""Adaptive importance sampling, for a density of a few parameters.

Points are drawn from a multivariate Student's t, which each round moves to the weighted points of
the round before. The same quasi-random numbers serve every call, so a small change in the density
makes a small change in the result.

References
----------
Cappé, Douc, Guillin, Marin and Robert (2008), "Adaptive importance sampling in general mixture
classes", Statistics and Computing 18.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import chdtri, ndtri, softmax
from scipy.stats import qmc

from halfknown.core.arrays import Floats

N_POINTS = 2048
_ROUND, _MAX_ROUNDS = 512, 16  # points in each
_DEGREES = 8
_ENOUGH = 40  # effective points, to fit a proposal to


def importance_sample(
    log_density: Callable[[Floats], Floats], n_parameters: int
) -> tuple[Floats, Floats]:
    """Points of shape (N_POINTS, n_parameters), and their weights, which sum to 1.

    The density need not be normalised, and should overlap a standard normal.
    """
    standard, log_proposal = _standard_points(n_parameters)
    centre, covariance = np.zeros(n_parameters), 1.2 * np.eye(n_parameters)

    def drawn(rows: slice) -> tuple[Floats, Floats]:
        points = (centre + standard[rows] @ np.linalg.cholesky(covariance).T).astype(np.float32)
        return points, log_density(points) - log_proposal[rows]

    n_settled = 0
    for turn in range(_MAX_ROUNDS):
        start = N_POINTS + turn * _ROUND
        points, log_weights = drawn(slice(start, start + _ROUND))
        power = 1.0  # below 1, it flattens weights that too few points would carry
        while 1 / np.sum((weights := softmax(power * log_weights)) ** 2) < _ENOUGH:
            power *= 0.7
        centre = weights @ points
        covariance = 0.9 * np.cov(points.T, aweights=weights, ddof=0) + 0.1 * covariance
        n_settled += turn > 0 and power > 0.45
        if n_settled == 2:
            break
    points, log_weights = drawn(slice(N_POINTS))
    return points, softmax(log_weights)


@cache
def _standard_points(n_parameters: int) -> tuple[Floats, Floats]:
    """Of a multivariate Student's t, with the logarithm of their density up to a constant."""
    engine = qmc.Sobol(n_parameters + 1, seed=0)
    uniform = engine.random(8 * N_POINTS).clip(1e-6, 1 - 1e-6)
    points = ndtri(uniform[:, 1:]) / np.sqrt(chdtri(_DEGREES, uniform[:, :1]) / _DEGREES)
    return points, -(_DEGREES + n_parameters) / 2 * np.log1p(np.sum(points**2, axis=1) / _DEGREES)
