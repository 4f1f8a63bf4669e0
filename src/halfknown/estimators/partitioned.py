"""Dask frames, of which only counts and a sample ever reach this process."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from halfknown.core.arrays import Ints, Mask
from halfknown.core.errors import InputError
from halfknown.core.labels import read_negatives
from halfknown.core.subsample import (
    STRATA,
    UNLABELED_ROWS,
    Subsample,
    binary_strata,
    draw,
    sample_limits,
)
from halfknown.core.targets import binary_labels, rows_equal_to, split_missing
from halfknown.estimators.pilot import Pilot, needs_pilot
from halfknown.features.cells import Table
from halfknown.features.column_filters import select_columns
from halfknown.features.formats import Formats
from halfknown.features.frames import frame_columns
from halfknown.features.parsing import Notation, parse_partition

_ENOUGH_LABELS = 10  # to show that there are too many
# As columns beside X's.
_BESIDE = _Y, _NEGATIVE, *_ = " y", " known_negative", " groups", " labeled_at", " propensity"


def is_partitioned(X: Any) -> bool:
    return _is_lazy(X) and hasattr(X, "divisions")


def _is_lazy(X: Any) -> bool:
    return "dask" in sys.modules and hasattr(X, "__dask_graph__")


def check_in_memory(X: Any) -> None:
    if _is_lazy(X):
        raise InputError(
            "Only PUClassifier.fit and the binary models' predictions take data from Dask, and "
            "only as a frame; give those dask.dataframe.from_dask_array(X) for an array, and "
            "anything else X.compute() or a sample of it."
        )


@dataclass(frozen=True)
class _Partitions:
    """Those of a Dask frame, as the sampler takes them. Their index is the rows' numbers."""

    parts: list[Any]
    firsts: list[int]

    def map(self, stage: str, work: Callable[[Any], Any]) -> Any:
        return self._compute(dict.fromkeys(range(len(self.parts)), work))

    def gather(self, choose: Callable[[Any, Any], Mask], hints: Mapping[int, Any]) -> Any:
        from dask.dataframe.dispatch import concat

        frames = self._compute({j: partial(_pick, choose, hint) for j, hint in hints.items()})
        # Each partition may know only its own categories, which pandas alone would turn into text.
        return concat([frame for frame in frames if len(frame)])

    def _compute(self, tasks: Mapping[int, Callable[[Any], Any]]) -> Any:
        import dask

        held = {task: dask.delayed(task, traverse=False) for task in {*tasks.values()}}
        run = dask.delayed(_on_numbered)
        return dask.compute(
            *(run(held[t], self.parts[j], self.firsts[j]) for j, t in tasks.items())
        )


def draw_sample(
    X: Any, beside: tuple[Any, ...], pos_label: Any, rng: np.random.Generator
) -> tuple[Subsample, tuple[Any, ...]]:
    """A weighted sample of the frame, and of the series in `_BESIDE` that are given, in pandas."""
    whole = _with_columns(X, dict(zip(_BESIDE, beside, strict=True)))
    # Dask's optimiser would take the query apart again, and fails on some, as after categorize.
    parts = whole.to_delayed(optimize_graph=False)
    positive, counts = _count_strata(parts, pos_label)
    sizes = counts.sum(axis=1)
    table = _Partitions(parts, (sizes.cumsum() - sizes).tolist())
    strata_of, limits = partial(_strata, positive), sample_limits()
    sample, weights = draw(table, strata_of, counts, limits, rng)
    # In a shuffled frame, the pilot's top rows would have other numbers by the next pass.
    if needs_pilot(strata_of(sample), weights) and not _is_shuffled(X):
        top = _top_rows(table, sample, positive, int(rng.integers(2**31)))
        limits[UNLABELED_ROWS] -= len(top)
        sample, weights = draw(table, strata_of, counts, limits, rng, partial(_is_among, top))
    row_indices, sample = sample.index.to_numpy(), sample.reset_index(drop=True)
    beside = tuple(sample.pop(name) if name in sample else None for name in _BESIDE)
    return Subsample(sample, weights, row_indices), beside


def _count_strata(parts: list[Any], pos_label: Any) -> tuple[Any, Ints]:
    """The label of the positives, and the strata's sizes in each partition."""
    import dask
    import pandas as pd

    label_counts = dask.compute(*map(dask.delayed(_count_labels), parts))
    found = pd.concat(label_counts, ignore_index=True)
    labels, _ = binary_labels(found["y"], pos_label)  # the fit meets the same issues
    if (labels.known & found["negative"].to_numpy()).any():
        raise InputError(
            "A row is both a known positive and a known negative; mark it as one of the two."
        )
    counts = np.zeros((len(parts), len(STRATA)), dtype=int)
    partitions = np.repeat(np.arange(len(parts)), list(map(len, label_counts)))
    np.add.at(counts, (partitions, binary_strata(labels.known, found["negative"])), found["n"])
    return labels.classes[labels.positive], counts


def _top_rows(table: _Partitions, sample: Any, positive: Any, seed: int) -> Ints:
    cells = _cells(sample)
    chosen = select_columns([cells], dict.fromkeys(cells.columns), Notation(), lenient=True)
    if not chosen.formats:
        return np.empty(0, dtype=int)
    columns = pl.DataFrame({name: chosen.columns[0][name] for name in chosen.formats})
    pilot = Pilot.fit(columns, chosen.formats, _strata(positive, sample), seed)
    return pilot.top_rows(table, partial(_unlabeled, positive, chosen.formats))


def for_each_partition(method: Callable[[Any], Any], X: Any, like: Any) -> Any:
    """A lazy Dask array, in the order of the rows. `like` is the result for no rows."""
    import dask
    import dask.array

    if _is_shuffled(X):
        raise InputError(
            "This Dask frame is shuffled, as by merge, set_index or sort_values, so its rows come "
            "in another order each time, and could not be matched with their scores; call "
            "table = table.persist() first, or write it to Parquet and read that."
        )
    held = dask.delayed(method, traverse=False)
    shape = (np.nan, *like.shape[1:])
    blocks = [dask.delayed(_apply)(held, part, like) for part in X.to_delayed()]
    return dask.array.concatenate([dask.array.from_delayed(b, shape, meta=like) for b in blocks])


def _is_shuffled(X: Any) -> bool:
    from dask.dataframe.dask_expr._merge import HashJoinP2P
    from dask.dataframe.dask_expr._shuffle import ShuffleBase

    shuffles = X.optimize(fuse=False).expr.find_operations((ShuffleBase, HashJoinP2P))
    return next(shuffles, None) is not None


def _apply(method: Callable[[Any], Any], part: Any, like: Any) -> Any:
    return method(part) if len(part) else like


def _with_columns(X: Any, columns: dict[str, Any]) -> Any:
    """One query for all. Apart, each would be shuffled or cut into partitions in its own way."""
    given = {n: column for n, column in columns.items() if column is not None or n == _Y}
    for name, column in given.items():
        if not is_partitioned(column) or column.ndim != 1 or column.npartitions != X.npartitions:
            raise InputError(
                f"X is a Dask frame, but {name.strip()} is not a Dask series with the same "
                "partitions; take both from one frame."
            )
    join = partial(_join, list(given))
    meta = join(X._meta, *(column._meta for column in given.values()))
    return X.map_partitions(join, *given.values(), meta=meta, enforce_metadata=False)


def _join(names: list[str], X: Any, *columns: Any) -> Any:
    for name, column in zip(names, columns, strict=True):
        if not X.index.equals(column.index):
            raise InputError(f"X and {name.strip()} have different rows; take both from one frame.")
    return X.assign(**{name: column.array for name, column in zip(names, columns, strict=True)})


def _negatives(part: Any) -> Any:
    return read_negatives(part.get(_NEGATIVE), np.zeros(len(part), dtype=bool))


def _count_labels(part: Any) -> Any:
    pairs = part[_Y].to_frame("y").assign(negative=_negatives(part)).reset_index(drop=True)
    counts = pairs.groupby(["y", "negative"], dropna=False, observed=True).size()
    return counts.reset_index(name="n").head(_ENOUGH_LABELS)


def _strata(positive: Any, part: Any) -> Ints:
    return binary_strata(rows_equal_to(positive, *split_missing(part[_Y])), _negatives(part))


def _on_numbered(work: Callable[[Any], Any], part: Any, first: int) -> Any:
    return work(part.set_axis(first + np.arange(len(part))))


def _pick(choose: Callable[[Any, Any], Mask], hint: Any, part: Any) -> Any:
    return part.iloc[np.flatnonzero(choose(part, hint))]


def _is_among(rows: Ints, part: Any) -> Mask:
    return np.isin(part.index, rows)


def _cells(part: Any) -> Table:
    columns = frame_columns(part.drop(columns=list(_BESIDE), errors="ignore"))
    return Table("X", columns, {}, row_indices=part.index.to_numpy())


def _unlabeled(positive: Any, formats: Formats, part: Any) -> tuple[Ints, pl.DataFrame]:
    part = part[_strata(positive, part) == UNLABELED_ROWS]
    columns = parse_partition(_cells(part), formats, Notation())[0] if len(part) else {}
    return part.index.to_numpy(), pl.DataFrame(columns)
