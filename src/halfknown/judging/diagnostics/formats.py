"""Known positives that were written down differently, rather than being different.

Other units or spellings put the known positives where no unlabeled row is, which is a leak.
What remains is how finely numbers were rounded, and where texts were cut off.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from halfknown.core.arrays import Floats, Mask
from halfknown.core.errors import Issue, arg
from halfknown.features.predictor import ColumnFeatures
from halfknown.features.schema import Features

_ENOUGH_ROWS, _ENOUGH_VALUES = 15, 5
_NEARLY_ALL, _FEW = 0.97, 0.4
_LONG = 40  # characters; shorter texts may well be of one length
_SETS = ("the known positives", "the unlabeled rows")


def formats_differ(
    features: Features,
    cells: Mapping[str, pl.Series],
    columns: list[ColumnFeatures],
    known: Mask,
    unlabeled: Mask,
) -> Iterator[Issue]:
    for column in columns:
        difference = None
        if column.kind == "number":
            values = features.numbers[:, column.numbers[0]]
            difference = _rounding(values[known], values[unlabeled])
        elif column.kind == "text":
            lengths = cells[column.name].cast(pl.String).str.len_chars().fill_null(0).to_numpy()
            difference = _cutting(lengths[known], lengths[unlabeled])
        if difference:
            yield Issue(
                "formats_differ",
                f"Column {column.name!r} is {difference}, so the model may learn how a row was "
                "written down, and not whether it is positive; write both alike, or leave the "
                f"column out ({arg('ignore')}).",
                column.name,
            )


def _rounding(*sets: Floats) -> str | None:
    filled = [values[(np.abs(values) < 1e15) & (values != 0)][:5000] for values in sets]
    distinct = [np.unique(values) for values in filled]
    if min(map(len, filled)) < _ENOUGH_ROWS or min(map(len, distinct)) < _ENOUGH_VALUES:
        return None
    for decimals in range(-3, 5):
        # By rows and by distinct values, as a few common values may be round for good reasons.
        rows, values = ([_round_share(v, decimals) for v in each] for each in (filled, distinct))
        for coarse, fine in ((0, 1), (1, 0)):
            if values[coarse] >= _NEARLY_ALL and max(rows[fine], values[fine]) <= _FEW:
                return (
                    f"rounded to the nearest {10.0**-decimals:g} in {_SETS[coarse]}, but not in "
                    f"{_SETS[fine]}"
                )
    return None


def _round_share(values: Floats, decimals: int) -> float:
    # Single precision is no rounding that a model sees.
    return float(np.isclose(values, values.round(decimals), rtol=2e-7, atol=0).mean())


def _cutting(*sets: Floats) -> str | None:
    for cut, whole in ((0, 1), (1, 0)):
        longest = int(sets[cut].max())
        at_the_end = sets[cut] >= longest - 1  # a space at the end is trimmed
        if (
            longest >= _LONG
            and at_the_end.sum() >= max(_ENOUGH_ROWS, 0.2 * len(sets[cut]))
            and (sets[whole] > longest).mean() >= 0.1
        ):
            return f"cut off at {longest:,} characters in {_SETS[cut]}, but not in {_SETS[whole]}"
    return None
