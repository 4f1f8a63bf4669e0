"""The small model that `compact` makes of any other."""

from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, Self, get_args

import numpy as np
from scipy.special import expit, log_expit

from halfknown.core import progress, threads
from halfknown.core.arrays import Floats
from halfknown.core.decision import ModelKind
from halfknown.core.errors import InputError, warn_of
from halfknown.core.result import Distilled
from halfknown.core.stored import a, among, by_name, number, optional, or_none
from halfknown.estimators.base import Classifier
from halfknown.estimators.binary import BinaryClassifier
from halfknown.estimators.multilabel import MultilabelPUClassifier
from halfknown.features.design import Design
from halfknown.features.predictor import FeatureTable, Predictor, predictor_of
from halfknown.features.schema import Features
from halfknown.judging.cutoff import Cutoff
from halfknown.judging.diagnostics.poor_copy import agreement, poor_copy
from halfknown.judging.importance import margins
from halfknown.judging.new_share import ScoreMoments, score_moments_of
from halfknown.learners.distillation import BATCH_SIZE, MAX_ROWS, Student

MIN_ROWS = 100
_HELD_OUT, MAX_HELD_OUT = 0.15, 3000
_OF_ANY = BinaryClassifier._stored | MultilabelPUClassifier._stored
_ESTIMATES = "prior_", "prior_interval_", "priors_", "prior_intervals_", "tags_"


class CompactModel(Distilled, Classifier):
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

    _stored = Classifier._stored | {
        "_kind": among(*get_args(ModelKind)),
        "_student": a(Student),
        "_positive": among(None, 0, 1),
        "_moments": or_none(a(ScoreMoments)),
        "agreement_": by_name(number),
        "cutoff_": or_none(a(Cutoff)),
        **{name: optional(_OF_ANY[name]) for name in _ESTIMATES},
    }

    _student: Student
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
                f"X has only {n_rows:,} {'row' if n_rows == 1 else 'rows'}, but the compact model "
                "learns from them; give the rows that the model was fitted on, or as many like "
                "them."
            )
        n_held_out = int(np.clip(_HELD_OUT * n_rows, 1, MAX_HELD_OUT))
        held_out, rows = np.split(rng.permutation(n_rows)[:MAX_ROWS], [n_held_out])
        small = cls(n_jobs=getattr(model, "n_jobs", None))
        kept = (*Classifier._stored, *_ESTIMATES)
        small.__dict__.update({name: value for name, value in vars(model).items() if name in kept})
        small._kind, small._positive = model._kind, model._positive
        small._moments = score_moments_of(model)
        log_odds, unseen = partial(margins, teacher), table.features[held_out]
        with threads.working(small.n_jobs):
            small._student = Student.fit(log_odds, table.features[rows], table.columns, rng)
        with progress.reporting_to(lambda *_: None):
            both = expit([log_odds(unseen), margins(small._predictor, unseen)])
        small.agreement_ = agreement(*both, one_each=small._kind == "classes")
        warn_of(poor_copy(small.agreement_))
        return small._with_cutoff(getattr(model, "cutoff_", None))

    def _with_cutoff(self, cutoff: Any) -> Self:
        self.cutoff_ = cutoff and replace(cutoff, rows=np.empty(0, dtype=int))
        return self

    @property
    def _predictor(self) -> Predictor:
        return replace(super()._predictor, moments=self._moments)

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
        if self._kind == "classes":
            return log_expit(log_odds)
        return log_odds[:, 0] if self._kind == "binary" else log_odds

    def _scaling(self) -> Design:
        return self._student.design


def compact_model(model: Any, X: Any, bundles: Any = None) -> CompactModel:
    predictor = predictor_of(model)
    if predictor.schema is None or predictor.needs_source:
        raise InputError(
            "A torch module or a pipeline of your own reads its input itself, and so cannot be "
            "made compact; give the plain classifier as estimator, or use the built-in learners."
        )
    return CompactModel._mimicking(model, predictor.table(X, bundles))
