"""Trees in the hands of the library that grew them, where they predict fastest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from halfknown.learners.trees import Tree, Trees
from halfknown.problem.arrays import Floats, Matrix


@dataclass(frozen=True)
class SklearnTrees:
    trees: list[Any]  # the `tree_` of each

    def __len__(self) -> int:
        return len(self.trees)

    def total(self, X: Matrix) -> Floats:
        total: Any = sum(tree.predict(X) for tree in self.trees)
        return total

    def plain(self) -> Trees:
        trees = [
            Tree(
                tree.feature,
                tree.threshold,
                np.column_stack([tree.children_left, tree.children_right]),
                tree.value[:, 0],
            )
            for tree in self.trees
        ]
        return Trees.of(trees, self.trees[0].n_features)


@dataclass(frozen=True)
class LightGBMTrees:
    """Grown on numbers without gaps, so that every split is a plain threshold."""

    booster: Any

    def __len__(self) -> int:
        return self.booster.num_trees()

    def total(self, X: Matrix) -> Floats:
        return self.booster.predict(for_lightgbm(X), raw_score=True, num_threads=1)[:, None]

    def plain(self) -> Trees:
        roots = [tree["tree_structure"] for tree in self.booster.dump_model()["tree_info"]]
        return Trees.of(list(map(_flattened, roots)), self.booster.num_feature())


def for_lightgbm(X: Matrix) -> Matrix:
    return sparse.csr_matrix(X) if sparse.issparse(X) else X


def _flattened(root: dict[str, Any]) -> Tree:
    nodes, entries = [root], []
    for node in nodes:  # which grow meanwhile, level by level
        if "leaf_value" in node:
            entries.append((0, 0.0, (-1, -1), [float(node["leaf_value"])]))
        else:
            children = len(nodes), len(nodes) + 1
            entries.append((node["split_feature"], node["threshold"], children, [0.0]))
            nodes += [node["left_child"], node["right_child"]]
    return Tree(*map(np.array, zip(*entries, strict=True)))
