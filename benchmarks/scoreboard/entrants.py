"""Everything that the scoreboard runs: the product, its peers, and a fully supervised ceiling.

An entrant takes a task and returns the test rows' probabilities, with its estimate of the class
prior where it makes one. Only the entrants whose names say so look at the true labels.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.scoreboard import bias
from benchmarks.scoreboard.tasks import Task


class Answer(NamedTuple):
    proba: np.ndarray
    prior: float | None = None
    prior_interval: tuple[float, float] | None = None


Entrant = Callable[[Task], Answer]


def matrices(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The dense, scaled features that the peers need."""
    if list(task.X.columns) in (["text"], ["title", "abstract"]):
        seen, unseen = (X.agg(" ".join, axis=1) for X in (task.X, task.X_test))
        words = make_pipeline(
            TfidfVectorizer(sublinear_tf=True, min_df=2),
            TruncatedSVD(200, random_state=0),
            StandardScaler(),
        )
        return words.fit_transform(seen), words.transform(unseen)
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
    )
    stamps = dict.fromkeys(task.X.select_dtypes("datetime"), "int64")
    seen, unseen = task.X.astype(stamps), task.X_test.astype(stamps)
    return columns.fit_transform(seen), columns.transform(unseen)


def _boosting() -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(early_stopping=True, random_state=0)


def _fit_predict(model: Any, task: Task, y: np.ndarray) -> np.ndarray:
    X, X_test = matrices(task)
    return np.asarray(model.fit(X, y).predict_proba(X_test))


def fitted(task: Task, **settings: Any) -> Any:
    from halfknown import PUClassifier

    named = {"biased_by": task.biased_by, "time_column": task.time_column}
    model = PUClassifier(sampling=task.sampling, random_state=0, **named, **settings)
    return model.fit(task.X, task.y, labeled_at=task.labeled_at)


def halfknown_not_told(task: Task) -> Answer:
    return halfknown_binary(task.untold())


def halfknown_binary(task: Task) -> Answer:
    return answer_of(fitted(task), task)


def halfknown_told_random(task: Task) -> Answer:
    return answer_of(fitted(task, labeling="random"), task)


def answer_of(model: Any, task: Task) -> Answer:
    return Answer(model.predict_proba(task.X_test)[:, 1], model.prior_, model.prior_interval_)


def halfknown_multiclass(task: Task) -> Answer:
    from halfknown import MulticlassPUClassifier

    model = MulticlassPUClassifier(random_state=0).fit(task.X, task.y)
    return Answer(model.predict_proba(task.X_test))


def unlabeled_as_negative(task: Task) -> Answer:
    return Answer(_fit_predict(_boosting(), task, task.y)[:, 1])


def pulearn_elkan_noto(task: Task) -> Answer:
    from pulearn import ElkanotoPuClassifier

    model = ElkanotoPuClassifier(_boosting(), hold_out_ratio=0.2, random_state=0)
    return Answer(_fit_predict(model, task, task.y)[:, 1], min(task.y.mean() / model.c, 1.0))


def pulearn_bagging(task: Task) -> Answer:
    from pulearn import BaggingPuClassifier

    tree = DecisionTreeClassifier(min_samples_leaf=5)
    size = int(task.y.sum())
    model = BaggingPuClassifier(tree, n_estimators=100, max_samples=size, random_state=0)
    return Answer(_fit_predict(model, task, task.y)[:, 1])


def pulearn_nnpu_true_prior(task: Task) -> Answer:
    from pulearn import NNPUClassifier

    model = NNPUClassifier(prior=task.prior, learning_rate=1.0, random_state=0)
    return Answer(_fit_predict(model, task, task.y)[:, 1])


def toolbox_elkan_noto(task: Task) -> Answer:
    from pu_toolbox import ElkanNotoClassifier

    model = ElkanNotoClassifier(_boosting(), mode="probability_correction", random_state=0)
    return Answer(_fit_predict(model, task, task.y)[:, 1], model.class_prior_)


def toolbox_elkan_noto_linear(task: Task) -> Answer:
    from pu_toolbox import ElkanNotoClassifier

    model = ElkanNotoClassifier(mode="probability_correction", random_state=0)
    return Answer(_fit_predict(model, task, task.y)[:, 1], model.class_prior_)


def toolbox_lbe(task: Task) -> Answer:
    """It learns propensities from all columns. Its prior is its mean probability."""
    from pu_toolbox import LBEClassifier

    proba = _fit_predict(LBEClassifier(), task, task.y)[:, 1]
    return Answer(proba, proba.mean())


def pulearn_bagging_on_words(task: Task) -> Answer:
    from pulearn import BaggingPuClassifier

    words = TfidfVectorizer(sublinear_tf=True, min_df=2)
    size = int(task.y.sum())
    linear = LogisticRegression(C=10)
    model = BaggingPuClassifier(linear, n_estimators=20, max_samples=size, random_state=0)
    model.fit(words.fit_transform(task.X["text"]), task.y)
    return Answer(model.predict_proba(words.transform(task.X_test["text"]))[:, 1])


def balanced_splines(task: Task) -> Answer:
    """Close to what ecologists use for presence-only records."""
    linear = LogisticRegression(class_weight="balanced", max_iter=500)
    return Answer(_fit_predict(make_pipeline(SplineTransformer(), linear), task, task.y)[:, 1])


def all_true_labels(task: Task) -> Answer:
    X, X_test = matrices(task)
    population = task.y == 0 if task.sampling == "case-control" else slice(None)
    proba = _boosting().fit(X[population], task.truth[population]).predict_proba(X_test)
    return Answer(proba[:, 1] if proba.shape[1] == 2 else proba)


def labeled_rows_only(task: Task) -> Answer:
    X, X_test = matrices(task)
    known = task.y >= 0
    forest = ExtraTreesClassifier(300, random_state=0).fit(X[known], task.y[known])
    return Answer(forest.predict_proba(X_test))


def label_spreading(task: Task) -> Answer:
    model = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.9, max_iter=200)
    return Answer(np.nan_to_num(_fit_predict(model, task, task.y)))


def self_training(task: Task) -> Answer:
    model = SelfTrainingClassifier(LogisticRegression(max_iter=300))
    return Answer(_fit_predict(model, task, task.y))


OURS: dict[str, Entrant] = {
    "halfknown": halfknown_binary,
    "halfknown, told random": halfknown_told_random,
}
_BINARY: dict[str, Entrant] = {
    **OURS,
    "unlabeled as negative": unlabeled_as_negative,
    "pulearn Elkan-Noto": pulearn_elkan_noto,
    "pulearn bagging": pulearn_bagging,
    "pu-toolbox Elkan-Noto, linear": toolbox_elkan_noto_linear,
}
_TABLES = {**_BINARY, "pu-toolbox Elkan-Noto": toolbox_elkan_noto}  # takes many minutes on text
_CENSORED = {
    **_TABLES,
    "pulearn nnPU, true prior": pulearn_nnpu_true_prior,
    "all true labels": all_true_labels,
}
_BIASED = {
    **OURS,
    "halfknown, not told": halfknown_not_told,
    "pulearn bagging": pulearn_bagging,
    "pu-toolbox LBE": toolbox_lbe,
}
ENTRANTS: dict[str, dict[str, Entrant]] = {
    **dict.fromkeys(bias.SUITES, _BIASED),
    "tabular": _CENSORED,
    "scarce": _CENSORED,
    "case-control": {
        **OURS,
        "pulearn bagging": pulearn_bagging,
        "pulearn nnPU, true prior": pulearn_nnpu_true_prior,
        "all true labels": all_true_labels,
    },
    "text": {
        **_BINARY,
        "pulearn bagging, sparse words": pulearn_bagging_on_words,
        "all true labels": all_true_labels,
    },
    "species": {**_TABLES, "balanced splines": balanced_splines},
    "multiclass": {
        "halfknown": halfknown_multiclass,
        "labeled rows only": labeled_rows_only,
        "sklearn LabelSpreading": label_spreading,
        "sklearn SelfTraining": self_training,
        "all true labels": all_true_labels,
    },
}
