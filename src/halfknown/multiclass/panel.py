"""The fitted default for several classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, log_softmax

from halfknown.features.schema import Features
from halfknown.learners.views import Basis, Views
from halfknown.multiclass.blend import evidence_of
from halfknown.multiclass.geometry import Space
from halfknown.multiclass.models import Model
from halfknown.problem import threads
from halfknown.problem.arrays import Floats

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Member:
    name: str
    space: Space | None  # for a graph; other learners read the columns themselves
    model: Model


@dataclass(frozen=True)
class Novelty:
    """A row's log-odds of being of a labelled class, as a function of the members' familiarity."""

    weights: Floats
    intercept: float


@dataclass(frozen=True)
class Panel:
    basis: Basis
    members: list[Member]
    weights: Floats
    offsets: Floats
    novelty: Novelty | None

    def log_proba(self, features: Features) -> Floats:
        """A column for each labelled class, and then one for the other class if there is one."""
        rows = np.arange(len(features))
        pieces = threads.in_pieces(
            lambda at: self._log_proba(features[rows[at]]), len(rows), _ROWS_AT_ONCE, "Scoring"
        )
        return np.vstack(pieces)

    def _log_proba(self, features: Features) -> Floats:
        X = np.ascontiguousarray(Views(self.basis, features).dense)
        opinions = [m.model(m.space(X) if m.space else X) for m in self.members]
        scores = np.tensordot(self.weights, [evidence_of(o.proba) for o in opinions], axes=1)
        log_proba = log_softmax(scores + self.offsets, axis=1)
        if self.novelty is None:
            return log_proba
        known = self.novelty.weights @ [o.familiarity for o in opinions] + self.novelty.intercept
        return np.column_stack([log_proba + log_expit(known)[:, None], log_expit(-known)])
