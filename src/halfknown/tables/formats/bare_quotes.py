"""Exports with tabs or bars between the cells, in which a quote mark is a character like any other.

GBIF and Web of Science write these. Read as CSV, a cell that opens with " would swallow the rows up
to the next one. So such a file is given proper quotes before it is read.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO

_BLOCK, _TOP = 1 << 24, 1 << 20  # bytes
_SPANNED = 3  # rows


def has_bare_quotes(blocks: Iterable[bytes], separator: str) -> bool:
    """Whether some cell's quote is not closed within it, and does not span lines on purpose.

    That shows in its line and the next being whole rows, or in the several rows that it would span.
    """
    if separator not in "\t|":  # commas are too common inside quotes to go by their number
        return False
    mark, width, whole = separator.encode(), 0, set()
    unclosed = re.compile(
        rb'"(?<![^%s\r\n]")(?!(?:[^"%s\r\n]++|"")*+" *(?:[%s\r\n]|\Z))'
        rb"[^\r\n]*(?=[\r\n]*([^\r\n]*))" % (mark, mark, mark)
    )
    for block in blocks:
        if not width:
            top = (line for line in block[:_TOP].splitlines()[:200] if not unclosed.search(line))
            widths = Counter(line.count(mark) for line in top if mark in line)
            width = max(widths, key=widths.__getitem__, default=0)
        done = 0
        for cell in unclosed.finditer(block):
            start = max(done, *(block.rfind(end, done, cell.start()) for end in (b"\n", b"\r")))
            after, done = cell[1], cell.end()
            end = block.find(b'"', cell.start() + 1)
            if end > done and block.count(mark, cell.start(), end) > _SPANNED * width > 0:
                return True
            next_is_whole = not after or after.count(mark) == width
            whole.add(block.count(mark, start, done) == width and next_is_whole)
    return whole == {True} and width > 0


def with_proper_quotes(block: bytes, separator: str) -> bytes:
    mark = separator.encode()
    cell = re.compile(rb'(?<![^%s\r\n])[^"%s\r\n]*+"[^%s\r\n]*' % (mark, mark, mark))
    return cell.sub(lambda found: b'"%s"' % found[0].replace(b'"', b'""'), block)


def blocks_of_lines(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
