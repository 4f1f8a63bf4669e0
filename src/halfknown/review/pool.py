"""The rows under review, with what was known of them before the first answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from halfknown._runtime.arrays import Ints, Mask
from halfknown._runtime.errors import collecting_issues
from halfknown._runtime.settings import generator
from halfknown.estimators.default import PUClassifier
from halfknown.estimators.partitioned import check_in_memory
from halfknown.evaluation.estimate import Estimate
from halfknown.features.schema import Features, Schema
from halfknown.prior.checked import Reviewed
from halfknown.pu.labels import PULabels, check_lengths
from halfknown.pu.result import FitResult, fit_result_of
from halfknown.pu.subsample import Subsample
from halfknown.pu.targets import BinaryLabels, read_binary, split_missing
from halfknown.review.checks import Checks, labels_with
from halfknown.review.ranker import Ranker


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
    def first_fit(self) -> FitResult:
        """Without any answer. Its warnings are about a count that the answers are to replace."""
        with collecting_issues():
            return fit_result_of(self._fit(clone(self.model), self.labels))

    @property
    def first_count(self) -> Estimate:
        mixture = self.first_fit.mixture
        assert mixture is not None
        return Estimate(*(share * self.n_unlabeled for share in mixture.shares[:3]))

    @cached_property
    def ranker(self) -> Ranker:
        return Ranker.prepare(self.features, np.random.default_rng(self.seed))

    @cached_property
    def n_unlabeled(self) -> int:
        return round(self.labels.total(self.labels.unlabeled))

    @cached_property
    def n_known(self) -> int:
        """The known positives that count towards a recall. A separate sample of them does not."""
        return round(self.labels.total(self.labels.known)) * (self.model.sampling == "censoring")

    def n_unchecked(self, checks: Checks) -> int:
        """An unsure row is still unchecked, and a checked one stands only for itself."""
        return self.n_unlabeled - sum(check.positive is not None for check in checks)

    def open_rows(self, checks: Checks) -> Ints:
        """Those that may be asked about: unlabeled, and without even an unsure answer."""
        rows: Mask = self.labels.unlabeled
        rows[[check.row for check in checks]] = False
        return np.flatnonzero(rows)

    def rng(self, checks: Checks) -> np.random.Generator:
        """The same answers give the same draws, whatever was asked in between."""
        return np.random.default_rng([self.seed, len(checks)])

    def fit_model(self, checks: Checks, remaining: Estimate) -> PUClassifier:
        after = labels_with(checks, self.labels)
        if (after.codes == self.labels.codes).all():
            return self._fit(clone(self.model), self.labels)
        if not after.unlabeled.any():  # a fit needs one, and the count says that it is negative
            last = [check for check in checks if not check.positive][-1:]
            after = labels_with([check for check in checks if check not in last], self.labels)
        checked = Reviewed(self.labels.unlabeled & ~after.unlabeled, remaining)
        return self._fit(clone(self.model).set_params(prior="auto"), after, checked=checked)

    def _fit(self, model: PUClassifier, labels: PULabels, **more: Any) -> PUClassifier:
        classes, positive = self.target.classes, self.target.positive
        y = classes[np.where(labels.known, positive, 1 - positive)]
        model.set_params(pos_label=classes.tolist()[positive])
        return model.fit(self.X, y, known_negative=labels.negative, **self.beside, **more)
