"""Vectors that were worked out before, by the checksum of their image or text."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.errors import warn

_PATIENCE = 60  # seconds to wait for another run that is writing
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (content BLOB PRIMARY KEY, vector BLOB NOT NULL)"


class Cache:
    """One SQLite file for each model. If it cannot be used, the work goes on without it."""

    def __init__(self, name: str) -> None:
        from huggingface_hub.constants import HF_ASSETS_CACHE

        folder = os.environ.get("HALFKNOWN_CACHE") or Path(HF_ASSETS_CACHE, "halfknown")
        self._path, self._usable = Path(folder, f"{name}.sqlite"), True

    def get(self, keys: Iterable[bytes]) -> dict[bytes, Floats]:
        found: dict[bytes, Floats] = {}
        with self._forgiving(), self._open() as database:
            for key in keys:
                for (data,) in database.execute(
                    "SELECT vector FROM vectors WHERE content = ?", [key]
                ):
                    found[key] = np.frombuffer(data, "<f4")
        return found

    def put(self, vectors: dict[bytes, Floats]) -> None:
        if self._usable:
            rows = [(key, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
            with self._forgiving(), self._open() as database, database:
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=_PATIENCE)) as database:
            database.execute(_TABLE)
            yield database

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._usable = False
            warn(
                "cache_unusable",
                f"The cache {self._path} cannot be used ({getattr(error, 'strerror', error)}), so "
                "the next run must embed everything again; delete it, or set HALFKNOWN_CACHE to "
                "another folder.",
            )
