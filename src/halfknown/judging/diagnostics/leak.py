"""A column that gives the label away.

Hidden positives look like known ones, so no honest column has values that many known positives
share and next to no unlabeled row does, unless next to no positive is hidden.

References
----------
Kaufman, Rosset and Perlich (2011), "Leakage in data mining: formulation, detection, and avoidance",
KDD.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import Issue, arg
from halfknown.features.predictor import ColumnFeatures
from halfknown.features.schema import Features

_RARELY = 0.05  # unlabeled rows for each known one
_SOME, _NEARLY_ALL = 0.15, 0.9  # of the known rows
_LEAST = 8
MAX_LABELED, _CHANCE = 0.75, 1e-4  # so small a run of labels must not arise by chance


class _Region(NamedTuple):
    n_known: int
    n_unlabeled: int
    what: str


def leaks(
    features: Features,
    columns: list[ColumnFeatures],
    known: Mask,
    unlabeled: Mask,
    *,
    noun: str,
    apart: bool,
    each: tuple[float, ...] = (1, 1),
) -> Iterator[Issue]:
    """`noun` names the known rows. They are `apart` if they were collected separately.

    In a sample, a known row and an unlabeled one `each` stand for so many of the table.
    """

    def scaled(n_known: int, n_unlabeled: int, what: str = "") -> _Region:
        return _Region(round(each[0] * n_known), round(each[1] * n_unlabeled), what)

    sizes = scaled(known.sum(), unlabeled.sum())[:2]
    for column in columns:
        found = (scaled(*region) for region in _regions(features, column, known, unlabeled))
        if regions := [region for region in found if _telling(region, *sizes)]:
            n_known, n_unlabeled, what = max(regions, key=lambda r: r.n_known - r.n_unlabeled)
            cause = "was filled in after the check, or numbers the rows"
            if apart:
                cause += ", or the two sources write it differently, as in other units or words"
            yield Issue(
                "label_leak",
                f"Column {column.name!r} seems to give the label away: {n_known:,} of the "
                f"{sizes[0]:,} {noun} have {what}, and {n_unlabeled:,} of the {sizes[1]:,} "
                f"unlabeled rows do. If it {cause}, the results are wrong; leave it out "
                f"({arg('ignore')}).",
                column.name,
            )


def _telling(region: _Region, all_known: int, all_unlabeled: int) -> bool:
    k, u, _ = region
    if k < max(_LEAST, _SOME * all_known) or u > _RARELY * k * min(1, all_unlabeled / all_known):
        return False
    return k >= _NEARLY_ALL * all_known or binom.cdf(u, k + u, 1 - MAX_LABELED) < _CHANCE


def _regions(
    features: Features, column: ColumnFeatures, known: Mask, unlabeled: Mask
) -> Iterator[_Region]:
    def region(rows: Mask, what: str) -> _Region:
        return _Region(int((rows & known).sum()), int((rows & unlabeled).sum()), what)

    if column.kind in ("number", "date"):
        values = np.ascontiguousarray(features.numbers[:, column.numbers[0]])
        blank = np.isnan(values)
        yield from (region(~blank, "a value in it"), region(blank, "a blank in it"))
        yield from _ranges(values[known & ~blank], values[unlabeled & ~blank], column)
    elif column.kind == "category":
        codes = features.codes[:, column.codes[0]]
        k, u = (np.bincount(codes[rows], minlength=codes.max() + 1) for rows in (known, unlabeled))
        own = (k >= _LEAST / 2) & (u <= _RARELY * k)
        yield region(own[codes], _level(column, int(np.argmax(k * own)), several=own.sum() > 1))
        if "" in column.words:
            yield region(codes != column.words.index(""), "a value in it")
    elif column.blocks:
        block = features.blocks[column.blocks[0]] != 0
        yield region(np.asarray(block.sum(axis=1)).ravel() > 0, "a value in it")
        if block.shape[1]:
            k, u = (block.T @ rows.astype(int) for rows in (known, unlabeled))
            j = int(np.argmax(k * (u <= _RARELY * k)))
            yield _Region(int(k[j]), int(u[j]), f"{column.term(j)!r} in it")


def _ranges(known: Floats, unlabeled: Floats, column: ColumnFeatures) -> Iterator[_Region]:
    """For runs of a few lengths among the known values, the one with the fewest others inside."""
    known, unlabeled = np.sort(known), np.sort(unlabeled)

    def inside(values: Floats, low: Floats, high: Floats) -> Ints:
        return np.searchsorted(values, high, side="right") - np.searchsorted(values, low)

    for share in (1, 0.95, 0.7, 0.45, 0.3, 0.2) if len(known) else ():
        length = int(np.ceil(share * len(known)))
        low, high = known[: len(known) - length + 1], known[length - 1 :]
        k, u = inside(known, low, high), inside(unlabeled, low, high)
        j = np.argmin(u / k)
        first, last = (column.shown(end[j]) for end in (low, high))
        what = f"the value {first}" if first == last else f"values from {first} to {last}"
        yield _Region(int(k[j]), int(u[j]), what)


def _level(column: ColumnFeatures, code: int, *, several: bool) -> str:
    if code == len(column.words):
        return "a value that no other row has"
    if not column.words[code]:
        return "a blank in it"
    return f"{'values such as' if several else 'the value'} {column.words[code]!r}"
