"""A file's columns, sorted into the label, the id and the features."""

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
    labels: pl.Series
    ids: pl.Series | None

    @classmethod
    def read(cls, path: Path, label: str, id_column: str | None) -> Self:
        table = read_table(path)
        labels = column_named(table, label, "--label")
        ids = None if id_column is None else column_named(table, id_column, "--id")
        if label == id_column:
            raise InputError(f"--label and --id both name {label!r}; give two different columns.")
        others = (cells for cells in table if cells.name not in (label, id_column))
        features = [cells for cells in others if not _counts_rows(cells)]
        if not features:
            raise InputError(
                f"{path} has no column to learn from; add columns that describe each row."
            )
        return cls(pl.DataFrame(features), labels, ids)


def _counts_rows(cells: pl.Series) -> bool:
    """Such a column gives the label away whenever the file is sorted by it."""
    steps = cells.alias("cells").cast(pl.Int64, strict=False).diff().slice(1)
    counts = len(cells) > _LONGEST_CHANCE_RUN and bool(steps.eq_missing(1).all())
    if counts:
        warn(f"Column {cells.name!r} only numbers the rows, so it was not learnt from.")
    return counts
