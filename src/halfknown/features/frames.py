"""Any frame or array as polars columns, so that the rest is written once."""

from collections import Counter
from collections.abc import Container
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.utils import check_array

from halfknown.core.errors import InputError, listing
from halfknown.core.targets import is_missing
from halfknown.features.cells import text_of
from halfknown.features.nested import plain_columns


def is_frame(X: Any) -> bool:
    return nw.dependencies.is_into_dataframe(X) or isinstance(X, pl.LazyFrame)


def frame_columns(
    X: Any, wanted: Container[str] | None = None, source: str = "X"
) -> dict[str, pl.Series]:
    try:
        frame = nw.from_native(X.collect() if isinstance(X, pl.LazyFrame) else X, eager_only=True)
        names = [str(name) for name in frame.columns]
    except nw.exceptions.DuplicateError:
        repeated = [name for name, count in Counter(X.columns).items() if count > 1]
        raise InputError(
            f"{source} has several columns named {listing(repeated)}; rename them."
        ) from None
    if not all(frame.shape):
        raise InputError(f"{source} is empty, with shape {frame.shape}; give it rows and columns.")
    columns: dict[str, pl.Series] = {}
    for name, series in zip(names, frame.iter_columns(), strict=True):
        is_wanted = wanted is None or name in wanted
        # A model that knows a nested column by its own name has learnt from the cells' text.
        nested = None if wanted is not None and is_wanted else _nested(series)
        if nested is not None:
            parts = plain_columns(name, nested.alias(""))
            columns |= {n: _without_nan(c) for n, c in parts if wanted is None or n in wanted}
        elif is_wanted:
            columns[name] = _from_series(series).alias("")
    return columns


def _nested(series: "nw.Series[Any]") -> pl.Series | None:
    """Vectors, and whatever else a Parquet file would hold as several columns or as JSON."""
    native = series.to_native()
    if isinstance(native, pl.Series):
        odd = native.dtype == pl.Binary or isinstance(native.dtype, pl.BaseExtension)
        return native if odd or native.dtype.is_nested() else None
    if not (series.dtype == nw.Object or series.dtype.is_nested()):
        return None
    first = next(iter(series.drop_nulls().head(1).to_list()), None)
    if not isinstance(first, np.ndarray | list | tuple) or len(first) < 2:
        return None
    with suppress(TypeError, ValueError, pl.exceptions.PolarsError):
        rows = [np.asarray(v) if np.ndim(v) else None for v in series.to_list()]
        if all(v is None or v.dtype.kind in "iuf" for v in rows):
            vectors = [None if v is None else v.astype(float).ravel().tolist() for v in rows]
            return pl.Series(vectors, dtype=pl.List(pl.Float64))
    return None


def _without_nan(cells: pl.Series) -> pl.Series:
    return cells.fill_nan(None) if cells.dtype.is_float() else cells


def array_columns(X: Any) -> dict[str, pl.Series]:
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.asarray(X, dtype=object)  # or NumPy would turn the numbers and NaNs into text
    array = check_array(X, dtype=None, ensure_all_finite=False)
    return {str(j): _from_array(column) for j, column in enumerate(array.T)}


def one_column(values: Any, name: str) -> pl.Series:
    """A series, an array or a list."""
    if nw.dependencies.is_into_series(values):
        return _from_series(nw.from_native(values, series_only=True)).alias("")
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim != 1:
        raise InputError(f"{name} is not one-dimensional; give one value for each row.")
    return _from_array(array)


def _from_series(series: "nw.Series[Any]") -> pl.Series:
    native = series.to_native()
    kind = getattr(native, "dtype", None)
    if isinstance(kind, np.dtype) and kind.kind in "iuf":
        return _from_array(native.to_numpy())  # pandas' plain numbers, at a tenth of the cost
    series, dtype = series.alias("cells"), series.dtype
    if isinstance(native, pl.Series) and not (dtype.is_nested() or dtype in (nw.Object, nw.Binary)):
        return _without_nan(native.alias(""))
    if dtype == nw.Datetime:
        return _from_array(series.dt.replace_time_zone(None).to_numpy())
    if dtype == nw.Duration:
        return _from_array(series.to_numpy())
    if dtype.is_numeric() and not series.null_count():
        return _from_array(series.to_numpy())
    if dtype == nw.String and getattr(kind, "storage", None) == "pyarrow":  # pandas' usual text
        return pl.Series(native).alias("")
    values = series.to_list()
    if set(map(type, values)) == {str}:  # the usual case, and many times quicker
        cells = pl.Series(values)
    else:
        cells = _from_array(np.fromiter(values, dtype=object, count=len(values)))
    if dtype not in (nw.Categorical, nw.Enum):
        return cells
    # Stored models know the categories True and False as 1 and 0.
    return text_of(cells.cast(pl.Int8) if cells.dtype == pl.Boolean else cells).cast(pl.Categorical)


def _from_array(values: NDArray[Any]) -> pl.Series:
    if values.dtype.kind in "biu":
        return pl.Series(values)
    if values.dtype.kind == "f":
        return pl.Series(values.astype(np.float64), nan_to_null=True)
    if values.dtype.kind in "mM":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
    cells = [None if is_missing(cell) else cell for cell in values.tolist()]
    present = [cell for cell in cells if cell is not None]
    # Neither becomes a float, as the column may hold labels, or ids too long for one.
    if present and all(isinstance(cell, bool | np.bool_) for cell in present):
        return pl.Series([None if c is None else bool(c) for c in cells])
    if present and all(isinstance(cell, Integral) for cell in present):
        digits = pl.Series([None if c is None else str(int(c)) for c in cells])
        whole = digits.cast(pl.Int64, strict=False)
        return whole if whole.count() == len(present) else digits
    if all(isinstance(cell, Real | Decimal | np.bool_) for cell in present):
        return pl.Series([None if c is None else float(c) for c in cells], dtype=pl.Float64)
    if all(isinstance(cell, timedelta) for cell in present):
        return pl.Series(np.array(cells, dtype="m8[us]"))
    if all(isinstance(cell, date) for cell in present):
        naive = [c.replace(tzinfo=None) if isinstance(c, datetime) else c for c in cells]
        return pl.Series(np.array(naive, dtype="M8[us]"))
    return pl.Series([_spelled(cell) for cell in cells], dtype=pl.String)


def _spelled(cell: Any) -> str | None:
    if isinstance(cell, Real) and float(cell).is_integer():
        return str(int(cell if isinstance(cell, Integral) else float(cell)))
    return None if cell is None else str(cell)
