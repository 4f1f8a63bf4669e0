"""The fitted blend."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from halfknown.features.schema import Features
from halfknown.learners.views import Basis, Views
from halfknown.problem import threads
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

    def scores(self, views: Views, folds: list[int]) -> Floats:
        """Averaged over the models of these folds."""
        X = getattr(views, self.view)
        each = threads.each(lambda k: (self.models[k](X) - self.means[k]) / self.spreads[k], folds)
        return np.mean(list(each), axis=0)


@dataclass(frozen=True)
class Ensemble:
    basis: Basis
    members: list[Member]
    weights: Floats

    def scores(self, features: Features, X: Any, rows: Ints, folds: list[int]) -> Floats:
        """These rows' blended scores, averaged over the models of these folds."""

        def blend(piece: slice) -> Floats:
            views = Views(self.basis, features[rows[piece]], take_rows(X, rows[piece]))
            scores = np.zeros(len(views.features))
            for member, weight in zip(self.members, self.weights, strict=True):
                scores += weight * member.scores(views, folds)
            return scores

        pieces = threads.in_pieces(blend, len(rows), _ROWS_AT_ONCE, stage="Scoring")
        return np.concatenate([np.empty(0), *pieces])


def take_rows(X: Any, rows: Ints) -> Any:
    """Rows of X as the user gave it, which only a user's own pipeline needs."""
    return None if X is None else _safe_indexing(X, rows)
