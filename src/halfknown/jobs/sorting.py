"""Putting the list in order, also when it has more rows than memory holds.

The sample's scores tell beforehand where to divide the list into buckets of about equal size.
Each partition sorts its rows and stores them bucket by bucket, and each bucket is then merged by
itself. A list of up to a million rows is one bucket.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.special import expit

from halfknown.core.arrays import Floats, Ints
from halfknown.core.executors import Executor
from halfknown.core.writing import Blob, stash, unstash
from halfknown.jobs.examples import TOP_ROWS
from halfknown.jobs.result_table import store_chunk
from halfknown.judging.ranking import Ranking

BUCKET_SIZE = 1_000_000  # rows


class SortedPartition(NamedTuple):
    blob: Blob
    bounds: list[int]  # of each bucket's bytes


@dataclass(frozen=True)
class Dividers:
    """The first row of each bucket but the first. Equal scores go by the row's number."""

    log_odds: Floats
    rows: Ints

    @classmethod
    def from_sample(cls, log_odds: Floats, rows: Ints, n_rows: int) -> Self:
        """From a sample of a list of `n_rows`, in its order."""
        step = max(len(rows) * BUCKET_SIZE // n_rows, 1)
        return cls(log_odds[step::step], rows[step::step])

    def store(self, chunk: pl.DataFrame, scratch: Path | None) -> SortedPartition:
        """The chunk is in the order of its column `row`, and has a column `log_odds`."""
        chunk = chunk.sort("log_odds", descending=True, maintain_order=True)
        rows, falling = chunk["row"].to_numpy(), -chunk["log_odds"].to_numpy()
        lows, highs = (falling.searchsorted(-self.log_odds, side) for side in ("left", "right"))
        ties = zip(lows, highs, self.rows, strict=True)
        starts = [0, *(int(low + rows[low:high].searchsorted(at)) for low, high, at in ties)]
        buckets = [chunk[start:end] for start, end in pairwise([*starts, len(rows)])]
        parts = [bucket.write_ipc(None).getvalue() if len(bucket) else b"" for bucket in buckets]
        return SortedPartition(stash(b"".join(parts), scratch), [0, *accumulate(map(len, parts))])


class Bucket(NamedTuple):
    chunk: Blob
    outline: Blob  # for each row, its log-odds and the probabilities summed down to it
    n_rows: int
    total: float
    top: Ints  # the numbers of its first rows


@dataclass(frozen=True)
class SortedList:
    """The whole list, of which only single numbers are ever read back."""

    buckets: list[Bucket]

    @classmethod
    def merged(
        cls, runs: Sequence[SortedPartition], executor: Executor, scratch: Path | None
    ) -> Self:
        each = zip(*(pairwise(run.bounds) for run in runs), strict=True)
        filled = [spans for spans in each if any(start < end for start, end in spans)]
        merge = partial(_merge, [run.blob for run in runs], scratch)
        return cls(list(executor("Sorting", merge, filled)))

    def __len__(self) -> int:
        return sum(bucket.n_rows for bucket in self.buckets)

    @property
    def top(self) -> Ints:
        return np.concatenate([bucket.top for bucket in self.buckets])[:TOP_ROWS]

    def at(self, lengths: Ints) -> tuple[Floats, Floats]:
        """For the list's first rows, the log-odds of the last, and the sum of the probabilities."""
        log_odds, sums = np.full(len(lengths), np.inf), np.zeros(len(lengths))
        start, before = 0, 0.0
        for bucket in self.buckets:
            for j in np.flatnonzero((lengths > start) & (lengths <= start + bucket.n_rows)):
                at = 16 * int(lengths[j] - start - 1)
                log_odds[j], within = np.frombuffer(unstash(bucket.outline, at, at + 16))
                sums[j] = before + within
            start, before = start + bucket.n_rows, before + bucket.total
        return log_odds, sums


@dataclass(frozen=True)
class SampledRanking(Ranking):
    """A ranking whose list is longer than the sample that it is judged by.

    `rows` and `proba` are the sample's, but every length counts rows of the whole list.
    """

    whole: SortedList = field(kw_only=True)

    @property
    def length(self) -> int:
        return len(self.whole)

    def log_odds_at(self, lengths: Ints) -> Floats:
        return self.whole.at(lengths)[0]

    def expected(self, lengths: Ints) -> Floats:
        return self.whole.at(lengths)[1]

    def first(self, length: int) -> Ints:
        least = self.log_odds_at(np.array([length]))[0]
        return self.rows[self.scores.log_odds[self.rows] >= least][:length]

    def _depths(self, lengths: Ints) -> tuple[Ints, Floats, Ints]:
        """Every unlabeled row that is left out of the list is in the sample."""
        scores, least = self.scores, self.log_odds_at(lengths)
        out = scores.labels.unlabeled & ~scores.listed
        skipped, found = (
            np.sort(-scores.log_odds[r]).searchsorted(-least) for r in (out, scores.found)
        )
        return lengths + skipped, (lengths + skipped) / (self.length + out.sum()), found


def _merge(blobs: list[Blob], scratch: Path | None, spans: Sequence[tuple[int, int]]) -> Bucket:
    parts = (unstash(blob, *span) for blob, span in zip(blobs, spans, strict=True))
    chunk = pl.concat(pl.read_ipc(part) for part in parts if part)
    chunk = chunk.sort("log_odds", descending=True, maintain_order=True)
    log_odds, top = chunk["log_odds"].to_numpy(), chunk["row"].head(TOP_ROWS).to_numpy().copy()
    proba = expit(log_odds)
    chunk.replace_column(chunk.get_column_index("log_odds"), pl.Series("probability", proba))
    outline = stash(np.column_stack([log_odds, proba.cumsum()]).tobytes(), scratch)
    return Bucket(store_chunk(chunk, scratch), outline, len(chunk), float(proba.sum()), top)
