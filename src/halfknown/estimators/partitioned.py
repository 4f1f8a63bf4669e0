"""Dask frames, of which only counts and a sample ever reach this process."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from halfknown.problem.arrays import Floats, Ints
from halfknown.problem.draw import KINDS, Draw, kinds_of, weights_of
from halfknown.problem.errors import InputError, noting
from halfknown.problem.evidence import read_negatives
from halfknown.problem.labels import read_binary, rows_equal_to, split_missing

_ENOUGH_LABELS = 10  # to show that there are too many


def is_partitioned(X: Any) -> bool:
    return "dask" in sys.modules and hasattr(X, "__dask_graph__") and hasattr(X, "divisions")


def check_in_memory(X: Any) -> None:
    if is_partitioned(X):
        raise InputError(
            "Only PUClassifier.fit and the binary models' predictions take a Dask frame; give "
            "this X.compute(), or a sample of it."
        )


@dataclass(frozen=True)
class Drawn:
    """A weighted sample, as pandas objects."""

    X: Any
    y: Any
    weights: Floats
    negative: Any
    groups: Any
    places: Ints
    n_rows: int

    @classmethod
    def of(
        cls, X: Any, y: Any, negative: Any, groups: Any, pos_label: Any, rng: np.random.Generator
    ) -> Self:
        import dask
        import pandas as pd

        beside = {"y": y, "known_negative": negative, "groups": groups}
        parts = [_partitions(name, column, X) for name, column in beside.items()]
        tallies = dask.compute(*map(dask.delayed(_tally), *parts[:2]))
        found = pd.concat(tallies, ignore_index=True)
        with noting():  # the fit gives them
            labels = read_binary(found["y"], pos_label)
        if (labels.known & found["negative"].to_numpy()).any():
            raise InputError(
                "A row is both a known positive and a known negative; mark it as one of the two."
            )
        counts = np.zeros((X.npartitions, len(KINDS)), dtype=int)
        homes = np.repeat(np.arange(X.npartitions), list(map(len, tallies)))
        np.add.at(counts, (homes, kinds_of(labels.known, found["negative"])), found["n"])
        firsts = counts.sum(axis=1).cumsum() - counts.sum(axis=1)
        positive, pick = labels.classes[labels.positive], dask.delayed(_pick)
        draws = [dask.delayed(d, traverse=False) for d in Draw.for_pieces(counts, rng)]
        each = zip(_delayed(X), *parts, draws, firsts.tolist(), strict=True)
        picked = dask.compute(*(pick(positive, *own) for own in each))
        *frames, kinds, places = zip(*picked, strict=True)
        X, y, negative, groups = (None if f[0] is None else _joined(f) for f in frames)
        drawn = np.concatenate(kinds)
        weights = weights_of(drawn, counts.sum(axis=0), np.zeros(len(drawn), dtype=bool))
        return cls(X, y, weights, negative, groups, np.concatenate(places), int(counts.sum()))


def for_each_partition(method: Callable[[Any], Any], X: Any, like: Any) -> Any:
    """A lazy Dask array with a block for each partition. `like` is the result for no rows."""
    import dask
    import dask.array

    held = dask.delayed(method, traverse=False)
    shape = (np.nan, *like.shape[1:])
    blocks = [dask.delayed(_apply)(held, part, like) for part in _delayed(X)]
    return dask.array.concatenate([dask.array.from_delayed(b, shape, meta=like) for b in blocks])


def _apply(method: Callable[[Any], Any], part: Any, like: Any) -> Any:
    return method(part) if len(part) else like


def _partitions(name: str, column: Any, X: Any) -> list[Any]:
    if column is None and name != "y":
        return [None] * X.npartitions
    if not is_partitioned(column) or column.ndim != 1 or column.npartitions != X.npartitions:
        raise InputError(
            f"X is a Dask frame, but {name} is not a Dask series with the same partitions; take "
            "both from one frame."
        )
    return _delayed(column)


def _delayed(frame: Any) -> list[Any]:
    """Left to itself, Dask joins partitions of Parquet, and the more so the fewer the columns."""
    import dask

    with dask.config.set({"optimization.tune.active": False}):
        return list(frame.to_delayed())


def _negatives(negative: Any, n_rows: int) -> Any:
    return read_negatives(negative, np.zeros(n_rows, dtype=bool))


def _tally(y: Any, negative: Any) -> Any:
    pairs = y.to_frame("y").assign(negative=_negatives(negative, len(y)))
    counts = pairs.groupby(["y", "negative"], dropna=False, observed=True).size()
    return counts.reset_index(name="n").head(_ENOUGH_LABELS)


def _pick(
    positive: Any, X: Any, y: Any, negative: Any, groups: Any, draw: Draw, first: int
) -> tuple[Any, ...]:
    for name, column in {"y": y, "known_negative": negative, "groups": groups}.items():
        if column is not None and not X.index.equals(column.index):
            raise InputError(f"X and {name} have different rows; take both from one frame.")
    known = rows_equal_to(positive, *split_missing(y))
    kinds = kinds_of(known, _negatives(negative, len(y)))
    rows = np.flatnonzero(draw.rows(kinds))
    taken = (None if part is None else part.iloc[rows] for part in (X, y, negative, groups))
    return *taken, kinds[rows], first + rows


def _joined(parts: Any) -> Any:
    """Each partition may know only its own categories, which pandas alone would turn into text."""
    from dask.dataframe.dispatch import concat

    return concat([part for part in parts if len(part)]).reset_index(drop=True)
