"""Parquet and Arrow, whose columns come with their types."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from halfknown.core.errors import InputError
from halfknown.features.cells import Table
from halfknown.features.nested import flattened
from halfknown.tables.formats.source import check_shape

PARQUET, ARROW, ARROW_STREAM = b"PAR1", b"ARROW1\0\0", b"\xff\xff\xff\xff"


def is_columnar(data: bytes) -> bool:
    return data.startswith((ARROW, ARROW_STREAM)) or (
        data.startswith(PARQUET) and (data.endswith(PARQUET) or data[4:5] == b"\x15")
    )


def read_columnar(data: bytes, source: str) -> Table:
    kind = "parquet" if data.startswith(PARQUET) else "arrow"
    with decoding(source, kind):
        if data.startswith(ARROW_STREAM):
            lazy = pl.read_ipc_stream(io.BytesIO(data)).lazy()
        else:
            lazy = (pl.scan_parquet if kind == "parquet" else pl.scan_ipc)(io.BytesIO(data))
        n_rows = lazy.select(pl.len()).collect().item()
        check_shape(source, n_rows, len(lazy.collect_schema()), len(data))
        return Table(source, flattened(lazy.collect()), {"format": kind})


@contextmanager
def decoding(source: str, kind: str) -> Iterator[None]:
    """Around any reading of these formats."""
    # polars has no other switch against its panic at a fixed offset, such as +05:30, which
    # `flattened` deals with. It is not put back, since other threads may be reading too.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(
            f"Cannot read {source} as {kind.title()}, as it is damaged or cut short; save it again."
        ) from None
