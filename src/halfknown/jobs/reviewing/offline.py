"""Reviewing without a browser. A sheet is never overwritten, and each is read at every call."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from halfknown.checking.checks import Check
from halfknown.checking.log import Log, Question, Sheet
from halfknown.checking.rows import Rows
from halfknown.checking.sheet import ANSWER, FORMATS, NOTE, Line, read_sheet
from halfknown.checking.state import ReviewState
from halfknown.core.errors import InputError, listing, warn
from halfknown.core.writing import write_files
from halfknown.jobs.reviewing.export import sheet_of
from halfknown.jobs.reviewing.folder import ReviewFolder

_LIKE_A_SHEET = re.compile(r"review-\d", re.IGNORECASE)


def write_sheet(
    review: ReviewFolder, state: ReviewState, size: int, kind: str | None
) -> tuple[Path, int] | None:
    """The sheet to fill in, and its number of rows. None if no row is left.

    It is the last one again if that is untouched and would be the same.
    """
    log, folder = review.log, review.path
    asked = [check for sheet in log.sheets for check in _unanswered(sheet, log, state)]
    questions = [log.question(check) for check in state.ask(size, asked)]
    if not questions:
        return None
    last = log.sheets[-1] if log.sheets else None
    if kind is None:
        kind = "xlsx" if last and (folder / f"{last.name}.xlsx").exists() else "csv"
    if last and last.questions == questions and (folder / f"{last.name}.{kind}").is_file():
        return folder / f"{last.name}.{kind}", len(questions)
    number = len(log.sheets) + 1
    while any(folder.glob(f"review-{number}.*")):
        number += 1
    path, id_column = folder / f"review-{number}.{kind}", review.dataset.roles.named.get("id")
    blanks = dict.fromkeys([ANSWER, NOTE], [None] * len(questions))
    content = sheet_of(path.name, [question.row for question in questions], id_column, blanks)
    with log.writing():  # first, so that no sheet exists that would not be read
        log.add_sheet(path.stem, id_column, questions)
    write_files(folder, {path.name: content})
    return path, len(questions)


def read_sheets(review: ReviewFolder) -> dict[Path, int]:
    """Take the lines that are new or changed since each was last read. Returns how many."""
    log, counts = review.log, Counter[Path]()
    with log.writing():
        for sheet in log.sheets:
            taken, refused = log.add_lines(_matched(sheet, review.path, log), sheet.number)
            log.catch_up()  # so that the next sheet meets these answers
            counts.update(line.path for line in taken)
            if refused:
                warn(
                    "answers_contradicted",
                    f"The answers for {listing([line.name for line in refused], 5)} in "
                    f"{sheet.name} were not taken, as the page or another sheet has answered "
                    "otherwise; change whichever answer is wrong.",
                )
    _warn_of_blanks(log, review.state())
    _warn_of_strays(log, review.path)
    return counts


def _paths(sheet: Sheet, folder: Path) -> list[Path]:
    return [folder / f"{sheet.name}.{kind}" for kind in FORMATS]


def _matched(sheet: Sheet, folder: Path, log: Log) -> Iterator[tuple[Line, Question]]:
    records = [question.row for question in sheet.questions]
    written = Rows.from_lists([each["row"] for each in records], [each["id"] for each in records])
    for path in filter(Path.is_file, _paths(sheet, folder)):
        for line, place in written.match(read_sheet(path, sheet.id_column), unchanged=True):
            yield line, _added(line, sheet, log) if place is None else sheet.questions[place]


def _added(line: Line, sheet: Sheet, log: Log) -> Question:
    """A line that the user has added. It needs the id, or else the table as it was."""
    [(_, position)] = log.rows.match([line], unchanged=sheet.questions[0].table == log.version)
    if position is None or not log.rows.may_be(line, position):
        raise InputError(
            f"{line.path} has an answer for {line.id or f'row {line.row}'}, which was not in that "
            "sheet, and is not surely one row of the table; correct that line, or remove it."
        )
    return log.question(Check(position, "hand"))


def _unanswered(sheet: Sheet, log: Log, state: ReviewState) -> list[Check]:
    """None are left once the table has changed."""
    answered, checks = {check.row for check in state.checks}, []
    for question in sheet.questions:
        at = log.rows.position(question.row["row"]) if question.table == log.version else None
        if at is not None and at not in answered and state.pool.labels.unlabeled[at]:
            checks.append(question.at(at))
    return checks


def _warn_of_blanks(log: Log, state: ReviewState) -> None:
    for sheet in log.sheets:
        n_blank = len(_unanswered(sheet, log, state))
        if 0 < n_blank < len(sheet.questions):
            blanks = "blank" if n_blank == 1 else "blanks"
            warn(
                "rows_left_blank",
                f"{sheet.name} has {n_blank:,} {blanks} in the column {ANSWER!r}. A blank counts "
                "as not checked, so write no beside each row that you checked and that is not "
                "positive.",
            )


def _warn_of_strays(log: Log, folder: Path) -> None:
    own = {path for sheet in log.sheets for path in _paths(sheet, folder)}
    others = (path.name for path in folder.glob("[!.~]*") if path not in own)
    strays = sorted(filter(_LIKE_A_SHEET.search, others))
    if strays:
        warn(
            "sheet_not_read",
            f"{listing(strays)} in {folder} was not read; save a sheet under the name that it "
            "was written with, as .csv or .xlsx.",
        )
