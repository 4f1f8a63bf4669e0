"""Typed columns that hold more than one plain value to a cell, as plain columns."""

import json
import re
from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from halfknown.features.names import unique_names

_OFFSET = re.compile(r"(?:UTC)?([-+])(\d\d):?(\d\d)")
_PERIODS = {"Y": ("y", "%Y"), "Q": ("q", "%YQ%q"), "M": ("mo", "%Y-%m"), "D": ("d", "%F")}


def flattened(frame: pl.DataFrame) -> dict[str, pl.Series]:
    flat = [pair for cells in frame for pair in plain_columns(cells.name, cells.alias(""))]
    return dict(zip(unique_names(name for name, _ in flat), (c for _, c in flat), strict=True))


def plain_columns(name: str, cells: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    """Each field of a record, and each place of a vector, is a column. Other lists become JSON."""
    if isinstance(cells.dtype, pl.BaseExtension):
        cells = _stored(cells.ext.storage(), cells.dtype)
    kind = cells.dtype
    if isinstance(kind, pl.List) and kind.inner.is_numeric():
        widths = cells.list.len().drop_nulls().unique()
        if len(widths) == 1 and widths[0] > kind.inner.is_integer():  # [7] is a list of one tag
            cells = cells.list.to_array(widths[0])
    if cells.dtype == pl.Array:
        cells = cells.arr.to_struct()
    if cells.dtype == pl.Struct:
        for part in cells.struct.unnest():
            yield from plain_columns(f"{name}.{part.name}", part.alias(""))
    elif cells.dtype.is_nested():
        items = ([*v.items()] if isinstance(v, dict) else v for v in cells.to_list())
        lists = [
            None if v is None else json.dumps(v, default=str, ensure_ascii=False) for v in items
        ]
        yield name, pl.Series(lists, dtype=pl.String)
    elif cells.dtype == pl.Binary:
        try:
            yield name, cells.cast(pl.String)
        except pl.exceptions.PolarsError:
            yield name, cells.bin.encode("hex")
    else:
        yield name, _local(cells)


def _stored(cells: pl.Series, kind: pl.BaseExtension) -> pl.Series:
    """pandas stores a period as its number since 1970. It is spelt here as pandas spells it."""
    if kind.ext_name() == "pandas.period":
        frequency = json.loads(str(kind.ext_metadata()))["freq"].removesuffix("-DEC")
        if frequency in _PERIODS:
            unit, spelling = _PERIODS[frequency]
            start = pl.date(1970, 1, 1).dt.offset_by(pl.lit(cells.cast(pl.String)) + unit)
            return pl.select(start.dt.to_string(spelling)).to_series().alias("")
    return cells


def _local(cells: pl.Series) -> pl.Series:
    """polars can do nothing with a time zone that is a fixed offset, such as +05:30."""
    kind = cells.dtype
    if isinstance(kind, pl.Datetime) and (offset := _OFFSET.fullmatch(kind.time_zone or "")):
        shift = int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return cells.to_physical().cast(pl.Datetime(kind.time_unit)) + shift
    return cells
