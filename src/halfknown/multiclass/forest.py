"""A forest on the labelled rows alone, which no geometry can mislead."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from halfknown.learners.grown import SklearnTrees
from halfknown.learners.trees import TreeSum
from halfknown.multiclass.models import Opinion
from halfknown.problem.arrays import Floats

_TREES = 100


@dataclass(frozen=True)
class Forest:
    trees: TreeSum

    def __call__(self, X: Floats) -> Opinion:
        votes = self.trees.total(X) / len(self.trees)
        return Opinion(votes, np.log(votes.max(axis=1)))


def fit_forest(X: Floats, seeds: Floats, state: int) -> Forest:
    rows = seeds.any(axis=1)
    forest = ExtraTreesClassifier(_TREES, class_weight="balanced", random_state=state)
    forest.fit(X[rows], seeds[rows].argmax(axis=1))
    return Forest(SklearnTrees([tree.tree_ for tree in forest.estimators_]))
