"""A table of cells as its source has them, their text, and the words for a missing value."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from halfknown.core.arrays import Ints, Mask, Matrix
from halfknown.features.formats import Formats

_ERRORS = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!"]
_NULLS = ["NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "<NA>", r"\N"]
MISSING_IN_TEXT = [*_NULLS, *_ERRORS]
MISSING_WORDS = sorted(
    {word.lower() for word in MISSING_IN_TEXT}
    | {"n.a.", "n.a", "n/d", "n.d.", "k.a.", "nat", "none", "nil", "missing", "unknown"}
    | {"(blank)", "(null)", "?", ".", "..", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
)
PADDING = " \t\r\n\v\f\x1a\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
_TWO_WAY = r"^-?[1-9]\d{0,2}\.\d{3}$"
_FIGURE = re.compile(r"\W{0,3}\d[\d\W]*([eET][\d\W]+Z?)?")


@dataclass(frozen=True)
class Content:
    """Features that need no parsing: an svmlight file's matrix, or a folder's embedded files."""

    features: pl.DataFrame | Matrix
    formats: Formats
    checksums: pl.Series | None = None  # of the files
    # From a row's number to a JPEG thumbnail of its image, or to the start of its text.
    preview: Callable[[int], bytes | str] | None = None
    skipped: list[dict[str, str]] | None = None


@dataclass(frozen=True)
class Table:
    """Cells as their source has them. Each series is nameless: polars takes ^a$ for a pattern."""

    source: str  # as messages name it
    columns: dict[str, pl.Series]
    about: dict[str, Any]  # the format, and each guess about the file as a whole
    repeated: Collection[str] = ()  # names that the header has more than once
    content: Content | None = None
    row_indices: Ints | None = None  # if these are only some rows of the source, their numbers

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def row_numbers(self) -> Ints:
        return np.arange(len(self)) if self.row_indices is None else self.row_indices

    def filter(self, rows: Mask) -> Self:
        columns = {name: cells.filter(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, row_indices=self.row_numbers[rows])

    def place(self, column: str, row: int | None = None) -> str:
        """For a message."""
        at = "" if row is None else f", row {self.row_numbers[row]} (counting from 0),"
        return f"column {column!r} of {self.source}{at}"


def text_of(cells: pl.Series) -> pl.Series:
    """Trimmed, and null where blank. Whole numbers and whole days have nothing appended."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    if cells.dtype == pl.Duration:
        return text_of(cells.dt.total_microseconds() / 1e6)
    text = cells.cast(pl.String).str.strip_chars(PADDING)
    if text.head(100).str.starts_with('="').any():  # how exports keep a spreadsheet off their ids
        text = text.str.replace(r'^="([^"]*)"$', "${1}")
    blank = text == ""
    return text.set(blank, None) if blank.any() else text


def as_typed(text: pl.Series) -> pl.Series:
    """The same for texts that differ only in case, accents, spacing or punctuation."""
    return text.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}]+", "")


def without_gaps(text: pl.Series) -> pl.Series:
    """For columns of numbers or dates, where words such as NA can only mean a missing value."""
    return text.set(text.str.to_lowercase().is_in(MISSING_WORDS).fill_null(False), None)


def with_true_numbers(text: pl.Series, numbers: pl.Series, *, as_text: bool = False) -> pl.Series:
    """A column of a format that tells numbers from text. Its 1.234 is never a thousand."""
    if not as_text and numbers.count() and numbers.count() == text.count():
        return numbers
    return text_of(numbers).str.replace(_TWO_WAY, "${0}0").fill_null(text)


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any spelling."""
    return len(cell) < 40 and bool(_FIGURE.fullmatch(cell))


def is_word(cell: str) -> bool:
    return bool(cell) and not is_figure(cell) and cell.lower() not in MISSING_WORDS
