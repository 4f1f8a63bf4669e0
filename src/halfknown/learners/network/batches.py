"""Dividing rows into batches, and into training and validation rows.

Every part holds its share of the known positives P, the unlabeled rows U, and aaPU's selected rows
S.
"""

import math
from typing import NamedTuple

import numpy as np

from halfknown.core.arrays import Floats, Ints
from halfknown.core.labels import stratified_group_folds
from halfknown.core.sampling import Problem
from halfknown.core.targets import UNLABELED
from halfknown.risk.selection import Selection
from halfknown.risk.terms import Roles, roles_of

# With fewer labelled rows in a batch, chance alone would decide the sign of B.
MIN_LABELED = 32


class Batches(NamedTuple):
    rows: Ints  # (number of batches, rows in a batch)
    roles: Roles  # the same for every batch, since each slot in one is filled from the same set


def draw_batches(
    problem: Problem, selection: Selection, batch_size: int, rng: np.random.Generator
) -> Batches:
    """One epoch, in which every row comes at least once, or else by its weight in the problem.

    The rows of a set too small to go round repeat. Each row is weighted by the number of rows
    that it stands for, so a batch's sums estimate those over all rows whatever its make-up.
    """
    n_batches = math.ceil(len(problem.codes) / batch_size)
    n_classes = len(problem.priors)
    min_per_class = math.ceil(min(MIN_LABELED, batch_size / 2) / n_classes)
    labeled = (np.flatnonzero(problem.codes == k) for k in range(n_classes + 1))
    sets = [(rows, UNLABELED, min_per_class) for rows in labeled]
    sets.append((np.flatnonzero(selection.drawn_as_unlabeled(problem)), UNLABELED, 1))
    sets += [(selection.rows[selection.classes == k], k, 1) for k in range(n_classes)]

    drawn, weights, selected_as = [], [], []
    for rows, chosen, fewest in sets:
        if len(rows):
            width = max(math.ceil(len(rows) / n_batches), min(fewest, len(rows)))
            if problem.weights is None:
                size, slots = float(len(rows)), shuffled_repeats(rows, n_batches * width, rng)
            else:
                size = problem.weights[rows].sum()
                slots = _by_weight(rows, problem.weights[rows], n_batches * width, rng)
            drawn.append(slots.reshape(n_batches, width))
            weights.append(np.full(width, size / width))
            selected_as.append(np.full(width, chosen))
    batches = np.hstack(drawn)
    per_slot = np.concatenate(weights), np.concatenate(selected_as)
    roles = roles_of(problem.subset(batches[0]), *per_slot, np.float32)
    return Batches(batches, selection.cast(roles))


def shuffled_repeats(rows: Ints, count: int, rng: np.random.Generator) -> Ints:
    """`count` rows in random order, of which none comes again before all have come."""
    rounds = np.tile(rows, (math.ceil(count / len(rows)), 1))
    return rng.permuted(rounds, axis=1).ravel()[:count]


def _by_weight(rows: Ints, weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """In random order. Each row comes as often as is its due, rounded up or down."""
    steps = (np.arange(count) + rng.uniform(0.01, 0.99)) / count
    return rng.permutation(rows[np.searchsorted(weights.cumsum() / weights.sum(), steps)])


def split_validation(
    codes: Ints, groups: Ints, share: float, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Training and validation rows, with the same share taken from each class and from U.

    Groups stay whole, and no set loses its last row. There are no validation rows unless some
    are of the first class, and some unlabeled if any row is.
    """
    ranks = stratified_group_folds(codes, groups, rng)
    held = np.ceil((ranks + 1) * share) > np.ceil(ranks * share)
    held &= ~np.isin(groups, groups[~np.isin(codes, codes[~held])])
    if not set(codes) & {UNLABELED, 0} <= set(codes[held]):
        held[:] = False
    return np.flatnonzero(~held), np.flatnonzero(held)
