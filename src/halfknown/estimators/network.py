"""What the two network estimators share."""

from typing import Any

import numpy as np

from halfknown.features.design import Design
from halfknown.features.schema import Features
from halfknown.network.settings import Task, penalty
from halfknown.network.tuning import tuned_for_classes
from halfknown.problem.arrays import Floats, Ints, Mask
from halfknown.problem.errors import warn
from halfknown.problem.sampling import Problem
from halfknown.problem.settings import generator
from halfknown.risk.terms import Risk


class NetworkMixin:
    """Expects the settings that `NeuralPUClassifier` documents, as attributes."""

    get_params: Any

    def _fit_network(self, features: Features, problem: Problem, risk: Risk, groups: Ints) -> Mask:
        """Train, and say which rows were held out."""
        given = self.get_params()
        rng = generator(given["random_state"])
        self._design, X = Design.learn(features)
        used = np.flatnonzero(problem.labeled | (given["method"] != "supervised"))
        task = Task(X[used], problem.subset(used), risk, groups[used])
        if len(problem.priors) > 1:
            given = tuned_for_classes(task, given, rng)
        self._network, outcome = task.train(given, rng)
        self.alpha_ = penalty(given["alpha"], problem.priors)
        self.history_, self.best_epoch_ = outcome.history, outcome.kept_epoch
        self.selected_, self.n_select_ = used[outcome.selected], outcome.pace
        if not np.ptp(self._network.scores(task.X), axis=0).max() > 1e-6:
            warn("The network gives every row the same score; lower learning_rate or alpha.")
        return np.isin(np.arange(len(features)), used[outcome.held_out])

    def _scores(self, features: Features) -> Floats:
        return self._network.exact_scores(self._design.transform(features))
