"""A table as a sequence of partitions. One that is held in memory is a single partition."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, Self

import numpy as np
import polars as pl

from halfknown.core.arrays import Ints, Mask
from halfknown.core.executors import Executor, in_this_process
from halfknown.core.subsample import Result
from halfknown.features.cells import Table, text_of, with_true_numbers
from halfknown.tables.formats.options import FileOptions, Request


class Partition(Protocol):
    """A run of rows that any process can read by itself."""

    @property
    def first(self) -> int:
        """The number of its first row in the table."""

    @property
    def n_rows(self) -> int: ...

    def read(self, request: Request) -> Table: ...


class OpenTable(Protocol):
    """What a source gives: its columns are known, and its rows are yet to be counted."""

    @property
    def header(self) -> Table: ...

    @property
    def large(self) -> bool: ...

    def counted(self, tally: Callable[[Table], Any] = len) -> tuple["PartitionedTable", list[Any]]:
        """With each row numbered and checked. Also what `tally` makes of each partition."""


@dataclass(frozen=True)
class PartitionedTable:
    request: Request
    partitions: Sequence[Partition]
    header: Table  # for its `about`, and for each column's type, which suits every partition
    executor: Executor = in_this_process
    large: bool = False  # too large to hold, so that models learn from a sample

    def __len__(self) -> int:
        return self.partitions[-1].first + self.partitions[-1].n_rows

    def with_text_of(self, columns: Iterable[str]) -> Self:
        """These columns are read as they are written, even where they look like plain numbers."""
        return replace(self, request=self.request.with_text_of(columns))

    def map(self, stage: str, work: Callable[[Table], Result]) -> Iterator[Result]:
        """The result for each partition, worked out where it is read."""
        return self.executor(stage, partial(_work_on, self.request, work), self.partitions)

    def gather(self, choose: Callable[[Table, Any], Mask], hints: Mapping[int, Any]) -> Table:
        """The rows that `choose` picks in those partitions that have a hint, in their order."""
        types = {name: cells.dtype for name, cells in self.header.columns.items()}
        request = self.request.with_text_of(name for name in types if types[name] == pl.String)
        items = [(self.partitions[j], hint) for j, hint in sorted(hints.items())]
        found = list(self.executor("Sampling", partial(_pick, request, types, choose), items))
        columns = {n: pl.concat([t.columns[n] for t in found], rechunk=True) for n in types}
        indices = np.concatenate([table.row_numbers for table in found])
        return replace(self.header, columns=columns, row_indices=indices)

    def rows(self, indices: Ints) -> Table:
        """In the order of the table."""
        homes = np.searchsorted([p.first for p in self.partitions], indices, side="right") - 1
        return self.gather(_among, {int(j): indices[homes == j] for j in np.unique(homes)})

    def whole(self) -> Table:
        if isinstance(self.partitions[0], TableInMemory):
            return self.partitions[0].header
        return replace(self.rows(np.arange(len(self))), row_indices=None)


@dataclass(frozen=True)
class TableInMemory:
    """Both an open table and its one partition. All rows come with the header."""

    header: Table
    options: FileOptions
    large = False
    first = 0

    @property
    def n_rows(self) -> int:
        return len(self.header)

    def read(self, request: Request) -> Table:
        return self.header

    def counted(self, tally: Callable[[Table], Any] = len) -> tuple[PartitionedTable, list[Any]]:
        request = Request(self.header.source, self.options)
        return PartitionedTable(request, [self], self.header), [tally(self.header)]


def as_type(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    if cells.dtype == dtype or dtype != pl.String:
        return cells.cast(dtype)
    text = text_of(cells)
    return with_true_numbers(text, cells, as_text=True) if cells.dtype.is_float() else text


def _work_on(request: Request, work: Callable[[Table], Result], partition: Partition) -> Result:
    return work(partition.read(request))


def _pick(
    request: Request, types: dict[str, pl.DataType], choose: Any, item: tuple[Partition, Any]
) -> Table:
    partition, hint = item
    table = partition.read(request)
    rows = np.flatnonzero(choose(table, hint))
    columns = {n: _own(as_type(cells.gather(rows), types[n])) for n, cells in table.columns.items()}
    return replace(table, columns=columns, row_indices=partition.first + rows)


def _own(cells: pl.Series) -> pl.Series:
    """Gathered text still points into, and so keeps alive, all the text of its partition."""
    return cells + "" if cells.dtype == pl.String else cells


def _among(table: Table, indices: Ints) -> Mask:
    return np.isin(table.row_numbers, indices)
