"""Where a text file can be cut between two rows, which is never inside quotes."""

import re
from collections.abc import Iterator
from functools import cache
from typing import IO

from halfknown.files.limits import LONGEST_CELL, cell_too_long


def cuts(file: IO[bytes], start: int, separator: str, size: int, source: str) -> Iterator[int]:
    """The ends of stretches of about `size` bytes. The last is never the shortest by much."""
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
    found = _rows(separator, most).match(data)
    return found.end() if found else 0


@cache
def _rows(separator: str, most: int | None) -> re.Pattern[bytes]:
    """As the csv module reads them: a quote counts only as the first thing in a cell."""
    opening = rb'(?:(?<![^\r\n])|(?<=%s)) *+"' % re.escape(separator.encode())
    quoted = opening + rb'(?:[^"]++|"")*+"'
    row = rb'(?:[^" \r\n]++|%s|(?!%s)[" ])*+(?:\r?\n|\r(?=[^\n]))' % (quoted, opening)
    return re.compile(rb"(?:%s){0,%s}+" % (row, b"" if most is None else b"%d" % most))
