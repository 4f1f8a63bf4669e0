"""What the user says about a file, in place of the reader's guesses."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, cast, get_args

from halfknown.core.errors import InputError, arg, check_choice, suggestion
from halfknown.features.formats import ColumnType, DateOrder, checked_types

Medium = Literal["image", "text"]
ScoreFormat = Literal["csv", "parquet", "xlsx"]
Function = TypeVar("Function", bound=Callable[..., Any])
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


def file_options(
    *,
    keep: ColumnNames = None,
    ignore: ColumnNames = None,
    type: Mapping[str, ColumnType] | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    footer_rows: int | None = None,
    decimal: str | None = None,
    date_order: DateOrder | None = None,
    missing: Any = None,
    embed: ColumnNames = None,
    embedding_model: str | Path | None = None,
) -> FileOptions:
    """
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
    for name, count in {"header_row": header_row, "footer_rows": footer_rows}.items():
        if count is not None and not (isinstance(count, Integral) and count >= 0):
            raise InputError(f"{arg(name)} is {count!r}; give a whole number, 0 or more.")
    if decimal is not None:
        check_choice(arg("decimal"), decimal, _DECIMAL_MARKS)
    if date_order is not None:
        check_choice(arg("date_order"), date_order, get_args(DateOrder))
    return FileOptions(
        sheet=None if sheet is None else str(sheet),
        separator=separator and _SEPARATORS.get(separator.lower(), separator),
        encoding=encoding,
        header_row=None if header_row is None else int(header_row),
        footer_rows=None if footer_rows is None else int(footer_rows),
        decimal=decimal and _DECIMAL_MARKS[decimal],
        date_order=date_order,
        missing=[code.strip() for code in _names(missing)],
        types={str(name): kind for name, kind in checked_types(arg("type"), type).items()},
        ignore=_names(ignore),
        keep=_names(keep),
        embed=_names(embed),
        embedding_model=None if embedding_model is None else str(embedding_model),
    )


def takes_file_options(function: Function) -> Function:
    """Show and check the keywords that a function hands on to `file_options`."""
    signature = inspect.signature(function)
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    whole = signature.replace(
        parameters=[*own, *inspect.signature(file_options).parameters.values()]
    )

    @wraps(function)
    def checked(*args: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - whole.parameters.keys():
            hint = suggestion(name, whole.parameters)
            raise TypeError(f"{function.__name__}() has no argument {name!r}; {hint}")
        return function(*args, **keywords)

    checked.__signature__ = whole  # type: ignore[attr-defined]
    documented = f"{inspect.getdoc(file_options)}\n\nReturns\n"
    checked.__doc__ = str(inspect.getdoc(function)).replace("\nReturns\n", documented, 1)
    return cast(Function, checked)


def _names(given: Any) -> list[str]:
    if given is None:
        return []
    return [str(name) for name in ([given] if isinstance(given, str | Real) else given)]
