"""The learners of several tags. Each model gives scores of shape (n_rows, n_tags).

The forests, the network and the graph are shared by all tags, so a rare tag uses the splits and the
hidden units that common ones have found. The splines are the binary default's, fitted for one tag
after another, since a tag may hang on a column that no other needs.

References
----------
Joly, Geurts and Wehenkel (2014), "Random forests with random projections of the output space for
high dimensional multi-label classification", ECML PKDD.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from halfknown.core import threads
from halfknown.core.arrays import Floats, Matrix
from halfknown.core.stored import stored
from halfknown.core.tags import inclusion_chances
from halfknown.learners.linear import Linear, fit_linear
from halfknown.learners.protocol import Model
from halfknown.learners.spreading import PositiveDensity, spread_densities
from halfknown.learners.targets import Targets
from halfknown.learners.trees import SklearnTrees, TreeSum

_BAG, _SMALL = 3000, 1700  # rows for one tree
_LEAF = 5
MAX_COLUMNS = 50  # tried at a split
MAX_OUTPUTS = 16  # that a tree is grown on
MIN_TREES, _VALUES = 10, 1_000_000  # in all leaves of one fold's forest
_FLOOR = 0.3  # times a tag's mean


@stored("tag-forest")
@dataclass(frozen=True)
class TagForest(Model):
    trees: TreeSum  # a leaf holds each tag's share there, over its share of all rows

    def __call__(self, X: Matrix) -> Floats:
        return np.log(_FLOOR + self.trees.total(X) / len(self.trees))


def fit_tag_forest(
    X: Floats, folds: list[Targets], rng: np.random.Generator, n_trees: int
) -> list[TagForest]:
    """`n_trees` is for small tables. Trees on many rows are less noisy, and take more room."""
    bag = min(len(X), _BAG)
    most = min(n_trees * _SMALL / bag, _VALUES / (bag / (2 * _LEAF) * folds[0].labels.n_tags))
    n_trees = int(np.clip(most, MIN_TREES, n_trees))
    jobs = zip(folds, rng.spawn(len(folds)), strict=True)
    return list(threads.each(lambda job: _grow(X, *job, n_trees), jobs))


def _grow(X: Floats, fold: Targets, rng: np.random.Generator, n_trees: int) -> TagForest:
    rows = np.flatnonzero(fold.weights)
    X, weights, values = X[rows], fold.weights[rows], fold.values()[rows]
    means = np.maximum(weights @ values / weights.sum(), 1e-12).astype(np.float32)
    chances = inclusion_chances(fold.labels.known[rows], weights, _BAG)
    settings = {
        "min_samples_leaf": _LEAF,
        "max_features": int(np.clip(X.shape[1] // 3, 1, MAX_COLUMNS)),
        "random_state": np.random.RandomState(rng.integers(2**31)),
    }
    trees, leaves = [], []
    for _ in range(n_trees):
        bag = np.flatnonzero(rng.random(len(X)) < chances)
        outputs = values[bag] / np.sqrt(means)  # so that every tag has about the same variance
        if len(means) > MAX_OUTPUTS:
            outputs = outputs @ rng.normal(size=(len(means), MAX_OUTPUTS))
        with config_context(skip_parameter_validation=True):
            tree = ExtraTreeRegressor(**settings).fit(X[bag], outputs, check_input=False).tree_
        trees.append(tree)
        leaves.append(_leaf_means(tree, X, weights, values) / means)
    return TagForest(SklearnTrees(trees, leaves))


def _leaf_means(tree: Any, X: Floats, weights: Floats, values: Floats) -> Floats:
    """Over all rows, and not only those that the tree was grown on. Shape (n_nodes, n_tags)."""
    leaves = tree.apply(X)
    shares = (weights / np.bincount(leaves, weights)[leaves]).astype(np.float32)
    members = sparse.csc_array((shares, leaves, np.arange(len(X) + 1)), (tree.node_count, len(X)))
    return members @ values


def fit_tag_densities(
    neighbours: Matrix, folds: list[Targets], rng: np.random.Generator
) -> list[PositiveDensity]:
    n_nodes = neighbours.shape[1]
    sources = np.hstack([(fold.weights[:, None] * fold.values())[:n_nodes] for fold in folds])
    densities = spread_densities(neighbours, sources).astype(np.float32)
    return [PositiveDensity(part.copy()) for part in np.hsplit(densities, len(folds))]


def fit_tag_splines(
    X: Matrix, folds: list[Targets], rng: np.random.Generator, penalty: float
) -> Iterator[Linear]:
    X = X.astype(np.float32, copy=False)
    by_tag = []
    for tag in range(folds[0].labels.n_tags):
        models = fit_linear(X, folds, rng, penalty, output=tag)
        by_tag.append(
            np.array([np.append(m.intercept, m.coefficients) for m in models], np.float32)
        )
    return (Linear(theta[1:], theta[0]) for theta in np.stack(by_tag, axis=2))
