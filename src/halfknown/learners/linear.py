"""Logistic regression with a ridge penalty: on any columns, and on a Gaussian kernel.

References
----------
Williams and Seeger (2001), "Using the Nyström method to speed up kernel machines", NeurIPS 13.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from halfknown.core import threads
from halfknown.core.arrays import Floats, Matrix
from halfknown.core.stored import either, floats, number, per_output, stored
from halfknown.learners.protocol import Model
from halfknown.learners.targets import Examples, Targets
from halfknown.risk.losses import logistic

_DENSE_ROWS, _SPARSE_ROWS = 3000, 20_000
_PENALTY = 0.3
_BATCH_SIZE = 256
MIN_EIGENVALUE = 1e-4


@stored("linear", coefficients=per_output("N"), intercept=either(number, floats("K")))
@dataclass(frozen=True)
class Linear(Model):
    coefficients: Floats  # (n_columns,), or for several tags (n_columns, n_tags)
    intercept: Any  # a number, or one for each tag

    def __call__(self, X: Matrix) -> Floats:
        coefficients = np.asarray(self.coefficients, float)
        if sparse.issparse(X) or X.dtype == float or len(X) <= _BATCH_SIZE:
            return X @ coefficients + self.intercept
        # NumPy first widens all of X, which in small batches stays in the processor's cache.
        return np.concatenate(
            [self(X[at : at + _BATCH_SIZE]) for at in range(0, len(X), _BATCH_SIZE)]
        )

    @classmethod
    def side_by_side(cls, models: list[Self]) -> Self:
        """One model with an output for each of these, which takes a single pass over X."""
        return cls(
            np.column_stack([m.coefficients for m in models]),
            np.array([m.intercept for m in models]),
        )


def fit_linear(
    X: Matrix, folds: list[Targets], rng: np.random.Generator, penalty: float, output: int = 0
) -> list[Linear]:
    least = _SPARSE_ROWS if sparse.issparse(X) else _DENSE_ROWS
    examples = (fold.examples(output) for fold in folds)
    samples = [each.sample(max(least, 2 * each.known.sum()), rng) for each in examples]
    return list(threads.each(partial(regress, X.astype(np.float32, copy=False), penalty), samples))


def regress(
    X: Matrix,
    penalty: float,
    fold: Examples,
    start: Linear | None = None,
    tolerance: float = 1e-4,
) -> Linear:
    """Fit to targets between 0 and 1, which scikit-learn takes only if every row is doubled."""
    X, total = X[fold.rows], fold.weights.sum()
    weights, penalty = fold.weights / total, penalty / total

    def objective(theta: Floats) -> tuple[float, Floats]:
        w = theta[1:]
        g = X @ w.astype(np.float32) + theta[0]
        softplus, minus_sigmoid = logistic(-g)
        loss = weights @ (softplus - fold.targets * g) + penalty / 2 * w @ w
        slope = -weights * (minus_sigmoid + fold.targets)
        return loss, np.append(slope.sum(), slope.astype(np.float32) @ X + penalty * w)

    options = {"maxiter": 60, "ftol": tolerance, "gtol": 1e-6}
    theta = np.append(start.intercept, start.coefficients) if start else np.zeros(X.shape[1] + 1)
    theta = minimize(objective, theta, jac=True, method="L-BFGS-B", options=options).x
    return Linear(theta[1:], theta[0])


def fit_kernel(kernel: Floats, folds: list[Targets], rng: np.random.Generator) -> list[Linear]:
    """Regress on Nyström features. `kernel` has shape (n_rows, n_landmarks).

    The landmarks are the first rows. The whitening is folded into the coefficients, which spares
    every new row a matrix product.
    """
    gram = kernel[: kernel.shape[1]]
    values, vectors = np.linalg.eigh(gram)
    kept = values > MIN_EIGENVALUE
    whitening, means = vectors[:, kept] / np.sqrt(values[kept]), gram.mean(axis=0)
    white, turn = np.empty((len(kernel), kept.sum()), np.float32), whitening.astype(np.float32)

    def fill(at: slice) -> None:
        np.matmul((kernel[at] - means).astype(np.float32), turn, out=white[at])

    threads.in_batches(fill, len(kernel), 2 * _BATCH_SIZE)
    models = fit_linear(white, folds, rng, _PENALTY)
    folded = [(whitening @ model.coefficients, model.intercept) for model in models]
    return [Linear(weights, intercept - means @ weights) for weights, intercept in folded]
