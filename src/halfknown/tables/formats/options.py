"""What the user says about a file, in place of the reader's guesses."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, Self, get_args

from halfknown.core.errors import InputError, arg, check_choice
from halfknown.features.formats import ColumnType, DateOrder, checked_types

Medium = Literal["image", "text"]
ScoreFormat = Literal["csv", "parquet", "xlsx"]
ColumnNames = str | Sequence[str] | None

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}
_DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


@dataclass(frozen=True)
class FileOptions:
    """Whatever is None is guessed."""

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None  # from 1, as a spreadsheet counts; 0 if there is none
    footer_rows: int | None = None
    decimal: str | None = None
    date_order: DateOrder | None = None
    missing: Sequence[str] = ()
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    embed: Sequence[str] = ()
    embedding_model: str | None = None


@dataclass(frozen=True)
class Request:
    """A file to be read, and what is known of it beforehand."""

    source: str  # as messages name it
    options: FileOptions
    expected: Collection[str] = ()  # names that tell the header, the separator and the sheet
    verbatim: Collection[str] = ()  # columns whose text is wanted even if they hold numbers
    only_sheet: bool = False  # refuse a workbook in which several sheets have the expected names

    def with_text_of(self, columns: Iterable[str]) -> Self:
        return replace(self, verbatim=[*self.verbatim, *columns])


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """`FileOptions` as the user writes them, in the keywords of every job.

    Parameters
    ----------
    keep : str or list of str, optional
        Columns to copy to the scores. They are still learnt from, unless they are also ignored.
    ignore : str or list of str, optional
        Columns not to learn from.
    type : dict, optional
        From a column's name to "number", "date", "category" or "text", in place of the type that
        its cells suggest.
    sheet : str or int, optional
        The sheet of a workbook, by its name or its number from 1.
    separator : str, optional
        What stands between the cells of a text file, such as ";" or "tab".
    encoding : str, optional
        Of a text file, such as "utf-8" or "cp1252".
    header_row : int, optional
        The row of column names, counted from 1 as a spreadsheet does. 0 if there is none.
    footer_rows : int, optional
        How many rows at the end of a file are totals or notes.
    decimal : {"point", "comma"}, optional
        The decimal mark of numbers that are written as text.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in dates that are written as text.
    missing : value or list of values, optional
        Codes that stand for a missing value in any column that is learnt from, such as 999.
    embed : str or list of str, optional
        Text columns to read with a pretrained model too. It needs the `embeddings` extra.
    embedding_model : str or path, optional
        That model, or the one for a folder: its name on the Hugging Face hub, or its folder.
    """

    keep: ColumnNames = None
    ignore: ColumnNames = None
    type: Mapping[str, ColumnType] | None = None
    sheet: str | int | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    footer_rows: int | None = None
    decimal: str | None = None
    date_order: DateOrder | None = None
    missing: Any = None
    embed: ColumnNames = None
    embedding_model: str | Path | None = None

    def file_options(self) -> FileOptions:
        if self.decimal is not None:
            check_choice(arg("decimal"), self.decimal, _DECIMAL_MARKS)
        if self.date_order is not None:
            check_choice(arg("date_order"), self.date_order, get_args(DateOrder))
        types = checked_types(arg("type"), self.type)
        return FileOptions(
            sheet=None if self.sheet is None else str(self.sheet),
            separator=self.separator and _SEPARATORS.get(self.separator.lower(), self.separator),
            encoding=self.encoding,
            header_row=_row_count("header_row", self.header_row),
            footer_rows=_row_count("footer_rows", self.footer_rows),
            decimal=self.decimal and _DECIMAL_MARKS[self.decimal],
            date_order=self.date_order,
            missing=[code.strip() for code in _names(self.missing)],
            types={str(name): kind for name, kind in types.items()},
            ignore=_names(self.ignore),
            keep=_names(self.keep),
            embed=_names(self.embed),
            embedding_model=None if self.embedding_model is None else str(self.embedding_model),
        )


def _row_count(setting: str, count: Any) -> int | None:
    if count is None:
        return None
    if not isinstance(count, Integral) or int(count) < 0:
        raise InputError(f"{arg(setting)} is {count!r}; give a whole number, 0 or more.")
    return int(count)


def _names(given: Any) -> list[str]:
    if given is None:
        return []
    return [str(name) for name in ([given] if isinstance(given, str | Real) else given)]
