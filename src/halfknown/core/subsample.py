"""A stratified random sample of a table in partitions. How it was cut makes no difference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from halfknown.core.arrays import Floats, Ints, Mask

# The strata of a binary problem, and the most rows to sample of each.
KNOWN_POSITIVES, KNOWN_NEGATIVES, UNLABELED_ROWS = STRATA = range(3)
MAX_SAMPLED = (100_000, 100_000, 200_000)


@dataclass(frozen=True)
class Subsample:
    """Some rows of a table that is too large to hold. An estimator's `fit` takes it as `X`."""

    X: Any
    weights: Floats  # for how many rows of the table each stands
    row_indices: Ints  # each one's number in the table

    @property
    def n_rows(self) -> int:
        """Of the whole table."""
        return round(self.weights.sum())


@dataclass(frozen=True)
class PartitionDraw:
    """For one partition and each stratum, which of its rows in that stratum are sampled."""

    picks: list[Ints]

    @classmethod
    def for_partitions(
        cls, counts: Ints, limits: Sequence[int], rng: np.random.Generator
    ) -> list[Self]:
        """`counts` has shape (n_partitions, n_strata), and `limits` one entry for each stratum."""
        by_stratum = []
        for sizes, most in zip(counts.T, limits, strict=True):
            ends = sizes.cumsum()
            drawn = np.sort(rng.choice(ends[-1], min(most, ends[-1]), replace=False))
            parts = np.split(drawn, np.searchsorted(drawn, ends[:-1]))
            by_stratum.append([p - start for p, start in zip(parts, ends - sizes, strict=True)])
        return [cls(list(picks)) for picks in zip(*by_stratum, strict=True)]

    def rows(self, strata: Ints) -> Mask:
        drawn = np.zeros(len(strata), dtype=bool)
        for stratum, picks in enumerate(self.picks):
            drawn[np.flatnonzero(strata == stratum)[picks]] = True
        return drawn


def binary_strata(known: Mask, negative: Mask) -> Ints:
    return np.select([known, negative], [KNOWN_POSITIVES, KNOWN_NEGATIVES], UNLABELED_ROWS)


def sample_limits(n_classes: int = 0) -> list[int]:
    """For a binary problem's strata, or else for each class and then the unlabeled rows."""
    if not n_classes:
        return list(MAX_SAMPLED)
    return [MAX_SAMPLED[KNOWN_POSITIVES] // n_classes] * n_classes + [MAX_SAMPLED[UNLABELED_ROWS]]


def sample_weights(strata: Ints, totals: Ints, forced: Mask) -> Floats:
    """For how many rows each stands. A `forced` one was taken whatever the draw said."""
    sure, drawn = (np.bincount(strata[rows], minlength=len(totals)) for rows in (forced, ~forced))
    return np.where(forced, 1.0, ((totals - sure) / np.maximum(drawn, 1))[strata])


def equally_weighted(weights: Floats, rows: Mask) -> Mask:
    """Some of these rows, which need no weights to stand for them all."""
    reached = np.floor(np.cumsum(weights * rows / weights[rows].max()) + 1e-9)
    return np.diff(reached, prepend=0) > 0
