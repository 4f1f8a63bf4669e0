"""The library's network, watched after each epoch by one who knows the true labels."""

from dataclasses import dataclass

import numpy as np

from halfknown import NeuralPUClassifier
from halfknown.learners.network.training import loss_histogram
from halfknown.risk.losses import sigmoid
from halfknown.risk.pu import risk_named
from halfknown.risk.selection import counted_as_known
from halfknown.risk.terms import Risk, local_sums

from .problems import Task


class Watched(NeuralPUClassifier):
    """What is seen goes into `seen`, which training never reads."""

    def watch(self, task: Task) -> dict:
        self.task, self.seen = task, []
        self.fit(task.X, task.y)
        seen = self.seen[: len(self.history_)]  # the fit ends with one more look at the scores
        curves = {key: [epoch[key] for epoch in seen] for key in seen[0]}
        return curves | outcome(self, task)

    def _builder(self, *arguments):
        build, *rest = super()._builder(*arguments)

        def build_watched(recipe, rng):
            backend = build(recipe, rng)
            score = backend.scores
            backend.scores = lambda: self._look(backend.model(), score())
            return backend

        return build_watched, *rest

    def _look(self, network, scores: np.ndarray) -> np.ndarray:
        task = self.task
        if self.module is None and not self.seen:
            self.X_test = self._design.transform(self._read_features(task.X_test))
        test = (
            network.scores(self.X_test)
            if self.module is None
            else network.exact_scores(task.X_test)
        )
        margins = np.where(task.y_test, test[:, 0], -test[:, 0])
        self.seen.append(
            {
                "errors": np.mean(margins <= 0),
                "losses": sigmoid(margins)[0].mean(),
                "positives": loss_histogram(scores[task.truth & (task.y == 0)]),
                "negatives": loss_histogram(scores[~task.truth]),
            }
        )
        return scores


class Pooled(Watched):
    """The printed training, but with S pooled with P in A, and nnPU's step."""

    def _risk(self) -> Risk:
        return risk_named("nnpu", self.loss)


class SelectedAsKnown(Pooled):
    """The design that the slides reject: S joins P in the negative part of the risk too."""

    def _risk(self) -> Risk:
        return _Merged(super()._risk())


@dataclass(frozen=True)
class _Merged(Risk):
    risk: Risk

    def over(self, roles, priors, sums=local_sums):
        return self.risk.over(counted_as_known(roles), priors, sums)


def outcome(model, task) -> dict:
    """For a network, of the epoch that it kept."""
    proba = model.predict_proba(task.X_test)[:, 1]
    measured = {
        "error": np.mean((proba > 0.5) != task.y_test),
        "brier": np.mean((proba - task.y_test) ** 2),
    }
    selected = getattr(model, "selected_", [])
    return measured | {"purity": task.truth[selected].mean() if len(selected) else np.nan}
