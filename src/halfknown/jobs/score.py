"""From a fitted model and a table to a score for every row."""

import os
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from halfknown.core.errors import InputError, Issue, arg, issue_fields, warn_of
from halfknown.core.writing import write_files
from halfknown.features.predictor import FeatureTable, predictor_of
from halfknown.jobs.deployment import check_reasons, row_reasons, with_reasons
from halfknown.jobs.job import Job
from halfknown.jobs.options.keywords import called_as
from halfknown.jobs.options.scoring import ScoreOptions
from halfknown.jobs.partition_pass import model_outputs, predict_outputs, score_partitions
from halfknown.jobs.result import Result, json_bytes
from halfknown.jobs.result_table import ScoreTable
from halfknown.judging.diagnose import drift_issues
from halfknown.judging.diagnostics.drift import column_changes
from halfknown.judging.new_share import score_moments_of
from halfknown.storage.model_file import load
from halfknown.tables.dataset import Dataset, read_dataset_to_score
from halfknown.tables.formats.output import check_fits_excel, check_folder, check_score_file
from halfknown.tables.label_column import as_label
from halfknown.tables.sources import JobContext, as_source


class Scored(NamedTuple):
    table: ScoreTable  # which for a large table lasts only as long as the job
    summary: dict[str, Any]
    frame: Any = None  # unless the scores went to a file, or were not wanted


@called_as(ScoreOptions)
def score(options: ScoreOptions) -> Any:
    """Score every row of a new table with a fitted model.

    This is the command `halfknown score`, and its flags are the keywords here. Columns are matched
    by name, and read with the spellings that the model learnt. Data that is unlike the training
    data brings a `HalfknownWarning`.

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
    return ScoreJob(options).run().frame


class ScoreJob(Job[Dataset, Scored]):
    def __init__(self, options: ScoreOptions, *, keep: bool = True) -> None:
        """Unless it is to `keep` them, the scores are only summed up."""
        self.options, self.keep = options, keep
        self.target = Path(options.out) if options.out else None
        self.summary_file = Path(options.summary) if options.summary else None
        model = options.model
        self.model_file = Path(model) if isinstance(model, str | os.PathLike) else None
        if self.model_file is None and not isinstance(model, Result):
            predictor_of(model)  # first, in case the model and the data were swapped
        folder = self.target.parent if self.target else None
        super().__init__(
            options, [as_source(options.data), self.model_file], folder, options.scheduler
        )
        check_reasons(options.reasons)

    @cached_property
    def model(self) -> Any:
        """It is loaded only once the files to be written have been checked."""
        given = self.options.model
        if self.model_file is not None:
            model = load(self.model_file)
        else:
            model = copy(given.model if isinstance(given, Result) else given)
        if hasattr(model, "n_jobs"):
            model.n_jobs = self.n_jobs
        return model

    def check(self) -> None:
        if self.target is not None:
            check_score_file(self.target, self.inputs)
        if self.summary_file is not None:
            if self.summary_file.suffix.lower() != ".json":
                raise InputError(f"{arg('summary')} writes JSON; give a name that ends in .json.")
            check_folder(self.summary_file.parent, [self.summary_file.name], self.inputs, "summary")

    def read(self, context: JobContext) -> Dataset:
        predictor = predictor_of(self.model)
        if predictor.schema is None or predictor.needs_source:
            raise InputError(
                "A torch module or a pipeline of your own reads its input itself; call "
                "model.predict_proba(X)."
            )
        id_column = as_label(self.options.id)
        return read_dataset_to_score(self.data, predictor.schema, id_column, context)

    def work(self, dataset: Dataset, context: JobContext) -> Scored:
        if self.target and self.target.suffix.lower() == ".xlsx":
            check_fits_excel(len(dataset.table))
        model, predictor, n_reasons = self.model, predictor_of(self.model), self.options.reasons
        table = predictor.table(dataset.parsed, dataset.embedded)
        own = predictor.scores(table.features, None)
        warn_of(drift_issues(model, table, own))
        why = row_reasons(model, dataset, table, n_reasons) if n_reasons else None
        outputs, predict = with_reasons(
            why, table, model_outputs(model, own), partial(predict_outputs, model)
        )
        everyone = np.ones(len(dataset), dtype=bool)
        scores = score_partitions(dataset, context, outputs, everyone, predict, training=False)
        return Scored(scores, _summary(model, table, scores, len(dataset.table)))

    def deliver(
        self, outcome: Scored, issues: list[Issue], dataset: Dataset, context: JobContext
    ) -> Scored:
        scores, summary = outcome.table, outcome.summary | issue_fields(issues)
        if self.target is not None:
            write_files(self.target.parent, {self.target.name: scores.write})
        if self.summary_file is not None:
            write_files(self.summary_file.parent, {self.summary_file.name: json_bytes(summary)})
        wanted = self.keep and self.target is None
        return Scored(scores, summary, scores.collect(self.frame) if wanted else None)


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
