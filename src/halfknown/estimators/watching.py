"""Watching a network learn: an evaluation set with true labels, and a user's callback.

Neither is ever read by the training loop.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.metrics import roc_auc_score

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError, listing
from halfknown.core.labels import check_lengths
from halfknown.core.targets import split_missing
from halfknown.learners.network.backend import Backend
from halfknown.learners.network.trainer import Watcher
from halfknown.learners.network.training import Epoch


@dataclass(frozen=True)
class Watch:
    X: Any  # None without an evaluation set
    truth: Ints | None  # 1 or 0, or else each row's place among the classes
    callback: Callable[[dict[str, Any]], object] | None
    # From the network's outputs for X, and those for the training rows, to the model's scores.
    scores: Callable[[Floats, Floats], Floats]

    @classmethod
    def read(
        cls,
        eval_set: Any,
        callback: Any,
        classes: list[Any],
        scores: Callable[[Floats, Floats], Floats] = lambda outputs, _: outputs,
    ) -> Self:
        """A binary model's `classes` are the other value of `y`, and then the positive one."""
        if callback is not None and not callable(callback):
            raise InputError(f"callback is {callback!r}; give a function that takes one dict.")
        if eval_set is None:
            return cls(None, None, callback, scores)
        if not isinstance(eval_set, tuple | list) or len(eval_set) != 2:
            raise InputError("eval_set is no pair; give (X, y), with each row's true label in y.")
        values = split_missing(eval_set[1])[0].tolist()
        if strange := [value for value in dict.fromkeys(values) if value not in classes]:
            raise InputError(
                f"The labels of eval_set have {listing(strange, 3)}; give every row its true "
                f"label, as one of {listing(classes)}."
            )
        return cls(eval_set[0], np.array([*map(classes.index, values)]), callback, scores)

    def observer(
        self, prepared: Callable[[Any], Any], replaying: Callable[[], bool]
    ) -> Watcher | None:
        """Epochs that are read back from a checkpoint have no network to score with."""
        if self.truth is None and self.callback is None:
            return None
        rows: Any = None if self.truth is None else prepared(self.X)
        # A dataset has no shape, and is checked only once it is scored, after any trial run.
        if self.truth is not None and getattr(rows, "shape", None):
            check_lengths(rows.shape[0], len(self.truth), "the y of eval_set")

        def observe(epoch: Epoch, backend: Backend, training: Floats, slope: float) -> None:
            if self.truth is not None:
                outputs = None if replaying() else backend.model().exact_scores(rows)
                scores = None if outputs is None else self.scores(slope * outputs, slope * training)
                epoch["eval_error"], epoch["eval_auc"] = _measures(scores, self.truth)
            if self.callback is not None and not replaying():
                self.callback(deepcopy(dict(epoch)))

        return observe


def _measures(scores: Floats | None, truth: Ints) -> tuple[float | None, float | None]:
    if scores is None:
        return None, None
    check_lengths(len(scores), len(truth), "the y of eval_set")
    if scores.shape[1] > 1:
        return float(np.mean(scores.argmax(axis=1) != truth)), None
    auc = float(roc_auc_score(truth, scores[:, 0])) if np.ptp(truth) else None
    return float(np.mean((scores[:, 0] > 0) != truth)), auc
