"""Exports with tabs or bars between the cells, in which a quote mark is a character like any other.

GBIF and Web of Science write these. Read as CSV, a cell that opens with " would swallow the rows up
to the next one. So such a file is given proper quotes before it is read.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO

_BLOCK, _TOP_LINES = 1 << 24, 200


def has_bare_quotes(blocks: Iterable[bytes], separator: str) -> bool:
    """Whether some cell's quote is not closed within it, though its line and the next are whole."""
    if separator not in "\t|":  # commas are too common inside quotes to go by their number
        return False
    mark, width, found = separator.encode(), 0, False
    unclosed = re.compile(
        rb'"(?<![^%s\r\n]")(?!(?:[^"%s\r\n]++|"")*+" *(?:[%s\r\n]|\Z))([^\n]*)(?=\n?([^\n]*))'
        % (mark, mark, mark)
    )
    for block in blocks:
        if not width:
            top = Counter(line.count(mark) for line in block.split(b"\n", _TOP_LINES)[:_TOP_LINES])
            width = max(top, key=lambda n: (n > 0) * top[n])
        for cell in unclosed.finditer(block):
            line, after = block[block.rfind(b"\n", 0, cell.start()) + 1 : cell.end()], cell[2]
            if line.count(mark) != width or (after.strip() and after.count(mark) != width):
                return False
            found = True
    return found and width > 0


def with_proper_quotes(block: bytes, separator: str) -> bytes:
    mark = separator.encode()
    cell = re.compile(rb'(?<![^%s\r\n])[^"%s\r\n]*+"[^%s\r\n]*' % (mark, mark, mark))
    return cell.sub(lambda found: b'"%s"' % found[0].replace(b'"', b'""'), block)


def blocks_of_lines(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
