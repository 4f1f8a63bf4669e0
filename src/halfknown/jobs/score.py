"""From a fitted model and a table to a score for every row."""

import os
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from halfknown.core import threads
from halfknown.core.errors import InputError, arg, collecting_issues, issue_fields, warn_of
from halfknown.core.writing import write_files
from halfknown.features.predictor import FeatureTable, predictor_of
from halfknown.jobs.deployment import check_reasons, row_reasons, with_reasons
from halfknown.jobs.partition_pass import model_outputs, predict_outputs, score_partitions
from halfknown.jobs.result import Result, json_bytes
from halfknown.jobs.result_table import ScoreTable
from halfknown.judging.diagnose import drift_issues
from halfknown.judging.diagnostics.drift import column_changes
from halfknown.judging.new_share import score_moments_of
from halfknown.storage.model_file import load
from halfknown.tables.dataset import read_dataset_to_score
from halfknown.tables.formats.options import file_options, takes_file_options
from halfknown.tables.formats.output import check_fits_excel, check_folder, check_score_file
from halfknown.tables.label_column import as_label
from halfknown.tables.sources import as_data, job_context, paths_among


class Scored(NamedTuple):
    frame: Any  # None if it went to a file
    summary: dict[str, Any]


@takes_file_options
def score(
    model: Any,
    data: Any,
    *,
    id: str | None = None,
    reasons: int = 0,
    summary: str | os.PathLike[str] | None = None,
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
    reasons : int, default=0
        Give each row up to so many reasons for its score. Each takes three columns, such as
        `reason_1` for the column that mattered, `reason_1_value` and `reason_1_effect`.
    summary : str or path, optional
        A JSON file to write each column's drift to, and the batch's share of positives. `drift`
        returns the same.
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
    job = ScoreJob(model, data, id, reasons, summary, jobs, out, scheduler, whole, reading)
    return job.run().frame


@dataclass(frozen=True)
class ScoreJob:
    """The arguments of `score`."""

    model: Any
    data: Any
    id: Any = None
    reasons: int = 0
    summary: Any = None
    jobs: int = -1
    out: Any = None
    scheduler: str | None = None
    whole: bool = False
    reading: dict[str, Any] = field(default_factory=dict)

    def run(self, *, keep: bool = True) -> Scored:
        """Unless it is to `keep` them, the scores are only summed up."""
        data, n_reasons = as_data(self.data), check_reasons(self.reasons)
        target, summary_file = (Path(path) if path else None for path in (self.out, self.summary))
        model = self._model(data, target, summary_file)
        predictor, options = predictor_of(model), file_options(**self.reading)
        if predictor.schema is None or predictor.needs_source:
            raise InputError(
                "A torch module or a pipeline of your own reads its input itself; call "
                "model.predict_proba(X)."
            )
        with job_context(
            options, target and target.parent, self.scheduler, self.whole, self.jobs
        ) as context:
            with collecting_issues() as issues:
                dataset = read_dataset_to_score(data, predictor.schema, as_label(self.id), context)
                if target and target.suffix.lower() == ".xlsx":
                    check_fits_excel(len(dataset.table))
                table = predictor.table(dataset.parsed, dataset.embedded, quiet=False)
                own = predictor.scores(table.features, None)
                warn_of(drift_issues(model, table, own))
                why = row_reasons(model, dataset, table, n_reasons) if n_reasons else None
                outputs, predict = with_reasons(
                    why, table, model_outputs(model, own), partial(predict_outputs, model)
                )
                everyone = np.ones(len(dataset), dtype=bool)
                scores = score_partitions(
                    dataset, context, outputs, everyone, predict, training=False
                )
            summary = _summary(model, table, scores, len(dataset.table)) | issue_fields(issues)
            if target is not None:
                write_files(target.parent, {target.name: scores.write})
            if summary_file is not None:
                write_files(summary_file.parent, {summary_file.name: json_bytes(summary)})
            warn_of(issues)
            return Scored(scores.collect(data) if keep and not target else None, summary)

    def _model(self, data: Any, target: Path | None, summary_file: Path | None) -> Any:
        """It is loaded only once the files to be written have been checked."""
        model = Path(self.model) if isinstance(self.model, str | os.PathLike) else self.model
        if target is not None:
            check_score_file(target, paths_among(model, data))
        if summary_file is not None:
            if summary_file.suffix.lower() != ".json":
                raise InputError(f"{arg('summary')} writes JSON; give a name that ends in .json.")
            check_folder(
                summary_file.parent, [summary_file.name], paths_among(model, data), "summary"
            )
        model = model.model if isinstance(model, Result) else model
        model = load(model) if isinstance(model, Path) else copy(model)
        threads.count(self.jobs, "jobs")
        if hasattr(model, "n_jobs"):
            model.n_jobs = self.jobs
        return model


def _summary(model: Any, table: FeatureTable, scores: ScoreTable, n_rows: int) -> dict[str, Any]:
    changes, limit = column_changes(predictor_of(model).profile, table.columns, table.features)
    summary: dict[str, Any] = {"n_rows": n_rows, "drift": changes, "drift_limit": limit}
    cutoff, moments = getattr(model, "cutoff_", None), score_moments_of(model)
    if not (cutoff or moments):
        return summary
    total, squares, n_flagged = np.sum([*map(_sums, scores.frames())], axis=0)
    if cutoff:
        summary["cutoff"] = {"rule": cutoff.rule, "n_flagged": round(n_flagged)}
    if moments:
        mean = total / n_rows
        share, *interval = moments.share_in(mean, max(squares / n_rows - mean**2, 0), n_rows)
        summary |= {"prior": model.prior_, "share": share, "share_interval": interval}
    return summary


def _sums(frame: pl.DataFrame) -> list[float]:
    proba, flagged = frame["probability"].to_numpy(), frame.get_column("flagged", default=None)
    return [
        proba.sum(),
        np.sum(proba**2),
        flagged.sum() if flagged is not None and flagged.dtype == pl.Boolean else 0,
    ]
