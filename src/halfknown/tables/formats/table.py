"""Reading a table in any format, which is told by the content and never by the file's name."""

import re
from itertools import chain

import polars as pl

from halfknown.core.errors import InputError
from halfknown.features.cells import Table
from halfknown.tables.formats import records, svmlight
from halfknown.tables.formats.columnar import is_columnar, read_columnar
from halfknown.tables.formats.delimited import read_delimited
from halfknown.tables.formats.encoding import as_utf8
from halfknown.tables.formats.options import Request
from halfknown.tables.formats.references import read_references, reference_format
from halfknown.tables.formats.source import LONGEST_CELL, ZIP, cell_too_long, no_table, unpack

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_MARKUP = re.compile(rb"\s*<(\?xml|!doctype|html|table)\b", re.IGNORECASE)
_OTHERS = {  # by how they begin
    (b"%PDF-",): "a PDF document",
    (b"{\\rtf",): "a word processor's document",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*"): "an image",
    (b"SQLite format 3",): "an SQLite database",
    (b"$FL2", b"$FL3", b"<stata_dta>"): "a file of SPSS or Stata",
    (b"\x89HDF", b"CDF\x01", b"CDF\x02", b"\x93NUMPY"): "a file of arrays",
    (b"\x80\x04", b"\x80\x05", b"X\n\0\0\0", b"RDX"): "a saved object of Python or R",
    (b"%0 ",): "in EndNote's own format",
}


def read_table(data: bytes, request: Request) -> Table:
    source = request.source
    data = unpack(data, source)
    for starts, kind in _OTHERS.items():
        if data.startswith(starts):
            raise no_table(source, f"it is {kind}")
    if data.startswith((ZIP, _OLD_EXCEL)):
        from halfknown.tables.formats.excel import read_workbook

        table = read_workbook(data, request)
    elif is_columnar(data):
        table = read_columnar(data, source)
    else:
        table = _read_text(data, request)
    if not len(table):
        raise no_rows(source)
    if len(data) > LONGEST_CELL or table.about["format"] != "text":
        check_cells(table)
    return table


def check_cells(table: Table) -> None:
    for name, cells in table.columns.items():
        if cells.dtype == pl.String and (cells.str.len_bytes() > LONGEST_CELL).any():
            raise cell_too_long(table.source, f"column {name!r}")


def is_delimited(top: bytes, request: Request) -> bool:
    """Going by the first bytes of a file, unpacked."""
    if top.startswith((ZIP, _OLD_EXCEL, *chain(*_OTHERS))) or is_columnar(top):
        return False
    text, others = roughly_decoded(top), (records.START, svmlight.START, _MARKUP)
    is_other = any(other.match(text) for other in others) or reference_format(text)
    return request.options.separator is not None or not is_other


def roughly_decoded(top: bytes) -> bytes:
    """Its ASCII characters come out right, whatever the encoding."""
    return top.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")


def no_rows(source: str) -> InputError:
    return InputError(f"{source} has no rows of data; give a header line with rows below it.")


def _read_text(data: bytes, request: Request) -> Table:
    data, encoding = as_utf8(data, request.source, request.options.encoding)
    if request.options.separator is None:
        if records.START.match(data):
            return records.read_records(data, request.source, encoding)
        if svmlight.START.match(data):
            return svmlight.read_svmlight(data, request.source)
        if reference_format(data):
            return read_references(data, request, encoding)
        if _MARKUP.match(data):
            raise InputError(
                f"{request.source} is a web page or XML; open it in a spreadsheet, and save it as "
                ".xlsx or CSV."
            )
    return read_delimited(data, request, encoding)
