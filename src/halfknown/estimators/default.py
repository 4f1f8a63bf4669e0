"""The default binary estimator."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from halfknown._runtime import threads
from halfknown._runtime.arrays import Floats
from halfknown._runtime.errors import InputError, arg, warn, warn_of
from halfknown._runtime.settings import generator
from halfknown.diagnostics.disagreement import overruled
from halfknown.ensemble.binary import BinaryFit, calibrate, cross_fit, prepare
from halfknown.ensemble.catalogue import BUILT_IN, suitable
from halfknown.ensemble.cross_fitting import Deadline, Learner, PreparedData
from halfknown.ensemble.sklearn_adapter import (
    fit_for_prior,
    sklearn_learner,
    without_built_in_transforms,
)
from halfknown.estimators.bias import StatedBias
from halfknown.estimators.binary import BinaryClassifier
from halfknown.estimators.correction import find_correction
from halfknown.estimators.partitioned import draw_sample, is_partitioned
from halfknown.features.formats import ColumnType
from halfknown.features.predictor import Predictor
from halfknown.features.schema import Features
from halfknown.prior.checked import (
    Answers,
    Reviewed,
    emphasised,
    resting_on_answers,
    shares_with,
    surprise,
)
from halfknown.prior.mixture import estimate_mixture_proportion
from halfknown.pu.calibration import MixtureEstimate
from halfknown.pu.labels import PULabels
from halfknown.pu.sampling import Sampling
from halfknown.pu.subsample import Subsample


class PUClassifier(BinaryClassifier):
    """Learn from known positives and unlabeled rows, with no prior and no tuning.

    This is the model to start with. It trains forests, splines, a kernel model, a neighbour graph
    and boosted trees, each in five folds, so that every row is scored by models that never saw its
    label. It stacks them into one score, estimates how many unlabeled rows are positive, and
    calibrates its probabilities to that.

    Unless it is told otherwise, it assumes that the known positives were selected completely at
    random from all positives (SCAR). If large cases were checked more often, or recent ones are not
    confirmed yet, say so with `biased_by` or `time_column`, or it will count too few positives.

    Parameters
    ----------
    prior : float or "auto", default="auto"
        The positives' share of the population, known ones included. "auto" estimates it.
    sampling : {"censoring", "case-control"}, default="censoring"
        How the data came about. Censoring: one table, in which some positives got labelled, so all
        rows are the population. Case-control: the labelled rows were collected separately, so the
        unlabeled rows alone are the population.
    estimator : scikit-learn classifier, optional
        The learner that scores the rows, in place of the built-in ones. It gets the columns as
        scaled numbers, but a `Pipeline`, or a model of counts such as `MultinomialNB`, gets `X` as
        given. Unless `prior` is given, the built-in learners are still fitted to estimate it, and
        your learner's scores serve for that only where they are clearly better than theirs.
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
        The prior with a 90% interval. An estimate assumes that the rows that look most positive
        really all are (the positive subdomain assumption). Both ends of a given prior's interval
        are that prior.
    prior_upper_bound_ : float
        The most that the prior can be, with 95% confidence and without that assumption.
    propensity_ : ndarray of shape (n_rows,)
        Each training row's chance of having a label if it is positive. Without a stated bias it is
        the same for all.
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
    """

    _mixture: MixtureEstimate

    def __init__(
        self,
        prior: float | str = "auto",
        *,
        sampling: Sampling = "censoring",
        estimator: Any = None,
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
        self.estimator = estimator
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
            picked at random, as in an audit or in reading down a list. They are learnt from, but
            would distort the prior, so that is estimated by a first fit without their labels.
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
        rng, deadline = generator(self.random_state), Deadline.after(self.time_limit)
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

        learners = BUILT_IN if self.estimator is None else [sklearn_learner(self.estimator)]
        self._reads_source = learners[0].feature_set == "source"
        features, after = self._learn_data(X, y, known_negative, sample_weight, groups)
        # `after` has every label. `labels` lacks those of checked rows, which are no random pick.
        checked, left = checked if isinstance(checked, Reviewed) else (checked, None)
        labels = after if checked is None else after.before_checking(checked)
        counted = None if left is None else shares_with(np.array(left), labels, after)
        if (labels.codes != after.codes).any():
            self._describe_population(features, labels)
        bias = self._read_bias(X, features, labels, labeled_at, propensity)
        learners, built_in = (suitable(each, after, n_rows) for each in (learners, BUILT_IN))
        source = self._source(X)
        with self._threads():
            self._train(
                features, source, labels, after, counted, bias, learners, built_in, rng, deadline
            )
        return self

    def _train(
        self,
        features: Features,
        source: Any,
        labels: PULabels,
        after: PULabels,
        counted: Floats | None,
        bias: StatedBias,
        learners: list[Learner],
        built_in: list[Learner],
        rng: np.random.Generator,
        deadline: Deadline,
    ) -> None:
        """`counted` is a review's mixture proportion, with its interval."""
        given = self._given_unlabeled_prior() if counted is None else float(counted[0])
        any_checked = (labels.codes != after.codes).any()
        correction = find_correction(bias, features, labels, rng, deadline.halfway())
        split, features = bias.time_split(features, labels), bias.to_learn_from(features)
        data = prepare(features, after, rng, source)
        balanced = correction.mechanism.for_learning(labels)

        # Checked rows would bend the scores that the prior is read from, so a first fit goes
        # without them. The model itself is fitted on every label. A user's learner would mostly
        # overestimate the prior, so it takes a first fit too.
        first = final = None
        has_own = self.estimator is not None
        if (any_checked or has_own) and correction.scaled(labels, given)[1] is None:
            fit = self._first_fit(data, balanced, suitable(built_in, labels), rng, deadline)
            if has_own:
                own_split = None if any_checked else split
                own_fit = cross_fit(data, balanced, learners, rng, split=own_split)
                final = None if any_checked else own_fit  # it has no use for the prior
                fit = fit_for_prior(fit, own_fit, balanced)
            estimate, _ = calibrate(fit, labels, correction)
            first = estimate if estimate.has_signal else None
        fixed = first.unlabeled_prior if first else given
        if final is None:
            every_label = replace(balanced, codes=after.codes)
            share = correction.balanced_share(labels, fixed)
            share = share and every_label.share_left(share, balanced)
            if counted is not None:  # or the weights would bend the scores that give the count
                every_label = emphasised(every_label, labels.codes != after.codes)
            final = cross_fit(data, every_label, learners, rng, share, deadline, split)
            self._warn_of_time_limit(final, "the model")

        mixture, self._mechanism = calibrate(final, labels, correction, fixed)
        if first is not None:
            # The user's learner may have missed what the built-in ones saw.
            first = replace(first, has_signal=mixture.has_signal or not has_own)
            mixture = replace(first, histogram=mixture.histogram, calibrator=mixture.calibrator)
        mixture = self._with_edge(mixture, features, labels)
        if counted is not None:
            mixture = resting_on_answers(mixture, counted)
            if not mixture.has_signal:  # as when a review began from one or two positives
                left = after.share_left(mixture.unlabeled_prior, labels)
                seen = estimate_mixture_proportion(final.out_of_fold, after, left)
                mixture = replace(mixture, calibrator=seen.calibrator, has_signal=seen.has_signal)
        if any_checked:
            answers, unchecked = Answers(final.out_of_fold, labels, after), mixture
            estimated = given is None
            if has_own and first is not None:
                # Checked rows are picked as likely ones. A noisy learner scores many of them low,
                # and their answers would then suggest positives far down its list.
                recounted, self._mechanism = Answers(fit.out_of_fold, labels, after).update(
                    replace(mixture, calibrator=first.calibrator), self._mechanism, estimated=True
                )
                mixture, estimated = replace(recounted, calibrator=mixture.calibrator), False
            mixture, self._mechanism = answers.update(mixture, self._mechanism, estimated=estimated)
            warn_of(overruled(surprise(unchecked, mixture)))
            if self._edge is not None:  # positives may have been found beyond it
                self._edge = self._find_edge(features, after)
        self._ensemble = without_built_in_transforms(final.ensemble) if has_own else final.ensemble
        self.learners_ = final.learners
        self._set_mixture(mixture, int((after.known & labels.unlabeled).sum()))
        log_odds = mixture.calibrator.log_odds(final.out_of_fold)
        self._set_hidden(log_odds, labels, np.ones(len(labels), dtype=bool), after, data.folds)
        if final.later is not None:
            moved = mixture.calibrator.log_odds(np.nan_to_num(final.later)) - log_odds
            own, held_out = self._out_of_fold, ~np.isnan(final.later)
            self._later = replace(own, log_odds=own.log_odds + moved, held_out=held_out, folds=None)

    def _first_fit(
        self,
        data: PreparedData,
        labels: PULabels,
        learners: list[Learner],
        rng: np.random.Generator,
        deadline: Deadline,
    ) -> BinaryFit:
        """Of built-in learners, for the prior alone."""
        with threads.working(self.n_jobs):
            fit = cross_fit(data, labels, learners, rng, None, deadline.halfway())
        self._warn_of_time_limit(fit, "the fit for the prior")
        return fit

    @property
    def _predictor(self) -> Predictor:
        return replace(
            super()._predictor,
            out_of_fold=self._out_of_fold_log_odds,
            needs_source=self._reads_source,
        )

    def _out_of_fold_log_odds(self, features: Features, fold: int) -> Floats:
        with self._threads():
            return self._mixture.calibrator.log_odds(self._ensemble.scores(features, None, fold))

    def _scores(self, features: Features, X: Any) -> Floats:
        with self._threads():
            scores = self._ensemble.scores(features, self._source(X))
        return self._mixture.calibrator.log_odds(scores) + self._label_log_odds

    def _threads(self) -> AbstractContextManager[None]:
        n_threads = threads.count(self.n_jobs)
        return threads.working(n_threads) if self.estimator is None else nullcontext()

    def _warn_of_time_limit(self, fit: BinaryFit, purpose: str) -> None:
        if fit.left_out:
            warn(
                "time_limit_reached",
                f"To keep to the time limit of {self.time_limit:g} s, {purpose} left out "
                f"{len(fit.left_out)} of its learners ({'; '.join(fit.left_out)}), so it is less "
                f"accurate and the prior's interval may be too narrow; raise {arg('time_limit')} "
                "for the full ensemble.",
            )

    def _source(self, X: Any) -> Any:
        if not self._reads_source:
            return None
        return X.tocsr() if sparse.issparse(X) else X

    def _as_table(self, X: Any) -> Any:
        """A pipeline may want a plain list of texts, which is otherwise no table."""
        listed = self._reads_source and (isinstance(X, list) or len(getattr(X, "shape", ())) == 1)
        return np.array(X, dtype=object).reshape(len(X), -1) if listed else X
