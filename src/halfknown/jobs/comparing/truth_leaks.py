"""A column that gives the true label away.

The rule of `diagnostics.leak` does not carry over: with no positive hidden among the other rows,
the far end of any strong, honest column holds positives alone. So a column must either tell nearly
all the positives from the negatives, or look like a mark that only positives got.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.stats import binom

from halfknown.core.arrays import Mask
from halfknown.core.errors import Issue, arg

_RARELY = 0.02  # negatives for each positive
_SOME, _NEARLY_ALL = 0.05, 0.95  # of the positives
_MARKS = 3  # yes, no and blank
_LEAST = 4  # rows with one value, as a value of a single row is always pure
_CHANCE = 1e-4


def truth_leaks(features: pl.DataFrame, truth: Mask) -> Iterator[Issue]:
    n_positive, n_negative = int(truth.sum()), int((~truth).sum())
    for cells in features:
        for rows, what, share in _regions(cells, truth):
            k, u = int((rows & truth).sum()), int((rows & ~truth).sum())
            pure = k >= share * n_positive and u <= _RARELY * k * min(1, n_negative / n_positive)
            if pure and binom.cdf(u, k + u, 1 - truth.mean()) < _CHANCE:
                yield Issue(
                    "label_leak",
                    f"Column {cells.name!r} seems to give the true label away: {k:,} of the "
                    f"{n_positive:,} positives have {what}, and {u:,} of the {n_negative:,} "
                    "negatives do. If it holds labels, or was filled in after the check, the "
                    f"figures are too good; leave it out ({arg('ignore')}).",
                    cells.name,
                )
                break


def _regions(cells: pl.Series, truth: Mask) -> Iterator[tuple[Mask, str, float]]:
    """Some rows, what they have, and the least share of the positives that makes them suspect."""
    cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    blank = cells.is_null().to_numpy()
    yield from ((~blank, "a value in it", _SOME), (blank, "a blank in it", _SOME))
    if cells.n_unique() <= _MARKS:
        for value in cells.drop_nulls().unique().sort():
            shown = f"{value:g}" if isinstance(value, float) else repr(str(value))
            yield cells.eq_missing(value).to_numpy(), f"the value {shown}", _SOME
    ranks = cells.rank("dense").fill_null(0).to_numpy().astype(int)
    k, n = np.bincount(ranks, truth), np.bincount(ranks)
    yield ((n >= _LEAST) & (2 * k > n))[ranks], "one of a few values in it", _NEARLY_ALL
    if cells.dtype.is_numeric() or cells.dtype.is_temporal():
        for order, end in ((ranks, "highest"), (-ranks, "lowest")):
            cut = np.quantile(order[truth], 1 - _NEARLY_ALL, method="lower")
            yield ~blank & (order >= cut), f"its {end} values", _NEARLY_ALL
