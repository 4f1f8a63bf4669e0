"""The training loop, for any backend. `TrainingRun` trains and measures one epoch at a time.

References
----------
Kiryo, Niu, du Plessis and Sugiyama (2017), "Positive-unlabeled learning with non-negative risk
estimator", NeurIPS.
"""

import math
from collections.abc import Callable
from copy import copy, deepcopy
from typing import NotRequired, Self, TypedDict

import numpy as np
from scipy.special import softmax

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import DivergenceError
from halfknown.core.sampling import Problem
from halfknown.core.targets import UNLABELED
from halfknown.learners.network.backend import Backend
from halfknown.learners.network.batches import draw_batches
from halfknown.learners.network.methods import WARM_START, TEDn, best_bin_prior, step_with_mixup
from halfknown.risk.losses import sigmoid, squared
from halfknown.risk.pu import PURisk
from halfknown.risk.selection import Selection
from halfknown.risk.terms import Risk, roles_of
from halfknown.risk.variational import VariationalRisk

_BINS = 100

_INVERSE_TEMPERATURE = 4.0
_DIVERGED = 1e8  # no useful score is near this


class Epoch(TypedDict):
    """What is measured after each epoch: one entry of `history_`."""

    epoch: int  # from 1
    train_risk: float  # the method's own risk on the training rows, without the penalty
    positive_risk: float  # its A
    negative_risk: float  # its B, before any clamp
    validation_risk: float | None
    n_selected: int  # the size of S during the epoch
    loss_histogram: list[int]
    prior: NotRequired[float]  # TEDn's estimate, which the epoch trained with
    eval_error: NotRequired[float | None]  # on the user's evaluation set
    eval_auc: NotRequired[float | None]


# It is shown each epoch when that is over, with the scores of all rows. It may add to the record.
Observer = Callable[[Epoch, Backend, Floats], None]


def loss_histogram(scores: Floats) -> list[int]:
    """How many unlabeled rows have each sigmoid loss as negatives, in 100 bins over [0, 1].

    With several classes, a row counts under the one that scores it highest.
    """
    losses, _ = sigmoid(-scores.max(axis=1))
    bins = np.minimum((losses * _BINS).astype(np.intp), _BINS - 1)
    return np.bincount(bins, minlength=_BINS).tolist()


class TrainingRun:
    """The state of training: the history so far, S, and the best epoch's snapshot."""

    def __init__(
        self,
        backend: Backend,
        problem: Problem,
        risk: Risk,
        rows: tuple[Ints, Ints],
        batch_size: int,
        rng: np.random.Generator,
        observe: Observer | None = None,
    ) -> None:
        self.observe = observe
        self.backend, self.risk, self.batch_size, self.rng = backend, risk, batch_size, rng
        self.train_rows, self.validation_rows = rows
        self.train, self.validation = (problem.subset(part) for part in rows)
        self.scores: Floats = np.empty(0)  # of all rows, after the last epoch
        self.selection = Selection()  # numbered within the training rows
        self.history: list[Epoch] = []
        self.best_epoch, self.best_risk = 0, math.inf
        self.best_state = self.last_state = backend.state()

    def fork(self) -> Self:
        """Copy the run, to go on from here with other settings. The copy takes over the backend."""
        self.backend.restore(self.last_state)
        forked = copy(self)
        forked.history, forked.rng = list(self.history), deepcopy(self.rng)
        return forked

    @property
    def train_scores(self) -> Floats:
        return self.scores[self.train_rows]

    def train_epoch(self) -> None:
        batches = draw_batches(self.train, self.selection, self.batch_size, self.rng)
        method, priors = self.risk, self.train.priors
        estimated = False
        if isinstance(method, TEDn):
            can_estimate = method.estimates and len(self.validation_rows) > 0
            method = method.in_epoch(len(self.history))
            estimated = bool(method.drops and can_estimate)
            if estimated:
                priors = best_bin_prior(self.scores[self.validation_rows, 0], self.validation)
        risk = method.over(batches.roles, priors.astype(np.float32))

        def score_gradient(scores: Floats) -> Floats:
            return risk(scores).gradient

        # An overflow shows in the scores, and is reported once, below.
        with np.errstate(all="ignore"):
            for rows in self.train_rows[batches.rows]:
                if isinstance(method, VariationalRisk):
                    step_with_mixup(self.backend, rows, batches.roles, risk, self.rng)
                else:
                    self.backend.step(rows, score_gradient)
            self.scores = self.backend.scores().astype(np.float64)
        if not np.abs(self.scores).max() < _DIVERGED:
            raise DivergenceError(
                f"Training diverged in epoch {len(self.history) + 1}, with scores growing "
                "without bound; lower learning_rate or raise alpha."
            )
        epoch = self._measure(method, priors)
        self.history.append(epoch)
        if estimated:
            epoch["prior"] = float(priors[0])
        self.last_state = self.backend.state()
        if self.observe is not None:
            self.observe(epoch, self.backend, self.scores)
        # TEDn's warm start learns another task, so a later epoch always takes its place.
        first = isinstance(method, TEDn) and len(self.history) == WARM_START + 1
        monitored = monitored_risk(epoch)
        if monitored < self.best_risk or first:
            self.best_epoch, self.best_risk = len(self.history), monitored
            self.best_state = self.last_state

    def _measure(self, method: Risk, priors: Floats) -> Epoch:
        scores, chosen = self.train_scores, self.selection
        others = np.flatnonzero(self.train.labeled | chosen.drawn_as_unlabeled(self.train))
        listed = np.concatenate([others, chosen.rows])
        selected_as = np.concatenate([np.full(len(others), UNLABELED), chosen.classes])
        roles = chosen.cast(roles_of(self.train.subset(listed), selected_as=selected_as))
        risk = method(scores[listed], roles, priors)
        return Epoch(
            epoch=len(self.history) + 1,
            train_risk=float(risk.value),
            positive_risk=float(risk.positive_part.sum()),
            negative_risk=float(risk.negative_part.sum()),
            validation_risk=self._validation_risk(),
            n_selected=len(chosen.rows),
            loss_histogram=loss_histogram(scores[~self.train.labeled]),
        )

    def _validation_risk(self) -> float | None:
        if not len(self.validation_rows):
            return None
        scores, problem = self.scores[self.validation_rows], self.validation
        if len(problem.priors) > 1:
            return _soft_error(scores / (self.scores.std() + 1e-12), problem)
        # VPU's scores are no probabilities until the end, and its own loss needs no prior.
        risk = self.risk if isinstance(self.risk, VariationalRisk) else PURisk(squared)
        return float(risk(scores, roles_of(problem), problem.priors).value)


def _soft_error(scores: Floats, problem: Problem) -> float:
    """A smooth error rate on the labelled rows, for scores of shape (n_rows, n_classes).

    The scores have unit spread, so that blowing them up, as the multiclass uPU risk does, gains
    nothing.
    """
    codes = problem.codes[problem.labeled]
    proba = softmax(_INVERSE_TEMPERATURE * scores[problem.labeled], axis=1)
    right = proba[np.arange(len(codes)), codes]
    return float(1 - np.average(right, weights=problem.priors[codes] / np.bincount(codes)[codes]))


def monitored_risk(epoch: Epoch) -> float:
    """The risk by which epochs are compared: that on the validation rows.

    If no rows could be held out, it is the training risk. A negative part below zero then counts
    against the epoch, since it means overfitting.
    """
    if epoch["validation_risk"] is None:
        return epoch["positive_risk"] + abs(epoch["negative_risk"])
    return epoch["validation_risk"]
