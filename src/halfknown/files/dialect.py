"""Splitting text into rows of cells, and finding the separator that does so best."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from halfknown.files.cells import Request
from halfknown.files.header import TOP_ROWS
from halfknown.files.limits import LONGEST_CELL, cell_too_long
from halfknown.files.names import count_matches
from halfknown.problem.errors import InputError

_SEPARATORS = "\t;|,"  # Of two that fit, the earlier is the less likely to stand inside a cell.
SEP_LINE = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(\r\n|\r|\n)', re.IGNORECASE)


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
