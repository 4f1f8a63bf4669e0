"""Equation 7's primal by a general QP solver: the reference for benchmarks/kernel.py and tests."""

import clarabel
import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel


def optimum(gamma, X, y, sampling, prior, alpha) -> tuple[float, float]:
    """The least objective, and the solver's own seconds. Without a gamma the kernel is linear."""
    if gamma is not None:
        values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=gamma))
        X = vectors[:, values > 1e-11] * np.sqrt(values[values > 1e-11])
    rows = np.column_stack([X, np.ones(len(X))])
    inside = rows if sampling == "censoring" else rows[y == 0]
    n, width = inside.shape
    # The variables are w, the bias, and each population row's f and loss.
    squares = np.r_[np.full(width - 1, 2 * alpha), np.zeros(1 + 2 * n)]
    linear = np.r_[-prior * rows[y == 1].mean(axis=0), np.zeros(n), np.full(n, 1 / n)]
    one = sparse.eye(n)
    constraints = [[inside, -one, None], *([None, slope * one, -one] for slope in (0, 0.5, 1))]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    result = clarabel.DefaultSolver(
        sparse.diags(squares, format="csc"),
        linear,
        sparse.bmat(constraints, format="csc"),
        np.repeat([0, 0, -0.5, 0], n),
        [clarabel.ZeroConeT(n), clarabel.NonnegativeConeT(3 * n)],
        settings,
    ).solve()
    if result.status != clarabel.SolverStatus.Solved:
        raise RuntimeError(f"Clarabel ended with {result.status}.")
    return result.obj_val, result.solve_time
