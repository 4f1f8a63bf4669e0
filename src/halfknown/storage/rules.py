"""What must hold between the fields of a record, lest a prediction hang or read out of bounds."""

from itertools import pairwise

import numpy as np

from halfknown.core.calibration import Curve
from halfknown.estimators.default import PUClassifier
from halfknown.features.design import JoinedText, SparseScaler
from halfknown.features.schema import Schema
from halfknown.learners.kernel.kernels import Expansion
from halfknown.learners.neighbours import IVFIndex
from halfknown.learners.network.mlp import Network
from halfknown.learners.trees import Trees
from halfknown.storage.skops_archive import SkopsArchive

_DEEPEST_TREE = 10_000


def trees_end_in_leaves(trees: Trees) -> bool:
    """Every node is a root or the child of one earlier node, and no walk is very long."""
    n_nodes, inner = len(trees.steps), trees.steps[:, 0] > 0
    if trees.steps.shape[1] != 2 or ((trees.steps[:, 1] > 0) != inner).any():
        return False
    children = np.arange(n_nodes)[:, None] + trees.steps
    reached = np.sort(np.append(trees.roots, children[inner]))
    if not np.array_equal(reached, np.arange(n_nodes)):
        return False
    level = trees.roots
    for _ in range(_DEEPEST_TREE):
        level = children[level[inner[level]]].ravel()
        if not len(level):
            return len(trees.values) == (~inner).sum() and int(trees.columns.max()) < trees.width
    return False


def own_is_packed(model: PUClassifier) -> bool:
    """Only a user's own learner reads X itself, and a file holds that only as an archive."""
    is_packed = isinstance(model.estimator, SkopsArchive)
    return is_packed or (model.estimator is None and not model._reads_source)


def knots_rise(curve: Curve) -> bool:
    return len(curve.knots) > 1 and bool((np.diff(curve.knots) > 0).all())


def lists_are_filled(index: IVFIndex) -> bool:
    return np.array_equal(np.unique(index.lists), np.arange(len(index.centres)))


def layers_fill_theta(network: Network) -> bool:
    needed = sum((n_in + 1) * n_out for n_in, n_out in pairwise(network.sizes))
    return len(network.theta) == needed


def linear_is_summed(model: Expansion) -> bool:
    return model.kernel.gamma is not None or isinstance(model.centers, np.ndarray)


def units_are_positive(scaler: SparseScaler) -> bool:
    return bool((scaler.unit > 0).all())


def words_fill_scaler(text: JoinedText) -> bool:
    return text.words.places.min() == 0 and text.words.width == len(text.scaler.unit)


def columns_fill_width(schema: Schema) -> bool:
    return len(schema.columns) in (0, schema.width)
