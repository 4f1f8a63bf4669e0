"""Reviewing without a browser. A sheet is never overwritten, and each is read at every call."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from halfknown._runtime.errors import InputError, warn
from halfknown._runtime.writing import write_files
from halfknown.datasets.answers import ANSWER, NOTE, Answer, read_sheet
from halfknown.datasets.checked import places_in_sheet
from halfknown.datasets.id_list import loosely
from halfknown.io.output import encode_sheet
from halfknown.review.checks import Check
from halfknown.review.state import ReviewState
from halfknown.storage.history import Event
from halfknown.workflows.reviewing.export import as_frame
from halfknown.workflows.reviewing.folder import ReviewFolder

KINDS = "csv", "xlsx"


def read_sheets(review: ReviewFolder) -> dict[Path, int]:
    """Take the lines that are new or changed since each was last read. Returns how many."""
    ledger, counts = review.ledger, Counter[Path]()
    with ledger.writing():
        before = {
            tuple(said["line"]): (said["positive"], said["note"])
            for event in ledger.of_kind("answer")
            if "line" in (said := event.content)
        }
        for event in ledger.of_kind("sheet"):
            for row, (path, answer, asked) in _lines(event, review).items():
                if before.get((event.number, row)) != (answer.positive, answer.note):
                    said = {"positive": answer.positive, "note": answer.note}
                    ledger.history.add("answer", asked | said | {"line": [event.number, row]})
                    counts[path] += 1
    return counts


class _Line(NamedTuple):
    path: Path
    answer: Answer
    asked: dict[str, Any]  # its row as it was when the sheet was written, and how it came up


def _lines(event: Event, review: ReviewFolder) -> dict[int, _Line]:
    """The answered lines of one sheet, which may have been saved in either format, by row."""
    asked, id_column = event.content["rows"], event.content["id"]
    rows, ids = ([each["row"][key] for each in asked] for key in ("row", "id"))
    lines: dict[int, _Line] = {}
    for path in (review.path / f"{event.content['name']}.{kind}" for kind in KINDS):
        answers = read_sheet(path, id_column) if path.is_file() else []
        places = places_in_sheet(answers, rows, ids if id_column else None, path)
        for answer, place in zip(answers, places, strict=True):
            own = _added(answer, path, event, review) if place is None else asked[place]
            first = lines.setdefault(row := own["row"]["row"], _Line(path, answer, own))
            if first.answer.positive != answer.positive:
                where = " and ".join(map(str, dict.fromkeys([first.path, path])))
                raise InputError(f"Row {row} has two different answers in {where}; correct one.")
    return lines


def _added(answer: Answer, path: Path, event: Event, review: ReviewFolder) -> dict[str, Any]:
    """A line that the user has added. It needs the id, or else the table as it was."""
    ledger, rows = review.ledger, review.ledger.rows
    at = None if answer.row is None else rows.position(answer.row)
    if answer.id and rows.ids is not None:
        same = [j for j, id_ in enumerate(rows.ids) if loosely(id_ or "") == loosely(answer.id)]
        at = (at if at in same else None) if answer.row is not None or len(same) != 1 else same[0]
    elif event.content["rows"][0]["table"] != ledger.version:
        at = None
    if at is None or at >= len(rows.numbers):
        raise InputError(
            f"{path} has an answer for {answer.id or f'row {answer.row}'}, which was not in that "
            "sheet, and is not surely one row of the table; correct that line, or remove it."
        )
    return ledger.written(Check(at, "hand"))


def write_sheet(
    review: ReviewFolder, state: ReviewState, size: int, kind: str | None
) -> tuple[Path, int] | None:
    """The sheet to fill in, and its number of rows. None if no row is left.

    It is the last one again if that is untouched and would be the same.
    """
    ledger, last = review.ledger, review.ledger.of_kind("sheet")[-1:]
    in_excel = any((review.path / f"{event.content['name']}.xlsx").exists() for event in last)
    kind = kind or ("xlsx" if in_excel else "csv")
    answered = {check.row for check in state.checks}
    open_rows = [
        Check(at, each["picked"], each["chance"], each["depth"])
        for event in last
        for each in event.content["rows"]
        if each["table"] == ledger.version and (at := ledger.rows.find(each["row"])) is not None
        if at not in answered and state.pool.labels.unlabeled[at]
    ]
    if not (checks := state.ask(size, open_rows)):
        return None
    rows = list(map(ledger.written, checks))
    for event in last:
        path = review.path / f"{event.content['name']}.{kind}"
        if event.content["rows"] == rows and path.is_file():
            return path, len(rows)
        if open_rows and len(open_rows) < len(event.content["rows"]):
            warn(
                "rows_left_blank",
                f"{len(open_rows):,} rows of {event.content['name']} are blank in the column "
                f"{ANSWER!r}, and so count as not checked; write no beside each row that you "
                "checked and that is not positive.",
            )
    number = len(ledger.of_kind("sheet")) + 1
    while any(review.path.glob(f"review-{number}.*")):
        number += 1
    name, id_column = f"review-{number}", review.dataset.roles.named.get("id")
    blanks = dict.fromkeys([ANSWER, NOTE], [None] * len(rows))
    frame = as_frame([each["row"] for each in rows], id_column, blanks)
    content = encode_sheet(frame, file := f"{name}.{kind}")
    with ledger.writing():  # first, so that no sheet exists that would not be read
        ledger.history.add("sheet", {"name": name, "id": id_column, "rows": rows})
    write_files(review.path, {file: content})
    return review.path / file, len(rows)
