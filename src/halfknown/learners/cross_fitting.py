"""Cross-fitting: each learner is trained once for each fold, without the labels of that fold.

So every row gets an out-of-fold score, from a model that never saw its label. A fit takes three
separate calls, for the binary and the multiclass default alike:

1. *Prepare* draws the folds and learns the feature transforms. No label's value enters a feature.
2. *Fit* runs the loop below. It can be repeated on the prepared data, with other labels or weights.
3. *Calibrate* turns the out-of-fold scores into priors and probabilities.

References
----------
Wolpert (1992), "Stacked generalization", Neural Networks 5.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from halfknown.core import progress
from halfknown.core.arrays import Floats, Ints, Mask, Matrix
from halfknown.core.errors import arg
from halfknown.core.labels import PULabels
from halfknown.core.settings import check_amount
from halfknown.features.schema import Features
from halfknown.learners.feature_sets import FeatureSets

_PSEUDO_LABEL_WEIGHT = 3.0

N_FOLDS = 5


@dataclass(frozen=True)
class FoldTargets:
    """What a binary learner is trained on in one fold: rows with targets in [0, 1].

    Each array has one entry for each of `rows`. The known positives' weights sum to their effective
    number.
    """

    rows: Ints
    targets: Floats
    weights: Floats
    known: Mask

    @classmethod
    def against(cls, others: Mask, labels: PULabels, allowed: Mask) -> Self:
        """The known positives against some other rows, with as much weight on either side."""
        return cls._weighted(labels, allowed, others, np.zeros(len(labels)), 1.0)

    @classmethod
    def pseudo_labeled(cls, proba: Floats, labels: PULabels, allowed: Mask) -> Self:
        """The unlabeled rows take their probabilities, sharpened, as targets.

        Hidden positives then no longer pose as negatives, and show the learner more of what
        positives look like.
        """
        sharpened = labels.unlabeled * proba**2 / (proba**2 + (1 - proba) ** 2)
        return cls._weighted(labels, allowed, ~labels.known, sharpened, _PSEUDO_LABEL_WEIGHT)

    @classmethod
    def _weighted(
        cls, labels: PULabels, allowed: Mask, others: Mask, targets: Floats, ratio: float
    ) -> Self:
        # A set that lies wholly in one fold cannot be held out.
        known, others = (s & allowed if (s & allowed).any() else s for s in (labels.known, others))
        rows = np.flatnonzero(known | others)
        known, weights = known[rows], labels.weights[rows] / labels.weights.max()
        size = weights[known].sum() ** 2 / (weights[known] ** 2).sum()
        weights *= size * np.where(known, 1 / weights[known].sum(), ratio / weights[~known].sum())
        return cls(rows, np.where(known, 1.0, targets[rows]), weights, known)

    def sample(self, n_others: int, rng: np.random.Generator) -> Self:
        """Every known positive and about this many other rows, weighted to stand for them all."""
        share = self.weights / self.weights[~self.known].sum()
        chance = np.where(self.known, 1.0, np.minimum(n_others * share, 1.0))
        kept = rng.random(len(chance)) < chance
        weights = self.weights[kept] / chance[kept]
        return type(self)(self.rows[kept], self.targets[kept], weights, self.known[kept])


class ClassTargets(NamedTuple):
    """What a multiclass learner is trained on in one fold, each of shape (n_rows, n_classes)."""

    one_hot: Floats  # zero throughout in a row whose label is unknown or held out
    pseudo_labels: Floats | None = None


class Prediction(NamedTuple):
    """What a multiclass learner's model gives back."""

    proba: Floats  # (rows, classes), not calibrated
    inlier_score: Floats  # (rows,): how much like any labelled row, on any scale


def normalised(values: Floats) -> Floats:
    """Rows that sum to 1. A row of zeros becomes even."""
    values = values + np.finfo(np.float32).tiny ** 0.5
    return values / values.sum(axis=1, keepdims=True)


class Learner(NamedTuple):
    """One way to learn.

    `against` says what a labelled row is set against: all other rows ("unlabeled"), rows with
    another label ("negatives"), or all other rows with the soft pseudo-labels that earlier learners
    gave them ("pseudo-labels"). `fit` gets the matrix that `feature_set` names, the targets of each
    fold and a generator, and returns a scoring function for each fold.
    """

    name: str
    against: Literal["unlabeled", "negatives", "pseudo-labels"]
    feature_set: str
    fit: Callable[[Matrix, list[Any], np.random.Generator], Iterable[Any]]


class TimeSplit(NamedTuple):
    """One more fold, to judge a model as it will be used: on rows that come after its own."""

    earlier: Mask  # less any whose label came after the split
    later: Mask


@dataclass(frozen=True)
class PreparedData:
    """All of a fit that stays the same when labels or weights change."""

    features: Features
    folds: Ints  # (n_rows,)
    training_rows: Ints  # all rows in random order, or a sample if there are very many
    feature_sets: FeatureSets  # of the training rows; each is worked out once, on first use
    source: Any = None  # X as the user gave it, which only a user's own pipeline needs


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


class CrossFitter(ABC):
    """The loop over learners. A subclass gives each its targets, and keeps its scores."""

    def __init__(self, data: PreparedData, rng: np.random.Generator) -> None:
        self.data, self.rng = data, rng
        self.folds = data.folds[data.training_rows]

    def run(self, learners: Sequence[Learner], deadline: Deadline) -> list[str]:
        """Train one after another, and return the names of those left out for lack of time."""
        n_others = len(self.data.folds) / len(self.folds) - 1  # for each training row
        for done, learner in enumerate(learners):
            if not deadline.allows_another():
                return [left.name for left in learners[done:]]
            progress.report(f"Training: {learner.name}", done, len(learners))
            start = monotonic()
            X = self.matrix(learner)
            transformed = monotonic()
            models = list(learner.fit(X, self.targets(learner), self.rng))
            fitted = monotonic()
            passes = self.add(learner, X, models)
            scoring = transformed - start + (monotonic() - fitted) / passes
            deadline.spent.append(monotonic() - start)
            deadline.owed += scoring * n_others
        return []

    def matrix(self, learner: Learner) -> Matrix:
        return getattr(self.data.feature_sets, learner.feature_set)

    @abstractmethod
    def targets(self, learner: Learner) -> list[Any]:
        """For each fold, without that fold's labels."""

    @abstractmethod
    def add(self, learner: Learner, X: Matrix, models: list[Any]) -> float:
        """Keep the models and their out-of-fold scores. Returns how often each row was scored."""
