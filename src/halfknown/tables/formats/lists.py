"""A file with a list, such as of ids, which may or may not have a header."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from halfknown.core.errors import collecting_issues, warn_of
from halfknown.features.cells import Table, text_of
from halfknown.features.names import Names
from halfknown.tables.formats.options import FileOptions, Request
from halfknown.tables.formats.source import read_bytes, source_name
from halfknown.tables.formats.table import read_table

_TOP = 50  # rows, in which a header may stand
_OF_A_LIST = "several_sheets", "encoding_guessed"  # the others are about a table's layout


def read_list(
    path: Path, names: list[str], encoding: str | None, *, whole_lines: bool = False
) -> tuple[Table, bool]:
    """Also whether it has a header, as it does if any of the `names` stands at its top.

    Without one, `whole_lines` keeps each line of text in one piece, but for tabs.
    """
    data, options = read_bytes(path), FileOptions(encoding=encoding, header_row=0, footer_rows=0)
    with collecting_issues() as issues:
        table = read_table(data, Request(source_name(path), options, names))
        cells = {cell for each in table.columns.values() for cell in text_of(each[:_TOP]) if cell}
        top = {*table.columns, *cells}
        has_header = any(map(Names(top).get, names))
        again = options
        if has_header:
            again = replace(options, header_row=None, footer_rows=None)
        elif whole_lines and table.about["format"] == "text":
            again = replace(options, encoding=table.about["encoding"], separator="\t")
        if again != options or any(each.dtype != pl.String for each in table.columns.values()):
            table = read_table(data, Request(table.source, again, names, top))
    warn_of(issue for issue in issues if issue.code in _OF_A_LIST)
    return table, has_header
