"""The rows under review, with what was known of them before the first answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import clone

from halfknown.checking.checks import Check, labels_with, n_found
from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import collecting_issues
from halfknown.core.labels import PULabels, check_lengths
from halfknown.core.sampling import PopulationCounts
from halfknown.core.settings import generator, is_auto
from halfknown.core.subsample import Subsample
from halfknown.core.targets import BinaryLabels, read_binary, split_missing
from halfknown.count import terms
from halfknown.count.estimate import Evidence
from halfknown.estimators.checked_rows import with_answers
from halfknown.estimators.default import PUClassifier, evidence_of, fit_with_count
from halfknown.estimators.partitioned import check_in_memory
from halfknown.features.schema import Features, Schema
from halfknown.judging.estimate import Estimate
from halfknown.learners.ranker import Ranker

_GIVEN_DOUBT = np.array([0, -0.5, 0.5])  # a 90% interval about a given prior, in log-odds


class Counted(NamedTuple):
    remaining: Estimate  # positives among the unchecked rows
    log_odds: Floats  # of each row being positive, were it unchecked


@dataclass(frozen=True)
class Pool:
    model: PUClassifier  # not fitted: it holds the settings
    X: Any
    beside: dict[str, Any]  # more arguments of `fit`, each with a value for each row
    target: BinaryLabels
    labels: PULabels
    schema: Schema
    features: Features
    seed: int

    @classmethod
    def read(
        cls, model: PUClassifier, X: Any, y: Any, known_negative: Any = None, **beside: Any
    ) -> Self:
        """`X` may be a weighted `Subsample` of a large table."""
        check_in_memory(X)
        table, weights = (X.X, X.weights) if isinstance(X, Subsample) else (X, None)
        schema, features = Schema.learn(table, model.categorical_features, model.column_types)
        values, _ = split_missing(y)
        check_lengths(len(features), len(values))
        target = read_binary(values, model.pos_label)
        labels = PULabels.read(target.known, known_negative, weights, beside.get("groups"))
        seed = int(generator(model.random_state).integers(2**31))
        return cls(model, X, beside, target, labels, schema, features, seed)

    @cached_property
    def evidence(self) -> Evidence:
        """Without any answer. Its warnings are about a count that the answers are to replace."""
        with collecting_issues():
            model, y = self._set_up(self.labels)
            return evidence_of(model, self.X, y, known_negative=self.labels.negative, **self.beside)

    def counted(self, checks: Sequence[Check]) -> Counted:
        """As `PUClassifier.fit` counts. But here a given prior is only where the count starts."""
        answered = self.answered(checks)
        evidence, given = with_answers(self.evidence, answered, self.ranker), self._given_share()
        if given is None:
            count = evidence.count()
        elif evidence is self.evidence:
            count = evidence.calibrated(np.full(3, given))
        else:
            count = evidence.count([terms.stated(expit(logit(given) + _GIVEN_DOUBT))])
        left = count.shares * self.labels.total(self.labels.unlabeled) - n_found(checks)
        remaining = Estimate(*left.round(6).clip(0, self.n_unchecked(checks)).tolist())
        return Counted(remaining, count.curve.log_odds(evidence.scores))

    def _given_share(self) -> float | None:
        if is_auto(self.model.prior):
            return None
        population = PopulationCounts.from_labels(self.labels, self.model.sampling)
        return population.unlabeled_prior(float(self.model.prior))

    def answered(self, checks: Sequence[Check]) -> PULabels:
        """In a sample, a checked row stands only for itself, and the others for the rest."""
        before, after = self.labels, labels_with(checks, self.labels)
        weights = np.where(after.checked_since(before), 1, before.weights)
        drawn = after.unlabeled & (weights > 1)
        weights += drawn * (before.weights - weights).sum() / max(drawn.sum(), 1)
        return replace(after, weights=weights)

    @cached_property
    def ranker(self) -> Ranker:
        return Ranker(self.features)

    @cached_property
    def n_unlabeled(self) -> int:
        return round(self.labels.total(self.labels.unlabeled))

    @cached_property
    def n_known(self) -> int:
        """The known positives that count towards a recall. A separate sample of them does not."""
        if self.model.sampling != "censoring":
            return 0
        return round(self.labels.total(self.labels.known))

    def n_unchecked(self, checks: Sequence[Check]) -> int:
        """An unsure row is still unchecked, and a checked one stands only for itself."""
        return self.n_unlabeled - sum(check.positive is not None for check in checks)

    def open_rows(self, checks: Sequence[Check]) -> Ints:
        """Those that may be asked about: unlabeled, and without even an unsure answer."""
        rows: Mask = self.labels.unlabeled
        rows[[check.row for check in checks]] = False
        return np.flatnonzero(rows)

    def rng(self, checks: Sequence[Check]) -> np.random.Generator:
        """The same answers give the same draws, whatever was asked in between."""
        return np.random.default_rng([self.seed, len(checks)])

    def fit_model(self, checks: Sequence[Check], remaining: Estimate) -> PUClassifier:
        after = labels_with(checks, self.labels)
        if not after.unlabeled.any():  # a fit needs one, and the count says that it is negative
            last = [check for check in checks if not check.positive][-1:]
            after = labels_with([check for check in checks if check not in last], self.labels)
        model, y = self._set_up(after)
        beside = {"known_negative": after.negative, **self.beside}
        checked = after.checked_since(self.labels)
        if not checked.any():
            return model.fit(self.X, y, **beside)
        model.set_params(prior="auto")
        return fit_with_count(model, self.X, y, np.array(remaining), checked=checked, **beside)

    def _set_up(self, labels: PULabels) -> tuple[PUClassifier, Any]:
        """An unfitted model, and its `y`."""
        classes, positive = self.target.classes, self.target.positive
        model = clone(self.model).set_params(pos_label=classes.tolist()[positive])
        return model, classes[np.where(labels.known, positive, 1 - positive)]
