"""The bytes of a model file. docs/model-files.md draws the layout."""

import hashlib
import struct
import zlib
from pathlib import Path

from halfknown.core.errors import InputError

MAX_BYTES = 2**31  # unpacked
MAX_JSON_BYTES = 2**27  # parsed, it takes many times as much memory

# The mark, the checksum and the format's number keep their places in every format, so that any
# release can tell a newer file from a damaged one.
_MARK = b"halfknown model\n"
_SEAL = struct.Struct("<16s32s")  # the mark, and the SHA-256 of all that follows
_HEAD = struct.Struct("<IQQ")  # the format, and the unpacked sizes of the JSON and the tensors


class Malformed(Exception):
    """The content breaks a rule of the format."""


def seal(version: int, text: bytes, tensors: bytes) -> bytes:
    if _too_large(len(text), len(tensors)):
        raise InputError(
            f"The model is larger than a model file may be ({_limits()}); "
            "fit it on fewer rows or columns."
        )
    packed = zlib.compress(text + tensors, level=3)
    body = _HEAD.pack(version, len(text), len(tensors)) + packed
    return _SEAL.pack(_MARK, hashlib.sha256(body).digest()) + body


def unseal(path: Path, newest: int) -> tuple[int, bytes, bytes]:
    """The format, the JSON and the tensors. Nothing is unpacked before the checksum holds."""
    body = _verified_body(path)
    version, n_text, n_tensors = _HEAD.unpack_from(body)
    if version > newest:
        raise InputError(
            f"{path} was saved by a newer halfknown, in format {version} where this one reads up "
            f"to {newest}; upgrade halfknown."
        )
    if _too_large(n_text, n_tensors):
        raise InputError(
            f"{path} unpacks to more than a model file may ({_limits()}); "
            "give a file that halfknown saved."
        )
    stream = zlib.decompressobj()
    try:
        content = stream.decompress(memoryview(body)[_HEAD.size :], n_text + n_tensors + 1)
    except zlib.error as error:
        raise Malformed("The content does not unpack.") from error
    if len(content) != n_text + n_tensors or not stream.eof or stream.unused_data:
        raise Malformed("The content is not of the stated size.")
    return version, content[:n_text], content[n_text:]


def _verified_body(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_SEAL.size)
        if not start or not _MARK.startswith(start[: len(_MARK)]):
            raise InputError(
                f"{path} is not a halfknown model; give a file written by halfknown.save, "
                "such as model.halfknown."
            )
        # Packing can add a little to content that does not shrink.
        body = file.read(min(path.stat().st_size or MAX_BYTES, MAX_BYTES + 2**20))
    if len(body) < _HEAD.size or hashlib.sha256(body).digest() != start[len(_MARK) :]:
        raise Malformed("The checksum does not hold.")
    return body


def _too_large(n_text: int, n_tensors: int) -> bool:
    return n_text > MAX_JSON_BYTES or n_text + n_tensors > MAX_BYTES


def _limits() -> str:
    return f"{MAX_BYTES >> 30} GiB, with {MAX_JSON_BYTES >> 20} MiB of names and words"
