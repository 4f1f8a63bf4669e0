"""The log of answers. An audit, `find`'s checked sheets and a review each go through one.

A log is a sequence of events, replayed on the table as it is now. `Log` holds them in memory, for
answers whose sheets are read anew each time. `StoredLog` keeps them in a folder's history.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np

from halfknown.checking.checks import Check, Picked
from halfknown.checking.history import Event, History, now
from halfknown.checking.proof import Proof
from halfknown.checking.rows import RowRecord, Rows
from halfknown.checking.sheet import Line
from halfknown.core.arrays import Mask
from halfknown.core.errors import InputError

Version = list[int | None]  # of a table: its checksum, and the fingerprint of its rows


class Question(NamedTuple):
    """A row as it was when it came up, and how it came up. The names are those of the history."""

    row: RowRecord
    table: Version
    picked: Picked
    chance: float | None
    depth: int | None

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        return cls(*(content[name] for name in cls._fields))

    def at(self, position: int, positive: bool | None = None) -> Check:
        return Check(position, self.picked, self.chance, self.depth, positive)


class Answer(NamedTuple):
    number: int  # of its event
    time: str
    question: Question
    position: int | None  # of its row now. None if no row is surely that one
    positive: bool | None
    note: str
    author: str | None  # None for a user who gave no name

    @property
    def record(self) -> RowRecord:
        return self.question.row


class Sheet(NamedTuple):
    """One that a review has written."""

    number: int  # of its event
    name: str  # without a suffix, as it may be saved in another format
    id_column: str | None
    questions: list[Question]


class Log:
    def __init__(self, rows: Rows, version: Version | None = None) -> None:
        self.rows, self.version = rows, version or []
        self.events: list[Event] = []
        self.answers: dict[int, Answer] = {}  # by number, without those that were undone
        self.sheets: list[Sheet] = []
        self._lines: dict[tuple[int, ...], tuple[bool | None, str]] = {}  # as each was last read

    def add(self, kind: str, content: dict[str, Any]) -> None:
        self._replay(Event(len(self.events) + 1, now(), kind, content))

    def _replay(self, event: Event) -> None:
        number, time, kind, content = event
        if kind == "answer":
            question = Question.from_json(content)
            said = content["positive"], content["note"], content.get("author")
            position = self.rows.find(question.row)
            self.answers[number] = Answer(number, time, question, position, *said)
            if "line" in content:
                self._lines[tuple(content["line"])] = content["positive"], content["line_note"]
        elif kind == "undo":
            self.answers.pop(content["event"], None)
        elif kind == "sheet":
            questions = [Question.from_json(each) for each in content["rows"]]
            self.sheets.append(Sheet(number, content["name"], content["id"], questions))
        self.events.append(event)

    def question(self, check: Check) -> Question:
        record = self.rows.record(check.row)
        return Question(record, self.version, check.picked, check.chance, check.depth)

    def add_answer(self, check: Check, note: str = "", author: str | None = None) -> None:
        said = {"positive": check.positive, "note": note, "author": author}
        self.add("answer", self.question(check)._asdict() | said)

    def add_lines(
        self, lines: Iterable[tuple[Line, Question]], sheet: int = 0, author: str | None = None
    ) -> tuple[list[Line], list[Line]]:
        """Take the lines that are new or changed since the sheet of this number was last read.

        Returns those, and the new ones that were refused as their rows have another answer.
        """
        latest, taken, refused = self.latest(), [], []
        for row, (line, question) in _by_row(lines).items():
            before = self._lines.get((sheet, row))
            if before == (line.positive, line.note):
                continue
            other = None if before else latest.get(self.rows.find(question.row))
            if other and other.positive not in (None, line.positive):
                refused.append(line)
                continue
            note = other.note if other and not line.note else line.note
            said = {"positive": line.positive, "note": note, "author": author}
            origin = {"line": [sheet, row], "line_note": line.note}
            self.add("answer", question._asdict() | said | origin)
            taken.append(line)
        return taken, refused

    def latest(self) -> dict[Any, Answer]:
        """For each row, by its position, or by its record if it has none. The newest comes last."""
        latest: dict[Any, Answer] = {}
        for answer in self.answers.values():
            key = str(answer.record) if answer.position is None else answer.position
            latest.pop(key, None)
            latest[key] = answer
        return latest

    def masks(self) -> tuple[Mask, Mask]:
        """Of the rows whose latest answer is yes, and of those for which it is no."""
        yes, no = np.zeros((2, len(self.rows)), dtype=bool)
        for answer in self.latest().values():
            if answer.position is not None and answer.positive is not None:
                yes[answer.position], no[answer.position] = answer.positive, not answer.positive
        return yes, no

    def checks(self) -> Iterator[Check]:
        """Once rows have come or gone, earlier ones no longer count as ranked or drawn."""
        any_lost = self._any_lost()
        for answer in self.answers.values():
            if answer.position is None:
                continue
            if self._has_same_rows(answer.question.table, any_lost):
                yield answer.question.at(answer.position, answer.positive)
            else:
                yield Check(answer.position, "hand", positive=answer.positive)

    def _any_lost(self) -> bool:
        return any(answer.position is None for answer in self.answers.values())

    def _has_same_rows(self, then: Version, any_lost: bool) -> bool:
        if then == self.version:
            return True
        pairs = zip(then, self.version, strict=True)
        return not any_lost and any(a == b for a, b in pairs if a is not None)


class StoredLog(Log):
    """What is added within `writing` counts once it is safe on disk."""

    def __init__(self, history: History, rows: Rows, version: Version) -> None:
        super().__init__(rows, version)
        self.history = history

    def add(self, kind: str, content: dict[str, Any]) -> None:
        self.history.add(kind, content)

    def catch_up(self) -> None:
        """With what was written since, by this process or by another."""
        for event in self.history.after(self.events[-1].number if self.events else 0):
            self._replay(event)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Within this, the log is up to date, and no other process writes."""
        if self.events and not self.history.path.exists():
            raise self.history.gone()
        with self.history.writing():
            self.catch_up()
            yield
        self.catch_up()

    def of_kind(self, kind: str) -> list[Event]:
        return [event for event in self.events if event.kind == kind]

    def add_sheet(self, name: str, id_column: str | None, questions: list[Question]) -> None:
        rows = [question._asdict() for question in questions]
        self.add("sheet", {"name": name, "id": id_column, "rows": rows})

    def add_proof(self, proof: Proof) -> None:
        rows = [self.rows.record(position) for position in proof.rows]
        self.add("proof", proof._asdict() | {"rows": rows, "table": self.version})

    def proof(self) -> Proof | None:
        """The latest final sample, unless rows have come or gone since it was drawn."""
        events = self.of_kind("proof")
        if not events:
            return None
        said = events[-1].content
        rows = [at for at in map(self.rows.find, said["rows"]) if at is not None]
        if len(rows) == len(said["rows"]) and self._has_same_rows(said["table"], self._any_lost()):
            return Proof(tuple(rows), said["n_rows"], said["attempt"])
        return None


def _by_row(lines: Iterable[tuple[Line, Question]]) -> dict[int, tuple[Line, Question]]:
    by_row: dict[int, tuple[Line, Question]] = {}
    for line, question in lines:
        row = question.row["row"]
        first, _ = by_row.setdefault(row, (line, question))
        if first.positive != line.positive:
            where = " and ".join(map(str, dict.fromkeys([first.path, line.path])))
            raise InputError(f"Row {row} has two different answers in {where}; correct one.")
    return by_row
