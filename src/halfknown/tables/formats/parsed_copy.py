"""A partition of text that is parsed once, and after that read from a copy of its columns."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from halfknown.core.writing import new_file
from halfknown.features.names import count_matches
from halfknown.tables.formats.options import Request

_SPARE_ROOM = 6  # times the size of the text. A copy takes up to twice that, and the scores more


def has_room(scratch: Path, n_bytes: int) -> bool:
    return shutil.disk_usage(scratch).free > _SPARE_ROOM * n_bytes


@dataclass(frozen=True)
class ParsedCopy:
    path: Path
    as_numbers: list[str]  # the columns whose text is lost

    @classmethod
    def write(cls, columns: dict[str, pl.Series], scratch: Path) -> Self:
        frame = pl.DataFrame({str(j): cells for j, cells in enumerate(columns.values())})
        path = new_file(scratch, ".arrow")
        frame.write_ipc(path, compat_level=pl.CompatLevel.oldest())
        return cls(path, [name for name, cells in columns.items() if cells.dtype != pl.String])

    def serves(self, request: Request) -> bool:
        return not any(count_matches([self.as_numbers], request.verbatim))

    def read(self, names: Sequence[str]) -> dict[str, pl.Series]:
        frame = pl.read_ipc(self.path.read_bytes())
        return {name: cells.alias("") for name, cells in zip(names, frame, strict=True)}
