"""The small model that `compact` makes of any other."""

from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, softmax

from halfknown.core import progress, threads
from halfknown.core.arrays import Floats
from halfknown.core.errors import InputError, warn_of
from halfknown.estimators.base import Classifier
from halfknown.features.predictor import FeatureTable, Predictor, predictor_of
from halfknown.features.schema import Features
from halfknown.judging.diagnostics.poor_copy import agreement, poor_copy
from halfknown.judging.explain import margins
from halfknown.judging.new_share import ScoreMoments, score_moments_of
from halfknown.learners.distillation import BATCH_SIZE, MAX_ROWS, Student

MIN_ROWS = 100
_HELD_OUT, MAX_HELD_OUT = 0.15, 3000
_KEPT = "classes_", "n_features_in_", "feature_names_in_", "_schema", "_profile", "_positive"
_KEPT_ESTIMATES = "prior_", "prior_interval_", "priors_", "prior_intervals_", "tags_"


class CompactModel(Classifier):
    """One small network that gives nearly the scores of a fitted model. `compact` makes it.

    It scores many times as fast, holds none of the training rows, and can be exported with
    `to_onnx`. It cannot be fitted again, and whatever judges the training rows, such as `evaluate`
    or `choose_cutoff`, takes the full model.

    Parameters
    ----------
    n_jobs : int, optional
        Threads for scoring many rows: one by default, and -1 for every core.

    Attributes
    ----------
    agreement_ : dict
        How like the full model it is, on `n_rows` rows that it did not train on. `overlap` is the
        share of the full model's picks that it picks too, where each picks as many rows (or tags)
        as are expected to be positive. Of several classes, it is the share of rows that get the
        same one. `mean_difference` is that of the probabilities.
    classes_, n_features_in_, feature_names_in_
        As the full model has them.
    prior_, prior_interval_, cutoff_
        Those of a binary model. The cut-off has lost its `rows`.
    priors_, prior_intervals_, tags_
        Those that a model of several classes or tags has.

    Examples
    --------
    >>> import numpy as np
    >>> from halfknown import PUClassifier, hide_labels
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> model = PUClassifier(random_state=0).fit(X, hide_labels(X[:, 0] > 0.5, 0.4, random_state=0))
    >>> small = model.compact(X)
    >>> small.prior_ == model.prior_, small.agreement_["overlap"] > 0.9
    (True, True)
    """

    _student: Student
    _positive: int | None = None
    _moments: ScoreMoments | None = None  # of a binary model
    cutoff_: Any = None

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    @classmethod
    def _mimicking(cls, model: Any, table: FeatureTable) -> Self:
        """The draws are always the same, so the same model and rows give the same result."""
        teacher, rng, n_rows = predictor_of(model), np.random.default_rng(0), len(table.features)
        if n_rows < min(MIN_ROWS, teacher.profile.n_rows):
            raise InputError(
                f"X has only {n_rows:,} row{'s' * (n_rows > 1)}, but the compact model learns from "
                "them; give the rows that the model was fitted on, or as many like them."
            )
        n_held_out = int(np.clip(_HELD_OUT * n_rows, 1, MAX_HELD_OUT))
        held_out, rows = np.split(rng.permutation(n_rows)[:MAX_ROWS], [n_held_out])
        small = cls(n_jobs=getattr(model, "n_jobs", None))
        small.__dict__.update(
            {n: vars(model)[n] for n in (*_KEPT, *_KEPT_ESTIMATES) if n in vars(model)}
        )
        small._moments = score_moments_of(model)
        log_odds, unseen = partial(margins, teacher), table.features[held_out]
        with threads.working(small.n_jobs):
            small._student = Student.fit(log_odds, table.features[rows], table.columns, rng)
        with progress.reporting_to(lambda *_: None):
            both = expit([log_odds(unseen), margins(small._predictor, unseen)])
        small.agreement_ = agreement(*both, one_each=small._of_classes)
        warn_of(poor_copy(small.agreement_))
        return small._with_cutoff(getattr(model, "cutoff_", None))

    def _with_cutoff(self, cutoff: Any) -> Self:
        self.cutoff_ = cutoff and replace(cutoff, rows=np.empty(0, dtype=int))
        return self

    @property
    def _of_classes(self) -> bool:
        return self._positive is None and not hasattr(self, "tags_")

    @property
    def _predictor(self) -> Predictor:
        return replace(super()._predictor, of_tags=hasattr(self, "tags_"), moments=self._moments)

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Refuse, since a compact model only mimics another.

        Parameters
        ----------
        X, y
            Not used.
        """
        raise InputError("A compact model is not fitted; fit the full one, and call its compact.")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> NoReturn:
        """Refuse, since plain accuracy would count the unlabeled positives as errors.

        Parameters
        ----------
        X, y, sample_weight
            Not used.
        """
        raise InputError(
            "A compact model does not judge itself; use the full model's score, or for a table of "
            "probabilities call halfknown.score(model, X)."
        )

    def _scores(self, features: Features, X: Any) -> Floats:
        if len(features) <= BATCH_SIZE:  # setting up threads would take longer than the work
            log_odds = self._student(features)
        else:
            with threads.working(self.n_jobs):
                log_odds = self._student(features)
        if self._of_classes:
            return log_expit(log_odds)
        return log_odds[:, 0] if hasattr(self, "prior_") else log_odds

    def decision_function(self, X: Any) -> Floats:
        """Compute each row's scores, in the form that the full model gives them.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_classes)
            Log-odds. For over two classes, the logarithms of their unscaled chances.
        """
        scores = self._scores(self._read_features(X), X)
        if self._positive is not None:
            return (2 * self._positive - 1) * scores.reshape(len(scores))
        return scores[:, 1] - scores[:, 0] if self._of_classes and scores.shape[1] == 2 else scores

    def predict_proba(self, X: Any) -> Floats:
        """Estimate each row's chance of each class or tag, judged by its features alone.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            A column for each of `classes_`.
        """
        decision = self.decision_function(X)
        if decision.ndim == 1:
            return expit(np.column_stack([-decision, decision]))
        return softmax(decision, axis=1) if self._of_classes else expit(decision)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict as the full model does, with its cut-off if it had one.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_tags)
            Values from `classes_`. For several tags, 1 or 0 for each.
        """
        decision = self.decision_function(X)
        if decision.ndim > 1:
            return (
                self.classes_[decision.argmax(axis=1)] if self._of_classes else 1 * (decision > 0)
            )
        second = decision > 0
        if self.cutoff_ is not None:
            passes = (decision if self._positive else -decision) >= self.cutoff_.log_odds
            second = passes == bool(self._positive)
        return self.classes_[second.astype(int)]


def compact_model(model: Any, X: Any, bundles: Any = None) -> CompactModel:
    predictor = predictor_of(model)
    if predictor.schema is None or predictor.needs_source:
        raise InputError(
            "A torch module or a pipeline of your own reads its input itself, and so cannot be "
            "made compact; give the plain classifier as estimator, or use the built-in learners."
        )
    return CompactModel._mimicking(model, predictor.table(X, bundles))
