"""Choosing the columns to learn from. Constant ones teach nothing, and ids give the label away.

Each filter takes one column as it stands in each table, and says why to set it aside.
"""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from halfknown.core.errors import Issue, arg, listing
from halfknown.features.cells import Table, text_of
from halfknown.features.columns import TextColumn
from halfknown.features.formats import ColumnFormat, ColumnType, Formats
from halfknown.features.inference import infer_type
from halfknown.features.parsing import Columns, Notation, parse_tables

_LONGEST_CHANCE_RUN = 10
_ENOUGH_TO_TELL, _ENOUGH_TO_BE_DENSE = 20, 50  # rows
_NEARLY_ALL, _COUNTING = 0.95, 0.8
_LONG_COUNT = 100  # unlike the hours of a day, the weeks of a year, or ages
_IN_ONE_FILE = "has values in only one of the two files"
FIRST_ROWS = 100_000
_NUMBER_LIKE = r"^[-+(]?[$€£]?\s?\d[\d.,'\s]*[$€£%)]?$"
_DATE_LIKE = (
    r"^(\d{1,4}[-/. ]{1,2}(\d\d?|\p{L}{3,9})|\p{L}{3,9} \d\d?)[-/., ]{1,2}\d{2,4}([T ].{0,20})?$"
)
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|no|nr|number|#)\.?$|^id[\W_])|[a-z](Id|ID)$")


@dataclass(frozen=True)
class Selection:
    columns: list[Columns]  # of each table, parsed. The identifiers are among them
    formats: Formats  # of those to learn from
    set_aside: dict[str, str]  # the reasons, as in "it ..."
    identifiers: list[str]  # those of them that name or number the rows
    issues: list[Issue]  # from parsing


def select_columns(
    tables: Sequence[Table],
    types: Mapping[str, ColumnType | None],
    notation: Notation,
    tops: Sequence[Table] = (),
    *,
    lenient: bool = False,
) -> Selection:
    """Parse the columns in `types`, and filter them. One whose type is given is no identifier.

    If the tables are samples, `tops` has their first rows, in which a row number shows as one.
    """
    # Before they get a type, so that nobody is asked about a date that never varies.
    cells = {name: [t.columns.get(name, pl.Series()) for t in tables] for name in types}
    aside = {name: why for name in types if (why := _is_blank_or_constant(cells[name]))}
    types = {name: given for name, given in types.items() if name not in aside}
    parsed, formats, issues = parse_tables(tables, types, notation, lenient=lenient)
    identifiers = []
    for name, given in types.items():
        column, form = [columns[name] for columns in parsed], formats[name]
        why = _is_blank_or_constant(column)
        if why is None and given is None:
            why = _names_rows(name, [_first_rows(top, name, form) for top in tops] or column)
            identifiers += [name] if why else []
            why = why or _tells_files_apart(column)
        if why is not None:
            aside[name] = why
            del formats[name]
        elif given is None and form["type"] == "text" and not _is_free_text(pl.concat(column)):
            form["type"] = "category"
            issues += _misread_category(name, pl.concat(column).drop_nulls())
    return Selection(parsed, formats, aside, identifiers, issues)


def set_aside_issues(reasons: Mapping[str, str], identifiers: Container[str]) -> Iterator[Issue]:
    for reason in dict.fromkeys(reasons.values()):
        names = [name for name, why in reasons.items() if why == reason]
        subject = "Each of the columns" if names[1:] else "Column"
        cure = ""
        if names[0] in identifiers:
            cure = f"; to use it anyway, give its type with {arg('type')}"
        elif reason == _IN_ONE_FILE:
            cure = f"; if the other calls it otherwise, give {arg('pair')}"
        message = f"{subject} {listing(names)} {reason}, so it was not learnt from{cure}."
        yield Issue("column_set_aside", message, *names)


def _first_rows(top: Table, name: str, form: ColumnFormat) -> pl.Series:
    if form["type"] in ("number", "date"):
        return infer_type(name, top.columns[name], form["type"]).values
    return text_of(top.columns[name])


def _misread_category(name: str, text: pl.Series) -> Iterator[Issue]:
    """Too many odd cells make categories of what was meant as numbers or dates."""
    if _mostly(text, _DATE_LIKE):
        yield Issue(
            "looks_like_dates",
            f"Column {name!r} looks like dates, such as {text[0]!r}, but was read as categories; "
            "write them all like 2024-12-31.",
            name,
        )
    elif _mostly(text, _NUMBER_LIKE):
        for odd in text.filter(text.cast(pl.Float64, strict=False).is_null()).head(1):
            yield Issue(
                "looks_like_numbers",
                f"Column {name!r} looks numeric but was read as categories because of values such "
                f"as {odd!r}; write plain numbers like 1234.5 and leave gaps empty.",
                name,
            )


def _mostly(text: pl.Series, pattern: str) -> bool:
    return bool(text.str.contains(pattern).sum() > 0.8 * len(text))


def _is_blank_or_constant(column: Sequence[pl.Series]) -> str | None:
    filled = [bool(cells.count()) for cells in column]
    if not any(filled):
        return "is empty"
    if not all(filled):
        return _IN_ONE_FILE
    if all(cells.head(100).n_unique() == 1 == cells.n_unique() for cells in column):
        return "has one value throughout" if len(column) == 1 else "has one value in each file"
    return None


def _names_rows(name: str, column: Sequence[pl.Series]) -> str | None:
    """Such a column gives the label away whenever the file is sorted by it."""
    for cells in (cells.head(FIRST_ROWS) for cells in column):
        if cells.dtype.is_float() and _numbers_rows(name, cells):
            return "only numbers the rows"
    cells = max(column, key=len).head(FIRST_ROWS).drop_nulls()
    if cells.dtype != pl.String or len(cells) < _ENOUGH_TO_TELL:
        return None
    if cells.n_unique() >= _NEARLY_ALL * len(cells) and not _is_free_text(cells):
        return f"has a different value, such as {cells[0]!r}, in nearly every row"
    return None


def _tells_files_apart(column: Sequence[pl.Series]) -> str | None:
    """As with yes and no in one file, and 1 and 0 in the other."""
    if len(column) == 1 or column[0].dtype != pl.String:
        return None
    one, other = (set(cells.drop_nulls().unique()) for cells in column)
    few = all(4 * len(values) <= len(c) for values, c in zip((one, other), column, strict=True))
    if few and one and other and one.isdisjoint(other):
        return f"shares no value between the two files ({min(one)!r} against {min(other)!r})"
    return None


def _is_free_text(cells: pl.Series) -> bool:
    text = cells.drop_nulls()
    return bool(len(text)) and TextColumn.suits(text) and not _mostly(text, _DATE_LIKE)


def _numbers_rows(name: str, cells: pl.Series) -> bool:
    numbers, n_rows = cells.to_numpy(), len(cells)
    if n_rows <= _LONGEST_CHANCE_RUN or (numbers != np.floor(numbers)).any():
        return False
    steps = np.diff(numbers)
    # It may start again, as where tables were joined, and skip the rows that were deleted.
    counts = (
        max(np.mean(steps == 1), np.mean(steps == -1)) >= _COUNTING
        and np.ptp(numbers) >= _LONG_COUNT
    )
    if counts or (steps == 1).all() or (n_rows >= _ENOUGH_TO_BE_DENSE and (steps != 1).sum() == 1):
        return True
    if n_rows < _ENOUGH_TO_TELL or cells.n_unique() < n_rows:
        return False
    dense = n_rows >= _ENOUGH_TO_BE_DENSE and numbers.max() - numbers.min() < 2 * n_rows
    return dense or bool(_ID_NAME.search(name))
