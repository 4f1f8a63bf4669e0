"""Decision trees as plain arrays, which need neither scikit-learn nor LightGBM to predict.

`Trees` walks each row from the root to a leaf. Trees of only a few splits, such as boosted ones,
are quicker looked up than walked, which `TreeLookupTable` does.

The end of the file exports both libraries' trees to this form.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse

from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.stored import count, floats, ints, stored

_BATCH_SIZE = 2**15  # rows times trees; this many stay in the processor's cache
_STRIDE = 4  # steps between two looks at which walks have ended
_DEEPEST_TREE = 10_000  # in a model file
MAX_SPLITS = 7
BATCH_SIZE = 2048


class Tree(NamedTuple):
    """An entry for each node. Children come after their parent; a leaf's are -1."""

    columns: Ints
    thresholds: Floats  # a row goes left if its value is at most this
    children: Ints  # (nodes, 2)
    values: Floats  # (nodes, outputs)


@dataclass(frozen=True)
class TreeLookupTable:
    """Small trees as tables of their leaves' values.

    A row is tested against all of a tree's splits at once. The outcomes, as the bits of one number,
    are the index into that tree's table: 7 splits make a table of 128 entries.
    """

    used: Ints  # the columns that any split reads
    columns: Ints  # (splits, trees), among those
    thresholds: Floats  # (splits, trees, 1)
    values: Floats  # (trees, patterns of answers)

    @classmethod
    def from_trees(cls, whole: "Trees") -> Self | None:
        """None if a tree is too large, or has several outputs."""
        roots, steps = whole.roots, whole.steps
        inner = steps[:, 0] > 0
        splits = np.flatnonzero(inner)
        trees = np.searchsorted(roots, splits, side="right") - 1
        bits = np.zeros(len(inner), dtype=int)
        bits[splits] = np.arange(len(splits)) - np.searchsorted(trees, trees)
        if whole.values.shape[1] > 1 or bits.max() >= MAX_SPLITS:
            return None
        asked = np.zeros((MAX_SPLITS, len(roots)), dtype=int)
        asked[bits[splits], trees] = splits
        patterns, nodes = np.arange(2**MAX_SPLITS), roots[:, None]
        for _ in range(MAX_SPLITS):
            nodes = nodes + steps[nodes, patterns >> bits[nodes] & 1]
        used, indices = np.unique(whole.columns[asked], return_inverse=True)
        values = whole.values[np.cumsum(~inner)[nodes] - 1, 0]
        return cls(used, indices.reshape(asked.shape), whole.thresholds[asked, None], values)

    def total(self, X: Matrix) -> Floats:
        totals = np.zeros((X.shape[0], 1))
        for start in range(0, len(totals), BATCH_SIZE):
            rows: Any = X[start : start + BATCH_SIZE]
            inputs = (rows.toarray() if sparse.issparse(rows) else rows).T[self.used]
            inputs = np.ascontiguousarray(inputs)
            patterns = np.zeros((len(self.values), inputs.shape[1]), dtype=np.uint8)
            for columns, thresholds in zip(self.columns[::-1], self.thresholds[::-1], strict=True):
                patterns += patterns
                patterns += (inputs[columns] > thresholds).view(np.uint8)
            sums = totals[start : start + BATCH_SIZE, 0]
            for values, pattern in zip(self.values, patterns, strict=True):
                sums += values.take(pattern)
        return totals


@stored(
    "trees",
    width=count,
    roots=ints("T"),
    columns=ints("N"),
    thresholds=floats("N"),
    steps=ints("NS"),
    values=floats("LK"),
    holds=lambda trees: trees.end_in_leaves(),
)
@dataclass(frozen=True)
class Trees:
    """The nodes of many trees, end to end."""

    width: int  # of the rows
    roots: Ints
    columns: Ints
    thresholds: Floats
    steps: Ints  # (nodes, 2): how far on the left and the right child lie; 0 in a leaf
    values: Floats  # (leaves, outputs)

    @classmethod
    def from_list(cls, trees: Sequence[Tree], width: int) -> Self:
        sizes = np.array([len(tree.columns) for tree in trees])
        roots = np.cumsum(sizes) - sizes
        columns, thresholds, children, values = map(np.concatenate, zip(*trees, strict=True))
        inner = children[:, 0] >= 0
        indices = np.arange(len(inner)) - np.repeat(roots, sizes)
        return cls(
            width,
            roots,
            (columns * inner).astype(np.int32),
            _rounded_down(thresholds * inner),
            ((children - indices[:, None]) * inner[:, None]).astype(np.int32),
            values[~inner],
        )

    def __len__(self) -> int:
        return len(self.roots)

    def end_in_leaves(self) -> bool:
        """Every node is a root or the child of one earlier node, and no walk is very long."""
        n_nodes, inner = len(self.steps), self.steps[:, 0] > 0
        if self.steps.shape[1] != 2 or ((self.steps[:, 1] > 0) != inner).any():
            return False
        children = np.arange(n_nodes)[:, None] + self.steps
        reached = np.sort(np.append(self.roots, children[inner]))
        if not np.array_equal(reached, np.arange(n_nodes)):
            return False
        level = self.roots
        for _ in range(_DEEPEST_TREE):
            level = children[level[inner[level]]].ravel()
            if not len(level):
                return len(self.values) == (~inner).sum() and int(self.columns.max()) < self.width
        return False

    def total(self, X: Matrix) -> Floats:
        """For float32 rows, the sum of the leaves that they reach. Shape (rows, outputs)."""
        if X.shape[1] != self.width:
            raise ValueError(f"The trees take {self.width} columns, not {X.shape[1]}.")
        if self._lookup_table:
            return self._lookup_table.total(X)
        leaf_numbers = np.cumsum(self.steps[:, 0] == 0) - 1
        totals = np.zeros((X.shape[0], self.values.shape[1]))
        height = _BATCH_SIZE // len(self) + 1
        for start in range(0, len(totals), height):
            rows, sums = X[start : start + height], totals[start : start + height]
            # One tree after another, as the libraries add them, so that even the rounding agrees.
            for leaves in leaf_numbers[self._walk(rows)]:
                sums += self.values.take(leaves, axis=0)
        return totals

    @cached_property
    def _lookup_table(self) -> TreeLookupTable | None:
        return TreeLookupTable.from_trees(self)

    def _walk(self, rows: Any) -> Ints:
        """The node where each row ends, shaped (trees, rows). All walks step together."""
        n_rows = rows.shape[0]
        inputs = np.ravel(rows.toarray() if sparse.issparse(rows) else rows)
        steps = self.steps.ravel()
        ends = np.repeat(self.roots, n_rows)
        walks, nodes = np.arange(len(ends)), ends.copy()
        starts = np.tile(np.arange(n_rows) * self.width, len(self))
        while len(walks):
            for _ in range(_STRIDE):
                right = inputs.take(starts + self.columns.take(nodes)) > self.thresholds.take(nodes)
                nodes += steps.take(2 * nodes + right)
            ends[walks] = nodes
            going = np.flatnonzero(steps.take(2 * nodes) > 0)
            walks, nodes, starts = walks.take(going), nodes.take(going), starts.take(going)
        return ends.reshape(len(self), n_rows)


def _rounded_down(thresholds: Floats) -> Floats:
    """In float32. Rounded down, a threshold splits float32 values exactly as before."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)


@dataclass(frozen=True)
class SklearnTrees:
    """Trees that stay with scikit-learn, where they predict fastest, until they are saved."""

    trees: list[Any]  # the `tree_` of each
    values: list[Floats] | None = None  # (nodes, outputs) for each, in place of its own

    def __len__(self) -> int:
        return len(self.trees)

    def total(self, X: Matrix) -> Floats:
        if self.values is None:
            total: Any = sum(tree.predict(X) for tree in self.trees)
            return total
        total = np.zeros((X.shape[0], self.values[0].shape[1]))
        for tree, values in zip(self.trees, self.values, strict=True):
            total += values.take(tree.apply(X), axis=0)
        return total

    def plain(self) -> Trees:
        """Export them to plain arrays."""
        trees = []
        for j, tree in enumerate(self.trees):
            children = np.column_stack([tree.children_left, tree.children_right])
            values = tree.value[:, 0] if self.values is None else self.values[j]
            trees.append(Tree(tree.feature, tree.threshold, children, values))
        return Trees.from_list(trees, self.trees[0].n_features)


TreeSum: TypeAlias = Trees | SklearnTrees


def lightgbm_trees(booster: Any) -> Trees:
    """Export trees that saw no missing value, so that every split is a plain threshold."""
    text = booster.model_to_string()  # a fifth of the time of `dump_model`
    keys = "split_feature", "threshold", "left_child", "right_child", "leaf_value"
    fields = [re.findall(f"\n{key}=(.*)", text) for key in keys]
    trees = [_parsed(*map(str.split, lines)) for lines in zip(*fields, strict=True)]
    return Trees.from_list(trees, booster.num_feature())


def _parsed(*fields: list[str]) -> Tree:
    """LightGBM numbers the leaves from -1 down. Here they follow the splits."""
    columns, thresholds, left, right, values = fields
    n_splits, n_leaves = len(columns), len(values)
    numbers = map(int, chain(*zip(left, right, strict=True)))
    children = [i if i >= 0 else n_splits + ~i for i in numbers]
    return Tree(
        np.array([*map(int, columns)] + [0] * n_leaves),
        np.array([*map(float, thresholds)] + [0.0] * n_leaves),
        np.array(children + [-1, -1] * n_leaves).reshape(-1, 2),
        np.array([0.0] * n_splits + [*map(float, values)])[:, None],
    )
