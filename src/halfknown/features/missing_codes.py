"""Values such as -9999 that stand for a missing one: declared by the user, or plain to see."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from halfknown.core.errors import Issue, arg, listing
from halfknown.features.cells import Table, text_of

_NINES = [10.0**digits - 1 for digits in range(2, 10)]
_LOW = [-code for n in _NINES for code in (n, n - 1, n - 2, n // 9 * 8, n // 9 * 7)]
_LOW += [-99.9, -99.99, -999.9, -999.25, -9999.9, -32767, -32768, -(2**31)]
_LOW += np.array(_LOW, dtype=np.float32).tolist()  # as single precision has them
_HIGH = [*_NINES, 999.9, 9999.9, 32767, 65535, 2**31 - 1]
CODES = {*_LOW, *_HIGH}
HUGE = 1e30  # rasters mark a gap with the greatest number that their type can hold
_FAR = 10  # times the range of the other values
_ENOUGH_VALUES = 2


def without_codes(cells: pl.Series, codes: Sequence[str]) -> pl.Series:
    """A code matches as text, and as a number: -9999 is also -9999.0."""
    if not codes or cells.dtype.is_temporal():
        return cells
    given = pl.Series(codes, dtype=pl.String)
    text = None if cells.dtype.is_numeric() else text_of(cells)
    numbers = (cells if text is None else text).cast(pl.Float64, strict=False)
    exact = given.cast(pl.Float64, strict=False).drop_nulls()
    single = exact.filter(exact != exact.round()).cast(pl.Float32).cast(pl.Float64)
    gaps = numbers.is_in(pl.concat([exact, single]).implode())
    gaps = gaps if text is None else gaps | text.is_in(given.implode())
    return cells.clone().scatter(gaps.arg_true(), None) if gaps.any() else cells


def may_hold_codes(numbers: pl.Series) -> bool:
    ends: Any = numbers.min(), numbers.max()
    return any(may_be_code(end or 0) for end in ends)


def may_be_code(number: float) -> bool:
    return number in CODES or abs(number) >= HUGE


def find_codes(
    table: Table, name: str, numbers: pl.Series, usual: Sequence[float] | None = None
) -> tuple[list[str], list[Issue]]:
    """Those that surely are codes. `usual` is the range of training, if any.

    A high code gets only an issue, since 99999 may also mean "this much or more".
    """
    if not may_hold_codes(numbers):
        return [], []
    values = numbers.drop_nulls().unique().sort().to_numpy()
    values = values[np.isfinite(values)]
    huge, low, high = np.abs(values) >= HUGE, np.isin(values, _LOW), np.isin(values, _HIGH)
    rest = values[~(huge | low | (high & (values == values.max(initial=0))))]
    if usual is None and len(rest) < _ENOUGH_VALUES:
        return [], []
    least, most = usual or (rest[0], rest[-1])
    reach = _FAR * (most - least)
    lowest = 0 if least >= 0 else least - max(most - least, -least)
    sure = (huge & (max(-least, most) < HUGE / 1e10)) | (low & (values < lowest))
    codes, issues = [repr(code).removesuffix(".0") for code in values[sure].tolist()], []
    if codes:
        message = (
            f"In {table.place(name)}, {listing(codes)} lies far from the other values, and was "
            f"read as a gap in {numbers.is_in(values[sure].tolist()).sum():,} rows; if it is a "
            f"measurement, train with {arg('type', {name: 'number'})}."
        )
        issues.append(Issue("missing_codes", message, name))
    for code in values[high & (values > max(most + reach, 5 * most))] if usual is None else ():
        message = (
            f"In {table.place(name)}, {code:.10g} lies far above the other values; if it stands "
            f"for a missing one, give {arg('missing', f'{code:.10g}')}."
        )
        issues.append(Issue("may_be_missing_code", message, name))
    return codes, issues
