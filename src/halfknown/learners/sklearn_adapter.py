"""A user's scikit-learn classifier as a learner, beside the built-in ones or in their place.

In their place it scores the rows, but the prior is read from its scores only if they are clearly
the better ones. The estimate takes the top-scoring rows to be all positive. A learner that is too
simple, or that fits noise as most do on PU labels, mixes negatives in with them, and the prior
comes out too high.

References
----------
Elkan and Noto (2008), "Learning classifiers from only positive and unlabeled data", KDD.

Mordelet and Vert (2014), "A bagging SVM to learn from positive and unlabeled examples", Pattern
Recognition Letters 37.
"""

from collections.abc import Iterator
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

from halfknown.core.arrays import Floats
from halfknown.core.calibration import ScoreHistogram
from halfknown.core.errors import InputError
from halfknown.core.labels import PULabels
from halfknown.core.stored import count, many, stored
from halfknown.count.signal import rank_signal
from halfknown.learners.binary import BinaryFit
from halfknown.learners.protocol import FeatureSet, Learner, Model, Rows, take_rows
from halfknown.learners.targets import Examples, Targets

_OTHERS_PER_KNOWN = 4
_BAGS = 10
_ENOUGH_LEVELS = 30
_CLEAR_LEAD = 1.0  # in standard errors of an AUC


@stored("scaled")
@dataclass(frozen=True)
class Scaled(FeatureSet):
    """Every column as scaled numbers."""

    name = "scaled"

    def transform(self, rows: Rows) -> Any:
        return rows.parts.joined()


@stored("source")
@dataclass(frozen=True)
class Source(FeatureSet):
    """X as the user gave it."""

    name = "source"

    def transform(self, rows: Rows) -> Any:
        return rows.source


def sklearn_learner(estimator: Any, setting: str = "estimator") -> Learner:
    is_instance = not isinstance(estimator, type) and hasattr(estimator, "__sklearn_tags__")
    if not (is_instance and is_classifier(estimator)):
        raise InputError(
            f"{setting} is {estimator!r}; give a scikit-learn classifier, "
            "such as LogisticRegression()."
        )
    feature_set = Source if reads_source(estimator) else Scaled
    fit = partial(_fit_folds, estimator)
    return Learner(type(estimator).__name__, "unlabeled", feature_set, fit)


def extra_learners(estimators: Any) -> list[Learner]:
    if estimators is None:
        return []
    if not isinstance(estimators, list | tuple):
        raise InputError(
            f"extra_estimators is {estimators!r}; give a list of scikit-learn classifiers, such as "
            "[LogisticRegression()]."
        )
    return [sklearn_learner(each, f"extra_estimators[{j}]") for j, each in enumerate(estimators)]


def reads_source(estimator: Any) -> bool:
    """A pipeline prepares its own columns, and a model of counts cannot take centred ones."""
    parts = estimator, *estimator.get_params().values()
    has_pipeline = any(isinstance(part, Pipeline) for part in parts)
    return get_tags(estimator).input_tags.positive_only or has_pipeline


def fit_for_prior(built_in: BinaryFit, own: BinaryFit, labels: PULabels) -> BinaryFit:
    """The built-in learners' fit, unless the user's ranks the known positives clearly higher.

    It does where it sees more than they can, as when a pipeline opens the files that X names.
    """
    theirs, its = (
        rank_signal(ScoreHistogram.from_scores(fit.out_of_fold, labels)) for fit in (built_in, own)
    )
    return own if its > theirs + _CLEAR_LEAD else built_in


@stored("own-model", estimators=many(count, "N"))
@dataclass(frozen=True)
class SklearnModel(Model):
    """The mean score of one fitted classifier, or of several that were bagged."""

    estimators: list[Any]  # in a file, their positions: see storage/own_learner.py

    def __call__(self, X: Any) -> Floats:
        return np.mean([_scores(estimator, X) for estimator in self.estimators], axis=0)


def _scores(estimator: Any, X: Any) -> Floats:
    X = _accepted(X, estimator)
    if hasattr(estimator, "decision_function"):
        return np.ravel(estimator.decision_function(X)).astype(float)
    if hasattr(estimator, "predict_proba"):
        return logit(0.01 + 0.98 * estimator.predict_proba(X)[:, 1])
    return estimator.predict(X).astype(float)


def _fit_folds(
    estimator: Any, X: Any, folds: list[Targets], rng: np.random.Generator
) -> Iterator[SklearnModel]:
    """One after another, since not every classifier bears being fitted in several threads.

    A classifier with few different scores, such as one tree, is bagged. Its top score alone would
    mix many negatives in with the positives, and inflate the prior.
    """
    for fold in map(Targets.examples, folds):
        bags = [_fit(estimator, X, fold, rng)]
        if len(np.unique(_scores(bags[0], take_rows(X, fold.rows[:1000])))) < _ENOUGH_LEVELS:
            bags += [_fit(estimator, X, fold, rng) for _ in range(_BAGS - 1)]
        yield SklearnModel(bags)


def _fit(estimator: Any, X: Any, fold: Examples, rng: np.random.Generator) -> Any:
    """Not every classifier takes weights, so the sample itself is kept near balance."""
    estimator = clone(estimator)
    settings = estimator.get_params()
    unseeded = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
    estimator.set_params(**dict.fromkeys(unseeded, int(rng.integers(2**31))))
    weighted = has_fit_parameter(estimator, "sample_weight")
    fold = fold.sample(max(_OTHERS_PER_KNOWN * fold.known.sum(), 3000 if weighted else 200), rng)
    indices, extra = np.arange(len(fold.rows)), {}
    weights = fold.weights[fold.known]
    if weighted:
        extra["sample_weight"] = fold.weights / fold.weights.mean()
    elif np.ptp(weights) > 1e-9:
        drawn = rng.choice(indices[fold.known], len(weights), p=weights / weights.sum())
        indices = np.append(drawn, indices[~fold.known])
    X = _accepted(take_rows(X, fold.rows[indices]), estimator)
    return estimator.fit(X, fold.known[indices].astype(int), **extra)


def _accepted(X: Any, estimator: Any) -> Any:
    if not sparse.issparse(X) or reads_source(estimator) or get_tags(estimator).input_tags.sparse:
        return X
    return X.toarray()
