"""The bytes of a file or of standard input, unpacked, and the sizes at which it is refused.

The limits lie far above real use. They stop a file before it can exhaust the machine.
"""

import gzip
import io
import lzma
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from halfknown.core.errors import InputError, listing

MAX_COLUMNS = 20_000
MAX_SPARSE_COLUMNS = 20_000_000
LONGEST_CELL = 1_000_000  # bytes
_ALWAYS_UNPACKED, MAX_GROWTH, MAX_UNPACKED = 500_000_000, 250, 32_000_000_000
_BYTES_PER_CELL = 8
STANDARD_INPUT = Path("-")
ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, BadZipFile, zlib.error, lzma.LZMAError)
_CHUNK = 1 << 24


def most_unpacked(packed: int) -> int:
    return min(max(_ALWAYS_UNPACKED, MAX_GROWTH * packed), MAX_UNPACKED)


def check_unpacked(source: str, size: int, packed: int) -> None:
    if size > most_unpacked(packed):
        raise InputError(
            f"{source} unpacks to more than {most_unpacked(packed) // 10**6:,} MB, the limit for "
            "a file of its size; if it is sound, save just the table as plain CSV."
        )


def check_shape(source: str, n_rows: int, n_columns: int, packed: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}; leave some "
            "out, or save sparse data as svmlight."
        )
    check_unpacked(source, _BYTES_PER_CELL * n_rows * n_columns, packed)


def cell_too_long(source: str, place: str) -> InputError:
    return InputError(
        f"{source} has a cell of over {LONGEST_CELL:,} bytes in {place}; shorten it, or close "
        "the quote that opens it."
    )


def no_table(source: str, why: str) -> InputError:
    return InputError(
        f"{source} is not a table, as {why}; export the rows as CSV, Excel or Parquet, or "
        "references as RIS."
    )


def source_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_bytes(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
    except OSError as error:
        raise _cannot_read(path, error) from None


def is_folder(path: Path) -> bool:
    """A path that leads nowhere is refused, or a mistyped folder would be taken for a table."""
    try:
        return path != STANDARD_INPUT and stat.S_ISDIR(path.stat().st_mode)
    except OSError as error:
        raise _cannot_read(path, error) from None


def _cannot_read(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path} ({error.strerror}); check the path.")


def unpack(data: bytes, source: str) -> bytes:
    """What a gzip or zip file holds. A workbook, which is a zip file too, stays as it is."""
    if not data.startswith((_GZIP, ZIP)):
        return data
    packed = len(data)
    with unpacking(source):
        data = b"".join(chunks_of(_unpacked(io.BytesIO(data), source, packed), source, packed))
        if data.startswith(ZIP):
            members = ZipFile(io.BytesIO(data)).infolist()
            check_unpacked(source, sum(member.file_size for member in members), packed)
    return data


@contextmanager
def streaming(path: Path, source: str) -> Iterator[Any]:
    """The same as `unpack` gives, as a binary file to be read bit by bit."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise _cannot_read(path, error) from None
    with file, unpacking(source):
        yield _unpacked(file, source, path.stat().st_size)


def chunks_of(file: IO[bytes], source: str, packed: int) -> Iterator[bytes]:
    """`packed` is the size of the file on disk, which limits what it may unpack to."""
    while chunk := file.read(_CHUNK):
        if file.tell() > packed:
            check_unpacked(source, file.tell(), packed)
        yield chunk


@contextmanager
def unpacking(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(
            f"Cannot read {source}, as it is damaged, cut short or locked with a password; "
            "unpack it yourself, or save it again."
        ) from None


def _unpacked(file: IO[bytes], source: str, packed: int) -> Any:
    mark = file.read(4)
    if mark.startswith(ZIP):
        archive = ZipFile(file)
        if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
            return archive.open(_only_member(archive, source, packed))
    file.seek(0)
    return gzip.GzipFile(fileobj=file) if mark.startswith(_GZIP) else file


def _only_member(archive: ZipFile, source: str, packed: int) -> str:
    """Folders, notes and the hidden files that macOS adds do not count."""
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]
    if "[Content_Types].xml" in names:
        raise no_table(source, "it is a document or a presentation")
    notes = ("readme", "licen")
    names = [n for n in names if not PurePosixPath(n).name.lower().startswith(notes)] or names
    if len(names) != 1:
        raise InputError(
            f"{source} holds {listing(names) or 'no file'}; unpack it, and give one table."
        )
    check_unpacked(source, archive.getinfo(names[0]).file_size, packed)
    return names[0]


def checksum(path: Path) -> int | None:
    """Enough to tell that a file has not changed by accident. None for what is no plain file."""
    if path == STANDARD_INPUT or not path.is_file():
        return None
    total = 0
    with suppress(OSError), path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            total = zlib.crc32(chunk, total)
        return total
    return None
