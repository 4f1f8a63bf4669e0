"""The fitted blend."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from halfknown.features.schema import Features
from halfknown.learners.views import Basis, Views
from halfknown.problem import progress
from halfknown.problem.arrays import Floats, Ints, Matrix

Model = Callable[[Matrix], Floats]

_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Member:
    """One learner's model for each fold, with what standardises its scores."""

    name: str
    view: str
    models: list[Model]
    means: Floats
    spreads: Floats

    def scores(self, views: Views, fold: int) -> Floats:
        raw = self.models[fold](getattr(views, self.view))
        return (raw - self.means[fold]) / self.spreads[fold]


@dataclass(frozen=True)
class Ensemble:
    basis: Basis
    members: list[Member]
    weights: Floats

    def scores(self, features: Features, X: Any, rows: Ints, folds: list[int]) -> Floats:
        """These rows' blended scores, averaged over the models of these folds."""
        scores = np.zeros(len(rows))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            progress.report("Scoring", start, len(rows))
            piece = slice(start, start + _ROWS_AT_ONCE)
            views = Views(self.basis, features[rows[piece]], take_rows(X, rows[piece]))
            for member, weight in zip(self.members, self.weights, strict=True):
                scores[piece] += weight * np.mean([member.scores(views, k) for k in folds], axis=0)
        return scores


def take_rows(X: Any, rows: Ints) -> Any:
    """Rows of X as the user gave it, which only a user's own pipeline needs."""
    return None if X is None else _safe_indexing(X, rows)
