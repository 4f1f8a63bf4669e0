"""A user's scikit-learn classifier as the learner."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from halfknown.learners.catalogue import Learner
from halfknown.learners.ensemble import take_rows
from halfknown.learners.lessons import Lesson
from halfknown.problem.arrays import Floats
from halfknown.problem.errors import InputError

_OTHERS_PER_KNOWN = 4
_BAGS = 10
_ENOUGH_LEVELS = 30


def own_learner(estimator: Any) -> Learner:
    if (
        isinstance(estimator, type)
        or not hasattr(estimator, "__sklearn_tags__")
        or not is_classifier(estimator)
    ):
        raise InputError(
            f"estimator is {estimator!r}; give a scikit-learn classifier, "
            "such as LogisticRegression()."
        )
    view = "source" if reads_source(estimator) else "design"
    return Learner(type(estimator).__name__, "unlabeled", view, partial(_fit_folds, estimator))


def reads_source(estimator: Any) -> bool:
    """A pipeline prepares its own columns, and a model of counts cannot take centred ones."""
    parts = estimator, *estimator.get_params().values()
    return get_tags(estimator).input_tags.positive_only or any(
        isinstance(p, Pipeline) for p in parts
    )


@dataclass(frozen=True)
class Own:
    estimator: Any

    def __call__(self, X: Any) -> Floats:
        X = _accepted(X, self.estimator)
        if hasattr(self.estimator, "decision_function"):
            return np.ravel(self.estimator.decision_function(X)).astype(float)
        if hasattr(self.estimator, "predict_proba"):
            return logit(0.01 + 0.98 * self.estimator.predict_proba(X)[:, 1])
        return self.estimator.predict(X).astype(float)


@dataclass(frozen=True)
class Bags:
    models: list[Own]

    def __call__(self, X: Any) -> Floats:
        return np.mean([model(X) for model in self.models], axis=0)


def _fit_folds(
    estimator: Any, X: Any, lessons: list[Lesson], rng: np.random.Generator
) -> list[Own | Bags]:
    """One after another, since not every classifier bears being fitted in several threads."""
    return [_fit_bags(estimator, X, lesson, rng) for lesson in lessons]


def _fit_bags(estimator: Any, X: Any, lesson: Lesson, rng: np.random.Generator) -> Own | Bags:
    """A classifier with few different scores, such as one tree, is bagged.

    Its top score alone would mix many negatives in with the positives, and inflate the prior.
    """
    model = _fit(estimator, X, lesson, rng)
    if len(np.unique(model(take_rows(X, lesson.rows[:1000])))) >= _ENOUGH_LEVELS:
        return model
    return Bags([model, *(_fit(estimator, X, lesson, rng) for _ in range(_BAGS - 1))])


def _fit(estimator: Any, X: Any, lesson: Lesson, rng: np.random.Generator) -> Own:
    """Not every classifier takes weights, so the sample itself is kept near balance."""
    estimator = clone(estimator)
    unseeded = [
        k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, int(rng.integers(2**31))))
    weighted = has_fit_parameter(estimator, "sample_weight")
    lesson = lesson.sample(
        max(_OTHERS_PER_KNOWN * lesson.known.sum(), 3000 if weighted else 200), rng
    )
    places, extra = np.arange(len(lesson.rows)), {}
    if weighted:
        extra["sample_weight"] = lesson.weights / lesson.weights.mean()
    elif np.ptp(weights := lesson.weights[lesson.known]) > 1e-9:
        drawn = rng.choice(places[lesson.known], len(weights), p=weights / weights.sum())
        places = np.append(drawn, places[~lesson.known])
    X = _accepted(take_rows(X, lesson.rows[places]), estimator)
    return Own(estimator.fit(X, lesson.known[places].astype(int), **extra))


def _accepted(X: Any, estimator: Any) -> Any:
    if (
        sparse.issparse(X)
        and not reads_source(estimator)
        and not get_tags(estimator).input_tags.sparse
    ):
        return X.toarray()
    return X
