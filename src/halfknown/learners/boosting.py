"""Small boosted trees."""

from dataclasses import dataclass

import numpy as np

from halfknown.learners.grown import LightGBMTrees, for_lightgbm
from halfknown.learners.lessons import Lesson
from halfknown.learners.trees import TreeSum
from halfknown.problem.arrays import Floats, Matrix

_ROWS = 4000
_ROUNDS = 100
_MOST_COLUMNS = 150  # for one tree
_SETTINGS = {
    "objective": "cross_entropy",
    "num_leaves": 8,
    "learning_rate": 0.1,
    "min_data_in_leaf": 10,
    "min_sum_hessian_in_leaf": 0.5,
    "lambda_l2": 2,
    "max_bin": 63,
    "force_col_wise": True,  # or LightGBM picks by a timing, and results vary
    "num_threads": 1,
    "verbose": -1,
}


@dataclass(frozen=True)
class Boosted:
    trees: TreeSum

    def __call__(self, X: Matrix) -> Floats:
        return self.trees.total(X)[:, 0]


def fit_boosting(X: Matrix, lesson: Lesson, rng: np.random.Generator) -> Boosted:
    import lightgbm  # late, since its OpenMP runtime can clash with PyTorch's

    lesson = lesson.sample(max(_ROWS, 3 * lesson.known.sum()), rng)
    data = lightgbm.Dataset(for_lightgbm(X[lesson.rows]), lesson.targets, weight=lesson.weights)
    drawn = {"feature_fraction": min(0.5, _MOST_COLUMNS / X.shape[1]), "seed": rng.integers(2**31)}
    return Boosted(LightGBMTrees(lightgbm.train(_SETTINGS | drawn, data, _ROUNDS)))
