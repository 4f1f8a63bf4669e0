"""From a table with a few labels of each class to a class for every other row."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfknown.core import threads
from halfknown.core.arrays import Ints
from halfknown.core.errors import arg, collecting_issues, warn_of
from halfknown.core.sampling import Sampling
from halfknown.core.settings import check_count, is_auto
from halfknown.core.targets import split_unlabeled
from halfknown.estimators.multiclass import MulticlassPUClassifier
from halfknown.features.predictor import predictor_of
from halfknown.jobs.deployment import compacted
from halfknown.jobs.examples import TOP_ROWS, Examples
from halfknown.jobs.partition_pass import Outputs, model_outputs, predict_outputs, score_partitions
from halfknown.jobs.report.facts import CONFIDENCE_BINS, Training, confidence_counts
from halfknown.jobs.report.page import classify_page
from halfknown.jobs.result import Result, check_results_folder, deliver
from halfknown.jobs.result_table import ScoreTable
from halfknown.judging.diagnostics.leak import leaks
from halfknown.tables.dataset import Dataset, read_classes_dataset
from halfknown.tables.formats.options import ScoreFormat, file_options, takes_file_options
from halfknown.tables.formats.output import check_fits_excel
from halfknown.tables.label_column import as_label
from halfknown.tables.sources import JobContext, as_data, job_context, paths_among

_DOUBTFUL = 10  # rows that the report shows


@takes_file_options
def classify(
    data: Any,
    *,
    label: str | None = None,
    id: str | None = None,
    priors: Mapping[Any, float] | None = None,
    sampling: Sampling = "censoring",
    method: str = "auto",
    other_label: str | None = None,
    compact: bool = False,
    seed: int = 0,
    jobs: int = -1,
    out: str | os.PathLike[str] | None = None,
    format: ScoreFormat = "csv",
    scheduler: str | None = None,
    whole: bool = False,
    **reading: Any,
) -> Result:
    """Give every unlabeled row one of several classes, from a few labels of each.

    This is the command `halfknown classify`, and its flags are the keywords here. It assumes that
    the labelled rows of a class are a random pick of that class.

    Parameters
    ----------
    data : DataFrame, str or path
        A pandas or polars frame, a file, or a folder of parts, images or texts.
    label : str
        The column of classes, which is blank or -1 where a row is unlabeled. The classes are read
        as text. In a folder of images or texts, each subfolder is a class.
    id : str, optional
        A column that names each row. It is copied to the scores, and never learnt from.
    priors : dict, optional
        Each class's share of all rows, such as {"cat": 0.2, "dog": 0.8}. By default estimated.
    sampling : {"censoring", "case-control"}, default="censoring"
        Censoring: some of the table's rows got a label. Case-control: the labelled rows were
        collected separately, and the priors are shares of the unlabeled ones.
    method : {"auto", "aapu", "nnpu", "upu", "supervised"}, default="auto"
        "auto" combines several learners. The others are networks, which hold the table in memory.
    other_label : str, optional
        Look for rows of none of the labelled classes, and call them this.
    compact : bool, default=False
        Make the result's `model` a `CompactModel`, which is small and quick, and holds no training
        rows. The scores are still the full model's.
    seed : int, default=0
        The same seed gives the same result.
    jobs : int, default=-1
        The number of threads. -1 is every core. The result is the same for any number.
    out : str or path, optional
        A folder to save the result in at once. It is checked before the work begins, and holds the
        unfinished work of a large table.
    format : {"csv", "parquet", "xlsx"}, default="csv"
        With `out`, write the scores in this format as well as CSV.
    scheduler : str, optional
        The address of a Dask cluster that reads and scores the table, which must then be in files.
    whole : bool, default=False
        Hold the table in memory, however large it is. Otherwise one of over 134 MB is streamed.

    Returns
    -------
    Result
        Its `scores` has each unlabeled row's `predicted` class and the `probability` of that class,
        in the order of the data. Each of its `issues` is also given as a `HalfknownWarning`.

    Examples
    --------
    >>> import halfknown
    >>> from sklearn.datasets import load_wine
    >>> table, truth = load_wine(return_X_y=True, as_frame=True)
    >>> table["grower"] = halfknown.hide_labels(truth, 10, per_class=True, random_state=0)
    >>> result = halfknown.classify(table, label="grower")
    >>> result.scores["predicted"].head(3).tolist()
    ['0', '0', '0']
    """
    data, folder = as_data(data), Path(out) if out else None
    check_results_folder(folder, format, inputs := paths_among(data))
    threads.count(jobs, "jobs")
    model = MulticlassPUClassifier(
        _by_name(priors),
        method=method,
        other_label=as_label(other_label),
        sampling=sampling,
        n_jobs=jobs,
        random_state=check_count(arg("seed"), seed, 0),
    )
    label, id, options = as_label(label), as_label(id), file_options(**reading)
    whole = whole or (scheduler is None and (method != "auto" or bool(options.embed)))
    with job_context(options, folder, scheduler, whole, jobs) as context:
        with collecting_issues() as issues:
            dataset, y = read_classes_dataset(data, label, id, context, seed, method)
            if format == "xlsx":
                check_fits_excel(dataset.count(np.equal(y, np.array(None))))
            summary, scores, page = _fit_and_classify(dataset, y, model, context)
            result = Result(summary, issues, model, scores, page, inputs)
            if compact:
                result._use_compact(compacted(model, dataset))
        return deliver(result, data, dataset.table, context, format)


def _fit_and_classify(
    dataset: Dataset, y: NDArray[Any], model: MulticlassPUClassifier, context: JobContext
) -> tuple[dict[str, Any], ScoreTable, Callable[[dict[str, Any]], str]]:
    """The summary, the scores, and what makes the report."""
    predictor, (_, labeled) = predictor_of(model.fit(dataset.X, y)), split_unlabeled(y)
    table = predictor.table(dataset.parsed, dataset.embedded)
    outputs = model_outputs(model, predictor.scores(table.features, None))
    scores = score_partitions(dataset, context, outputs, ~labeled, partial(predict_outputs, model))
    each = tuple(dataset.weights[rows].mean() for rows in (labeled, ~labeled))
    sets = table.features, table.columns, labeled, ~labeled
    warn_of(leaks(*sets, noun="labelled rows", apart=False, each=each))

    n_predicted, confidence = Counter[str](), np.zeros(CONFIDENCE_BINS, dtype=int)
    for frame in scores.frames():
        n_predicted.update(dict(frame["predicted"].value_counts().rows()))
        confidence += confidence_counts(frame["probability"].to_numpy())
    chosen = _examples(outputs, np.flatnonzero(~labeled), model.classes_)
    wanted = dataset.row_indices[np.concatenate(chosen)]
    examples = Examples.from_dataset(dataset, predictor, table, wanted)
    summary = {
        "n_rows": dataset.count(),
        "n_sampled": len(dataset),
        "n_labeled": dataset.count(labeled),
        "method": model.method,
        "sampling": model.sampling,
        "seed": model.random_state,
        "classes": {
            name: {
                "prior": prior,
                "n_labeled": dataset.count(y == name),
                "n_predicted": n_predicted[name],
            }
            for name, prior in zip(model.classes_.tolist(), model.priors_.tolist(), strict=True)
        },
        "learners": model.learners_,
        **examples.reasons(dataset.row_indices[chosen[0]]),
        **dataset.summary,
    }
    surest, doubtful = (
        examples.shown(dataset.row_indices[rows], **{n: each[rows] for n, each in outputs.items()})
        for rows in chosen
    )
    training = Training.from_model(model)
    page = partial(
        classify_page,
        confidence=confidence,
        surest=surest,
        doubtful=doubtful,
        training=training,
        priors_given=not is_auto(model.priors),
    )
    return summary, scores, page


def _examples(outputs: Outputs, rows: Ints, classes: NDArray[Any]) -> tuple[Ints, Ints]:
    """Of these rows, the surest of each class, and the least sure of all."""
    order = rows[np.argsort(-outputs["probability"][rows], kind="stable")]
    predicted, each = outputs["predicted"][order], max(TOP_ROWS // len(classes), 1)
    surest = [order[predicted == name][:each] for name in classes]
    return np.concatenate(surest), order[::-1][:_DOUBTFUL]


def _by_name(priors: Any) -> Any:
    """Classes are read as text, so the keys must be text too."""
    if hasattr(priors, "items"):
        return {as_label(name): share for name, share in priors.items()}
    return "auto" if priors is None else priors
