"""A table in files that is read a partition at a time: one large file, or a folder of parts."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from halfknown.core.errors import (
    MAX_ALIKE,
    InputError,
    Issue,
    arg,
    collecting_issues,
    listing,
    shortened,
    warn_of,
)
from halfknown.core.executors import Executor
from halfknown.features.cells import Table
from halfknown.features.names import Names
from halfknown.tables.formats import parts
from halfknown.tables.formats.body import may_be_totals
from halfknown.tables.formats.options import Request
from halfknown.tables.formats.parsed_copy import ParsedCopy, has_room
from halfknown.tables.formats.part_marks import settle_marks, with_points
from halfknown.tables.formats.partitioned import PartitionedTable
from halfknown.tables.formats.partitions import FilePartition, partition_file
from halfknown.tables.formats.parts import named_values, parts_in
from halfknown.tables.formats.source import checksum
from halfknown.tables.formats.table import no_rows

_OF_ROWS = ("separator", "encoding", "header_row", "footer_rows")  # to find the same rows again


@dataclass(frozen=True)
class TablePartition:
    """A partition of one file, in its place in the table."""

    file: FilePartition
    names: dict[str, str]  # the file's own name for each of the table's columns
    constants: dict[str, str | None]  # from subfolders such as year=2024
    marks: dict[str, str] = field(default_factory=dict)  # decimal ones, if the parts' differ
    first: int = 0
    n_rows: int = 0
    copy: ParsedCopy | None = None

    def read(self, request: Request) -> Table:
        if self.copy and self.copy.serves(request):
            self.file.check_unchanged()
            return self._table(request, self.copy.read(list(self.names)), {})
        table, _ = self.parse(request)  # its issues were raised when the rows were counted
        return table

    def parse(self, request: Request) -> tuple[Table, list[Issue]]:
        with collecting_issues() as issues:
            table = self.file.read(request.with_text_of(self.marks))
        columns = table.columns | with_points(table, self.marks)
        for name, value in self.constants.items():
            columns[name] = pl.repeat(value, len(table), dtype=pl.String, eager=True).alias("")
        columns = {name: columns[own] for name, own in self.names.items()}
        return self._table(request, columns, table.about), issues

    def _table(
        self, request: Request, columns: dict[str, pl.Series], about: dict[str, Any]
    ) -> Table:
        table = Table(request.source, columns, about, self.file.layout.repeated)
        return replace(table, row_indices=self.first + np.arange(len(table)))


@dataclass(frozen=True)
class TableInFiles:
    request: Request
    partitions: list[TablePartition]
    header: Table
    executor: Executor
    large: bool
    issues: list[tuple[str, Issue]]  # from opening the files, each with its file's name
    copies: Path | None = None  # the folder for parsed copies of text, if there is room

    @classmethod
    def open(cls, path: Path, request: Request, scratch: Path, executor: Executor) -> Self:
        folder = parts_in(path)
        paths = [path / file for file in folder.files] if folder else [path]
        items = [(str(each), each.absolute()) for each in paths]
        opened = executor("Opening", partial(_open, request, scratch, parts.PARTITION_SIZE), items)
        partitions: list[TablePartition] = []
        checksums, issues = [], []
        for each, (own, crc, found) in zip(paths, opened, strict=True):
            checksums.append(crc)
            issues += [(str(each), issue) for issue in found]
            if own:
                values = named_values(each.relative_to(path)) if folder else {}
                values = {n: v for n, v in values.items() if n not in own[0].layout.names}
                names = _matched([*own[0].layout.names, *values], each, partitions)
                partitions += [TablePartition(file, names, values) for file in own]
        if not partitions:
            raise no_rows(request.source)
        said = {each.file.source: each.file.layout.marks for each in partitions}
        marks = dict(
            zip(said, settle_marks([*said.values()], request.options.decimal), strict=True)
        )
        partitions = [replace(each, marks=marks[each.file.source]) for each in partitions]
        about: dict[str, Any] = {"crc32": _combined(checksums) if folder else checksums[0]}
        about["options"] = {name: getattr(request.options, name) for name in _OF_ROWS}
        if folder:
            folder.report_skipped()
            about |= {"format": "folder of parts", "n_files": len(paths)}
        columns = {name: pl.Series(dtype=pl.String) for name in partitions[0].names}
        header = Table(request.source, columns, about, partitions[0].file.layout.repeated)
        sizes = sum(p.file.size for p in partitions), sum(p.stat().st_size for p in paths)
        copies = scratch if has_room(scratch, sizes[0]) else None
        return cls(request, partitions, header, executor, max(sizes) > parts.LARGE, issues, copies)

    def counted(self, tally: Callable[[Table], Any] = len) -> tuple[PartitionedTable, list[Any]]:
        issues, task = _IssuesByFile(), partial(_count, self.request, tally, self.copies)
        for source, issue in self.issues:
            issues.add(source, issue)
        partitions, tallies, n_rows, n_lines = [], [], 0, 0
        files: dict[str, dict[str, Any]] = {}
        dtypes: dict[str, dict[pl.DataType, None]] = {name: {} for name in self.header.columns}
        counts = self.executor("Counting", task, self.partitions)
        for partition, count in zip(self.partitions, counts, strict=True):
            source, layout = partition.file.source, partition.file.layout
            if source not in files:
                n_lines, files[source] = 0, dict(layout.about)
                files[source] |= {"rows_left_out": []} if layout.header else {}
            partition = replace(partition, file=replace(partition.file, n_above=n_lines))
            if isinstance(count, InputError) or any(issues.is_new(source, i) for i in count.issues):
                [count] = self.executor("Counting", task, [partition])  # to name the row
            if isinstance(count, InputError):
                raise count
            for issue in count.issues:
                issues.add(source, issue)
            if layout.header:
                top, left_out = layout.header.n_above + n_lines + 1, files[source]["rows_left_out"]
                left_out += [top + row for row in count.left_out][: 1_000 - len(left_out)]
            if count.n_rows:
                partitions.append(
                    replace(partition, first=n_rows, n_rows=count.n_rows, copy=count.copy)
                )
                tallies.append(count.tally)
                for name, dtype in count.dtypes.items():
                    dtypes[name][dtype] = None
            n_rows, n_lines = n_rows + count.n_rows, n_lines + count.n_lines
        issues.close()
        if not partitions:
            raise no_rows(self.request.source)
        about = {"n_pieces": len(partitions)} | self.header.about
        if "n_files" in about:
            about["parts"] = [{"name": name, **each} for name, each in files.items()]
        else:
            about = files[self.request.source] | about
        columns = {name: pl.Series(dtype=_common(list(found))) for name, found in dtypes.items()}
        header = replace(self.header, columns=columns, about=about)
        table = PartitionedTable(self.request, partitions, header, self.executor, self.large)
        return table, tallies


def table_checksum(path: Path) -> int | None:
    """As `checksum`, but also of a folder of parts."""
    if folder := parts_in(path):
        return _combined([checksum(path / file) for file in folder.files])
    return checksum(path)


def _combined(checksums: list[int | None]) -> int:
    return zlib.crc32(repr(checksums).encode())


def _open(
    request: Request, scratch: Path, size: int, part: tuple[str, Path]
) -> tuple[list[FilePartition], int | None, list[Issue]]:
    source, path = part
    if not (path.exists() and scratch.is_dir()):
        raise InputError(
            f"A worker cannot see {scratch.parent if path.exists() else path}; keep the data and "
            f"{arg('out')} where every worker finds them under the same path."
        )
    with collecting_issues() as issues:
        partitions = partition_file(path, replace(request, source=source), scratch, size)
    return partitions, checksum(path), issues


def _matched(names: list[str], part: Path, earlier: list[TablePartition]) -> dict[str, str]:
    if not earlier:
        return {name: name for name in names}
    own, first = Names(names), earlier[0]
    matches = {name: found for name in first.names if (found := own.get(name))}
    lacks = [name for name in first.names if name not in matches]
    extra = [name for name in names if name not in matches.values()]
    if lacks or extra or len(names) != len(matches):
        fault = f"lacks {listing(lacks)}" if lacks else f"has {listing(extra or names)}"
        raise InputError(
            f"{part} {fault}, unlike {first.file.source}; give every part the same columns and "
            "its own header, or move other tables out of the folder."
        )
    return matches


class _Count(NamedTuple):
    n_rows: int
    n_lines: int
    left_out: list[int]
    dtypes: dict[str, pl.DataType]
    issues: list[Issue]
    tally: Any
    copy: ParsedCopy | None


def _count(
    request: Request, tally: Any, copies: Path | None, partition: TablePartition
) -> _Count | InputError:
    try:
        table, issues = partition.parse(request)
    except InputError as error:
        return error
    file, header = partition.file, partition.file.layout.header
    guess = header and file.last and not file.alone and request.options.footer_rows is None
    if guess and len(table) and may_be_totals(list(table.columns.values())):
        return InputError(
            f"The last row of numbers in {file.source} may be totals; give {arg('footer_rows')} "
            "the number of rows at the end that are not data, or 0."
        )
    dtypes = {
        n: c.dtype if c.count() or not header else pl.Null() for n, c in table.columns.items()
    }
    lines = table.about["n_lines"], table.about["rows_left_out"]
    copy = ParsedCopy.write(table.columns, copies) if copies and header else None
    return _Count(len(table), *lines, dtypes, issues, tally(table), copy)


def _common(dtypes: Sequence[pl.DataType]) -> pl.DataType:
    try:
        frames = [pl.DataFrame(schema={"cells": dtype}) for dtype in dtypes]
        common = pl.concat(frames, how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        return pl.String()
    kinds = {dtype.is_temporal() for dtype in dtypes if dtype != pl.Null}
    return common if len(kinds) == 1 else pl.String()


class _IssuesByFile:
    """Each kind of issue once for a file, and for only a few of many parts."""

    def __init__(self) -> None:
        self.by_code: dict[str, dict[str, Issue]] = {}

    def is_new(self, source: str, issue: Issue) -> bool:
        alike = self.by_code.get(issue.code, {})
        return source not in alike and len(alike) < MAX_ALIKE

    def add(self, source: str, issue: Issue) -> None:
        self.by_code.setdefault(issue.code, {}).setdefault(source, issue)

    def close(self) -> None:
        for alike in self.by_code.values():
            warn_of(shortened(list(alike.values()), "parts"))
