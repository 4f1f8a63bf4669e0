"""What all the estimators share: how they take X, and what the binary ones do with a score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from halfknown.features.schema import Features, Schema
from halfknown.problem.arrays import Floats, Mask
from halfknown.problem.errors import InputError
from halfknown.problem.labels import read_binary, rows_equal_to, split_missing
from halfknown.problem.sampling import Sampling, check_sampling, population


class Classifier(ClassifierMixin, BaseEstimator):
    sampling: Sampling
    categorical_features: Any

    def _learn_features(self, X: Any, n_labels: int) -> Features:
        check_sampling(self.sampling)
        self._schema, features = Schema.learn(X, self.categorical_features)
        check_lengths(len(features), n_labels)
        self.n_features_in_ = self._schema.width
        if hasattr(self, "feature_names_in_"):
            delattr(self, "feature_names_in_")
        if self._schema.named:
            self.feature_names_in_ = np.array(list(self._schema.columns), dtype=object)
        return features

    def _read_features(self, X: Any) -> Features:
        check_is_fitted(self, "classes_")
        return self._schema.read(X, type(self).__name__)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class BinaryClassifier(Classifier):
    pos_label: Any
    prior_: float

    def _log_odds(self, features: Features) -> Floats:
        """Of being positive."""
        raise NotImplementedError

    def _learn_data(self, X: Any, y: Any) -> tuple[Features, Mask]:
        values, _ = split_missing(y)
        features = self._learn_features(X, len(values))
        labels = read_binary(values, self.pos_label)
        self.classes_, self._positive = labels.classes, labels.positive
        return features, labels.known

    def decision_function(self, X: Any) -> Floats:
        """Each row's log-odds of being `classes_[1]`."""
        log_odds = self._log_odds(self._read_features(X))
        return log_odds if self._positive else -log_odds

    def predict_proba(self, X: Any) -> Floats:
        """Each row's chance of each of `classes_`, judged by its features alone.

        For the rows that the model was fitted on, `hidden_proba_` also uses their labels.
        """
        decision = self.decision_function(X)
        return np.column_stack([expit(-decision), expit(decision)])

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likelier class."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the population, estimated from known positives and unlabeled rows.

        The estimate is unbiased given `prior_`, so on few rows it can pass 1. It compares
        models fairly only if they have the same prior.
        """
        positive = self.classes_[self._positive]
        flagged = self.predict(X) == positive
        known = rows_equal_to(positive, *split_missing(y))
        check_lengths(len(flagged), len(known))
        weights = np.ones(len(known)) if sample_weight is None else np.asarray(sample_weight)
        inside = population(known, self.sampling)
        if not (known.any() and inside.any()):
            raise InputError("A score takes known positives and unlabeled rows; give some of each.")
        recall = np.average(flagged, weights=weights * known)
        passed_over = np.average(~flagged, weights=weights * inside)
        return float(2 * self.prior_ * recall + passed_over - self.prior_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def check_lengths(n_rows: int, n_values: int, name: str = "y") -> None:
    if n_rows != n_values:
        raise InputError(
            f"X has {n_rows:,} rows but {name} has {n_values:,} values; give one for each row."
        )
