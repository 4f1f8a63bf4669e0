"""A sheet: rows for someone to mark as positive or not, and the marks when it comes back."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from halfknown.core.errors import InputError, collecting_issues, listing, warn, warn_of
from halfknown.features.cells import text_of
from halfknown.features.names import Names
from halfknown.tables.formats.options import FileOptions, Request
from halfknown.tables.formats.output import encode_sheet
from halfknown.tables.formats.source import read_bytes, source_name
from halfknown.tables.formats.table import read_table
from halfknown.tables.label_column import NO, UNKNOWN, YES, plain_label

ROW, ANSWER, NOTE = "row", "positive", "note"
FORMATS = "csv", "xlsx"
WORDS = {True: "yes", False: "no", None: "unsure"}
_UNSURE = UNKNOWN | {"unsure", "not sure", "maybe", "skip"}


class Line(NamedTuple):
    """One that has an answer. It names its row by a number, an id, or both."""

    path: Path
    row: int | None
    id: str | None
    positive: bool | None  # None for unsure
    note: str

    @property
    def name(self) -> str | int | None:
        return self.id or self.row


def sheet_bytes(
    file_name: str,
    numbers: Sequence[int | None],
    ids: pl.Series | None,
    own: Mapping[str, Sequence[str | None]],
    cells: Iterable[pl.Series],
) -> bytes:
    """The row numbers, the ids, the sheet's `own` columns such as the answer, and the data's.

    A column of the data that could be taken for one of the sheet's gets the prefix `source_`.
    """
    reserved, used = Names([ROW, *own]), set()

    def named(column: pl.Series) -> pl.Series:
        name = column.name
        while reserved.get(name) or name in used:
            name = f"source_{name}"
        used.add(name)
        return column.alias(name)

    columns = [pl.Series(ROW, numbers, pl.Int64)]
    if ids is not None:
        columns.append(named(ids))
    columns += [pl.Series(name, texts, pl.String) for name, texts in own.items()]
    columns += map(named, cells)
    return encode_sheet(pl.DataFrame(columns), file_name)


def read_sheet(path: Path, id_column: str | None) -> list[Line]:
    """The sheet may have been sorted, or saved by a spreadsheet."""
    source = source_name(path)
    id_names = [f"source_{id_column}", id_column] if id_column else []
    wanted = [ROW, ANSWER, *id_names]
    request = Request(source, FileOptions(footer_rows=0), wanted, [*wanted, NOTE], only_sheet=True)
    # Issues with the encoding, or about other columns, do not touch the answers.
    with collecting_issues() as issues:
        table = read_table(read_bytes(path), request)
    warn_of(issue for issue in issues if issue.code == "several_sheets")
    names = Names(table.columns)

    def cells(*candidates: str) -> list[str | None] | None:
        name = next(filter(None, map(names.get, candidates)), None)
        if name in table.repeated:
            raise InputError(f"{source} has several columns named {name!r}; rename all but one.")
        return None if name is None else text_of(table.columns[name]).cast(pl.String).to_list()

    marks, rows, ids = cells(ANSWER), cells(ROW), cells(*id_names)
    if marks is None or (rows is None and ids is None):
        raise InputError(
            f"{source} has no column {ANSWER if marks is None else ROW!r}; keep the sheet's "
            f"columns {ROW!r} and {ANSWER!r}, with their names."
        )
    nothing = [None] * len(marks)
    notes = nothing if names.get(NOTE) in table.repeated else cells(NOTE) or nothing
    lines = zip(rows or nothing, ids or nothing, _read_marks(marks, source), notes, strict=True)
    return [
        Line(path, _row(row, id_, source), id_, _meaning(mark), note or "")
        for row, id_, mark, note in lines
        if mark is not None
    ]


def without_unsure(lines: list[Line]) -> list[Line]:
    """Of one sheet's lines, those that say yes or no."""
    unsure = [line for line in lines if line.positive is None]
    if unsure:
        answers = "answer" if len(unsure) == 1 else "answers"
        warn(
            "unsure_answers",
            f"{len(unsure):,} unsure {answers} in {source_name(unsure[0].path)} counted as not "
            "checked; settle them if you can, as hard cases may differ from the rest.",
        )
    return [line for line in lines if line.positive is not None]


def _meaning(mark: str) -> bool | None:
    return None if mark in _UNSURE else mark in YES


def _read_marks(cells: list[str | None], source: str) -> list[str | None]:
    marks = [None if cell is None else plain_label(cell).rstrip(".!").lstrip("'") for cell in cells]
    spelt = {mark: cell for mark, cell in zip(marks, cells, strict=True) if mark is not None}
    strange = [cell for mark, cell in spelt.items() if mark not in YES | NO | _UNSURE]
    if strange:
        raise InputError(
            f"{listing(strange)} in column {ANSWER!r} of {source} is neither yes nor no; write "
            "yes or no, or leave the cell blank."
        )
    if "x" in spelt and spelt.keys() & YES - {"x"}:
        raise InputError(
            f"Column {ANSWER!r} of {source} has 'x' beside other marks of a positive, so it may "
            "mean either; write yes or no."
        )
    if "-" not in spelt or "+" in spelt or len(spelt) == 1:
        return marks
    if spelt.keys() & NO == {"-"}:
        raise InputError(
            f"In column {ANSWER!r} of {source}, '-' may mean no, or not checked; write no, or "
            "leave the cell blank."
        )
    return ["unsure" if mark == "-" else mark for mark in marks]  # as no has a word of its own


def _row(cell: str | None, id_: str | None, source: str) -> int | None:
    if cell is None and id_ is not None:
        return None
    text = plain_label(cell or "")
    if re.fullmatch(r"\d{1,3}([,.'\s]\d{3})+", cell or ""):
        text = re.sub(r"\D", "", cell or "")
    if not (text.isascii() and text.isdigit()):
        raise InputError(
            f"An answer in {source} stands beside {cell or ''!r} in column {ROW!r}, which is no "
            "row number; restore that column as it was drawn."
        )
    return int(text)
