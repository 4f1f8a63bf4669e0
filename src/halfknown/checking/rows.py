"""Which row an answer is about, also after a spreadsheet or a change of the table.

A *line* of a sheet has only a row number and an id, which a spreadsheet may have garbled. A
*record* in the log has the row's cells too. Either is matched by its id first, and by its number
only where that is safe.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypedDict

import numpy as np
import polars as pl
from scipy import sparse

from halfknown.checking.sheet import Line
from halfknown.core.arrays import Ints
from halfknown.core.errors import InputError, arg, warn
from halfknown.features.cells import text_of
from halfknown.tables.ids import EXACT_DIGITS, loose_ids, loosely, may_be_rounded, may_stand_for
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
class Rows:
    """Those of a table, or of a sheet as it was written. A *position* is a place among them."""

    numbers: Ints  # each one's number in the table
    ids: pl.Series | None = None
    columns: dict[str, pl.Series] = field(default_factory=dict)  # as text
    matrix: Any = None  # of an svmlight file
    sampled: bool = False  # whether the table has more rows than these
    _by_cells: dict[tuple[str, ...], dict[Any, list[int]]] = field(default_factory=dict)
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
        ids = None if dataset.ids is None else dataset.ids.head(len(numbers))
        return cls(numbers, ids, columns, matrix, dataset.sampled)

    @classmethod
    def from_lists(cls, numbers: list[int], ids: list[str | None] | None) -> Self:
        as_text = None if ids is None else pl.Series(ids, dtype=pl.String)
        return cls(np.array(numbers, dtype=int), as_text)

    def __len__(self) -> int:
        return len(self.numbers)

    def position(self, number: int) -> int | None:
        place = self.numbers.searchsorted(number, sorter=self._rising)
        if place < len(self) and self.numbers[self._rising[place]] == number:
            return int(self._rising[place])
        return None

    def record(self, position: int) -> RowRecord:
        cells = {name: column[position] for name, column in self.columns.items()}
        if self.matrix is not None:
            own = self.matrix[[position]]
            cells["features"] = " ".join(map("{}:{:.15g}".format, own.indices, own.data))
        id_ = None if self.ids is None else self.ids[position]
        return {"row": int(self.numbers[position]), "id": id_, "cells": cells}

    def fingerprint(self) -> int | None:
        """The same while no row comes or goes, in any order. None if not all rows are at hand."""
        if self.sampled or (self.ids is None and not self.columns):
            return None
        columns = self.columns.values() if self.ids is None else [self.ids]
        lines = pl.select(pl.concat_str(columns, separator="\t", ignore_nulls=True)).to_series()
        return zlib.crc32(lines.sort().str.join("\n").item().encode())

    def match(self, lines: Sequence[Line], unchanged: bool | None) -> list[tuple[Line, int | None]]:
        """Each line of one sheet with its row's position, or with None if it names no one row.

        `unchanged` is whether the rows are numbered as when the sheet was written, if it is known.
        """
        rounded, matches, by_number = self._rounded_ids(lines), [], []
        for line in lines:
            named = self._with_id(line.id, rounded=line.id in rounded)
            if unchanged and line.row is not None:
                position = self.position(line.row)
                # A spreadsheet may have garbled an id, but would not have turned it into another.
                if position is not None and named and not self.may_be(line, position):
                    raise _beside_another(line)
            elif len(named) == 1:
                [position] = named
            elif line.row is None or (line.id and not named):
                position = None
            else:
                position = self.position(line.row)
                if unchanged is False or position is None or (named and position not in named):
                    raise _renumbered(line)
                by_number.append(line)
            matches.append((line, position))
        if by_number:
            warn(
                "answers_matched_by_position",
                f"{len(by_number):,} answers in {by_number[0].path} were matched by row number "
                "alone, which is right only if the rows are in the same order as then; an "
                f"{arg('id')} that is different in every row makes that safe.",
            )
        return matches

    def may_be(self, line: Line, position: int) -> bool:
        """Whether nothing in the line's id speaks against this row."""
        return not line.id or self.ids is None or may_stand_for(line.id, self.ids[position] or "")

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
        equal = self._with_cells(names).get(cells, [])
        by_id = self._with_id(then["id"])
        both = [row for row in by_id if row in equal]
        if at in both:
            return at
        if both:
            return both[0] if len(both) == 1 else None
        if len(by_id) == 1 and not equal:  # edited, unless the id has gone to another row
            return by_id[0] if self._is_edit_of(by_id[0], names, cells) else None
        if then["id"] and self.ids is not None:  # an equal row with another id may be another case
            return None
        if at in equal:
            return at
        return equal[0] if len(equal) == 1 and not self.sampled else None

    def _with_id(self, id_: str | None, *, rounded: bool = False) -> list[int]:
        """The rows that have this very id, or else one that is only written otherwise."""
        if not id_ or self.ids is None:
            return []
        if rounded:  # and so perhaps to another row's
            return [at for at, own in enumerate(self.ids) if may_stand_for(id_, own or "")]
        alike = self._by_id.get(loosely(id_), [])
        return [at for at in alike if self.ids[at] == id_] or alike

    def _rounded_ids(self, lines: Sequence[Line]) -> set[str]:
        """A long id that ends in 0 may be whole, if the sheet has kept the ends of others."""
        written = {line.id for line in lines if line.id}
        suspects = set(filter(may_be_rounded, written))
        kept = any(id_[EXACT_DIGITS:].isdigit() for id_ in written - suspects)
        return suspects - set(self.ids) if kept and self.ids is not None else suspects

    def _is_edit_of(self, position: int, names: tuple[str, ...], cells: _Plain) -> bool:
        """Strangers often share half their cells, so it must also be the row most like them."""
        now, then = np.array(self._cells(position, names), object), np.array(cells, object)
        filled = [a == b for a, b in zip(then, now, strict=True) if (a, b) != (None, None)]
        if names not in self._others:
            rows = range(0, len(self), len(self) // _COMPARED + 1)
            self._others[names] = np.array([self._cells(row, names) for row in rows], object)
        best = (self._others[names] == then).sum(axis=1).max()
        return bool(2 * sum(filled) >= len(filled) and (now == then).sum() >= best)

    def _cells(self, position: int, names: tuple[str, ...]) -> _Plain:
        return _plain(map(self.record(position)["cells"].get, names))

    @cached_property
    def _rising(self) -> Ints:
        return np.argsort(self.numbers, kind="stable")

    @cached_property
    def _by_id(self) -> dict[Any, list[int]]:
        return {} if self.ids is None else _positions(loose_ids(self.ids))

    def _with_cells(self, names: tuple[str, ...]) -> dict[Any, list[int]]:
        """It is needed only once a table changes."""
        if names not in self._by_cells:
            if self.matrix is None:
                rows = zip(*(self.columns[name] for name in names), strict=True)
                self._by_cells[names] = _positions(map(_plain, rows))
            else:
                self._by_cells[names] = _positions(self._cells(j, names) for j in range(len(self)))
        return self._by_cells[names]


def _positions(keys: Iterable[Any]) -> dict[Any, list[int]]:
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        positions[key].append(position)
    return positions


def _beside_another(line: Line) -> InputError:
    return InputError(
        f"Row {line.row} stands beside another row's id, {line.id!r}, in {line.path}, as when one "
        "column alone is sorted; put the sheet back in order."
    )


def _renumbered(line: Line) -> InputError:
    return InputError(
        f"The data has changed since {line.path} was drawn, and no id says which row is now its "
        f"row {line.row:,}; give the data as it was, or use an {arg('id')} that is different in "
        "every row."
    )


def _plain(cells: Iterable[str | None]) -> _Plain:
    return tuple(cell and _as_saved(cell) for cell in cells)


def _as_saved(cell: str) -> str:
    """The same after a spreadsheet has saved it: 1.50 is 1.5, and any line end is a space."""
    if len(cell) < 16 or "." in cell:  # a longer whole number would lose digits
        with suppress(ValueError):
            return f"{float(cell):.15g}"
    return " ".join(cell.split())
