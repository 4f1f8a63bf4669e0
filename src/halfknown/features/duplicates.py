"""Finding rows that were entered more than once."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from halfknown.core.arrays import Ints, Mask
from halfknown.core.targets import UNLABELED
from halfknown.features.schema import Features

MAX_MIXED = 0.3
MAX_COPIES = 5  # unless there are many known positives


def group_duplicates(
    features: Features, labels: Mask | Ints, groups: Ints, most: int | None = None
) -> Ints:
    """The groups, merged so that copies of a row are held out together.

    A known positive whose copy is trained on is recognised by heart, which makes the prior look
    tiny. But where columns have few values, rows are equal by chance, and must stay apart for
    anything to be learnt. The labels tell which it is: chance also makes known positives equal to
    unlabeled rows, whereas copies share their label.

    `labels` marks the known positives, or numbers each row's set of tags with 0 for none. A row has
    at `most` so many copies.
    """
    known = labels > 0
    _, first, pattern, sizes = np.unique(
        row_hashes(features), return_index=True, return_inverse=True, return_counts=True
    )
    n_known = np.bincount(pattern, known)
    mixed = np.bincount(pattern, labels != labels[first][pattern]) > 0
    repeated = n_known[sizes > 1].sum()
    if not repeated or n_known[mixed].sum() > MAX_MIXED * repeated:
        return groups
    n_rows = len(known)
    copies = np.flatnonzero(
        (~mixed & (sizes <= (most or max(MAX_COPIES, known.sum() / 10))))[pattern]
    )
    groups = np.unique(groups, return_inverse=True)[1]
    ends = groups[copies], n_rows + pattern[copies]
    links = sparse.coo_array((np.ones(len(copies)), ends), shape=(2 * n_rows, 2 * n_rows))
    return connected_components(links, directed=False)[1][groups]


def group_labeled_duplicates(features: Features, codes: Ints) -> Ints:
    """For several classes: equal rows with the same label form a group."""
    groups, rows = np.arange(len(codes)), np.flatnonzero(codes != UNLABELED)
    keys = np.column_stack([row_hashes(features[rows]), codes[rows].astype(np.uint64)])
    _, first, pattern = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    groups[rows] = rows[first][pattern]
    return groups


def row_hashes(features: Features) -> Ints:
    rng = np.random.default_rng(0)
    sums = (block @ rng.random(block.shape[1]) for block in features.blocks)
    hashes = np.zeros(len(features), dtype=np.uint64)
    for column in (*features.numbers.T, *features.codes.T, *sums):
        hashes = (hashes ^ column.astype(np.float64).view(np.uint64)) * 0x9E3779B97F4A7C15
        hashes ^= hashes >> 32
    return hashes
