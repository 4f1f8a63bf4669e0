"""From a table with a few labels of each class to a class for every other row."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfknown.core.arrays import Ints
from halfknown.core.errors import warn_of
from halfknown.core.settings import is_auto
from halfknown.core.targets import split_unlabeled
from halfknown.estimators.multiclass import MulticlassPUClassifier
from halfknown.features.predictor import predictor_of
from halfknown.jobs.deployment import compacted
from halfknown.jobs.examples import TOP_ROWS, Examples
from halfknown.jobs.job import ResultJob
from halfknown.jobs.options.classes import ClassifyOptions
from halfknown.jobs.options.keywords import called_as
from halfknown.jobs.partition_pass import Outputs, model_outputs, predict_outputs, score_partitions
from halfknown.jobs.report.facts import CONFIDENCE_BINS, Training, confidence_counts
from halfknown.jobs.report.page import classify_page
from halfknown.jobs.result import Result
from halfknown.jobs.result_table import ScoreTable
from halfknown.judging.diagnostics.leak import leaks
from halfknown.tables.dataset import Dataset, read_classes_dataset
from halfknown.tables.label_column import as_label
from halfknown.tables.sources import JobContext, as_source

_DOUBTFUL = 10  # rows that the report shows


@called_as(ClassifyOptions)
def classify(options: ClassifyOptions) -> Result:
    """Give every unlabeled row one of several classes, from a few labels of each.

    This is the command `halfknown classify`, and its flags are the keywords here. It assumes that
    the labelled rows of a class are a random pick of that class.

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
    return ClassifyJob(options).run()


class ClassifyJob(ResultJob[Dataset]):
    y: NDArray[Any]  # the classes of the rows that were read

    def __init__(self, options: ClassifyOptions) -> None:
        super().__init__(options, [as_source(options.data)])
        self.options = options
        if self.scheduler is None and (options.method != "auto" or self.reading.embed):
            self.whole = True

    def read(self, context: JobContext) -> Dataset:
        label, id_column = as_label(self.options.label), as_label(self.options.id)
        dataset, self.y = read_classes_dataset(
            self.data, label, id_column, context, self.seed, self.options.method
        )
        return dataset

    def work(self, dataset: Dataset, context: JobContext) -> Result:
        options = self.options
        self.check_length(dataset.count(np.equal(self.y, np.array(None))))
        model = MulticlassPUClassifier(
            _by_name(options.priors),
            method=options.method,
            other_label=as_label(options.other_label),
            sampling=options.sampling,
            n_jobs=options.jobs,
            random_state=self.seed,
        )
        summary, scores, page = _fit_and_classify(dataset, self.y, model, context)
        result = Result(summary, model, scores, page, self.inputs)
        if options.compact:
            result._use_compact(compacted(model, dataset))
        return result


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
