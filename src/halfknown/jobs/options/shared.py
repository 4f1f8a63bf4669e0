"""The options that several jobs have."""

import os
from dataclasses import dataclass
from typing import Literal

from halfknown.tables.formats.options import ReadingOptions, ScoreFormat

Place = str | os.PathLike[str]
# As in core.sampling, which loads scikit-learn.
Sampling = Literal["censoring", "case-control"]
Labeling = Literal["unknown", "random"]


@dataclass(frozen=True, kw_only=True)
class JobOptions(ReadingOptions):
    """Of every job.

    Parameters
    ----------
    id : str, optional
        A column that names each row. It is copied to the scores, and never learnt from.
    jobs : int, default=-1
        The number of threads. -1 is every core. The result is the same for any number.
    whole : bool, default=False
        Hold the table in memory, however large it is. Otherwise one of over 134 MB is streamed.
    """

    id: str | None = None
    jobs: int = -1
    whole: bool = False


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(JobOptions):
    """Of a job that fits a model.

    Parameters
    ----------
    seed : int, default=0
        The same seed gives the same result.
    """

    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class ResultOptions(TrainingOptions):
    """Of a job that returns a `Result`.

    Parameters
    ----------
    out : str or path, optional
        A folder to save the result in at once. It is checked before the work begins, and holds the
        unfinished work of a large table.
    format : {"csv", "parquet", "xlsx"}, default="csv"
        With `out`, write the scores in this format as well as CSV.
    compact : bool, default=False
        Make the result's `model` a `CompactModel`, which is small and quick, and holds no training
        rows. The scores are still the full model's.
    scheduler : str, optional
        The address of a Dask cluster that reads and scores the table, which must then be in files.
    """

    out: Place | None = None
    format: ScoreFormat = "csv"
    compact: bool = False
    scheduler: str | None = None
