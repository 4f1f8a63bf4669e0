"""Reviewing without a browser. A sheet is never overwritten, and each is read at every call."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from halfknown.checking.answers import ANSWER, NOTE, Answer, read_sheet
from halfknown.checking.checked import places_in_sheet
from halfknown.checking.checks import Check
from halfknown.checking.history import Event
from halfknown.checking.state import ReviewState
from halfknown.core.errors import InputError, listing, warn
from halfknown.core.writing import write_files
from halfknown.jobs.reviewing.export import as_frame
from halfknown.jobs.reviewing.folder import ReviewFolder
from halfknown.jobs.reviewing.ledger import as_asked
from halfknown.tables.formats.output import encode_sheet
from halfknown.tables.ids import loosely

KINDS = "csv", "xlsx"
_SHEET = re.compile(r"review-\d", re.IGNORECASE)


def read_sheets(review: ReviewFolder) -> dict[Path, int]:
    """Take the lines that are new or changed since each was last read. Returns how many."""
    ledger, counts = review.ledger, Counter[Path]()
    with ledger.writing():
        before = {
            tuple(said["line"]): (said["positive"], said["line_note"])
            for event in ledger.of_kind("answer")
            if "line" in (said := event.content)
        }
        for event in ledger.of_kind("sheet"):
            latest, against = ledger.latest(), []
            for row, (path, answer, asked) in _lines(event, review).items():
                if before.get(line := (event.number, row)) == (answer.positive, answer.note):
                    continue
                other = None if line in before else latest.get(ledger.rows.find(asked["row"]))
                if other and other.positive not in (None, answer.positive):
                    against.append(answer.id or row)
                    continue
                new = {"positive": answer.positive, "note": answer.note, "line": line}
                new |= {"note": other.note} if other and not answer.note else {}
                ledger.history.add("answer", asked | new | {"line_note": answer.note})
                counts[path] += 1
            ledger.catch_up()
            _warn_of_conflicts(event, against)
    _warn_of_blanks(review)
    _warn_of_strays(review)
    return counts


def _warn_of_conflicts(event: Event, rows: list[Any]) -> None:
    if rows:
        warn(
            "answers_contradicted",
            f"The answers for {listing(rows, 5)} in {event.content['name']} were not taken, as the "
            "page or another sheet has answered otherwise; change whichever answer is wrong.",
        )


def _warn_of_blanks(review: ReviewFolder) -> None:
    state = review.state()
    for event in review.ledger.of_kind("sheet"):
        if 0 < (n := len(_open_rows(event, review, state))) < len(event.content["rows"]):
            warn(
                "rows_left_blank",
                f"{event.content['name']} has {n:,} blank{'s' * (n > 1)} in the column {ANSWER!r}. "
                "A blank counts as not checked, so write no beside each row that you checked and "
                "that is not positive.",
            )


def _warn_of_strays(review: ReviewFolder) -> None:
    names = [event.content["name"] for event in review.ledger.of_kind("sheet")]
    own = {review.path / f"{name}.{kind}" for name in names for kind in KINDS}
    if strays := sorted(
        path.name
        for path in review.path.glob("[!.~]*")
        if path not in own and _SHEET.search(path.name)
    ):
        warn(
            "sheet_not_read",
            f"{listing(strays)} in {review.path} was not read; save a sheet under the name that it "
            "was written with, as .csv or .xlsx.",
        )


def _open_rows(event: Event, review: ReviewFolder, state: ReviewState) -> list[Check]:
    """Those of a sheet that have no answer yet, unless the table has changed since."""
    ledger, answered = review.ledger, {check.row for check in state.checks}
    return [
        as_asked(at, each)
        for each in event.content["rows"]
        if each["table"] == ledger.version
        and (at := ledger.rows.position(each["row"]["row"])) is not None
        if at not in answered and state.pool.labels.unlabeled[at]
    ]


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
    open_rows = [c for event in ledger.of_kind("sheet") for c in _open_rows(event, review, state)]
    if not (checks := state.ask(size, open_rows)):
        return None
    rows = list(map(ledger.written, checks))
    for event in last:
        path = review.path / f"{event.content['name']}.{kind}"
        if event.content["rows"] == rows and path.is_file():
            return path, len(rows)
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
