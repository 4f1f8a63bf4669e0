"""Extremely randomised trees, each grown on a small balanced sample."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from halfknown.learners.grown import SklearnTrees
from halfknown.learners.lessons import Lesson
from halfknown.learners.trees import TreeSum
from halfknown.problem import threads
from halfknown.problem.arrays import Floats, Ints, Matrix

# A tree on few known positives is cheap and noisy, and one on many is neither.
_MOST_TREES, _KNOWN_IN_ALL_TREES = 40, 3200
_MOST_KNOWN = 2000
_MOST_COLUMNS = 200  # tried at a split


@dataclass(frozen=True)
class Forest:
    trees: TreeSum

    def __call__(self, X: Matrix) -> Floats:
        votes = self.trees.total(X)[:, 0] / len(self.trees)
        return logit(0.02 + 0.96 * votes)


class _Draw(NamedTuple):
    """All that is random about a forest."""

    rows: Ints  # (trees, rows)
    labels: Floats
    seed: int


def fit_forest(
    X: Matrix, lessons: list[Lesson], rng: np.random.Generator, least_others: int, least_trees: int
) -> list[Forest]:
    draws = [_draw(lesson, rng, least_others, least_trees) for lesson in lessons]
    return list(threads.each(partial(_grow, X), draws))


def _draw(lesson: Lesson, rng: np.random.Generator, least_others: int, least_trees: int) -> _Draw:
    known, others = np.flatnonzero(lesson.known), np.flatnonzero(~lesson.known)
    n_known = min(len(known), _MOST_KNOWN)
    n_trees = int(np.clip(_KNOWN_IN_ALL_TREES // n_known, least_trees, _MOST_TREES))
    odds = lesson.weights[known] / lesson.weights[known].sum()
    # Systematic sampling: with equal weights, every known positive comes exactly once.
    steps = (np.arange(n_known) + rng.uniform(0.01, 0.99, (n_trees, 1))) / n_known
    chances = lesson.weights[others] / lesson.weights[others].sum()
    samples = np.hstack(
        [
            known[np.searchsorted(np.cumsum(odds), steps)],
            rng.choice(others, (n_trees, max(n_known, least_others)), p=chances),
        ]
    )
    # Labels drawn by the targets give pure leaves, and so smaller trees than the targets would.
    labels = (rng.random(samples.shape) < lesson.targets[samples]).astype(float)
    return _Draw(lesson.rows[samples], labels, int(rng.integers(2**31)))


def _grow(X: Matrix, draw: _Draw) -> Forest:
    n_tried = int(np.clip(X.shape[1] // 3, 1, _MOST_COLUMNS))
    state = np.random.RandomState(draw.seed)
    with config_context(skip_parameter_validation=True):
        trees = [
            ExtraTreeRegressor(max_features=n_tried, random_state=state)
            .fit(X.take(rows, axis=0), y, check_input=False)
            .tree_
            for rows, y in zip(draw.rows, draw.labels, strict=True)
        ]
    return Forest(SklearnTrees(trees))
