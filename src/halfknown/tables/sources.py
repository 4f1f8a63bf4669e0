"""Where rows come from. Whatever a job is given as a table becomes a `Source`, in `as_source`.

A new kind of source needs a class here, and a line in that function.
"""

import os
import weakref
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import polars as pl

from halfknown.core.errors import InputError, arg, warn
from halfknown.core.executors import Executor, executor_at
from halfknown.core.writing import scratch_in
from halfknown.features.cells import Table
from halfknown.features.frames import frame_columns, is_frame
from halfknown.features.names import unique_names
from halfknown.tables.formats.file_table import TableInFiles, table_checksum
from halfknown.tables.formats.options import FileOptions, Request
from halfknown.tables.formats.partitioned import OpenTable, PartitionedTable, TableInMemory
from halfknown.tables.formats.parts import format_of, is_large, parts_in
from halfknown.tables.formats.source import (
    STANDARD_INPUT,
    check_shape,
    is_folder,
    read_bytes,
    source_name,
)
from halfknown.tables.formats.table import read_table
from halfknown.tables.roles import RoleNames

_OF_FILES = ("sheet", "separator", "encoding", "header_row", "footer_rows")


@runtime_checkable
class Source(Protocol):
    """A table that has not been read yet."""

    @property
    def name(self) -> str:
        """As messages, summaries and reports show it, so it must hold no secret."""

    @property
    def path(self) -> Path | None:
        """Any file or folder that holds it, which results must not overwrite."""

    def fingerprint(self) -> int | None:
        """The same for as long as every row keeps its number. None if nothing can vouch for that.

        An opened table has it as `crc32` in its header's `about`.
        """

    def open(self, request: Request, context: "JobContext", *, on_workers: bool) -> OpenTable:
        """With `on_workers`, its partitions must be such that a cluster can read them."""


@dataclass(frozen=True)
class FrameSource:
    frame: Any
    name: str
    path = None

    def fingerprint(self) -> None:
        return None

    def open(self, request: Request, context: "JobContext", *, on_workers: bool) -> OpenTable:
        if on_workers:
            raise _not_for_workers(self.name)
        for setting in _OF_FILES:
            if getattr(request.options, setting) is not None:
                warn(
                    "argument_ignored", f"{arg(setting)} is for files, and does nothing to a frame."
                )
        cells = frame_columns(with_index_columns(self.frame, request.verbatim), source=self.name)
        columns = dict(zip(unique_names(cells), cells.values(), strict=True))
        check_shape(self.name, 0, len(columns), 0)
        about = {"format": "frame", "crc32": None}
        return TableInMemory(Table(self.name, columns, about), request.options)


@dataclass(frozen=True)
class FileSource:
    """One file, standard input, or a folder of parts."""

    path: Path
    in_parts: bool = False

    @property
    def name(self) -> str:
        return source_name(self.path)

    def fingerprint(self) -> int | None:
        return table_checksum(self.path)

    def open(self, request: Request, context: "JobContext", *, on_workers: bool) -> OpenTable:
        if on_workers and not self.in_parts and format_of(self.path, request) is None:
            raise _not_for_workers(self.name)
        if self.in_parts or on_workers or (not context.whole and is_large(self.path, request)):
            executor = context.executor(on_workers=on_workers)
            files = TableInFiles.open(self.path, request, context.scratch, executor)
            return replace(files, large=False) if context.whole else files
        table = read_table(read_bytes(self.path), request)
        about = table.about | {"crc32": self.fingerprint()}
        return TableInMemory(replace(table, about=about), request.options)


@dataclass(frozen=True)
class MediaSource:
    """A folder of images or texts. `media.py` opens it, with the model that is to embed them."""

    path: Path

    @property
    def name(self) -> str:
        return str(self.path)

    def fingerprint(self) -> None:
        return None

    def open(self, request: Request, context: "JobContext", *, on_workers: bool) -> OpenTable:
        if on_workers:
            raise _not_for_workers(self.name)
        raise InputError(f"{self.name} is a folder without tables; give the path of a table.")


def as_source(data: Any, setting: str = "data") -> Source:
    """`setting` is the argument that it was given as."""
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        if not is_folder(path):
            return FileSource(path)
        return FileSource(path, in_parts=True) if parts_in(path) else MediaSource(path)
    if is_frame(data):
        frame = data.collect() if isinstance(data, pl.LazyFrame) else data
        if setting in ("data", "unlabeled"):
            return FrameSource(frame, "the data frame")
        return FrameSource(frame, f"the frame of {setting.replace('_', ' ')}")
    if isinstance(data, Source):
        return data
    raise InputError(
        f"{arg(setting)} is a {type(data).__name__}; give a pandas or polars frame, or the path of "
        "a file or a folder. Arrays and Dask frames go to an estimator, such as PUClassifier."
    )


def paths_among(*inputs: Source | Path | pl.Series | None) -> list[Path]:
    """Of a job's tables, and of its other inputs, such as a model file or a list of ids."""
    places = (each.path if isinstance(each, Source) else each for each in inputs)
    paths = [place for place in places if isinstance(place, Path)]
    if paths.count(STANDARD_INPUT) > 1:
        raise InputError("Standard input can be read only once; give one file by its path.")
    return paths


def with_index_columns(frame: Any, names: Collection[str]) -> Any:
    """The levels of a pandas index become columns, if they have these names."""
    levels = getattr(getattr(frame, "index", None), "names", ())
    wanted = [level for level in levels if level in names and level not in frame.columns]
    return frame.reset_index(wanted) if wanted else frame


def _not_for_workers(name: str) -> InputError:
    return InputError(
        f"The workers read CSV and Parquet files and folders of them, which {name} is not; save it "
        f"as one, or leave out {arg('scheduler')}."
    )


@dataclass
class JobContext:
    """Where one job's sources are opened, and its unfinished work is kept."""

    options: FileOptions
    out: Path | None  # the folder of the results, which has room for them and is seen by workers
    whole: bool  # hold each table in memory, however large
    scheduler: str | None
    cleanup: ExitStack
    connections: ExitStack  # closed when the job ends, even if its scratch folder lasts
    n_jobs: int

    @cached_property
    def scratch(self) -> Path:
        return self.cleanup.enter_context(scratch_in(self.out))

    def executor(self, *, on_workers: bool) -> Executor:
        address = self.scheduler if on_workers else None
        return self.connections.enter_context(executor_at(address, self.n_jobs))

    def hand_over(self, table: PartitionedTable, owner: object) -> None:
        """A large table's scores lie in the scratch folder, so that lasts as long as they do."""
        if table.large:
            weakref.finalize(owner, self.cleanup.pop_all().close)

    def open(
        self,
        source: Source,
        names: RoleNames,
        expected: Collection[str] = (),
        verbatim: Collection[str] = (),
        *,
        ranked: bool = True,
    ) -> OpenTable:
        """`expected` and `verbatim` go into the `Request`. A cluster reads only what is ranked."""
        options = self.options
        named = [name for name in names.values() if name is not None]
        listed = (*options.keep, *options.types, *options.embed)
        texts = [part for text in listed for part in (text, *text.split(","))]
        request = Request(source.name, options, [*named, *expected], [*named, *texts, *verbatim])
        return source.open(request, self, on_workers=ranked and self.scheduler is not None)


@contextmanager
def job_context(
    options: FileOptions,
    out: Path | None = None,
    scheduler: str | None = None,
    whole: bool = False,
    n_jobs: int = 1,
) -> Iterator[JobContext]:
    if whole and scheduler is not None:
        raise InputError(
            f"{arg('whole')} keeps the table from the workers; leave out it or {arg('scheduler')}."
        )
    with ExitStack() as cleanup, ExitStack() as connections:
        yield JobContext(options, out, whole, scheduler, cleanup, connections, n_jobs)
