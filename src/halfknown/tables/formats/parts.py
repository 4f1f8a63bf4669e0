"""A folder whose files are the parts of one table, and telling which tables are large."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from halfknown.core.errors import InputError
from halfknown.tables.formats.columnar import PARQUET, decoding, is_columnar
from halfknown.tables.formats.delimited import top_rows
from halfknown.tables.formats.folder import Folder, is_of, unreadable
from halfknown.tables.formats.options import Request
from halfknown.tables.formats.references import reference_format
from halfknown.tables.formats.source import STANDARD_INPUT, streaming
from halfknown.tables.formats.table import is_delimited, roughly_decoded

LARGE = 1 << 27  # bytes, unpacked; a cell of Parquet counts as 8
PARTITION_SIZE = 1 << 24  # in the same measure
_PART = re.compile(r"(.*\.(csv|tsv|tab|parquet|parq|pq)|\d+\.part)(\.gz|\.zip)?", re.IGNORECASE)
_OTHER_PART = re.compile(r".*\.(xls[xmb]?|ods|jsonl|ndjson|arrow|feather)", re.IGNORECASE)
_TRIED, _LINES = 20, 10  # of files with other names, to see whether they are tables
_ASIDE = ("_", "~$", "readme", "licen")  # such as Spark's _SUCCESS and _temporary
_LOGS = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TOP = 1 << 16


def parts_in(path: Path) -> Folder | None:
    """None unless this is a folder with more tables than images and texts."""
    if path == STANDARD_INPUT or not path.is_dir():
        return None
    folder = Folder.at(path)
    folder.files = [
        file
        for file in sorted(folder.files, key=_counting_order)
        if not any(step.lower().startswith(_ASIDE) and "=" not in step for step in file.parts)
    ]
    tables = _tables_in(folder)
    others = replace(folder, files=[file for file in folder.files if file not in tables])
    if len(tables) <= others.count("image") + others.count("text"):
        return None
    for kind, log in _LOGS.items():
        if any(path.glob(log)):
            raise InputError(
                f"{path} is a {kind} table, whose files also hold replaced and deleted rows; "
                "export its current version as Parquet."
            )
    for lost, why in folder.skipped.items():
        raise InputError(f"{path / lost} {why}, so rows may be missing; mend or remove it.")
    folder.skip(dict.fromkeys(others.files, "is no table like the others"))
    return folder


def _tables_in(folder: Folder) -> set[Path]:
    """Those that are named like CSV or Parquet, and any others that begin as most files do."""
    named = [file for file in folder.files if _PART.fullmatch(file.name)]
    others = [
        file for file in folder.files if not (_PART.fullmatch(file.name) or is_of("image", file))
    ]
    kinds = Counter(_kind_of(folder.root / file) for file in others[:: len(others) // _TRIED + 1])
    usual = (
        _kind_of(folder.root / named[0])
        if named and others
        else max(kinds, key=kinds.__getitem__, default=None)
    )
    if usual is None or not kinds[usual]:
        return set(named)
    return {*named, *(file for file in others if _kind_of(folder.root / file) == usual)}


def _kind_of(path: Path) -> str | None:
    """The same for files that may be parts of one table. None for what is no table."""
    if _OTHER_PART.fullmatch(path.name):
        return path.suffix.lower()
    with suppress(InputError), streaming(path, str(path)) as file:
        top = roughly_decoded(file.read(_TOP))
        if top.startswith(PARQUET):
            return "parquet"
        if path.suffix.lower() == ".json":  # and not one record, as beside an image
            return ".json" if top.lstrip().startswith(b"[") or b"}\n{" in top else None
        if reference_format(top):
            return "references"
        for separator in "\t;|,":
            rows = [row for row in top_rows(top.decode("latin-1"), separator, _LINES) if any(row)]
            # From the header down, all are as wide, or end in one more separator.
            header, *body = [*dropwhile(lambda row: len(row) < 2, rows)] or [[]]
            if body and all(0 <= len(row) - len(header) <= (not row[-1]) for row in body[:5]):
                return "\t".join(sorted(header))
    return None


def named_values(part: Path) -> dict[str, str | None]:
    """The columns that subfolders such as year=2024 stand for."""
    pairs = (step.partition("=") for step in part.parent.parts if "=" in step)
    return {unquote(k): None if value == _NO_VALUE else unquote(value) for k, _, value in pairs}


def format_of(path: Path, request: Request) -> str | None:
    """Either of the two that can be cut into partitions, or else None."""
    if path == STANDARD_INPUT or not path.is_file():
        return None
    with streaming(path, request.source) as file:
        top = file.read(_TOP)
    if top.startswith(PARQUET) and is_columnar(top):
        return "parquet"
    return "text" if is_delimited(top, request) else None


def is_large(path: Path, request: Request) -> bool:
    """Whether it is a file that can be cut into partitions, and should be."""
    kind = format_of(path, request)
    if kind is None:
        return False
    if kind == "parquet":
        with decoding(request.source, kind):
            lazy = scan_parquet(path)
            if 8 * len(lazy.collect_schema()) * lazy.select(pl.len()).collect().item() > LARGE:
                return True
    with streaming(path, request.source) as file:
        file.seek(LARGE)
        return bool(file.read(1))


def scan_parquet(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def stamp_of(path: Path) -> tuple[int, int]:
    """Changes when the file does."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path} {unreadable(error)}; keep it there until the end.") from None
    return status.st_size, status.st_mtime_ns


def _counting_order(path: Path) -> list[int | str]:
    """part-2 comes before part-10."""
    steps = re.split(r"([0-9]+)", path.as_posix())
    return [int(step) if j % 2 else step for j, step in enumerate(steps)]
