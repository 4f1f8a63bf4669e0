"""Logistic regression with a ridge penalty."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from halfknown.learners.lessons import Lesson
from halfknown.problem import threads
from halfknown.problem.arrays import Floats, Matrix

_DENSE_ROWS, _SPARSE_ROWS = 3000, 20_000


@dataclass(frozen=True)
class Linear:
    coefficients: Floats
    intercept: float

    def __call__(self, X: Matrix) -> Floats:
        return X @ self.coefficients + self.intercept


def fit_linear(
    X: Matrix, lessons: list[Lesson], rng: np.random.Generator, penalty: float
) -> list[Linear]:
    least = _SPARSE_ROWS if sparse.issparse(X) else _DENSE_ROWS
    samples = [lesson.sample(max(least, 2 * lesson.known.sum()), rng) for lesson in lessons]
    return list(threads.each(partial(_regress, X.astype(np.float32, copy=False), penalty), samples))


def _regress(X: Matrix, penalty: float, lesson: Lesson) -> Linear:
    """scikit-learn's takes no targets between 0 and 1, short of doubling every row."""
    X, total = X[lesson.rows], lesson.weights.sum()
    weights, penalty = lesson.weights / total, penalty / total

    def objective(theta: Floats) -> tuple[float, Floats]:
        w = theta[1:]
        g = X @ w.astype(np.float32) + theta[0]
        loss = weights @ (np.logaddexp(0, g) - lesson.targets * g) + penalty / 2 * w @ w
        slope = weights * (expit(g) - lesson.targets)
        return loss, np.append(slope.sum(), slope.astype(np.float32) @ X + penalty * w)

    options = {"maxiter": 60, "ftol": 1e-4, "gtol": 1e-6}
    theta = minimize(
        objective, np.zeros(X.shape[1] + 1), jac=True, method="L-BFGS-B", options=options
    ).x
    return Linear(theta[1:], theta[0])
