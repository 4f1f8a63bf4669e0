"""The default binary estimator."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from halfknown.core import threads
from halfknown.core.arrays import Floats
from halfknown.core.calibration import Count
from halfknown.core.errors import InputError, collecting_issues
from halfknown.core.sampling import Labeling, Sampling
from halfknown.core.settings import generator
from halfknown.core.stored import a, ints, optional
from halfknown.core.subsample import Subsample
from halfknown.count.estimate import Evidence
from halfknown.estimators.base import REPORT
from halfknown.estimators.binary import BinaryClassifier
from halfknown.estimators.fitting import Fitting, Training
from halfknown.estimators.partitioned import draw_sample, is_partitioned
from halfknown.estimators.propensities import find_correction
from halfknown.features.design import Design
from halfknown.features.formats import ColumnType
from halfknown.features.predictor import Predictor
from halfknown.features.schema import Features, Schema
from halfknown.learners.binary import BinaryFit
from halfknown.learners.cross_fitting import Deadline
from halfknown.learners.ensemble import Ensemble
from halfknown.learners.protocol import Learner
from halfknown.learners.sklearn_adapter import Source, extra_learners, sklearn_learner


class PUClassifier(BinaryClassifier):
    """Learn from known positives and unlabeled rows, with no prior and no tuning.

    This is the model to start with. It trains forests, splines, a kernel model, a neighbour graph
    and boosted trees, each in five folds, so that every row is scored by models that never saw its
    label. It stacks them into one score, estimates how many unlabeled rows are positive, and
    calibrates its probabilities to that.

    It allows that the obvious positives were likelier to get a label, so its interval is wide until
    rows are checked. If large cases were checked more often, or recent ones are not confirmed yet,
    say so with `biased_by` or `time_column`, which corrects the ranking too.

    Parameters
    ----------
    prior : float or "auto", default="auto"
        The positives' share of the population, known ones included. "auto" estimates it.
    sampling : {"censoring", "case-control"}, default="censoring"
        How the data came about. Censoring: one table, in which some positives got labelled, so all
        rows are the population. Case-control: the labelled rows were collected separately, so the
        unlabeled rows alone are the population.
    labeling : {"unknown", "random"}, default="unknown"
        How the known positives were picked. "unknown" allows that the obvious ones were likelier to
        get a label. "random" says that they are a random pick of all positives (SCAR), but for any
        bias that is named. Only then are a bound on the prior and a recall guaranteed.
    estimator : scikit-learn classifier, optional
        The learner that scores the rows, in place of the built-in ones. It gets the columns as
        scaled numbers, but a `Pipeline`, or a model of counts such as `MultinomialNB`, gets `X` as
        given. Unless `prior` is given, the built-in learners are still fitted to estimate it, and
        your learner's scores serve for that only where they are clearly better than theirs.
    extra_estimators : list of scikit-learn classifiers, optional
        Learners that join the stack, beside the built-in ones or `estimator`, and get `X` as that
        does. Each is trained in the same folds, and weighed by its held-out scores, so one that
        adds nothing gets little weight or none. `learners_` shows what each got.
    biased_by : list of names or positions, optional
        Columns on which it depended whether a positive got its label, such as an amount or a
        region. They may hold numbers or categories, and may bear on being positive too.
    time_column : name or position, optional
        The date of each row, where recent positives may not have their label yet. A row's age is
        then not learnt from, unless `biased_by` names the column too.
    pos_label : optional
        The value of `y` that marks a known positive. Not needed for 1/0, 1/-1 or True/False.
    categorical_features : list of names or positions, or a mask, optional
        Columns to read as categories whatever their type.
    column_types : dict, optional
        From a column's name or position to "number", "date", "category" or "text", in place of
        the type that its cells suggest. It also keeps a column that looks like a row number.
    time_limit : float, optional
        Seconds for `fit`. Learners that would overrun it are left out, and a warning names them;
        the rest are stacked and calibrated as usual. The first always runs.
    n_jobs : int, optional
        Threads for fitting and scoring: one by default, and -1 for every core. The result is the
        same for any number. An `estimator` keeps to its own setting.
    random_state : int, Generator or RandomState, optional
        Seeds the random draws. Give a whole number to get the same result each time.

    Attributes
    ----------
    hidden_proba_ : ndarray of shape (n_rows,)
        Each training row's chance of being positive given its label, from models that did not
        train on it: 1 for a known positive, and 0 for a known negative.
    hidden_positives_, hidden_positives_interval_ : float, and (low, high)
        How many unlabeled rows are expected to be positive, with a 90% interval.
    prior_, prior_interval_ : float, and (low, high)
        The prior with a 90% interval. Both ends of a given prior's interval are that prior.
    prior_upper_bound_ : float
        The most that the prior can be, with 95% confidence. Unless `labeling` is "random" or the
        propensities are given, nothing bounds it, and this is the share of all rows that could be
        positive.
    propensity_ : ndarray of shape (n_rows,)
        Each training row's chance of having a label if it is positive. Without a stated bias it is
        the same for all: the share of the positives that are known.
    has_signal_ : bool
        Whether the known positives differ from the unlabeled rows by more than chance.
    learners_ : list of dict
        Each learner's `name`, its `weight` in the stack, and its held-out `auc` for known
        positives against unlabeled rows, which hidden positives keep below its true AUC.
    cutoff_ : Cutoff or None
        What `choose_cutoff` chose since the last fit. `predict` applies it.
    sample_ : ndarray of int
        Only if the table was too large to hold: the numbers of the rows that were sampled from
        it, which are all that `hidden_proba_` then covers.
    classes_ : ndarray of shape (2,)
        The two values of `y`, sorted. `predict` gives one of them.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    References
    ----------
    Elkan and Noto (2008), "Learning classifiers from only positive and unlabeled data", KDD.

    Bekker and Davis (2020), "Learning from positive and unlabeled data: a survey", Machine Learning
    109.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import PUClassifier, hide_labels
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> model = PUClassifier(random_state=0).fit(X, y)
    >>> low, high = model.prior_interval_
    >>> bool(low < (benign == 0).mean() < high)
    True

    A learner of your own can join the built-in ones:

    >>> from sklearn.svm import SVC
    >>> model = PUClassifier(extra_estimators=[SVC()], random_state=0).fit(X, y)
    >>> [learner["name"] for learner in model.learners_][:5]
    ['forest', 'splines', 'kernel', 'graph', 'SVC']
    """

    _stored = BinaryClassifier._stored | {
        "_reads_source": a(bool),
        "_count": a(Count),
        "_ensemble": a(Ensemble),
        "sample_": optional(ints("N")),
        "learners_": REPORT,
    }

    _count: Count

    def __init__(
        self,
        prior: float | str = "auto",
        *,
        sampling: Sampling = "censoring",
        labeling: Labeling = "unknown",
        estimator: Any = None,
        extra_estimators: Sequence[Any] | None = None,
        biased_by: Any = None,
        time_column: Any = None,
        pos_label: Any = None,
        categorical_features: Any = None,
        column_types: Mapping[Any, ColumnType] | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.prior = prior
        self.sampling = sampling
        self.labeling = labeling
        self.estimator = estimator
        self.extra_estimators = extra_estimators
        self.biased_by = biased_by
        self.time_column = time_column
        self.pos_label = pos_label
        self.categorical_features = categorical_features
        self.column_types = column_types
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        known_negative: Any = None,
        groups: Any = None,
        checked: Any = None,
        labeled_at: Any = None,
        propensity: Any = None,
    ) -> Self:
        """Train on known positives and unlabeled rows.

        Of a Dask frame, with `y` and any other values for each row from the same frame, only a
        weighted sample is fetched: see `sample_`.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            A frame may hold numbers, dates, categories, text and missing values.
        y : array-like of shape (n_rows,)
            1, True or `pos_label` for a known positive. All other rows are unlabeled.
        sample_weight : array-like of shape (n_rows,), optional
            How many rows of the population each row stands for. The prior and the number of
            hidden positives are then weighted too.
        known_negative : mask of shape (n_rows,), optional
            Rows that were checked and are not positive.
        groups : array-like of shape (n_rows,), optional
            Rows with the same value, such as one customer's, stay in one fold.
        checked : mask of shape (n_rows,), optional
            Rows whose label, in `y` or `known_negative`, comes from checking rows that were not
            picked at random, as in an audit or in reading down a list. They are learnt from, and
            their answers narrow the count, which a first fit without their labels begins.
        labeled_at : array-like of shape (n_rows,), optional
            With `time_column`, the date on which each known positive got its label.
        propensity : array-like of shape (n_rows,), optional
            If you know it: each row's chance of having a label if it is positive, above 0 and at
            most 1. It takes the place of `biased_by` and `time_column`.

        Returns
        -------
        self
            The fitted model.
        """
        beside = {"known_negative": known_negative, "groups": groups, "checked": checked}
        beside |= {"labeled_at": labeled_at, "propensity": propensity}
        return self._fit(X, y, sample_weight=sample_weight, **beside)

    def _fit(self, X: Any, y: Any, left: Floats | None = None, **beside: Any) -> Self:
        deadline = Deadline.after(self.time_limit)
        training = self._validate(X, y, **beside)
        with self._threads():
            fitting = self._find_mechanism(training, deadline)
            count, shares = fitting.count(left)
            fit = fitting.cross_fit(shares)
            self._keep(fitting, fit, fitting.calibrated(fit, shares, count))
        return self

    def _validate(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        known_negative: Any = None,
        groups: Any = None,
        checked: Any = None,
        labeled_at: Any = None,
        propensity: Any = None,
    ) -> Training:
        if is_partitioned(X):
            if sample_weight is not None or checked is not None:
                raise InputError(
                    "A Dask frame takes neither sample_weight nor checked; leave them out, or fit "
                    "on a sample of your own."
                )
            beside = y, known_negative, groups, labeled_at, propensity
            X, beside = draw_sample(X, beside, self.pos_label, generator(self.random_state))
            y, known_negative, groups, labeled_at, propensity = beside
        self.__dict__.pop("sample_", None)
        n_rows = 0
        if isinstance(X, Subsample):
            if len(X.row_indices) < X.n_rows:
                self.sample_ = X.row_indices
            X, sample_weight, n_rows = X.X, X.weights, X.n_rows
        own = [self._own, *extra_learners(self.extra_estimators)]
        self._reads_source = any(each and each.feature_set is Source for each in own)
        features, answered = self._learn_data(X, y, known_negative, sample_weight, groups, checked)
        labels = answered if checked is None else answered.before_checking(checked)
        bias = self._read_bias(X, features, labels, labeled_at, propensity)
        given = self._given_unlabeled_prior()
        return Training(features, self._source(X), n_rows, labels, answered, bias, given)

    @property
    def _own(self) -> Learner | None:
        return None if self.estimator is None else sklearn_learner(self.estimator)

    def _find_mechanism(self, training: Training, deadline: Deadline) -> Fitting:
        rng, bias, labels = generator(self.random_state), training.bias, training.labels
        correction = find_correction(bias, training.features, labels, rng, deadline.halfway())
        correction = self._with_edge(correction, bias.to_learn_from(training.features), labels)
        extra = extra_learners(self.extra_estimators)
        return Fitting(training, correction, self._own, extra, self.n_jobs, rng, deadline)

    def _keep(self, fitting: Fitting, fit: BinaryFit, count: Count) -> None:
        training, correction = fitting.training, fitting.correction
        labels, answered = training.labels, training.answered
        if correction.edge is not None and training.checked.any():  # some may be found beyond it
            correction = self._with_edge(
                correction, training.bias.to_learn_from(training.features), answered
            )
        self._ensemble, self.learners_ = fit.ensemble, fit.learners
        self._set_count(count, correction, labels, int((answered.known & labels.unlabeled).sum()))
        log_odds, everyone = count.curve.log_odds(fit.out_of_fold), np.ones(len(labels), dtype=bool)
        self._set_hidden(log_odds, labels, everyone, answered, fit.folds)
        if fit.later is not None:
            moved = count.curve.log_odds(np.nan_to_num(fit.later)) - log_odds
            own, held_out = self._out_of_fold, ~np.isnan(fit.later)
            self._later = replace(own, log_odds=own.log_odds + moved, held_out=held_out, folds=None)

    @property
    def _predictor(self) -> Predictor:
        return replace(
            super()._predictor,
            out_of_fold=self._out_of_fold_log_odds,
            needs_source=self._reads_source,
        )

    def _out_of_fold_log_odds(self, features: Features, fold: int) -> Floats:
        with self._threads():
            return self._count.curve.log_odds(self._ensemble.scores(features, None, fold))

    def _scores(self, features: Features, X: Any) -> Floats:
        with self._threads():
            scores = self._ensemble.scores(features, self._source(X))
        return self._count.curve.log_odds(scores) + self._label_log_odds

    def _scaling(self) -> Design:
        return self._ensemble.transforms.design

    def _learn_schema(self, X: Any) -> tuple[Schema, Features]:
        """What is made of the columns does not matter if a pipeline alone scores X as it is."""
        with (
            collecting_issues() if self._own and self._own.feature_set is Source else nullcontext()
        ):
            return super()._learn_schema(X)

    def _threads(self) -> AbstractContextManager[None]:
        n_threads = threads.count(self.n_jobs)
        return threads.working(n_threads) if self.estimator is None else nullcontext()

    def _source(self, X: Any) -> Any:
        if not self._reads_source:
            return None
        return X.tocsr() if sparse.issparse(X) else X

    def _as_table(self, X: Any) -> Any:
        """A pipeline may want a plain list of texts, which is otherwise no table."""
        listed = self._reads_source and (isinstance(X, list) or len(getattr(X, "shape", ())) == 1)
        return np.array(X, dtype=object).reshape(len(X), -1) if listed else X


def evidence_of(model: PUClassifier, X: Any, y: Any, **beside: Any) -> Evidence:
    """The first steps of a fit alone, for a review to add its answers to."""
    deadline = Deadline.after(model.time_limit)
    training = model._validate(X, y, **beside)
    with model._threads():
        return model._find_mechanism(training, deadline).evidence


def fit_with_count(
    model: PUClassifier, X: Any, y: Any, left: Floats | None, **beside: Any
) -> PUClassifier:
    """A review has counted already, and gives the positives `left`, with an interval."""
    return model._fit(X, y, left, **beside)
