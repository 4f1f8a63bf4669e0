"""From a path or a frame to a source of partitions."""

import os
import weakref
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from halfknown.core.errors import InputError, arg, warn
from halfknown.core.executors import executor_at
from halfknown.core.writing import scratch_in
from halfknown.features.cells import Table
from halfknown.features.frames import frame_columns, is_frame
from halfknown.features.names import unique_names
from halfknown.tables.formats.file_table import TableInFiles
from halfknown.tables.formats.options import FileOptions, Request
from halfknown.tables.formats.partitioned import PartitionedTable, TableInMemory
from halfknown.tables.formats.parts import format_of, is_large, parts_in
from halfknown.tables.formats.source import (
    STANDARD_INPUT,
    check_shape,
    checksum,
    is_folder,
    read_bytes,
    source_name,
)
from halfknown.tables.formats.table import read_table
from halfknown.tables.roles import RoleNames

# An opened table, whose columns are known and whose rows are yet to be counted.
TableSource = TableInMemory | TableInFiles

_OF_FILES = ("sheet", "separator", "encoding", "header_row", "footer_rows")


@dataclass
class JobContext:
    """Where one job's tables are read, and its unfinished work is kept."""

    options: FileOptions
    out: Path | None  # the folder of the results, which has room for them and is seen by workers
    whole: bool  # hold each table in memory, however large
    scheduler: str | None
    cleanup: ExitStack
    connections: ExitStack
    n_jobs: int

    @cached_property
    def scratch(self) -> Path:
        return self.cleanup.enter_context(scratch_in(self.out))

    def hand_over(self, table: PartitionedTable, owner: object) -> None:
        """A large table's scores lie in the scratch folder, so that lasts as long as they do."""
        if table.large:
            weakref.finalize(owner, self.cleanup.pop_all().close)

    def open(
        self,
        data: Any,
        names: RoleNames,
        expected: Collection[str] = (),
        verbatim: Collection[str] = (),
        *,
        ranked: bool = True,
    ) -> TableSource:
        """`expected` and `verbatim` go into the `Request`. A cluster reads only what is ranked."""
        options, cluster = self.options, ranked and self.scheduler is not None
        source = name_of(data, "the data frame" if ranked else "the frame of positives")
        named = [name for name in names.values() if name is not None]
        listed = (*options.keep, *options.types, *options.embed)
        texts = [part for text in listed for part in (text, *text.split(","))]
        request = Request(source, options, [*named, *expected], [*named, *texts, *verbatim])
        in_parts = isinstance(data, Path) and parts_in(data) is not None
        if cluster and not in_parts and not (isinstance(data, Path) and format_of(data, request)):
            if isinstance(data, Path):
                is_folder(data)  # which refuses a path that leads nowhere
            raise InputError(
                f"The workers read CSV and Parquet files and folders of them, which {source} is "
                f"not; save it as one, or leave out {arg('scheduler')}."
            )
        if not isinstance(data, Path):
            return TableInMemory(_frame_table(data, request), options)
        if in_parts or cluster or (not self.whole and is_large(data, request)):
            address = self.scheduler if ranked else None
            executor = self.connections.enter_context(executor_at(address, self.n_jobs))
            files = TableInFiles.open(data, request, self.scratch, executor)
            return replace(files, large=False) if self.whole else files
        table = read_table(read_bytes(data), request)
        return TableInMemory(replace(table, about=table.about | {"crc32": checksum(data)}), options)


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


def as_data(data: Any, setting: str = "data") -> Any:
    """A `Path`, or a frame in memory."""
    if isinstance(data, str | os.PathLike):
        return Path(data)
    if is_frame(data):
        return data.collect() if isinstance(data, pl.LazyFrame) else data
    raise InputError(
        f"{arg(setting)} is a {type(data).__name__}; give a pandas or polars frame, or the path of "
        "a file or a folder. Arrays and Dask frames go to an estimator, such as PUClassifier."
    )


def paths_among(*inputs: Any) -> list[Path]:
    paths = [each for each in inputs if isinstance(each, Path)]
    if paths.count(STANDARD_INPUT) > 1:
        raise InputError("Standard input can be read only once; give one file by its path.")
    return paths


def name_of(data: Any, frame: str = "the data frame") -> str:
    return source_name(data) if isinstance(data, Path) else frame


def holds_media(data: Any) -> bool:
    """Whether it is a folder of images or texts."""
    return isinstance(data, Path) and is_folder(data) and not parts_in(data)


def with_index_columns(frame: Any, names: Collection[str]) -> Any:
    """The levels of a pandas index become columns, if they have these names."""
    levels = getattr(getattr(frame, "index", None), "names", ())
    wanted = [level for level in levels if level in names and level not in frame.columns]
    return frame.reset_index(wanted) if wanted else frame


def _frame_table(frame: Any, request: Request) -> Table:
    for setting in _OF_FILES:
        if getattr(request.options, setting) is not None:
            warn("argument_ignored", f"{arg(setting)} is for files, and does nothing to a frame.")
    frame = with_index_columns(frame, request.verbatim)
    cells = frame_columns(frame, source=request.source)
    columns = dict(zip(unique_names(cells), cells.values(), strict=True))
    check_shape(request.source, 0, len(columns), 0)
    return Table(request.source, columns, {"format": "frame", "crc32": None})
