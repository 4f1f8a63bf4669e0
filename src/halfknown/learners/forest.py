"""Extremely randomised trees (extra trees), for one class of positives and for several classes.

In the binary forest, each tree is grown on a small sample: the known positives against about as
many other rows, drawn afresh. That is PU bagging.

References
----------
Geurts, Ernst and Wehenkel (2006), "Extremely randomized trees", Machine Learning 63.

Mordelet and Vert (2014), "A bagging SVM to learn from positive and unlabeled examples", Pattern
Recognition Letters 37.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from sklearn import config_context
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.tree import ExtraTreeRegressor

from halfknown.core import threads
from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.stored import stored
from halfknown.learners.protocol import Model
from halfknown.learners.targets import Examples, Targets
from halfknown.learners.trees import SklearnTrees, TreeSum

# A tree on few known positives is cheap and noisy, and one on many is neither.
MAX_TREES, _KNOWN_IN_ALL_TREES = 40, 3200
MAX_KNOWN = 2000
MAX_COLUMNS = 200  # tried at a split
_CLASS_TREES = 100
_LARGE_BAG = 400  # rows, beyond which quicker and rougher trees do as well


@stored("forest")
@dataclass(frozen=True)
class Forest(Model):
    trees: TreeSum

    def __call__(self, X: Matrix) -> Floats:
        votes = self.trees.total(X)[:, 0] / len(self.trees)
        return logit(0.02 + 0.96 * votes)


class _Bags(NamedTuple):
    """All that is random about a forest."""

    rows: Ints  # (n_trees, n_rows in a bag)
    labels: Floats
    seed: int


def fit_forest(
    X: Matrix, folds: list[Targets], rng: np.random.Generator, min_others: int, min_trees: int
) -> list[Forest]:
    draws = [_draw_bags(fold.examples(), rng, min_others, min_trees) for fold in folds]
    return list(threads.each(partial(_grow, X), draws))


def _draw_bags(fold: Examples, rng: np.random.Generator, min_others: int, min_trees: int) -> _Bags:
    known, others = np.flatnonzero(fold.known), np.flatnonzero(~fold.known)
    n_known = min(len(known), MAX_KNOWN)
    n_trees = int(np.clip(_KNOWN_IN_ALL_TREES // n_known, min_trees, MAX_TREES))
    odds = fold.weights[known] / fold.weights[known].sum()
    # Systematic sampling: with equal weights, every known positive comes exactly once.
    steps = (np.arange(n_known) + rng.uniform(0.01, 0.99, (n_trees, 1))) / n_known
    chances = fold.weights[others] / fold.weights[others].sum()
    drawn_others = rng.choice(others, (n_trees, max(n_known, min_others)), p=chances)
    samples = np.hstack([known[np.searchsorted(np.cumsum(odds), steps)], drawn_others])
    # Labels drawn by the targets give pure leaves, and so smaller trees than the targets would.
    labels = (rng.random(samples.shape) < fold.targets[samples]).astype(float)
    return _Bags(fold.rows[samples], labels, int(rng.integers(2**31)))


def _grow(X: Matrix, draw: _Bags) -> Forest:
    one_in, min_split = (5, 4) if draw.rows.shape[1] > _LARGE_BAG else (3, 2)
    n_tried = int(np.clip(X.shape[1] // one_in, min(2, X.shape[1]), MAX_COLUMNS))
    state = np.random.RandomState(draw.seed)
    new_tree = partial(
        ExtraTreeRegressor, max_features=n_tried, min_samples_split=min_split, random_state=state
    )
    with config_context(skip_parameter_validation=True):
        bags = zip(draw.rows, draw.labels, strict=True)
        trees = [new_tree().fit(X.take(rows, 0), y, check_input=False).tree_ for rows, y in bags]
    return Forest(SklearnTrees(trees))


@stored("class-forest")
@dataclass(frozen=True)
class ClassForest(Model):
    trees: TreeSum

    def __call__(self, X: Floats) -> Floats:
        votes = self.trees.total(X) / len(self.trees)
        return np.column_stack([votes, np.log(votes.max(axis=1))])


def fit_class_forest(
    X: Floats, folds: list[Targets], rng: np.random.Generator
) -> list[ClassForest]:
    """On the labelled rows alone, so that no choice of distance can mislead it."""

    def grow(job: tuple[Floats, int]) -> ClassForest:
        one_hot, seed = job
        rows = one_hot.any(axis=1)
        forest = ExtraTreesClassifier(_CLASS_TREES, class_weight="balanced", random_state=seed)
        forest.fit(X[rows], one_hot[rows].argmax(axis=1))
        return ClassForest(SklearnTrees([tree.tree_ for tree in forest.estimators_]))

    return list(threads.each(grow, [(fold.one_hot(), int(rng.integers(2**31))) for fold in folds]))
