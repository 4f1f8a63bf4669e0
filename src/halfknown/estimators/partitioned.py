"""Dask frames, of which only counts and a sample ever reach this process."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from halfknown.core.arrays import Ints
from halfknown.core.errors import InputError, collecting_issues
from halfknown.core.labels import read_negatives
from halfknown.core.subsample import (
    STRATA,
    PartitionDraw,
    Subsample,
    binary_strata,
    sample_limits,
    sample_weights,
)
from halfknown.core.targets import read_binary, rows_equal_to, split_missing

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


def draw_sample(
    X: Any, beside: tuple[Any, ...], pos_label: Any, rng: np.random.Generator
) -> tuple[Subsample, tuple[Any, ...]]:
    """A weighted sample of the frame, and of the series in `_BESIDE` that are given, in pandas."""
    import dask
    import pandas as pd
    from dask.dataframe.dispatch import concat

    table = _with_columns(X, dict(zip(_BESIDE, beside, strict=True)))
    # Dask's optimiser would take the query apart again, and fails on some, as after categorize.
    parts = table.to_delayed(optimize_graph=False)
    label_counts = dask.compute(*map(dask.delayed(_count_labels), parts))
    found = pd.concat(label_counts, ignore_index=True)
    with collecting_issues():  # the fit gives them
        labels = read_binary(found["y"], pos_label)
    if (labels.known & found["negative"].to_numpy()).any():
        raise InputError(
            "A row is both a known positive and a known negative; mark it as one of the two."
        )
    counts = np.zeros((len(parts), len(STRATA)), dtype=int)
    partitions = np.repeat(np.arange(len(parts)), list(map(len, label_counts)))
    np.add.at(counts, (partitions, binary_strata(labels.known, found["negative"])), found["n"])
    firsts = counts.sum(axis=1).cumsum() - counts.sum(axis=1)
    positive, pick = labels.classes[labels.positive], dask.delayed(_pick)
    planned = PartitionDraw.for_partitions(counts, sample_limits(), rng)
    draws = [dask.delayed(draw, traverse=False) for draw in planned]
    each = zip(parts, draws, firsts.tolist(), strict=True)
    picked = dask.compute(*(pick(positive, *own) for own in each))
    frames, strata, row_indices = zip(*picked, strict=True)
    # Each partition may know only its own categories, which pandas alone would turn into text.
    sample = concat([frame for frame in frames if len(frame)]).reset_index(drop=True)
    beside = tuple(sample.pop(n) if n in sample else None for n in _BESIDE)
    drawn = np.concatenate(strata)
    weights = sample_weights(drawn, counts.sum(axis=0), np.zeros(len(drawn), dtype=bool))
    return Subsample(sample, weights, np.concatenate(row_indices)), beside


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


def _pick(positive: Any, part: Any, draw: PartitionDraw, first: int) -> tuple[Any, Ints, Ints]:
    strata = binary_strata(rows_equal_to(positive, *split_missing(part[_Y])), _negatives(part))
    rows = np.flatnonzero(draw.rows(strata))
    return part.iloc[rows], strata[rows], first + rows
