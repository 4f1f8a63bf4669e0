"""A history's events, replayed on the table as it is now."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from halfknown.checking.checks import Check
from halfknown.checking.history import Event, History
from halfknown.checking.proof import Proof
from halfknown.checking.row_records import RowRecord, RowRecords

Version = list[int | None]  # of a table: its checksum, and the fingerprint of its rows


class Decision(NamedTuple):
    """An answer that was not undone."""

    event: Event
    position: int | None  # of its row in the dataset. None if no row is surely that one

    @property
    def record(self) -> RowRecord:
        return self.event.content["row"]

    @property
    def positive(self) -> bool | None:
        return self.event.content["positive"]

    @property
    def note(self) -> str:
        return self.event.content["note"]


@dataclass
class Ledger:
    history: History
    rows: RowRecords
    version: Version
    events: list[Event] = field(default_factory=list)
    decisions: dict[int, Decision] = field(default_factory=dict)  # by the event's number

    def catch_up(self) -> None:
        """With what was written since, by this process or by another."""
        for event in self.history.after(self.events[-1].number if self.events else 0):
            if event.kind == "answer":
                self.decisions[event.number] = Decision(event, self.rows.find(event.content["row"]))
            elif event.kind == "undo":
                self.decisions.pop(event.content["event"], None)
            self.events.append(event)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Within this, the ledger is up to date. It takes in the new events once they are safe."""
        if self.events and not self.history.path.exists():
            raise self.history.gone()
        with self.history.writing():
            self.catch_up()
            yield
        self.catch_up()

    def add_answer(self, check: Check, note: str, **more: Any) -> None:
        self.history.add("answer", self.written(check) | {"note": note, **more})

    def written(self, check: Check) -> dict[str, Any]:
        return check._asdict() | {"row": self.rows.record(check.row), "table": self.version}

    def add_proof(self, proof: Proof) -> None:
        rows = list(map(self.rows.record, proof.rows))
        self.history.add("proof", proof._asdict() | {"rows": rows, "table": self.version})

    def of_kind(self, kind: str) -> list[Event]:
        return [event for event in self.events if event.kind == kind]

    def latest(self) -> dict[Any, Decision]:
        """For each row, by its position, or by its record if it has none. The newest comes last."""
        latest: dict[Any, Decision] = {}
        for each in self.decisions.values():
            key = str(each.record) if each.position is None else each.position
            latest.pop(key, None)
            latest[key] = each
        return latest

    def checks(self) -> Iterator[Check]:
        """Once rows have come or gone, earlier ones no longer count as ranked or drawn."""
        any_lost = self._any_lost()
        for event, position in self.decisions.values():
            if position is not None:
                said = event.content
                same = self._is_same(said["table"], any_lost)
                check = as_asked(position, said) if same else Check(position, "hand")
                yield check._replace(positive=said["positive"])

    def proof(self) -> Proof | None:
        for event in self.of_kind("proof")[-1:]:
            said = event.content
            rows = [at for row in said["rows"] if (at := self.rows.find(row)) is not None]
            if len(rows) == len(said["rows"]) and self._is_same(said["table"], self._any_lost()):
                return Proof(tuple(rows), said["n_rows"], said["attempt"])
        return None

    def _any_lost(self) -> bool:
        return any(each.position is None for each in self.decisions.values())

    def _is_same(self, then: Version, any_lost: bool) -> bool:
        any_same = any(a == b for a, b in zip(then, self.version, strict=True) if a is not None)
        return then == self.version or (any_same and not any_lost)


def as_asked(position: int, said: dict[str, Any]) -> Check:
    return Check(position, said["picked"], said["chance"], said["depth"])
