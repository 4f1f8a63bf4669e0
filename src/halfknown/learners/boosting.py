"""Gradient boosting of small trees, by LightGBM, on soft pseudo-labels.

References
----------
Friedman (2001), "Greedy function approximation: a gradient boosting machine", Annals of Statistics
29.

Ke et al. (2017), "LightGBM: a highly efficient gradient boosting decision tree", NeurIPS.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from halfknown.core import threads
from halfknown.core.arrays import Floats, Matrix
from halfknown.core.errors import HalfknownError
from halfknown.core.stored import stored
from halfknown.learners.protocol import Model
from halfknown.learners.targets import Examples, Targets
from halfknown.learners.trees import MAX_SPLITS, TreeSum, lightgbm_trees

_ROWS = 3000
_ROUNDS = 36
MAX_COLUMNS = 150  # for one tree
_SETTINGS = {
    "objective": "cross_entropy",
    "num_leaves": MAX_SPLITS + 1,
    "learning_rate": 0.24,
    "min_data_in_leaf": 10,
    "min_sum_hessian_in_leaf": 0.5,
    "lambda_l2": 2,
    "max_bin": 63,
    "bin_construct_sample_cnt": _ROWS,
    "force_col_wise": True,  # or LightGBM picks by a timing, and results vary
    "num_threads": 1,
    "verbose": -1,
}


@stored("boosted")
@dataclass(frozen=True)
class Boosted(Model):
    trees: TreeSum

    def __call__(self, X: Matrix) -> Floats:
        return self.trees.total(X)[:, 0]


def fit_boosting(X: Matrix, folds: list[Targets], rng: np.random.Generator) -> list[Boosted]:
    return boost(X, [fold.examples() for fold in folds], rng)


def boost(X: Matrix, folds: list[Examples], rng: np.random.Generator) -> list[Boosted]:
    try:
        import lightgbm  # late, since its OpenMP runtime can clash with PyTorch's
    except OSError as error:
        raise HalfknownError(
            f"LightGBM cannot start ({str(error).splitlines()[0]}); install the OpenMP runtime, "
            "which is `libomp` in Homebrew and `libgomp1` on Debian."
        ) from error

    settings = _SETTINGS | {"feature_fraction": min(0.5, MAX_COLUMNS / X.shape[1])}
    # The columns are binned once, for all folds. Binning sees no label.
    matrix = sparse.csr_matrix(X) if sparse.issparse(X) else X
    binned = lightgbm.Dataset(matrix, np.zeros(X.shape[0]), params=settings).construct()
    jobs = []
    for fold in folds:
        sample = fold.sample(max(_ROWS, 3 * fold.known.sum()), rng)
        data = binned.subset(sample.rows.tolist()).construct()
        data.set_label(sample.targets).set_weight(sample.weights)
        jobs.append((settings | {"seed": rng.integers(2**31)}, data))

    def grow(job: tuple[dict[str, Any], lightgbm.Dataset]) -> Boosted:
        # Made in the thread that trains it, since LightGBM keeps a log level for each thread.
        booster = lightgbm.Booster(*job)
        for _ in range(_ROUNDS):
            booster.update()
        return Boosted(lightgbm_trees(booster))

    return list(threads.each(grow, jobs))
