"""A short cut for plain input, such as the one row of a request to a server.

Parsing a column takes a fraction of a millisecond however few its cells are, and so most of the
time for one row. Cells that need no parsing are read here. Any other sends all to `parsing.py`.
"""

from datetime import date, datetime, time
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from halfknown.core.arrays import Floats, Ints
from halfknown.core.targets import is_missing
from halfknown.features.columns import UNUSED, CategoryColumn, Column, DateColumn, NumberColumn
from halfknown.features.formats import ColumnFormat, Formats
from halfknown.features.missing_codes import may_be_code

MAX_ROWS = 16
_EPOCH = datetime(1970, 1, 1)


def read_plain(
    X: Any, columns: dict[str, Column], formats: Formats, named: bool
) -> tuple[Floats, Ints] | None:
    """The numbers and the category codes, as `Features` has them."""
    rows = _rows(X, list(columns), named)
    if not rows:
        return None
    numbers, codes = [list[float]() for _ in rows], [list[int]() for _ in rows]
    for (name, column), cells in zip(columns.items(), zip(*rows, strict=True), strict=True):
        form = formats.get(name, {"type": "category"})
        for row, cell in enumerate(cells):
            values = _values(cell, column, form)
            if values is None:
                return None
            (codes if isinstance(column, CategoryColumn) else numbers)[row].extend(values)
    return np.array(numbers, dtype=float), np.array(codes, dtype=np.int32)


def _rows(X: Any, names: list[str], named: bool) -> list[Any]:
    """With the cells in the order of `names`. Empty if there are many, or a column is amiss."""
    if type(X) is np.ndarray:
        fits = X.ndim == 2 and len(X) <= MAX_ROWS and X.shape[1] == len(names)
        return X.tolist() if fits and X.dtype.kind in "iuf" else []
    of_polars = isinstance(X, pl.DataFrame)
    if not (named and (of_polars or nw.dependencies.is_pandas_dataframe(X)) and len(X) <= MAX_ROWS):
        return []
    places = {name: j for j, name in enumerate(X.columns)}
    if len(places) < X.shape[1] or not places.keys() >= {*names}:
        return []
    rows = X.rows() if of_polars else X.to_numpy(dtype=object).tolist()
    return [[row[places[name]] for name in names] for row in rows]


def _values(cell: Any, column: Column, form: ColumnFormat) -> list[Any] | None:
    blank = type(cell) is not str and is_missing(cell)
    if isinstance(column, NumberColumn):
        if blank:
            return [np.nan]
        exact = type(cell) is float or (type(cell) is int and abs(cell) < 2**53)
        plain = exact and "missing" not in form and not may_be_code(cell)
        return [cell] if plain else None
    if isinstance(column, CategoryColumn):
        if blank or column == UNUSED:
            return [column.codes.get("", len(column.levels))]
        return [column.codes[cell]] if type(cell) is str and cell in column.codes else None
    if not isinstance(column, DateColumn) or not (blank or isinstance(cell, date)):
        return None
    if blank:
        return [np.nan] * 4
    whole_day = form.get("whole_days") or not isinstance(cell, datetime)
    moment = datetime.combine(cell, time() if whole_day else cell.time())
    days = (moment - _EPOCH).total_seconds() / 86_400
    return None if moment.microsecond else [days, moment.month, moment.isoweekday(), moment.hour]
