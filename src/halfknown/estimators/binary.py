"""What the binary estimators share: their labels, their prior, and what they do with a score."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.calibration import Count
from halfknown.core.errors import InputError, warn_of
from halfknown.core.labels import POSITIVE, PULabels, check_lengths
from halfknown.core.mechanism import Edge, Mechanism
from halfknown.core.result import FitResult, OutOfFoldScores
from halfknown.core.sampling import PopulationCounts, population_mask
from halfknown.core.settings import generator, is_auto
from halfknown.core.subsample import equally_weighted
from halfknown.core.targets import UNLABELED, read_binary, rows_equal_to, split_missing
from halfknown.count.estimate import Correction, Evidence
from halfknown.estimators.base import Classifier
from halfknown.estimators.bias import StatedBias
from halfknown.estimators.partitioned import check_in_memory, for_each_partition, is_partitioned
from halfknown.features.duplicates import group_duplicates
from halfknown.features.predictor import features_by_column
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Features
from halfknown.judging.diagnostics.backwards import backwards
from halfknown.judging.diagnostics.few_positives import few_positives
from halfknown.judging.diagnostics.hard_edge import hard_edge
from halfknown.judging.diagnostics.high_prior import high_prior, low_propensities
from halfknown.judging.diagnostics.no_signal import no_signal
from halfknown.judging.ranking import mechanism_of_new_rows
from halfknown.learners.binary import cross_fit, prepare
from halfknown.learners.catalogue import BUILT_IN, suitable
from halfknown.learners.cross_fitting import Learner
from halfknown.learners.edges import find_edge


class BinaryClassifier(Classifier):
    prior: float | str
    pos_label: Any
    random_state: Any
    # What a fit leaves as it is unless it corrects for a bias, finds an edge or has dates.
    _mechanism = Mechanism()
    _edge: Edge | None = None
    _later: OutOfFoldScores | None = None

    @property
    def _fit_result(self) -> FitResult:
        check_is_fitted(self, "classes_")
        return FitResult(
            scores=self._out_of_fold,
            population=self._population,
            sampling=self.sampling,
            count=self._count,
            is_random=self._is_random,
            prior=self.prior_,
            prior_interval=self.prior_interval_,
            prior_given=not is_auto(self.prior),
            label_log_odds=self._label_log_odds,
            positive=self.classes_[self._positive],
            mechanism=self._mechanism,
            edge=self._edge,
            later=self._later,
        )

    @property
    def _is_random(self) -> bool:
        return Correction(self.labeling, self._mechanism).is_random

    @property
    def propensity_(self) -> Floats:
        """Each training row's chance of having a label if it is positive."""
        check_is_fitted(self, "classes_")
        share = self._population.unlabeled_prior(self.prior_)
        return self._mechanism.propensity(self._out_of_fold.labels, share)

    def _learn_data(
        self,
        X: Any,
        y: Any,
        known_negative: Any,
        sample_weight: Any,
        groups: Any,
        checked: Any = None,
    ) -> tuple[Features, PULabels]:
        """The labels have those of any `checked` rows too, but the population is without them."""
        values, _ = split_missing(y)
        features = self._learn_features(X, len(values))
        target = read_binary(values, self.pos_label)
        labels = PULabels.read(target.known, known_negative, sample_weight, groups)
        before = labels if checked is None else labels.before_checking(checked)
        labels = replace(labels, groups=group_duplicates(features, before.known, labels.groups))
        self.classes_, self._positive = target.classes, target.positive
        self._describe_population(features, before)
        self._mechanism, self._edge, self._later = Mechanism(), None, None
        return features, labels

    def _read_bias(
        self, X: Any, features: Features, labels: PULabels, labeled_at: Any, propensity: Any
    ) -> StatedBias:
        settings, cells = (
            self.get_params(deep=False) | {"sampling": self.sampling},
            partial(self._cells, X),
        )
        return StatedBias.read(
            settings,
            self._schema,
            features,
            cells,
            labels,
            labeled_at,
            propensity,
            getattr(self, "sample_", None),
        )

    def _describe_population(self, features: Features, labels: PULabels) -> None:
        self._population = PopulationCounts.from_labels(labels, self.sampling)
        inside = population_mask(~labels.unlabeled, self.sampling)
        self._profile = TrainingProfile.fit(features, equally_weighted(labels.weights, inside))
        self.cutoff_: Any = None

    def _given_unlabeled_prior(self) -> float | None:
        """The positives' share of the unlabeled rows that the user's prior implies."""
        if is_auto(self.prior):
            return None
        return self._population.unlabeled_prior(self._population.check_prior(self.prior))

    def _settle_prior(
        self,
        features: Features,
        labels: PULabels,
        correction: Correction,
        learners: list[Learner] = BUILT_IN,
    ) -> None:
        """For a model that needs the prior before it trains: the given one, or the default's."""
        if (given := self._given_unlabeled_prior()) is None:
            rng, balanced = generator(self.random_state), correction.mechanism.balanced(labels)
            data, share = prepare(features, labels, rng), correction.balanced_share(labels, None)
            fit = cross_fit(data, balanced, suitable(learners, labels), rng, share)
            correction = self._with_edge(correction, features, labels)
            count = Evidence(fit.out_of_fold, labels, correction, fit.is_stacked).count()
            self._set_count(replace(count, draws=None), correction, labels)
        else:
            self._mechanism = correction.scaled(labels, given)
            self._set_priors(given, (given, given), 1.0)
            self.has_signal_: bool | None = None
            self._count: Count | None = None

    def _with_edge(
        self, correction: Correction, features: Features, labels: PULabels
    ) -> Correction:
        if self._schema is None or correction.mechanism.source == "given":  # which accounts for any
            return correction
        return replace(
            correction, edge=find_edge(features, features_by_column(self._schema), labels)
        )

    def _set_count(
        self, count: Count, correction: Correction, labels: PULabels, n_found: int = 0
    ) -> None:
        self._mechanism, self._edge = (
            correction.scaled(labels, count.unlabeled_prior),
            correction.edge,
        )
        self.has_signal_, self._count = count.has_signal, count
        warn_of(backwards(count, self._population))
        warn_of(
            [*few_positives(count.histogram, n_found), *no_signal(count), *hard_edge(self._edge)]
        )
        if is_auto(self.prior):
            warn_of(low_propensities(count, correction.by_propensities(labels), self._population))
        else:
            warn_of(high_prior(count, self._population))
        bound = 1.0
        if correction.is_random and correction.edge is None:
            bound = (
                max(count.upper_bound, count.interval[1])
                if is_auto(self.prior)
                else count.upper_bound
            )
        self._set_priors(count.unlabeled_prior, count.interval, bound)

    def _set_priors(self, estimate: float, interval: tuple[float, float], bound: float) -> None:
        """Set the public attributes, from the positives' share of the unlabeled rows."""
        population, (low, high) = self._population, interval
        if is_auto(self.prior):
            self.prior_ = population.prior(estimate)
            self.prior_interval_ = population.prior(low), population.prior(high)
        else:
            self.prior_ = float(self.prior)
            self.prior_interval_ = self.prior_, self.prior_
        self.prior_upper_bound_ = population.prior(bound)
        self.hidden_positives_ = estimate * population.unlabeled
        self.hidden_positives_interval_ = low * population.unlabeled, high * population.unlabeled
        self._label_log_odds = population.label_log_odds(estimate)

    def _set_hidden(
        self,
        log_odds: Floats,
        labels: PULabels,
        held_out: Mask,
        after: PULabels | None = None,
        folds: Ints | None = None,
    ) -> None:
        """From each row's log-odds if it were unlabeled, and of average propensity.

        `after` also has the checked labels.
        """
        after, share = after or labels, self._population.unlabeled_prior(self.prior_)
        log_odds = log_odds + self._mechanism.offsets(labels, share)
        self.hidden_proba_ = np.where(after.unlabeled, expit(log_odds), after.known)
        found = after.known & labels.unlabeled
        self._out_of_fold = OutOfFoldScores(
            log_odds.astype(float), labels, held_out, after.unlabeled, found, folds
        )
        if n_found := labels.total(found):
            left = np.subtract([self.hidden_positives_, *self.hidden_positives_interval_], n_found)
            count, low, high = left.clip(0, after.total(after.unlabeled)).tolist()
            self.hidden_positives_, self.hidden_positives_interval_ = count, (low, high)

    def _lazily(self, method: str, X: Any, like: Any) -> Any:
        """With a copy, so that a later fit or cut-off does not change what is still to come."""
        check_is_fitted(self, "classes_")
        return for_each_partition(getattr(copy(self), method), X, like)

    def decision_function(self, X: Any) -> Floats:
        """Compute each row's log-odds of being `classes_[1]`.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_rows,)
            0 stands for even odds. For a Dask frame it is a lazy Dask array.
        """
        if is_partitioned(X):
            return self._lazily("decision_function", X, np.empty(0))
        log_odds = self._scores(self._read_features(X), X)
        return log_odds if self._positive else -log_odds

    def predict_proba(self, X: Any) -> Floats:
        """Estimate each row's chance of each class, judged by its features alone.

        For the rows that the model was fitted on, see `hidden_proba_`, which also uses their
        labels: a row that nobody labelled is less likely to be positive than it looks.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            A column for each of `classes_`. For a Dask frame it is a lazy Dask array.
        """
        if is_partitioned(X):
            return self._lazily("predict_proba", X, np.empty((0, 2)))
        decision = self.decision_function(X)
        return np.column_stack([expit(-decision), expit(decision)])

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's likelier class, or apply the cut-off of `choose_cutoff` if set.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_rows,)
            Values from `classes_`. For a Dask frame it is a lazy Dask array.
        """
        if is_partitioned(X):
            return self._lazily("predict", X, getattr(self, "classes_", [])[:0])
        decision = self.decision_function(X)
        second = decision > 0
        if self.cutoff_ is not None:
            passes = (decision if self._positive else -decision) >= self.cutoff_.log_odds
            second = passes == bool(self._positive)
        return self.classes_[second.astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Estimate the accuracy on the population, from known positives and unlabeled rows.

        It compares models fairly only if they have the same prior.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.
        y : array-like of shape (n_rows,)
            1, True or `pos_label` for a known positive. All other rows are unlabeled.
        sample_weight : array-like of shape (n_rows,), optional
            How many rows of the population each row stands for.

        Returns
        -------
        float
            The estimate is unbiased given `prior_`, so on few rows it can pass 1.
        """
        check_in_memory(X)
        check_is_fitted(self, "classes_")
        positive = self.classes_[self._positive]
        flagged = self.predict(X) == positive
        known = rows_equal_to(positive, *split_missing(y))
        check_lengths(len(flagged), len(known))
        weights = np.ones(len(known)) if sample_weight is None else np.asarray(sample_weight)
        inside = population_mask(known, self.sampling)
        if not (known.any() and inside.any()):
            raise InputError("A score takes known positives and unlabeled rows; give some of each.")
        labels = PULabels(np.where(known, POSITIVE, UNLABELED), weights, np.arange(len(known)))
        positives = mechanism_of_new_rows(self, X).as_positives(labels)
        recall = np.average(flagged, weights=positives.weights * known)
        passed_over = np.average(~flagged, weights=weights * inside)
        return float(2 * self.prior_ * recall + passed_over - self.prior_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
