"""A CSV or Parquet file as partitions: runs of rows that any process can read by itself."""

import codecs
import io
import re
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import polars as pl

from halfknown.core.errors import InputError, arg
from halfknown.core.writing import new_file
from halfknown.features.cells import Table
from halfknown.features.nested import flattened
from halfknown.tables.formats import references
from halfknown.tables.formats.bare_quotes import (
    blocks_of_lines,
    has_bare_quotes,
    with_proper_quotes,
)
from halfknown.tables.formats.body import table_of, used_columns
from halfknown.tables.formats.columnar import decoding
from halfknown.tables.formats.delimited import split_cells, with_separator
from halfknown.tables.formats.encoding import guess_encoding, is_utf8, utf8_chunks
from halfknown.tables.formats.header import Header
from halfknown.tables.formats.options import Request
from halfknown.tables.formats.part_marks import PartMarks
from halfknown.tables.formats.parts import format_of, scan_parquet, stamp_of
from halfknown.tables.formats.source import (
    LONGEST_CELL,
    cell_too_long,
    check_shape,
    chunks_of,
    read_bytes,
    streaming,
)
from halfknown.tables.formats.table import check_cells, read_table

_TOP = 1 << 22  # bytes


@dataclass(frozen=True)
class Layout:
    """What the top of a file says about the rest."""

    names: list[str]
    about: dict[str, Any]
    marks: PartMarks
    repeated: Collection[str] = ()
    header: Header | None = None  # of text
    used: list[int] = field(default_factory=list)  # each name's place among a line's cells


@dataclass(frozen=True)
class FilePartition:
    source: str
    path: Path
    stamp: tuple[int, int]
    layout: Layout
    start: int  # in bytes of text, or rows of Parquet
    end: int
    last: bool
    alone: bool
    n_above: int = 0  # rows of the file between its header and this partition, data or not

    @property
    def size(self) -> int:
        """In bytes. A cell of Parquet counts as 8."""
        return (self.end - self.start) * (1 if self.layout.header else 8 * len(self.layout.names))

    def check_unchanged(self) -> None:
        if stamp_of(self.path) != self.stamp:
            raise InputError(
                f"{self.source} changed while it was being read; run this again on a file that "
                "nothing writes to."
            )

    def read(self, request: Request) -> Table:
        """Of text, `about` has the number of rows, data or not, and those that were left out."""
        self.check_unchanged()
        header = self.layout.header
        table = self._parquet() if header is None else self._text(header, request)
        check_cells(table)
        return table

    def _parquet(self) -> Table:
        with decoding(self.source, "parquet"):
            rows = scan_parquet(self.path).slice(self.start, self.end - self.start).collect()
            columns = flattened(rows)
        if list(columns) != self.layout.names:
            raise InputError(
                f"The lists in a column of {self.source} change their length, so its columns are "
                f"unclear; save it without that column, or give {arg('whole')}."
            )
        return Table(self.source, columns, {"n_lines": len(rows), "rows_left_out": []})

    def _text(self, header: Header, request: Request) -> Table:
        with self.path.open("rb") as file:
            file.seek(self.start)
            data = file.read(self.end - self.start).replace(b"\0", b"")
        options = request.options if self.last else replace(request.options, footer_rows=0)
        request = replace(request, source=self.source, options=options)
        header = replace(header, n_above=header.n_above + self.n_above)
        body, kept, _ = split_cells(data, self.layout.about["separator"], request, header)
        body = body if kept.all() else [cells.filter(kept) for cells in body]
        if late := set(used_columns(body, header)) - set(self.layout.used):
            raise InputError(
                f"Column number {min(late) + 1} of {self.source} has no name, and values only far "
                "down; name it, or remove it."
            )
        blank = pl.repeat(None, len(body[0]), dtype=pl.String, eager=True)
        cells = [(body[j] if j < len(body) else blank).alias("") for j in self.layout.used]
        about = {"n_lines": len(kept), "rows_left_out": (~kept).arg_true().head(1_000).to_list()}
        return Table(self.source, dict(zip(self.layout.names, cells, strict=True)), about)


def partition_file(path: Path, request: Request, scratch: Path, size: int) -> list[FilePartition]:
    """What is packed, not UTF-8, or of another format is first written plainly into `scratch`."""
    if not path.stat().st_size:  # as some programs leave among their parts
        return []
    source, kind = request.source, format_of(path, request)
    if kind is None:
        return _as_parquet(path, request, scratch, size)
    chunks, encoding = _chunks(path, source), request.options.encoding
    with streaming(path, source) as file:
        packed = not isinstance(file, io.BufferedReader)
        encoding = encoding or guess_encoding(file, source) if kind == "text" else None
    if encoding:
        chunks = utf8_chunks(chunks, source, encoding)
    if packed or (encoding and not is_utf8(encoding)):
        path = new_file(scratch, ".plain")
        with path.open("wb") as copy:
            copy.writelines(chunks)
    elif encoding and not all(map(bytes.isascii, _chunks(path, source))):
        deque(chunks, maxlen=0)  # to be sure that all of it is UTF-8
    if encoding is None:
        return _partitions(source, path, *_rows(path, source, size))
    path = _properly_quoted(path, request, scratch)
    return _partitions(source, path, *_text(path, request, encoding, size))


def _partitions(source: str, path: Path, layout: Layout, ends: list[int]) -> list[FilePartition]:
    partition = partial(FilePartition, source, path, stamp_of(path), layout, alone=len(ends) == 2)
    return [partition(start, end, end == ends[-1]) for start, end in pairwise(ends)]


def _as_parquet(path: Path, request: Request, scratch: Path, size: int) -> list[FilePartition]:
    table = read_table(read_bytes(path), request)
    if table.content is not None:
        raise InputError(f"{request.source} is svmlight, which cannot be a part; join the files.")
    columns = table.columns
    if table.about["format"] in references.FORMATS:  # any part may lack one of the fields
        blank = pl.repeat(None, len(table), dtype=pl.String, eager=True)
        columns = dict.fromkeys(references.COLUMNS, blank) | columns
    path = new_file(scratch, ".parquet")
    pl.DataFrame(columns).write_parquet(path)
    layout, ends = _rows(path, request.source, size)
    return _partitions(request.source, path, replace(layout, about=table.about), ends)


def _properly_quoted(path: Path, request: Request, scratch: Path) -> Path:
    with path.open("rb") as file:
        _, separator = with_separator(file.read(_TOP).removeprefix(codecs.BOM_UTF8), request)
        file.seek(0)
        if not has_bare_quotes(blocks_of_lines(file), separator):
            return path
        file.seek(0)
        quoted = new_file(scratch, ".plain")
        with quoted.open("wb") as copy:
            copy.writelines(with_proper_quotes(each, separator) for each in blocks_of_lines(file))
    return quoted


def _chunks(path: Path, source: str) -> Iterator[bytes]:
    with streaming(path, source) as file:
        yield from chunks_of(file, source, path.stat().st_size)


def _rows(path: Path, source: str, size: int) -> tuple[Layout, list[int]]:
    with decoding(source, "parquet"):
        lazy = scan_parquet(path)
        n_rows = lazy.select(pl.len()).collect().item()
        top = Table(source, flattened(lazy.head(1_000).collect()), {})
    names = list(top.columns)
    check_shape(source, 0, len(names), 0)
    height = max(size // (8 * max(len(names), 1)), 1)
    layout = Layout(names, {"format": "parquet"}, PartMarks.from_table(top))
    return layout, [*range(0, n_rows, height), n_rows]


def _text(path: Path, request: Request, encoding: str, size: int) -> tuple[Layout, list[int]]:
    with path.open("rb") as file:
        top = file.read(_TOP)
        data, separator = with_separator(top.removeprefix(codecs.BOM_UTF8), request)
        start = len(top) - len(data)
        if file.read(1):
            data = data[: whole_rows(data, separator)] or data
            request = replace(request, options=replace(request.options, footer_rows=0))
        body, kept, header = split_cells(data.replace(b"\0", b""), separator, request)
        about = {"format": "text", "encoding": encoding, "separator": separator}
        table = table_of(body, kept, header, request, about)
        used = used_columns([cells.filter(kept) for cells in body], header)
        marks = PartMarks.from_table(table)
        layout = Layout(list(table.columns), table.about, marks, table.repeated, header, used)
        if not len(kept):
            return layout, [start]
        start += whole_rows(data, separator, header.n_above)
        return layout, [start, *cuts(file, start, separator, size, request.source)]


def cuts(file: IO[bytes], start: int, separator: str, size: int, source: str) -> Iterator[int]:
    """The ends of partitions of about `size` bytes. The last is never the shortest by much."""
    end = file.seek(0, 2)
    while end - start > 1.5 * size:
        for reach in (size, size + 2 * LONGEST_CELL):
            file.seek(start)
            if length := whole_rows(file.read(reach), separator):
                break
        else:
            if end - start <= reach:
                break
            raise cell_too_long(source, f"the row that begins at byte {start:,}")
        start += length
        yield start
    if start < end:
        yield end


def whole_rows(data: bytes, separator: str, most: int | None = None) -> int:
    """How many bytes at the start of `data` are complete rows."""
    if most is None and b'"' not in data:
        return max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
    found = _row_pattern(separator, most).match(data)
    return found.end() if found else 0


@cache
def _row_pattern(separator: str, most: int | None) -> re.Pattern[bytes]:
    """As the csv module reads them: a quote counts only as the first thing in a cell."""
    opening = rb'(?:(?<![^\r\n])|(?<=%s)) *+"' % re.escape(separator.encode())
    quoted = opening + rb'(?:[^"]++|"")*+"'
    row = rb'(?:[^" \r\n]++|%s|(?!%s)[" ])*+(?:\r?\n|\r(?=[^\n]))' % (quoted, opening)
    return re.compile(rb"(?:%s){0,%s}+" % (row, b"" if most is None else b"%d" % most))
