"""What all the estimators share: how they take X, and how they answer."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from halfknown.core.arrays import Floats
from halfknown.core.decision import DecisionRule, ModelKind
from halfknown.core.labels import check_lengths
from halfknown.core.sampling import Labeling, Sampling, check_labeling, check_sampling
from halfknown.core.stored import Kind, a, anything, array, by_name, count, many, optional, or_none
from halfknown.estimators.partitioned import check_in_memory
from halfknown.features.design import Design
from halfknown.features.formats import ColumnType
from halfknown.features.predictor import Predicting, Predictor
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Features, Schema

if TYPE_CHECKING:
    from halfknown.estimators.compact import CompactModel

REPORT = many(by_name(anything))  # how a list of dicts such as `learners_` is stored


class Classifier(Predicting, ClassifierMixin, BaseEstimator):
    """A subclass declares its `_kind` and what is `_stored`, and gives `_scores`."""

    _kind: ModelKind
    # What `fit` has set. A change takes a new format: see storage/versions.py.
    _stored: ClassVar[dict[str, Kind]] = {
        "_schema": or_none(a(Schema)),
        "_profile": a(TrainingProfile),
        "n_features_in_": count,
        "feature_names_in_": optional(array("D", "object")),
        "classes_": array("K"),
    }

    sampling: Sampling
    labeling: Labeling
    categorical_features: Any
    column_types: Mapping[Any, ColumnType] | None
    _profile: TrainingProfile
    _positive: int | None = None  # see `DecisionRule`

    @property
    def _predictor(self) -> Predictor:
        rule = self._rule
        return Predictor(
            self._schema, self._profile, self._read_features, self._cells, self._scores, rule
        )

    @property
    def _rule(self) -> DecisionRule:
        check_is_fitted(self, "classes_")
        cutoff = self.cutoff_ if self._kind == "binary" else None
        log_odds = None if cutoff is None else cutoff.log_odds
        return DecisionRule(self._kind, self.classes_, self._positive, log_odds)

    def decision_function(self, X: Any) -> Floats:
        """Compute each row's scores, judged by its features alone.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on. For a Dask frame, a binary
            estimator returns a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_classes)
            With two classes, the log-odds of `classes_[1]`, where 0 stands for even odds. With
            more, a score for each, of which the predicted class's is the highest. With several
            tags, the log-odds of each.
        """
        return self._answer(DecisionRule.decision_function, X)

    def predict_proba(self, X: Any) -> Floats:
        """Estimate each row's chance of each class or tag, judged by its features alone.

        For the rows that a model was fitted on, see its `hidden_proba_` if it has one. That also
        uses their labels: a row that nobody labelled is less likely to be positive than it looks.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on. For a Dask frame, a binary
            estimator returns a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            A column for each of `classes_`. A network of several classes gives the softmax of its
            outputs, which orders the classes but is not calibrated.
        """
        return self._answer(DecisionRule.predict_proba, X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's likeliest class, or the tags that it is likelier to have than not.

        A binary model applies the cut-off of `choose_cutoff` instead, if one is set.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on. For a Dask frame, a binary
            estimator returns a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_tags)
            Values from `classes_`. For several tags, 1 or 0 for each.
        """
        return self._answer(DecisionRule.predict, X)

    def _answer(self, step: Callable[[DecisionRule, Floats], Any], X: Any) -> Any:
        return step(self._rule, self._scores(self._read_features(X), X))

    def compact(self, X: Any) -> "CompactModel":
        """Make one small model that gives nearly the same scores, for use in production.

        It keeps the prior and any cut-off, and holds none of the training rows. It measures its
        agreement with this model on rows that it holds out, and warns if that is poor.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            The rows that this model was fitted on, or others like them. They need no labels.

        Returns
        -------
        CompactModel
            To predict with, and to give to `save`, `score` or `to_onnx`.
        """
        from halfknown.estimators.compact import compact_model  # which builds on this class

        return compact_model(self, X)

    def _scores(self, features: Features, X: Any) -> Floats:
        """Of the form that `ModelKind` describes."""
        raise NotImplementedError

    def _scaling(self) -> Design | None:
        """That of the columns. None for a torch module."""
        return self._design

    def _learn_features(self, X: Any, n_labels: int) -> Features:
        check_sampling(self.sampling)
        check_labeling(self.labeling)
        check_in_memory(X)
        self._schema, features = self._learn_schema(X)
        check_lengths(len(features), n_labels)
        self.n_features_in_ = self._schema.width
        self.__dict__.pop("feature_names_in_", None)
        if self._schema.named:
            self.feature_names_in_ = np.array(list(self._schema.columns), dtype=object)
        return features

    def _learn_schema(self, X: Any) -> tuple[Schema, Features]:
        return Schema.learn(self._as_table(X), self.categorical_features, self.column_types)

    def _read_features(self, X: Any) -> Features:
        check_is_fitted(self, "classes_")
        check_in_memory(X)
        return self._schema.read(self._as_table(X), type(self).__name__)

    def _cells(self, X: Any) -> dict[str, pl.Series]:
        return self._schema.cells(self._as_table(X), type(self).__name__)

    def _as_table(self, X: Any) -> Any:
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
