"""CSV and its relatives.

Python's csv module reads small and irregular files, as it is the more forgiving. Polars reads the
rest, once their top has shown where the data begins.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

import polars as pl

from halfknown.core.errors import InputError, arg, warn
from halfknown.features.cells import Table, text_of
from halfknown.features.names import count_matches
from halfknown.tables.formats.bare_quotes import has_bare_quotes, with_proper_quotes
from halfknown.tables.formats.body import data_rows, table_of
from halfknown.tables.formats.header import TOP_ROWS, Header, find_header
from halfknown.tables.formats.options import Request
from halfknown.tables.formats.source import LONGEST_CELL, cell_too_long, check_shape, no_table

SMALL = 1 << 21  # bytes
_PLAIN_NUMBER = re.compile(r"(-?\d+(\.\d+)?([eE][-+]?\d+)?)?")
_SURE_POINT = re.compile(r"\.(\d{1,2}|\d{4,})$|^-?0\.")
_FEW_COLUMNS = 30  # too few for empty lines to add up to a table beyond the limits
_SEPARATORS = "\t;|,"  # Of two that fit, the earlier is the less likely to stand inside a cell.
SEP_LINE = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(\r\n|\r|\n)', re.IGNORECASE)


def read_delimited(data: bytes, request: Request, encoding: str) -> Table:
    data, separator = with_separator(data, request)
    if has_bare_quotes([data], separator):
        data = with_proper_quotes(data, separator)
    body, kept, header = split_cells(data, separator, request)
    about = {"format": "text", "encoding": encoding, "separator": separator}
    return table_of(body, kept, header, request, about)


def with_separator(data: bytes, request: Request) -> tuple[bytes, str]:
    """The text, less any first line that only declares the separator, and that separator."""
    separator = request.options.separator
    if declared := SEP_LINE.match(data):
        data, separator = data[declared.end() :], separator or declared[1].decode()
    separator = separator or find_separator(data[:SMALL].decode(errors="ignore"), request)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(
            f"{separator!r} cannot separate cells; give {arg('separator')} one character."
        )
    return data, separator


def split_cells(
    data: bytes, separator: str, request: Request, above: Header | None = None
) -> tuple[list[pl.Series], pl.Series, Header]:
    """The columns below the header, which of their rows are data, and the header.

    `above` is for text from further down a file: its header, with all earlier rows in `n_above`.
    """
    sample = data[:SMALL].decode(errors="ignore")
    n_before = above.n_above if above else 0
    n_top = TOP_ROWS + (request.options.header_row or 0)
    rows = top_rows(sample, separator, n_top)
    check_shape(request.source, 0, max(map(len, rows), default=0), len(data))
    large = len(data) > SMALL and len(rows) > 2
    rows = rows[:-1] if large else all_rows(data.decode(), separator, request.source, n_before)
    if not above and _is_prose(rows[:n_top], request):
        raise no_table(request.source, "it holds running text, without a header")
    header = above or find_header(rows[:n_top], request)
    own = replace(header, n_above=header.n_above - n_before)
    body = _quickly(data, sample, separator, rows, own, request) if large else None
    widths = None
    if body is None:
        rows = all_rows(data.decode(), separator, request.source, n_before) if large else rows
        rows = rows[own.n_above :]
        widths = pl.Series([len(row) for row in rows], dtype=pl.Int64)
        check_shape(request.source, len(rows), max(map(len, [header.cells, *rows])), len(data))
        columns = zip_longest(header.cells, *rows)
        body = [pl.Series([c or None for c in cells[1:]], dtype=pl.String) for cells in columns]
    body = body or [pl.Series(dtype=pl.String)]
    kept = data_rows(body, header, request)
    if header.cells:
        header = _fitted(header, body, kept, separator, request.source, settled=bool(above))
        n_named = max((j + 1 for j, name in enumerate(header.cells) if name), default=0)
        if widths is not None and len(short := ((widths < n_named) & kept).arg_true()):
            _note_short(f"Row {short[0] + header.n_above + 1}", request.source)
        # Polars fills short lines up unasked, but the separators can be counted.
        unsure = widths is None and body[n_named - 1].has_nulls()
        if unsure and data.count(separator.encode()) < (kept.sum() + (not above)) * (n_named - 1):
            _note_short("Some row", request.source)
    return body, kept, header


def _is_prose(top: list[list[str]], request: Request) -> bool:
    """Lines of many words, cut into ever different numbers of cells, and no name among them."""
    rows, options = [row for row in top if row], request.options
    if len(rows) < 10 or options.separator or options.header_row is not None:
        return False
    [(_, n_alike)] = Counter(map(len, rows)).most_common(1)
    words = sorted(" ".join(row).count(" ") / len(row) for row in rows)[len(rows) // 2]
    named = any(count_matches(rows, request.expected))
    return (
        n_alike < 0.7 * len(rows)
        and words >= 4
        and not named
        and len(rows[0]) < max(map(len, rows))
    )


def _quickly(
    data: bytes,
    sample: str,
    separator: str,
    rows: list[list[str]],
    header: Header,
    request: Request,
) -> list[pl.Series] | None:
    """None where polars fails, or would read the file otherwise than the csv module does."""
    odd = f'{separator} "' in sample or sample.rstrip("\r").count("\r") != sample.count("\r\n")
    if odd or separator == " " or not separator.isascii():
        return None
    top = list(zip_longest(header.cells, *rows[header.n_above :], fillvalue=""))
    if len(top) > _FEW_COLUMNS:
        check_shape(request.source, data.count(b"\n"), len(top), len(data))
    above = split(sample, separator)
    list(islice(above, header.n_above))
    verbatim = count_matches(([name] for name, *_ in top), request.verbatim)
    as_numbers = [
        all(map(_PLAIN_NUMBER.fullmatch, cells))
        and any(map(_SURE_POINT.search, cells))
        and not wanted
        for (_, *cells), wanted in zip(top, verbatim, strict=True)
    ]
    for numeric in (as_numbers, [False] * len(top))[: 1 + any(as_numbers)]:
        schema = {str(j): pl.Float64 if number else pl.String for j, number in enumerate(numeric)}
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                skip_lines=above.line_num,
                schema=schema,
            ).get_columns()
        except pl.exceptions.PolarsError:
            continue
    return None


def _fitted(
    header: Header,
    body: list[pl.Series],
    kept: pl.Series,
    separator: str,
    source: str,
    *,
    settled: bool,
) -> Header:
    """Cells beyond the header mean that a stray separator has shifted the row."""
    for cells in body[len(header.cells) :]:
        beyond = text_of(cells).is_not_null() & kept
        if not beyond.any():
            continue
        one_short = not settled and len(body) == len(header.cells) + 1 > 2 and separator in "\t "
        if one_short and 2 * beyond.sum() > kept.sum() and body[0].filter(kept).is_unique().all():
            warn(
                "short_header",
                f"The header of {source} is one name short, so rows were taken to begin with one.",
            )
            return replace(header, cells=["", *header.cells])
        raise InputError(
            f"Row {beyond.arg_true()[0] + header.n_above + 1} of {source} has more cells than "
            f"the header; put quotes around any cell that holds {separator!r}, or give "
            f"{arg('separator')} or {arg('header_row')}."
        )
    return header


def _note_short(row: str, source: str) -> None:
    warn(
        "short_rows",
        f"{row} of {source} has fewer cells than the header, and the last columns of such rows "
        "were taken as empty; check that no line is broken or cut short.",
    )


def split(text: str, separator: str, **settings: Any) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **settings)


def top_rows(text: str, separator: str, most: int = TOP_ROWS) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(split(text, separator), most))
    return rows


def find_separator(sample: str, request: Request) -> str:
    """The one that brings out the expected names, and gives the most rows one width."""

    def fit(separator: str) -> tuple[int, int, int]:
        rows = [row for row in top_rows(sample, separator) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = widths.most_common(1)[0] if widths else (1, 0)
        named = max(count_matches(rows, request.expected), default=0)
        return named, count - len(rows) if count else -TOP_ROWS - 1, width

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=lambda separator: fits[separator][:2])
    if fits[best][2] > 1:
        return best
    named, misfits, width = fit(" ")
    return " " if named > fits[best][0] or (width > 2 and not misfits) else ","


def all_rows(text: str, separator: str, source: str, n_above: int = 0) -> list[list[str]]:
    """Forgives a stray quote, unless it would swallow the lines that follow it."""
    rows: list[list[str]] = []
    try:
        rows.extend(split(text, separator, strict=True))
    except csv.Error as error:
        place = f"row {n_above + len(rows) + 1}"
        if "field limit" in str(error):
            raise cell_too_long(source, place) from None
    else:
        return rows
    with suppress(csv.Error):
        rows = list(split(text, separator))
        if not any(separator in cell and "\n" in cell for row in rows for cell in row):
            return rows
    with suppress(csv.Error):
        rows = list(split(text, separator, quoting=csv.QUOTE_NONE))
        if len({len(row) for row in rows if row}) == 1 and text.count('"') < len(rows):
            return rows
    raise InputError(f'{source} has an unclosed quote in {place}; close it, or write it as "".')
