"""Reading a table from a delimited text file."""

import csv
import gzip
import io
import zlib
from collections import Counter
from pathlib import Path

import polars as pl

from halfknown.problem.errors import InputError, listing, suggestion

_SEPARATORS = ",;\t|"
_SAMPLE = 100_000


def read_table(path: Path) -> pl.DataFrame:
    """Every cell as trimmed text, or null. A line with no cell filled in is not a row."""
    text = _read_text(path).lstrip("\n")
    if not text.strip():
        raise InputError(f"{path} is empty; give a CSV file with a header line and rows of data.")
    separator = _separator(text[:_SAMPLE])
    try:
        cells = pl.read_csv(
            text.encode(), separator=separator, has_header=False, infer_schema=False
        )
    except pl.exceptions.PolarsError:
        raise InputError(
            f"{path} has lines with more cells than its first, or an unclosed quote; "
            "save it as CSV with the header on the first line."
        ) from None
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))
    if cells.height < 2:
        raise InputError(f"{path} has no rows of data; give a header line with rows below it.")
    cells = cells.select(column for column in cells if column.null_count() < cells.height)
    names = [name or f"column {j + 1}" for j, name in enumerate(cells.row(0))]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path} has several columns named {listing(repeated)}; rename them.")
    return cells.slice(1).rename(dict(zip(cells.columns, names, strict=True)))


def column_named(table: pl.DataFrame, name: str, flag: str) -> pl.Series:
    if name not in table.columns:
        raise InputError(
            f"There is no column {name!r} for {flag}; {suggestion(name, table.columns)}"
        )
    return table.get_column(name)


def _read_text(path: Path) -> str:
    try:
        raw = path.read_bytes()
        if raw.startswith(b"\x1f\x8b"):
            raw = gzip.decompress(raw)
        encoding = "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        return io.TextIOWrapper(io.BytesIO(raw), encoding).read()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path} ({reason}); give the path of a CSV file.") from None


def _separator(sample: str) -> str:
    """The one under which most lines have as many cells as the first, and more than one."""

    def fit(separator: str) -> tuple[int, int]:
        widths = [len(row) for row in csv.reader(io.StringIO(sample), delimiter=separator)]
        return (widths.count(widths[0]) if widths[0] > 1 else 0), widths[0]

    return max(_SEPARATORS, key=fit)
