"""A sheet in which someone has marked rows as positive or not."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from halfknown.core.errors import InputError, collecting_issues, listing, warn, warn_of
from halfknown.features.cells import text_of
from halfknown.features.names import Names
from halfknown.tables.formats.options import FileOptions, Request
from halfknown.tables.formats.source import read_bytes, source_name
from halfknown.tables.formats.table import read_table
from halfknown.tables.label_column import NO, UNKNOWN, YES, plain_label

ROW, ANSWER, NOTE = "row", "positive", "note"
RECORD = "audit.json"  # beside a sheet, it says how the rows were drawn
_UNSURE = UNKNOWN | {"unsure", "not sure", "maybe", "skip"}


@dataclass(frozen=True)
class Answer:
    row: int | None
    id: str | None
    positive: bool | None  # None for unsure
    note: str = ""


def read_answers(path: Path, id_column: str | None) -> list[Answer]:
    """The lines that say yes or no."""
    lines = read_sheet(path, id_column)
    if n_unsure := sum(line.positive is None for line in lines):
        warn(
            "unsure_answers",
            f"{n_unsure:,} unsure answer{'s' * (n_unsure > 1)} in {source_name(path)} counted as "
            "not checked; settle them if you can, as hard cases may differ from the rest.",
        )
    return [line for line in lines if line.positive is not None]


def read_sheet(path: Path, id_column: str | None) -> list[Answer]:
    """The lines that have an answer. The sheet may have been sorted, or saved by a spreadsheet."""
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
        Answer(_row(row, id_, source), id_, None if mark in _UNSURE else mark in YES, note or "")
        for row, id_, mark, note in lines
        if mark is not None
    ]


def _read_marks(cells: list[str | None], source: str) -> list[str | None]:
    marks = [None if cell is None else plain_label(cell).rstrip(".!").lstrip("'") for cell in cells]
    spelt = {mark: cell for mark, cell in zip(marks, cells, strict=True) if mark is not None}
    if strange := [cell for mark, cell in spelt.items() if mark not in YES | NO | _UNSURE]:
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


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read {path} ({error.strerror}); give the folder that `find` wrote."
        ) from None
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged; restore it, or run `find` again.")
    return content
