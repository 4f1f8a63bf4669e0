"""From a fitted model and a table to a score for every row."""

import os
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from halfknown._runtime import threads
from halfknown._runtime.errors import InputError, collecting_issues, warn_of
from halfknown._runtime.writing import write_files
from halfknown.datasets.dataset import read_dataset_to_score
from halfknown.datasets.label_column import as_label
from halfknown.datasets.sources import as_data, job_context, paths_among
from halfknown.evaluation.diagnose import drift_issues
from halfknown.features.predictor import predictor_of
from halfknown.io.options import file_options, takes_file_options
from halfknown.io.output import check_fits_excel, check_score_file
from halfknown.storage.model_file import load
from halfknown.workflows.result import Result
from halfknown.workflows.scoring import model_outputs, predict_outputs, score_partitions


class Scored(NamedTuple):
    frame: Any  # None if it went to a file
    n_rows: int
    n_flagged: int
    rule: str | None  # of the model's cut-off


@takes_file_options
def score(
    model: Any,
    data: Any,
    *,
    id: str | None = None,
    jobs: int = -1,
    out: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    whole: bool = False,
    **reading: Any,
) -> Any:
    """Score every row of a new table with a fitted model.

    This is the command `halfknown score`, and its flags are the keywords here. Columns are matched
    by name, and read with the spellings that the model learnt. Data that is unlike the training
    data brings a `HalfknownWarning`.

    Parameters
    ----------
    model : estimator, Result, str or path
        A fitted model of halfknown's, a result of `find`, `classify` or `tag`, or a model file.
    data : DataFrame, str or path
        A pandas or polars frame, a file, or a folder of parts, images or texts.
    id : str, optional
        A column to copy to the scores. By default the id column of training, if it is there.
    jobs : int, default=-1
        The number of threads. -1 is every core. The result is the same for any number.
    out : str or path, optional
        A .csv, .parquet or .xlsx file to write the scores to, in place of returning them. Then they
        need not fit in memory.
    scheduler : str, optional
        The address of a Dask cluster that reads and scores the table, which must then be in files.
    whole : bool, default=False
        Hold the table in memory, however large it is. Otherwise one of over 134 MB is streamed.

    Returns
    -------
    pandas or polars DataFrame, or None with `out`
        One row for each row of `data`, in its order: `row`, the id, and `probability`, the chance
        of being positive by the row's features alone. A cut-off adds `flagged`, and a model of
        several classes `predicted`. A model of tags gives their list as `predicted`, and a column
        such as `probability_red` for each. It is pandas, with the same index, if pandas came in.

    Examples
    --------
    >>> import halfknown
    >>> from sklearn.datasets import load_breast_cancer
    >>> table, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> confirmed = halfknown.hide_labels(benign, 0.4, pos_label=0, random_state=0)
    >>> model = halfknown.PUClassifier(random_state=0).fit(table, confirmed)
    >>> halfknown.score(model, table).round(1).head(2)
       row  probability
    0    0          1.0
    1    1          1.0
    """
    return score_rows(model, data, id, jobs, out, scheduler, whole, **reading).frame


def score_rows(
    model: Any, data: Any, id: Any, jobs: int, out: Any, scheduler: Any, whole: bool, **reading: Any
) -> Scored:
    """`score`, with the counts that the command prints."""
    data, target = as_data(data), Path(out) if out else None
    model = Path(model) if isinstance(model, str | os.PathLike) else model
    if target is not None:
        check_score_file(target, paths_among(model, data))
    model = model.model if isinstance(model, Result) else model
    model = load(model) if isinstance(model, Path) else copy(model)
    threads.count(jobs, "jobs")
    if hasattr(model, "n_jobs"):
        model.n_jobs = jobs
    predictor = predictor_of(model)
    if predictor.schema is None or predictor.needs_source:
        raise InputError(
            "A torch module or a pipeline of your own reads its input itself; call "
            "model.predict_proba(X)."
        )
    options = file_options(**reading)
    with job_context(options, target and target.parent, scheduler, whole) as context:
        with collecting_issues() as issues:
            dataset = read_dataset_to_score(data, predictor.schema, as_label(id), context)
            if target and target.suffix.lower() == ".xlsx":
                check_fits_excel(len(dataset.table))
            table = predictor.table(dataset.parsed, dataset.embedded, quiet=False)
            own = predictor.scores(table.features, None)
            warn_of(drift_issues(model, table, own))
            everyone, predict = np.ones(len(dataset), dtype=bool), partial(predict_outputs, model)
            outputs = model_outputs(model, own)
            scores = score_partitions(dataset, context, outputs, everyone, predict, training=False)
        if target is not None:
            write_files(target.parent, {target.name: scores.write})
        cutoff = getattr(model, "cutoff_", None)
        n_flagged = sum(int(frame["flagged"].sum()) for frame in scores.frames()) if cutoff else 0
        warn_of(issues)
        frame = None if target else scores.collect(data)
    return Scored(frame, len(dataset.table), n_flagged, cutoff and cutoff.rule)
