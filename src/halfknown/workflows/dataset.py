"""A file's columns, sorted into the label, the id and the features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from halfknown.files.table import column_named, read_table
from halfknown.files.values import with_gaps
from halfknown.problem.errors import InputError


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
        features = [with_gaps(cells) for cells in table if cells.name not in (label, id_column)]
        if not features:
            raise InputError(
                f"{path} has no column to learn from; add columns that describe each row."
            )
        return cls(pl.DataFrame(features), labels, ids)
