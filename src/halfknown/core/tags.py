"""Several tags a row: one binary PU problem for each tag, all on the same rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import InputError, listing
from halfknown.core.labels import NEGATIVE, POSITIVE, PULabels
from halfknown.core.mechanism import Mechanism
from halfknown.core.targets import UNLABELED, split_missing

MIN_KNOWN = 5  # rows with a tag, for it to be learnt: one for each fold
MAX_TAGS = 1000
_UNTAGGED = 0.1  # of the rows without a tag that chance would leave
_ENOUGH_TO_COUNT = 15  # known rows


@dataclass(frozen=True)
class TagLabels:
    codes: NDArray[np.int8]  # (n_rows, n_tags): POSITIVE, NEGATIVE or UNLABELED
    weights: Floats  # (n_rows,)
    groups: Ints  # (n_rows,)
    mechanisms: tuple[Mechanism, ...]  # one for each tag

    @classmethod
    def from_masks(cls, known: Mask, negative: Mask, weights: Floats, groups: Ints) -> Self:
        codes = np.full(known.shape, UNLABELED, np.int8, order="F")
        codes[known], codes[negative] = POSITIVE, NEGATIVE
        return cls(codes, weights, groups, (Mechanism(),) * known.shape[1])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints) -> Self:
        codes, mechanisms = self.codes[rows], tuple(each.subset(rows) for each in self.mechanisms)
        return type(self)(
            np.asfortranarray(codes), self.weights[rows], self.groups[rows], mechanisms
        )

    @property
    def n_tags(self) -> int:
        return self.codes.shape[1]

    @property
    def known(self) -> Mask:
        return self.codes == POSITIVE

    @property
    def unlabeled(self) -> Mask:
        return self.codes == UNLABELED

    def of(self, tag: int) -> PULabels:
        return PULabels(self.codes[:, tag], self.weights, self.groups)

    def unbiased(self, tag: int) -> PULabels:
        """With the tag's known rows weighted to be a random pick of all rows that have it."""
        return self.mechanisms[tag].as_hidden(self.of(tag))

    @cached_property
    def sole(self) -> Mask | None:
        """In a table that has a row only if it has a tag, the rows with a single one. Else None."""
        n_written, shares = self.known.sum(axis=1), self.weights / self.weights.sum()
        by_chance = np.prod(1 - shares @ sparse.csr_array(self.known))
        return n_written == 1 if shares @ (n_written == 0) < _UNTAGGED * by_chance else None

    def to_count(self, tag: int) -> PULabels | None:
        """The labels that show how often the tag goes unwritten, unless too few do.

        Where every row has a tag, one that stands alone had to be written, and so shows nothing.
        """
        labels = self.of(tag)
        if self.sole is None:
            return labels
        labels = replace(labels, weights=labels.weights * ~(labels.known & self.sole))
        return labels if labels.effective(labels.known) >= _ENOUGH_TO_COUNT else None

    def cell_weights(self) -> Floats:
        """Those of `unbiased` for all tags: shape (n_rows, n_tags), or (n_rows, 1) without bias."""
        tags = range(self.n_tags if any(each.biased for each in self.mechanisms) else 1)
        weights = np.array([self.unbiased(tag).weights for tag in tags], np.float32).T
        return weights / np.float32(self.weights.mean())

    def sample(self, n_rows: int, rng: np.random.Generator) -> tuple[Ints, Self]:
        """Some rows in random order, and their labels, weighted to stand for all."""
        chances = inclusion_chances(self.known, self.weights, n_rows)
        rows = rng.permutation(np.flatnonzero(rng.random(len(self)) < chances))
        return rows, replace(self[rows], weights=self.weights[rows] / chances[rows])


def inclusion_chances(known: Mask, weights: Floats, n_rows: int) -> Floats:
    """Each row's chance to be in a sample of about `n_rows` that keeps the rare tags.

    Half of the sample is drawn by weight. The other half is shared evenly among the tags.
    """
    if np.count_nonzero(weights) <= n_rows:
        return (weights > 0).astype(float)
    tagged = sparse.csr_array(known)
    by_tag = weights * (tagged @ (1 / np.maximum(weights @ tagged, 1e-12))) / known.shape[1]
    return np.minimum(n_rows * (weights / weights.sum() + by_tag) / 2, 1.0)


def tag_sets(known: Mask) -> Ints:
    """For each row a number that stands for its set of tags, and is 0 for none."""
    return sparse.csr_array(known) @ np.random.default_rng(0).integers(
        1, 2**50, size=known.shape[1]
    )


def tag_folds(labels: TagLabels, n_folds: int, rng: np.random.Generator) -> Ints:
    """Each row's fold. Groups stay whole, and are stratified by the rarest tag that they have."""
    known = labels.known
    by_rarity = np.column_stack([known[:, known.sum(axis=0).argsort()], np.ones(len(known), bool)])
    _, group = np.unique(labels.groups, return_inverse=True)
    rarest = np.full(group.max() + 1, labels.n_tags)
    np.minimum.at(rarest, group, by_rarity.argmax(axis=1))
    return np.argsort(np.lexsort([rng.random(len(rarest)), rarest]))[group] % n_folds


def read_indicators(table: Any, name: str) -> Mask:
    """From an array, a sparse matrix or a frame of 1 and 0. A missing value is 0."""
    values = table.toarray() if sparse.issparse(table) else _as_array(table)
    if values.ndim != 2:
        raise InputError(
            f"{name} is not a table; give one row for each row of X and one column for each tag, "
            "with 1 where the tag is written. MultiLabelBinarizer makes that from lists of tags."
        )
    if values.shape[1] > MAX_TAGS:
        raise InputError(
            f"{name} has {values.shape[1]:,} tags, and the limit is {MAX_TAGS:,}; keep the "
            "commonest, or fit a model for each part of them."
        )
    flat, present = split_missing(values.ravel())
    ones = np.zeros(len(flat), dtype=bool)
    ones[present] = flat[present] == 1
    others = flat[present & ~ones]
    if len(odd := others[others != 0]):
        raise InputError(
            f"Unknown label type: {name} holds {listing(dict.fromkeys(odd[:1000].tolist()))}; "
            "give 1 or True where a row is marked, and 0, False or a missing value elsewhere."
        )
    return ones.reshape(values.shape)


def _as_array(table: Any) -> NDArray[Any]:
    try:
        return np.asarray(table)
    except ValueError:  # lists of different lengths
        return np.empty(0)
