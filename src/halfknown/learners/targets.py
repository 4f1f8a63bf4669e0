"""What a learner is trained on in one fold.

There is one shape for all problems, with a column for each output: the positive class, each of
several classes, or each tag. A learner that fits one output at a time takes its `Examples`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Mechanism
from halfknown.core.tags import TagLabels
from halfknown.core.targets import UNLABELED

# What the known rows of an output are set against: all other rows, those with another label, or all
# other rows with the soft pseudo-labels that earlier learners gave them.
Against: TypeAlias = Literal["unlabeled", "negatives", "pseudo-labels"]

_PSEUDO_LABEL_WEIGHT = 3.0


@dataclass(frozen=True)
class Examples:
    """Rows with targets in [0, 1] for one output. Each array has one entry for each of `rows`."""

    rows: Ints
    targets: Floats
    weights: Floats
    known: Mask

    def sample(self, n_others: int, rng: np.random.Generator) -> Self:
        """Every known positive and about this many other rows, weighted to stand for them all."""
        share = self.weights / self.weights[~self.known].sum()
        chance = np.where(self.known, 1.0, np.minimum(n_others * share, 1.0))
        kept = rng.random(len(chance)) < chance
        weights = self.weights[kept] / chance[kept]
        return type(self)(self.rows[kept], self.targets[kept], weights, self.known[kept])


@dataclass(frozen=True)
class Targets:
    """It covers all rows, since a learner may read any row's features, but not any row's label."""

    labels: TagLabels  # (n_rows, n_outputs)
    allowed: Mask  # the rows whose labels may be learnt from
    against: Against = "unlabeled"
    pseudo_labels: Floats | None = None  # (n_rows, n_outputs), from models of this fold alone

    def examples(self, output: int = 0) -> Examples:
        """The known positives' weights sum to their effective number, and so do the others'.

        With pseudo-labels, hidden positives no longer pose as negatives, and show the learner more
        of what positives look like. The other rows then weigh more.
        """
        labels = self.labels.unbiased(output)
        others = labels.negative if self.against == "negatives" else ~labels.known
        known = self.held_in(labels.known)
        rows = np.flatnonzero(known | self.held_in(others))
        targets, ratio = np.zeros(len(labels)), 1.0
        if self.pseudo_labels is not None:
            targets = labels.unlabeled * _sharpened(self.pseudo_labels[:, output])
            ratio = _PSEUDO_LABEL_WEIGHT
        known, weights = known[rows], labels.weights[rows] / labels.weights.max()
        size = weights[known].sum() ** 2 / (weights[known] ** 2).sum()
        weights *= size * np.where(known, 1 / weights[known].sum(), ratio / weights[~known].sum())
        return Examples(rows, np.where(known, 1.0, targets[rows]), weights, known)

    def held_in(self, rows: Mask) -> Mask:
        """Those of these rows that are allowed. A set that lies wholly in one fold stays in."""
        return rows & self.allowed if (rows & self.allowed).any() else rows

    @cached_property
    def weights(self) -> Floats:
        """Each row's, and zero within the fold."""
        return self.labels.weights * self.held_in(np.ones_like(self.allowed))

    def values(self) -> Floats:
        """Targets whose mean in any region goes with an output's share there. Use `weights`."""
        labels = self.labels
        if self.pseudo_labels is not None:
            return labels.known + labels.unlabeled * _sharpened(self.pseudo_labels)
        values = labels.known.astype(np.float32)
        for output, mechanism in enumerate(labels.mechanisms):
            if mechanism.biased:
                own = mechanism.as_positives(labels.of(output))
                values[:, output] *= own.weights / labels.weights
        return values

    def one_hot(self) -> Floats:
        """Zero throughout in a row whose label is unknown or held out."""
        return (self.labels.known & self.allowed[:, None]).astype(np.float32, order="C")


def one_output(labels: PULabels) -> TagLabels:
    codes = labels.codes[:, None].astype(np.int8)
    return TagLabels(codes, labels.weights, labels.groups, (Mechanism(),))


def output_per_class(codes: Ints, groups: Ints) -> TagLabels:
    """A row that is known to be of one class is a known negative of each other."""
    known = codes[:, None] == np.arange(codes.max() + 1)
    negative = ~known & (codes != UNLABELED)[:, None]
    return TagLabels.from_masks(known, negative, np.ones(len(codes)), groups)


def _sharpened(proba: Floats) -> Floats:
    return proba**2 / (proba**2 + (1 - proba) ** 2)
