"""The one rule from a model's scores to its probabilities and predictions."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from halfknown.core.arrays import Floats, Mask

# What a model's scores are:
#   binary   the log-odds of being positive                     (n_rows,)
#   classes  each class's log-probability, up to a constant     (n_rows, n_classes)
#   tags     each tag's own log-odds                            (n_rows, n_tags)
ModelKind: TypeAlias = Literal["binary", "classes", "tags"]


@dataclass(frozen=True)
class DecisionRule:
    kind: ModelKind
    classes: NDArray[Any]
    # The positive value's place in `classes`, if those are the two values of one column. That
    # holds for a binary model, and for a single tag that came as a flat array.
    positive: int | None = None
    cutoff: float | None = None  # the least log-odds that is flagged, if one was chosen

    def decision_function(self, scores: Floats) -> Floats:
        """As scikit-learn has it: of two classes, only the second's lead over the first."""
        if self.positive is not None:
            return scores.ravel() if self.positive else -scores.ravel()
        if self.kind == "classes" and len(self.classes) == 2:
            return scores[:, 1] - scores[:, 0]
        return scores

    def predict_proba(self, scores: Floats) -> Floats:
        if self.positive is not None:
            lead = self.decision_function(scores)
            return expit(np.column_stack([-lead, lead]))
        return softmax(scores, axis=1) if self.kind == "classes" else expit(scores)

    def predict(self, scores: Floats) -> NDArray[Any]:
        if self.kind == "classes":
            return self.classes[scores.argmax(axis=1)]
        if self.positive is None:
            return self.flagged(scores).astype(int)
        if self.cutoff is None:  # even odds go to the first class, as the argmax of `predict_proba`
            second = self.decision_function(scores) > 0
        else:
            second = self.flagged(scores) == bool(self.positive)
        return self.classes[second.astype(int)]

    def flagged(self, log_odds: Floats) -> Mask:
        return log_odds > 0 if self.cutoff is None else log_odds >= self.cutoff
