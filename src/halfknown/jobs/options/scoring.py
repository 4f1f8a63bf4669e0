"""The options of the jobs that apply a fitted model: `score`, `drift` and `export`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from halfknown.features.formats import ColumnType
from halfknown.jobs.options.shared import JobOptions, Place
from halfknown.tables.formats.options import ColumnNames, ReadingOptions


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(JobOptions):
    """Of `score`.

    Parameters
    ----------
    model : estimator, Result, str or path
        A fitted model of halfknown's, a result of `find`, `classify` or `tag`, or a model file.
    data : DataFrame, str or path
        A pandas or polars frame, a file, or a folder of parts, images or texts.
    id : str, optional
        A column to copy to the scores. By default the id column of training, if it is there.
    reasons : int, default=0
        Give each row up to so many reasons for its score. Each takes three columns, such as
        `reason_1` for the column that mattered, `reason_1_value` and `reason_1_effect`.
    summary : str or path, optional
        A JSON file to write each column's drift to, and the batch's share of positives. `drift`
        returns the same.
    out : str or path, optional
        A .csv, .parquet or .xlsx file to write the scores to, in place of returning them. Then they
        need not fit in memory.
    scheduler : str, optional
        The address of a Dask cluster that reads and scores the table, which must then be in files.
    """

    model: Any = field(kw_only=False)
    data: Any = field(kw_only=False)
    reasons: int = 0
    summary: Place | None = None
    out: Place | None = None
    scheduler: str | None = None
    embed: ColumnNames = field(default=None, init=False)  # the model decides


@dataclass(frozen=True, kw_only=True)
class DriftOptions(ScoreOptions):
    """Of `drift`, which is `score` without a list."""

    id: str | None = field(default=None, init=False)
    reasons: int = field(default=0, init=False)
    summary: Place | None = field(default=None, init=False)
    out: Place | None = field(default=None, init=False)
    keep: ColumnNames = field(default=None, init=False)
    type: Mapping[str, ColumnType] | None = field(default=None, init=False)


@dataclass(frozen=True, kw_only=True)
class ExportOptions(ReadingOptions):
    """How `export` reads the table on which it makes a model compact."""

    keep: ColumnNames = field(default=None, init=False)
    type: Mapping[str, ColumnType] | None = field(default=None, init=False)
    embed: ColumnNames = field(default=None, init=False)
    embedding_model: str | Path | None = field(default=None, init=False)
