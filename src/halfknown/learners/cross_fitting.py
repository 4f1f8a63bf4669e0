"""Cross-fitting: each learner is trained once for each fold, without the labels of that fold.

So every row gets an out-of-fold score, from a model that never saw its label. A fit takes three
separate calls, for one class of positives, several classes and several tags alike:

1. *Prepare* draws the folds, and picks the rows to train on.
2. *Cross-fit* trains the learners in rounds, and stacks them. It can be repeated on the prepared
   data, with other labels or weights, and then fits no feature set again.
3. *Calibrate* turns the out-of-fold scores into priors and probabilities.

References
----------
Wolpert (1992), "Stacked generalization", Neural Networks 5.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from time import monotonic
from typing import Any, NamedTuple, Self

import numpy as np

from halfknown.core import progress, threads
from halfknown.core.arrays import Floats, Ints, Mask, Matrix
from halfknown.core.calibration import weighted_moments
from halfknown.core.errors import arg
from halfknown.core.labels import PULabels, stratified_group_folds
from halfknown.core.settings import check_amount
from halfknown.core.tags import TagLabels
from halfknown.features.schema import Features
from halfknown.learners.ensemble import Member
from halfknown.learners.protocol import Learner, Model, TrainingRows, take_rows
from halfknown.learners.targets import Targets

N_FOLDS = 5


def draw_folds(labels: PULabels, rng: np.random.Generator, n_folds: int = N_FOLDS) -> Ints:
    return stratified_group_folds(labels.codes, labels.groups, rng) % n_folds


def out_of_fold(folds: Ints, score: Callable[[int, Ints], Floats]) -> Floats:
    """Put `score(fold, its rows)` of every fold in the order of the rows."""
    scores = np.empty(0)
    for fold in np.unique(folds).tolist():
        rows = np.flatnonzero(folds == fold)
        part = score(fold, rows)
        if not len(scores):
            scores = np.empty((len(folds), *part.shape[1:]), part.dtype, order="F")
        scores[rows] = part
    return scores


@dataclass(frozen=True)
class PreparedData:
    """All of a fit that stays the same when labels or weights change."""

    features: Features
    folds: Ints  # (n_rows,)
    training_rows: Ints  # all rows in random order, or a sample if there are very many
    training: TrainingRows
    source: Any = None  # X as the user gave it, which only a user's own pipeline needs

    @classmethod
    def of(cls, features: Features, folds: Ints, rows: Ints, source: Any = None) -> Self:
        training = TrainingRows(features[rows], take_rows(source, rows))
        return cls(features, folds, rows, training, source)

    @property
    def other_rows(self) -> Ints:
        return np.delete(np.arange(len(self.folds)), self.training_rows)


@dataclass
class Deadline:
    end: float = math.inf
    spent: list[float] = field(default_factory=list)  # on each learner so far
    owed: float = 0.0  # what they will need to score the rows that they did not train on

    @classmethod
    def after(cls, seconds: Any) -> Self:
        if seconds is None:
            return cls()
        return cls(monotonic() + check_amount(arg("time_limit"), seconds, zero=False))

    def halfway(self) -> Self:
        return type(self)((monotonic() + self.end) / 2)

    def allows_another(self) -> bool:
        """The first always runs. The next is expected to cost what they have on average."""
        if not self.spent:
            return True
        usual = (sum(self.spent) + self.owed) / len(self.spent)
        return monotonic() + self.owed + usual <= self.end


class ExtraFold(NamedTuple):
    model: Model
    scores: Floats  # of all rows


class Trained(NamedTuple):
    """A learner after cross-fitting. Each array of scores has shape (n_rows,) or (n_rows, n)."""

    member: Member
    out_of_fold: Floats
    by_fold: list[Floats]  # of all rows by each fold's model, if it is to give pseudo-labels
    extra: ExtraFold | None


class Scale(NamedTuple):
    """Each model's scores get mean 0 and spread 1 over these rows, so that the folds compare."""

    weights: Floats  # (n_rows,) or (n_rows, n_outputs)
    n_enough: int  # of the first rows, for a model that need not score all


@dataclass
class CrossFitter:
    """Trains learners on the training rows of `data`, which all the arrays here cover."""

    data: PreparedData
    labels: TagLabels
    rng: np.random.Generator
    scale: Scale | None = None
    deadline: Deadline = field(default_factory=Deadline)
    always_allowed: Mask | bool = False  # rows whose labels no fold can spare
    extra_fold: Mask | None = None  # the allowed rows of one more, which no row belongs to
    thrifty: bool = False  # whether scores are kept with few digits, as for many outputs
    n_learners: int = 1  # in all rounds, for reports of progress
    left_out: list[str] = field(default_factory=list)  # for lack of time
    _n_done: int = 0

    @cached_property
    def folds(self) -> Ints:
        return self.data.folds[self.data.training_rows]

    @property
    def allowed(self) -> list[Mask]:
        """For each fold, the rows whose labels its models learn from."""
        usual = [(self.folds != fold) | self.always_allowed for fold in range(N_FOLDS)]
        return usual if self.extra_fold is None else [*usual, self.extra_fold]

    def train(
        self,
        learners: Sequence[Learner],
        pseudo_labels: Callable[[], list[Floats]] | None = None,
        *,
        teaching: bool = False,
    ) -> list[Trained]:
        """One round. If it is `teaching`, a later round gets pseudo-labels from its `by_fold`.

        `pseudo_labels` gives those of each fold. They must come from that fold's own models.
        Out-of-fold scores would leak, since other folds' models have seen this fold.
        """
        trained: list[Trained] = []
        taught: Sequence[Floats | None] = [None] * len(self.allowed)
        for learner in learners:
            if self.left_out or not self.deadline.allows_another():
                self.left_out.append(learner.name)
                continue
            progress.report(f"Training: {learner.name}", self._n_done, self.n_learners)
            if pseudo_labels is not None and not trained:
                taught = pseudo_labels()
            each = zip(self.allowed, taught, strict=True)
            targets = [Targets(self.labels, rows, learner.against, own) for rows, own in each]
            trained.append(self._train(learner, targets, teaching))
            self._n_done += 1
        return trained

    def _train(self, learner: Learner, targets: list[Targets], teaching: bool) -> Trained:
        start = monotonic()
        X = self.data.training.fit(learner.feature_set, self.rng)
        transformed = monotonic()
        models = list(learner.fit(X, targets, self.rng))
        fitted = monotonic()
        n_enough = 0 if self.scale is None else self.scale.n_enough
        n_common = len(self.folds) if teaching else min(n_enough, len(self.folds))
        score = partial(self._score, models, X, n_common, teaching)
        means, spreads, own, of_all = zip(*threads.each(score, range(len(models))), strict=True)
        n_passes = 1 + (len(models) - 1) * n_common / len(self.folds)
        scoring = transformed - start + (monotonic() - fitted) / n_passes
        kept = models[:N_FOLDS], np.array(means[:N_FOLDS]), np.array(spreads[:N_FOLDS])
        trained = Trained(
            Member(learner.name, learner.feature_set.name, *kept),
            out_of_fold(self.folds, lambda fold, _: own[fold]),
            list(of_all) if teaching else [],
            None if self.extra_fold is None else ExtraFold(models[-1], own[-1]),
        )
        self.deadline.spent.append(monotonic() - start)
        self.deadline.owed += scoring * len(self.data.other_rows) / len(self.folds)
        return trained

    def _score(
        self, models: list[Model], X: Matrix, n_common: int, teaching: bool, fold: int
    ) -> tuple[Floats, Floats, Floats, Floats | None]:
        """One model's mean and spread, its scores of its own fold, and if `teaching` of all rows.

        Beyond its fold it scores the first `n_common` rows. The extra fold's model scores all.
        """
        own = (self.folds == fold) | (fold == N_FOLDS)
        needed = own | (np.arange(len(own)) < n_common)
        scores = models[fold](X if needed.all() else take_rows(X, np.flatnonzero(needed)))
        mean: Floats = np.zeros(scores.shape[1:])
        spread: Floats = np.ones(scores.shape[1:])
        if self.scale is not None:
            mean, spread = weighted_moments(scores[:n_common], self.scale.weights[:n_common])
            scores = (scores - mean) / spread
        fine, rough = (np.float32, np.float16) if self.thrifty else (np.float64, np.float64)
        of_all: Any = scores.astype(rough, order="C") if teaching else None
        return mean, spread, scores[own[needed]].astype(fine), of_all
