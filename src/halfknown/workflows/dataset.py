"""A file's columns, sorted into those that flags name and the features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from halfknown.files.table import column_named, read_table
from halfknown.problem.errors import InputError, warn

_LONGEST_CHANCE_RUN = 10


@dataclass(frozen=True)
class Dataset:
    features: pl.DataFrame
    named: dict[str, pl.Series]  # by the flag that names them

    @classmethod
    def read(cls, path: Path, flags: dict[str, str | None]) -> Self:
        table = read_table(path)
        names = {flag: name for flag, name in flags.items() if name is not None}
        named = {
            flag: column_named(table, name, f"{flag} in {path}") for flag, name in names.items()
        }
        for flag, name in names.items():
            if flag != "--label" and name == names.get("--label"):
                raise InputError(f"--label and {flag} both name {name!r}; give two columns.")
        others = (cells for cells in table if cells.name not in names.values())
        features = [cells for cells in others if not _counts_rows(cells)]
        if not features:
            raise InputError(
                f"{path} has no column to learn from; add columns that describe each row."
            )
        return cls(pl.DataFrame(features), named)


def _counts_rows(cells: pl.Series) -> bool:
    """Such a column gives the label away whenever the file is sorted by it."""
    steps = cells.alias("cells").cast(pl.Int64, strict=False).diff().slice(1)
    counts = len(cells) > _LONGEST_CHANCE_RUN and bool(steps.eq_missing(1).all())
    if counts:
        warn(f"Column {cells.name!r} only numbers the rows, so it was not learnt from.")
    return counts
