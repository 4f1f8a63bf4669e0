"""A review's history: an SQLite file of events, to which events are only ever added.

Each event has a number, a time, a kind and a JSON object. `Log` says what they mean. A key that
may be absent can be added freely. For any other change, raise `FORMAT`, and bring older events up
to date in `after`.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from halfknown.core.errors import HalfknownError

HISTORY = "review.sqlite"
FORMAT = 1  # SQLite's user_version
_APPLICATION = int.from_bytes(b"hfkn")
_TABLE = """CREATE TABLE events (
    number INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL, content TEXT NOT NULL
)"""


class StorageError(HalfknownError):
    """Nothing was written."""


class Event(NamedTuple):
    number: int
    time: str
    kind: str
    content: dict[str, Any]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class History:
    """The file is made by the first write. Threads must take turns; processes need not."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / HISTORY
        self._writing: sqlite3.Connection | None = None

    def after(self, number: int = 0) -> list[Event]:
        if self._writing is None and not self.path.exists():
            return []
        with self._connected() as file:
            if not self._is_set_up(file):
                return []
            rows = file.execute("SELECT * FROM events WHERE number > ? ORDER BY number", [number])
            return [Event(n, time, kind, json.loads(content)) for n, time, kind, content in rows]

    def add(self, kind: str, content: dict[str, Any]) -> None:
        with self.writing() as file:
            file.execute(
                "INSERT INTO events VALUES (NULL, ?, ?, ?)", [now(), kind, json.dumps(content)]
            )

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """No other process writes meanwhile. At the end all of it is on disk, or else none."""
        if self._writing is not None:
            yield self._writing
            return
        with self._connected(create=True) as file:
            file.execute("PRAGMA synchronous = EXTRA")
            file.execute("BEGIN IMMEDIATE")
            if not self._is_set_up(file):
                file.execute(f"PRAGMA application_id = {_APPLICATION}")
                file.execute(f"PRAGMA user_version = {FORMAT}")
                file.execute(_TABLE)
            self._writing = file
            try:
                yield file
                file.execute("COMMIT")
            finally:
                self._writing = None

    @contextmanager
    def _connected(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        """Afresh each time, lest answers go on into a file that has been deleted or replaced."""
        if self._writing is not None:
            yield self._writing
            return
        file = None
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            file = sqlite3.connect(self.path, timeout=20, isolation_level=None)
            yield file
        except (sqlite3.OperationalError, OSError) as error:
            raise StorageError(
                f"Cannot use {self.path} ({error}), so nothing was saved; free some space, or "
                "close any program that has it open, and try again. The earlier answers are kept."
            ) from None
        except (sqlite3.DatabaseError, json.JSONDecodeError):
            raise self.damaged() from None
        finally:
            if file is not None:
                file.close()

    def _is_set_up(self, file: sqlite3.Connection) -> bool:
        names = "application_id", "user_version", "schema_version"
        application, version, changes = (file.execute(f"PRAGMA {n}").fetchone()[0] for n in names)
        if changes and application != _APPLICATION:
            raise self.damaged()
        if version > FORMAT:
            raise StorageError(f"{self.path} is from a later release of halfknown; upgrade.")
        return bool(changes)

    def gone(self) -> StorageError:
        return StorageError(
            f"{self.path} is gone, so nothing was saved; put it back, and try again."
        )

    def damaged(self) -> StorageError:
        return StorageError(
            f"{self.path} is damaged, or is no history of a review; restore it from a copy, or "
            "move it away to start afresh."
        )
