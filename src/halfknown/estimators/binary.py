"""What the binary estimators share: their labels, their prior, and what they do with a score."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.calibration import Count
from halfknown.core.decision import DecisionRule
from halfknown.core.errors import InputError, warn_of
from halfknown.core.labels import POSITIVE, PULabels, check_lengths
from halfknown.core.mechanism import Edge, Mechanism
from halfknown.core.result import BinaryModel, FitResult, OutOfFoldScores
from halfknown.core.sampling import PopulationCounts, population_mask
from halfknown.core.settings import generator, is_auto
from halfknown.core.stored import a, among, floats, many, number, or_none
from halfknown.core.subsample import equally_weighted
from halfknown.core.targets import UNLABELED, read_binary, rows_equal_to, split_missing
from halfknown.count.estimate import Correction, Evidence
from halfknown.estimators.base import Classifier
from halfknown.estimators.partitioned import check_in_memory, for_each_partition, is_partitioned
from halfknown.features.duplicates import group_duplicates
from halfknown.features.predictor import features_by_column
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Features
from halfknown.judging.cutoff import Cutoff
from halfknown.judging.diagnostics.backwards import backwards
from halfknown.judging.diagnostics.few_positives import few_positives
from halfknown.judging.diagnostics.hard_edge import hard_edge
from halfknown.judging.diagnostics.high_prior import high_prior, low_propensities
from halfknown.judging.diagnostics.no_signal import no_signal
from halfknown.judging.ranking import mechanism_of_new_rows
from halfknown.labeling.stated_bias import StatedBias
from halfknown.learners.binary import cross_fit, prepare
from halfknown.learners.catalogue import BUILT_IN, suitable
from halfknown.learners.edges import find_edge
from halfknown.learners.protocol import Learner


class BinaryClassifier(BinaryModel, Classifier):
    _kind = "binary"
    _stored = Classifier._stored | {
        "_positive": among(0, 1),
        "_population": a(PopulationCounts),
        "_label_log_odds": number,
        "_count": or_none(a(Count)),
        "_out_of_fold": a(OutOfFoldScores),
        "_mechanism": a(Mechanism),
        "_edge": or_none(a(Edge)),
        "_later": or_none(a(OutOfFoldScores)),
        "prior_": number,
        "prior_interval_": many(number, "I"),
        "prior_upper_bound_": number,
        "hidden_positives_": number,
        "hidden_positives_interval_": many(number, "I"),
        "hidden_proba_": floats("N"),
        "cutoff_": or_none(a(Cutoff)),
        "has_signal_": or_none(a(bool)),
    }

    prior: float | str
    pos_label: Any
    random_state: Any
    _positive: int
    _mechanism: Mechanism
    _edge: Edge | None
    _later: OutOfFoldScores | None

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
        settings = self.get_params(deep=False) | {"sampling": self.sampling}
        cells, numbers = partial(self._cells, X), getattr(self, "sample_", None)
        return StatedBias.read(
            settings, self._schema, features, cells, labels, labeled_at, propensity, numbers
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
        given = self._given_unlabeled_prior()
        if given is None:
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
        self._mechanism = correction.scaled(labels, count.unlabeled_prior)
        self._edge = correction.edge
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
            bound = count.upper_bound
            if is_auto(self.prior):
                bound = max(bound, count.interval[1])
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
        n_found = labels.total(found)
        if n_found:
            left = np.subtract([self.hidden_positives_, *self.hidden_positives_interval_], n_found)
            count, low, high = left.clip(0, after.total(after.unlabeled)).tolist()
            self.hidden_positives_, self.hidden_positives_interval_ = count, (low, high)

    def _answer(self, step: Callable[[DecisionRule, Floats], Any], X: Any) -> Any:
        if not is_partitioned(X):
            return super()._answer(step, X)
        like = step(self._rule, np.empty(0))
        # With a copy, so that a later fit or cut-off does not change what is still to come.
        return for_each_partition(partial(copy(self)._answer, step), X, like)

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
