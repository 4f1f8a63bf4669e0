"""Excel and OpenDocument workbooks."""

import io
import re
from datetime import date
from zipfile import ZipFile

import fastexcel
import polars as pl

from halfknown.core.errors import InputError, arg, listing, warn
from halfknown.features.cells import Table, text_of, with_true_numbers
from halfknown.features.names import Names, count_matches
from halfknown.tables.formats.body import data_rows, rows_of, table_of
from halfknown.tables.formats.header import TOP_ROWS, Row, find_header
from halfknown.tables.formats.options import Request
from halfknown.tables.formats.source import ZIP, check_shape, unpacking

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>]{0,99}(?<!/)>')


def read_workbook(data: bytes, request: Request) -> Table:
    if data.startswith(ZIP):
        _check_extent(data, request.source)
    try:
        book = fastexcel.read_excel(data)
        sheet, text = _choose_sheet(book, request)
        # As text, a number is rounded. As a number, so is the text 007; only true ones are boolean.
        floats, flags = (_load(book, sheet, dtype) for dtype in ("float", "boolean"))
    except (fastexcel.FastExcelError, pl.exceptions.PanicException):
        raise InputError(
            f"Cannot read {request.source} as a workbook, as it is damaged or locked with a "
            "password; save it again as .xlsx or CSV."
        ) from None
    header = find_header(_top(text, request), request)
    text = [cells.slice(header.n_above) for cells in text]
    kept = data_rows(text, header, request)
    body = []
    for cells, numbers, flag in zip(text, floats, flags, strict=True):
        numbers, flag = numbers.slice(header.n_above), flag.slice(header.n_above)
        other = flag.is_null() | cells.is_in(["true", "false"]).fill_null(True) | ~kept
        cells = _with_durations(cells).str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
        body.append(with_true_numbers(text_of(cells).set(~kept, None), numbers.set(other, None)))
    return table_of(body, kept, header, request, {"format": "workbook", "sheet": sheet})


def _with_durations(cells: pl.Series) -> pl.Series:
    """The reader spells a time of day or a duration as a moment after the last day of 1899."""
    moments = cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:").fill_null(False)
    times = cells.filter(moments).sort()
    if not (
        len(times)
        and times[0] < "1900-03"
        and times[len(times) // 2] < "1904"
        and times[-1] < "1930"
    ):
        return cells.str.replace(r"^1899-12-31 (\d\d:)", "${1}")
    days = (cells.str.head(10).str.to_date("%F", strict=False) - date(1899, 12, 31)).dt.total_days()
    days += days >= 60  # Excel counts a 29 February 1900
    hours = 24 * days + cells.str.slice(11, 2).cast(pl.Int64, strict=False)
    return (hours.cast(pl.String).str.zfill(2) + cells.str.slice(13)).zip_with(moments, cells)


def _load(book: fastexcel.ExcelReader, sheet: str, dtype: fastexcel.DType) -> list[pl.Series]:
    cells = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
    return [column.alias("") for column in cells.to_polars()]


def _top(text: list[pl.Series], request: Request) -> list[Row]:
    return rows_of([cells.head(TOP_ROWS + (request.options.header_row or 0)) for cells in text])


def _choose_sheet(book: fastexcel.ExcelReader, request: Request) -> tuple[str, list[pl.Series]]:
    """The one with the expected names. Among several, the fullest that is not hidden."""
    names, given = book.sheet_names, request.options.sheet
    if given is not None:
        numbered = {str(j + 1): name for j, name in enumerate(names)}
        name = given if given in names else Names(names).get(given) or numbered.get(given)
        if name is None:
            raise InputError(
                f"{request.source} has no sheet {given!r}; give {arg('sheet')} one of "
                f"{listing(names)}."
            )
        names = [name]
    sheets = {name: text for name in names if (text := _load(book, name, "string"))}
    if not sheets:
        raise InputError(f"{request.source} is empty; give a header line with rows below it.")
    matches = {
        name: max(count_matches(_top(text, request), request.expected), default=0)
        for name, text in sheets.items()
    }
    rivals = [name for name in sheets if matches[name] == max(matches.values())]
    if len(rivals) > 1 and request.only_sheet:
        raise InputError(
            f"{request.source} has the columns on each of the sheets {listing(rivals)}; put all "
            "that counts on one sheet, and delete the others."
        )
    shown = (
        {name: book.load_sheet(name, n_rows=0).visible == "visible" for name in rivals}
        if len(names) > 1
        else {}
    )
    best = max(rivals, key=lambda n: (shown.get(n), sum(cells.count() for cells in sheets[n])))
    hidden = "" if shown.get(best, True) else ", which is hidden,"
    if len(sheets) > 1 or hidden:
        cure = (
            "move any other's rows there"
            if request.only_sheet
            else f"name another with {arg('sheet')}"
        )
        warn(
            "several_sheets",
            f"Of the sheets {listing(names if hidden else sheets)} in {request.source}, only "
            f"{best!r}{hidden} was read; {cure}.",
        )
    return best, sheets[best]


def _check_extent(data: bytes, source: str) -> None:
    """One stray cell in a far corner would have every cell up to it allocated."""
    with unpacking(source):
        archive = ZipFile(io.BytesIO(data))
        for part in archive.namelist():
            if part.startswith("xl/worksheets/") and part.endswith(".xml"):
                n_rows, letters = 0, set()
                for cell in _FILLED_CELL.finditer(archive.read(part)):
                    n_rows = max(n_rows, int(cell[2]))
                    letters.add(cell[1])
                n_columns = max(map(_column_number, letters), default=0)
                check_shape(source, n_rows, n_columns, len(data))


def _column_number(letters: bytes) -> int:
    return sum(26**power * (letter - 64) for power, letter in enumerate(reversed(letters)))
