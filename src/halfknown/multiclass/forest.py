"""A forest on the labelled rows alone, which no geometry can mislead."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from halfknown.multiclass.models import Opinion
from halfknown.problem.arrays import Floats

_TREES = 100


@dataclass(frozen=True)
class Forest:
    trees: list[Any]

    def __call__(self, X: Floats) -> Opinion:
        votes: Any = sum(tree.predict(X) for tree in self.trees) / len(self.trees)
        return Opinion(votes, np.log(votes.max(axis=1)))


def fit_forest(X: Floats, seeds: Floats, rng: np.random.Generator) -> Forest:
    rows = seeds.any(axis=1)
    forest = ExtraTreesClassifier(_TREES, class_weight="balanced", random_state=rng.integers(2**31))
    forest.fit(X[rows], seeds[rows].argmax(axis=1))
    return Forest([tree.tree_ for tree in forest.estimators_])
