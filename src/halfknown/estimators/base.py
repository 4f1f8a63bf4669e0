"""What all the estimators share: how they take X."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from halfknown.core.arrays import Floats
from halfknown.core.errors import collecting_issues
from halfknown.core.labels import check_lengths
from halfknown.core.sampling import Labeling, Sampling, check_labeling, check_sampling
from halfknown.estimators.partitioned import check_in_memory
from halfknown.features.formats import ColumnType
from halfknown.features.predictor import Predictor
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Features, Schema

if TYPE_CHECKING:
    from halfknown.estimators.compact import CompactModel


class Classifier(ClassifierMixin, BaseEstimator):
    sampling: Sampling
    labeling: Labeling
    categorical_features: Any
    column_types: Mapping[Any, ColumnType] | None
    _profile: TrainingProfile
    _reads_source = False

    @property
    def _predictor(self) -> Predictor:
        check_is_fitted(self, "classes_")
        return Predictor(
            self._schema, self._profile, self._read_features, self._cells, self._scores
        )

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
        """See `Predictor.scores`."""
        raise NotImplementedError

    def _learn_features(self, X: Any, n_labels: int) -> Features:
        check_sampling(self.sampling)
        check_labeling(self.labeling)
        check_in_memory(X)
        # A user's own pipeline gets X as it is, whatever is made of its columns here.
        with collecting_issues() if self._reads_source else nullcontext():
            self._schema, features = Schema.learn(
                self._as_table(X), self.categorical_features, self.column_types
            )
        check_lengths(len(features), n_labels)
        self.n_features_in_ = self._schema.width
        self.__dict__.pop("feature_names_in_", None)
        if self._schema.named:
            self.feature_names_in_ = np.array(list(self._schema.columns), dtype=object)
        return features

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
