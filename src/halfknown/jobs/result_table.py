"""The table of scores, in chunks of rows that lie in memory or in a scratch folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import narwhals as nw
import polars as pl

from halfknown.core import progress
from halfknown.core.writing import Blob, stash, unstash
from halfknown.features.cells import text_of
from halfknown.features.frames import is_frame
from halfknown.features.names import unique_names
from halfknown.tables.formats.output import write_scores
from halfknown.tables.sources import with_index_columns

_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$"


@dataclass(frozen=True)
class Digits:
    """How a copied column is written in one partition, which says whether it holds numbers."""

    plain: bool
    decimals: frozenset[int] = frozenset()  # how many there are in any cell
    padded: int = 0  # the most in a cell that ends in a needless zero

    @classmethod
    def from_cells(cls, cells: pl.Series) -> Self:
        if cells.dtype not in (pl.String, pl.Float64):
            return cls(False)
        if not (text := text_of(cells).drop_nulls()).str.contains(_PLAIN_NUMBER).all():
            return cls(False)
        decimals = text.str.extract(r"\.(\d+)$").str.len_bytes().fill_null(0)
        padded = max(decimals.filter(text.str.ends_with("0")).unique(), default=0)
        return cls(True, frozenset(decimals.unique()), padded)


def number_type(partitions: Sequence[Digits]) -> type[pl.DataType] | None:
    """None wherever numbers might lose something: 1.234 may be a thousand, and 1.10 a code."""
    decimals = frozenset().union(*(digits.decimals for digits in partitions))
    if not decimals or not all(digits.plain for digits in partitions):
        return None
    if decimals == {0}:
        return pl.Int64
    unsure = decimals <= {0, 3} or max(digits.padded for digits in partitions) > min(decimals)
    return None if unsure else pl.Float64


@dataclass(frozen=True)
class ScoreTable:
    """A chunk has `row`, the model's outputs, and then the columns copied from the data."""

    chunks: list[Blob]  # in Arrow's file format
    copied: dict[str, type[pl.DataType] | None]  # with the type of any that hold plain numbers
    id_column: str | None  # the first of those
    n_flagged: int | None = None  # so many rows at the top get `flagged`

    def frames(self, *, id_as_text: bool = True) -> Iterator[pl.DataFrame]:
        """The chunks with the columns of scores.csv."""
        n_before = 0
        for blob in self.chunks:
            columns = pl.read_ipc(unstash(blob)).get_columns()
            n_own = len(columns) - len(self.copied)
            frame = pl.DataFrame(columns[:n_own])
            if self.n_flagged is not None:
                flagged = pl.int_range(len(frame)) < self.n_flagged - n_before
                frame = frame.with_columns(flagged=flagged)
            for cells, (name, dtype) in zip(columns[n_own:], self.copied.items(), strict=True):
                is_id = name == self.id_column
                if dtype and (not is_id or (dtype == pl.Int64 and not id_as_text)):
                    cells = cells.cast(dtype)
                while name in frame.columns:
                    name = f"source_{name}"
                frame.insert_column(1 if is_id else frame.width, cells.alias(name))
            n_before += len(frame)
            yield frame

    def write(self, path: Path) -> None:
        write_scores(self._reporting_frames(), path)

    def _reporting_frames(self) -> Iterator[pl.DataFrame]:
        for done, frame in enumerate(self.frames()):
            progress.report("Writing", done, len(self.chunks))
            yield frame

    def collect(self, data: Any = None) -> Any:
        """As one frame. If `data` is a frame, the copied columns are its own, in their own types.

        From pandas it gives pandas, in which each row keeps its index.
        """
        scores = pl.concat(self.frames(id_as_text=False))
        if not is_frame(data):
            return scores
        rows, columns = scores.to_series().to_numpy(), {cells.name: cells for cells in scores}
        source = nw.from_native(with_index_columns(data, self.copied), eager_only=True)
        tidied = unique_names(map(str, source.columns))
        originals = dict(zip(tidied, source.iter_columns(), strict=True))
        first = scores.width - len(self.copied) + bool(self.id_column)
        names = scores.columns[1 : 1 + bool(self.id_column)] + scores.columns[first:]
        own = {
            name: originals[column][rows].to_native()
            for name, column in zip(names, self.copied, strict=True)
            if column in originals
        }
        if not nw.dependencies.is_pandas_dataframe(data):
            return pl.DataFrame([pl.Series(cells).alias(n) for n, cells in (columns | own).items()])
        values = {n: own[n].array if n in own else cells.to_numpy() for n, cells in columns.items()}
        levels = [None if name in values else name for name in data.index.names]
        return type(data)(values, data.index[rows].set_names(levels))


def store_chunk(chunk: pl.DataFrame, scratch: Path | None) -> Blob:
    return stash(chunk.write_ipc(None).getvalue(), scratch)
