"""The sampler of tables in partitions, be they files or a Dask frame.

It draws a stratified random sample, to which it makes no difference how the table was cut.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from halfknown.core.arrays import Floats, Ints, Mask

# The strata of a binary problem, and the most rows to sample of each.
KNOWN_POSITIVES, KNOWN_NEGATIVES, UNLABELED_ROWS = STRATA = range(3)
MAX_SAMPLED = (100_000, 100_000, 200_000)

Part = TypeVar("Part")  # some rows of a table
Part_co = TypeVar("Part_co", covariant=True)
Result = TypeVar("Result")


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


class Partitions(Protocol[Part_co]):
    """A table that is worked on a partition at a time, wherever those lie."""

    def map(self, stage: str, work: Callable[[Part_co], Result]) -> Iterable[Result]:
        """The result for each partition, in their order."""

    def gather(self, choose: Callable[[Part_co, Any], Mask], hints: Mapping[int, Any]) -> Part_co:
        """The rows that `choose` picks in those partitions that have a hint, in their order."""


def draw(
    table: Partitions[Part],
    strata_of: Callable[[Part], Ints],
    counts: Ints,
    limits: Sequence[int],
    rng: np.random.Generator,
    forced: Callable[[Part], Mask] | None = None,
) -> tuple[Part, Floats]:
    """Up to `limits` rows of each stratum, and for how many rows each of them stands.

    `counts` has the strata's sizes, shape (n_partitions, n_strata). A `forced` row is taken
    whatever the draw says, and stands only for itself.
    """
    # A partition is told the places of its drawn rows, were they sorted by stratum.
    offsets = counts.cumsum(axis=1) - counts
    homes, places = [], []
    for stratum, (sizes, most) in enumerate(zip(counts.T, limits, strict=True)):
        ends = sizes.cumsum()
        drawn = rng.choice(ends[-1], min(most, ends[-1]), replace=False)
        home = ends.searchsorted(drawn, side="right")
        homes.append(home)
        places.append(offsets[home, stratum] + drawn - (ends - sizes)[home])
    home, place = np.concatenate(homes), np.concatenate(places)
    hints = {j: place[home == j] for j in range(len(counts))}
    sample = table.gather(partial(_chosen, strata_of, forced), hints)

    strata = strata_of(sample)
    sure = forced(sample) if forced else np.zeros(len(strata), dtype=bool)
    n_sure, n_drawn = (np.bincount(strata[rows], minlength=len(limits)) for rows in (sure, ~sure))
    each = (counts.sum(axis=0) - n_sure) / np.maximum(n_drawn, 1)
    return sample, np.where(sure, 1.0, each[strata])


def _chosen(
    strata_of: Callable[[Part], Ints],
    forced: Callable[[Part], Mask] | None,
    part: Part,
    places: Ints,
) -> Mask:
    order = np.argsort(strata_of(part), kind="stable")
    chosen = np.zeros(len(order), dtype=bool)
    chosen[order[places]] = True
    return chosen | forced(part) if forced else chosen


def binary_strata(known: Mask, negative: Mask) -> Ints:
    return np.select([known, negative], [KNOWN_POSITIVES, KNOWN_NEGATIVES], UNLABELED_ROWS)


def sample_limits(n_classes: int = 0) -> list[int]:
    """For a binary problem's strata, or else for each class and then the unlabeled rows."""
    if not n_classes:
        return list(MAX_SAMPLED)
    return [MAX_SAMPLED[KNOWN_POSITIVES] // n_classes] * n_classes + [MAX_SAMPLED[UNLABELED_ROWS]]


def equally_weighted(weights: Floats, rows: Mask) -> Mask:
    """Some of these rows, which need no weights to stand for them all."""
    reached = np.floor(np.cumsum(weights * rows / weights[rows].max()) + 1e-9)
    return np.diff(reached, prepend=0) > 0
