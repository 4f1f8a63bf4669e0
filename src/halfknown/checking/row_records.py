"""A row written down so that it can be found again, also after the table has changed."""

import zlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self, TypedDict

import numpy as np
import polars as pl
from scipy import sparse

from halfknown.core.arrays import Ints
from halfknown.features.cells import text_of
from halfknown.tables.pu_dataset import PUDataset

CHECKSUM = " checksum"  # of a file's content. No column has a name that begins with a space
_COMPARED = 3000  # rows at most, which an edited row is compared with
Cells = dict[str, str | None]
_Plain = tuple[str | None, ...]


class RowRecord(TypedDict):
    row: int
    id: str | None
    cells: Cells  # without the id and the label


@dataclass(frozen=True)
class RowRecords:
    """The cells of a dataset's rows, as text. A *position* is a place among those rows."""

    numbers: Ints  # each one's number in the table, rising
    ids: pl.Series | None
    columns: dict[str, pl.Series]
    matrix: Any  # of an svmlight file, or None
    sampled: bool
    _indexes: dict[tuple[str, ...], dict[Any, list[int]]] = field(default_factory=dict)
    _others: dict[tuple[str, ...], Any] = field(default_factory=dict)

    @classmethod
    def from_dataset(cls, dataset: PUDataset) -> Self:
        """Of the table to rank. The rows of a table of positives come after these."""
        numbers = dataset.row_indices[dataset.row_indices < len(dataset.table)]
        table = dataset.table.rows(numbers) if dataset.sampled else dataset.table.whole()
        at = table.row_numbers.searchsorted(numbers)
        apart = [dataset.roles.named.get(role) for role in ("label", "id", "labeled_at")]
        columns = {name: cells for name, cells in table.columns.items() if name not in apart}
        content = table.content
        if content and content.checksums is not None and isinstance(content.features, pl.DataFrame):
            columns = {c.name: c for c in content.features.select(pl.col(pl.String))}
            columns[CHECKSUM] = content.checksums.bin.encode("hex")
        columns = {name: text_of(cells.gather(at)) for name, cells in columns.items()}
        matrix = dataset.features if sparse.issparse(dataset.features) else None
        return cls(numbers, dataset.ids, columns, matrix, dataset.sampled)

    def position(self, number: int) -> int | None:
        at = int(self.numbers.searchsorted(number))
        return at if at < len(self.numbers) and self.numbers[at] == number else None

    def record(self, position: int) -> RowRecord:
        cells = {name: column[position] for name, column in self.columns.items()}
        if self.matrix is not None:
            own = self.matrix[[position]]
            cells["features"] = " ".join(map("{}:{:.15g}".format, own.indices, own.data))
        id_ = None if self.ids is None else self.ids[position]
        return {"row": int(self.numbers[position]), "id": id_, "cells": cells}

    def find(self, then: RowRecord) -> int | None:
        """The position of the row that was recorded. None if it is gone, or there is any doubt.

        Cells are compared in the columns that both have, if those are most of the recorded ones.
        """
        at = self.position(then["row"])
        if at is not None and self.record(at) == then:
            return at
        names = tuple(name for name in self.record(0)["cells"] if name in then["cells"])
        if 2 * len(names) <= len(then["cells"]):
            return None
        cells = _plain(then["cells"][name] for name in names)
        equal = self._index(names).get(cells, [])
        by_id = self._index(()).get(then["id"], []) if then["id"] else []
        if both := [row for row in by_id if row in equal]:
            return at if at in both else both[0] if len(both) == 1 else None
        if len(by_id) == 1 and not equal:  # edited, unless the id has gone to another row
            return by_id[0] if self._is_edit_of(by_id[0], names, cells) else None
        if then["id"] and self.ids is not None:  # an equal row with another id may be another case
            return None
        return at if at in equal else equal[0] if len(equal) == 1 and not self.sampled else None

    def _is_edit_of(self, position: int, names: tuple[str, ...], cells: _Plain) -> bool:
        """Strangers often share half their cells, so it must also be the row most like them."""
        now, then = np.array(self._cells(position, names), object), np.array(cells, object)
        filled = [a == b for a, b in zip(then, now, strict=True) if (a, b) != (None, None)]
        if names not in self._others:
            rows = range(0, len(self.numbers), len(self.numbers) // _COMPARED + 1)
            self._others[names] = np.array([self._cells(row, names) for row in rows], object)
        best = (self._others[names] == then).sum(axis=1).max()
        return bool(2 * sum(filled) >= len(filled) and (now == then).sum() >= best)

    def _cells(self, position: int, names: tuple[str, ...]) -> _Plain:
        return _plain(map(self.record(position)["cells"].get, names))

    def fingerprint(self) -> int | None:
        """The same while no row comes or goes, in any order. None if not all rows are at hand."""
        if self.sampled or (self.ids is None and not self.columns):
            return None
        columns = self.columns.values() if self.ids is None else [self.ids.head(len(self.numbers))]
        lines = pl.select(pl.concat_str(columns, separator="\t", ignore_nulls=True)).to_series()
        return zlib.crc32(lines.sort().str.join("\n").item().encode())

    def _index(self, names: tuple[str, ...]) -> dict[Any, list[int]]:
        """The positions by these cells, or else by id. It is needed only once a table changes."""
        if names not in self._indexes:
            keys: Iterable[Any] = () if self.ids is None else self.ids.head(len(self.numbers))
            if names and self.matrix is None:
                keys = map(_plain, zip(*(self.columns[name] for name in names), strict=True))
            elif names:
                keys = (self._cells(row, names) for row in range(len(self.numbers)))
            index = self._indexes[names] = defaultdict(list)
            for position, key in enumerate(keys):
                index[key].append(position)
        return self._indexes[names]


def _plain(cells: Iterable[str | None]) -> _Plain:
    return tuple(cell and _as_saved(cell) for cell in cells)


def _as_saved(cell: str) -> str:
    """The same after a spreadsheet has saved it: 1.50 is 1.5, and any line end is a space."""
    if len(cell) < 16 or "." in cell:  # a longer whole number would lose digits
        with suppress(ValueError):
            return f"{float(cell):.15g}"
    return " ".join(cell.split())
