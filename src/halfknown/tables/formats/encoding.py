"""Text in any usual encoding, as UTF-8. chardet names the encoding, unless the user has."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, islice
from typing import IO

import chardet

from halfknown.core.errors import InputError, arg, warn

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Excel saves CSV in a Windows code page, most often cp1252. These are all that chardet can choose
# among without misreading some cp1252 files; `python -m benchmarks.encodings` shows that.
_CODE_PAGES = ["cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030"]
_BLOCK, _LINES = 1 << 20, 500


def guess_encoding(file: IO[bytes], source: str) -> str:
    """From the first line and the first that are not ASCII, however far down those stand."""
    header = file.readline(_BLOCK)
    blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
    lines = chain.from_iterable(map(io.BytesIO, filterfalse(bytes.isascii, blocks)))
    sample = b"".join([header, *islice(filterfalse(bytes.isascii, lines), _LINES)])
    if b"\0" in header:  # in UTF-16 and UTF-32, a line feed goes on after its first byte
        sample += bytes(-len(sample) % 4)
    candidates = _UNICODE + _CODE_PAGES
    encoding = chardet.detect(
        sample, max_bytes=_BLOCK - 1, include_encodings=candidates, compat_names=False
    )["encoding"]
    if encoding is None:
        raise InputError(
            f"{source} is not a table in a known format; save it as CSV, Excel or Parquet."
        )
    if encoding not in _UNICODE:
        word = re.search(r"\w*[^\0-\x7f]+\w*", sample.decode(encoding, "replace"))
        warn(
            "encoding_guessed",
            f"{source} is not UTF-8 and was read as {encoding}, which gives "
            f"{word and word[0][:60]!r}; if that is wrong, name the right one with "
            f"{arg('encoding')}.",
        )
    return "utf-8" if is_utf8(encoding) else encoding


def as_utf8(data: bytes, source: str, encoding: str | None) -> tuple[bytes, str]:
    """The text without its byte-order mark or NUL padding, and the encoding that it had."""
    encoding = encoding or guess_encoding(io.BytesIO(data), source)
    if not (is_utf8(encoding) and data.isascii()):
        data = b"".join(utf8_chunks([data], source, encoding))
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\0", b""), encoding


def utf8_chunks(chunks: Iterable[bytes], source: str, encoding: str) -> Iterator[bytes]:
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except UnicodeError:
        raise InputError(
            f"{source} is not {encoding} text throughout; name its encoding with "
            f"{arg('encoding')}, or save it as 'CSV UTF-8'."
        ) from None


def is_utf8(encoding: str) -> bool:
    """A name that is no text encoding at all is refused."""
    try:
        " ".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding {encoding!r}; give {arg('encoding')} one such as utf-8 or "
            "cp1252."
        ) from None
    return codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig")
