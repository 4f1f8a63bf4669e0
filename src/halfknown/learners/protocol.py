"""What a learner is: a feature set, and a way to fit a model to it in each fold.

    feature set   fit(training rows) -> transform(any rows) -> X     once, and without labels
    learner       fit(X, each fold's targets) -> each fold's model    model(X) -> scores

A learner may depend on other rows. X always has every training row, and only the labels of a fold
are withheld. So a graph's feature set gives each row's links to the training rows, and its learner
spreads the allowed labels along them, as those in `spreading.py` do.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast

import numpy as np
from sklearn.utils import _safe_indexing

from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.stored import stored
from halfknown.features.design import Design
from halfknown.features.schema import Features
from halfknown.learners.targets import Against, Targets

Fitted = TypeVar("Fitted", bound="FeatureSet")


class FeatureSet(ABC):
    """The rows in the form that suits one kind of learner. An instance is fitted."""

    name: ClassVar[str]  # which model files know it by
    needs: ClassVar[tuple[type["FeatureSet"], ...]] = ()  # those that it reads, fitted before it

    @classmethod
    def fit(cls, rows: "Rows", rng: np.random.Generator) -> Self:
        """The training rows come in random order, so "the first rows" are a random sample."""
        return cls()

    @abstractmethod
    def transform(self, rows: "Rows") -> Matrix:
        """A matrix with a row for each of these. None may depend on the rows that come with it."""

    def transform_training(self, rows: "Rows") -> Matrix:
        """For the rows that it was fitted on, which a graph does not link to themselves."""
        return self.transform(rows)


class Model(ABC):
    """What a learner has fitted in one fold."""

    @abstractmethod
    def __call__(self, X: Matrix) -> Floats:
        """Scores on any scale, shape (n_rows,) for a single output, or else (n_rows, n_outputs).

        A model of several classes gives their probabilities, and one more column: how much the row
        is like any labelled row.
        """


class Learner(NamedTuple):
    """`fit` gets all folds at once, so that they can share work, such as binning the columns."""

    name: str
    against: Against
    feature_set: type[FeatureSet]
    fit: Callable[[Matrix, list[Targets], np.random.Generator], Iterable[Model]]


def rounds(learners: Sequence[Learner]) -> tuple[list[Learner], list[Learner]]:
    """Those that need no pseudo-labels, and those that do."""
    second = [learner for learner in learners if learner.against == "pseudo-labels"]
    return [learner for learner in learners if learner not in second], second


@stored("transforms")
@dataclass(frozen=True)
class Transforms:
    """All that was learnt from the training rows without their labels."""

    design: Design
    feature_sets: dict[str, FeatureSet]  # by name

    def __getitem__(self, feature_set: type[Fitted]) -> Fitted:
        return cast(Fitted, self.feature_sets[feature_set.name])

    def only(self, names: Iterable[str]) -> Self:
        """With these and what they need. The others may hold copies of training rows."""
        kept = set(names)
        for name, feature_set in reversed(self.feature_sets.items()):
            if name in kept:
                kept.update(needed.name for needed in feature_set.needs)
        used = {name: each for name, each in self.feature_sets.items() if name in kept}
        return replace(self, feature_sets=used)


class Rows:
    """Some rows, with each feature set's matrix worked out at most once."""

    def __init__(self, transforms: Transforms, features: Features, source: Any = None) -> None:
        self.transforms = transforms
        self.parts = transforms.design.parts(features)
        self.source = source  # X as the user gave it, which only a user's own pipeline needs
        self._matrices: dict[str, Matrix] = {}

    def __getitem__(self, feature_set: type[FeatureSet]) -> Matrix:
        return self.transformed(feature_set.name)

    def transformed(self, name: str) -> Matrix:
        if name not in self._matrices:
            self._matrices[name] = self.transforms.feature_sets[name].transform(self)
        return self._matrices[name]


class TrainingRows(Rows):
    """The only rows on which a feature set can be fitted."""

    def __init__(self, features: Features, source: Any = None) -> None:
        super().__init__(Transforms(Design.fit(features), {}), features, source)
        self.parts.check_varied()

    def fit(self, feature_set: type[FeatureSet], rng: np.random.Generator) -> Matrix:
        """Fit it and all that it needs, unless that is done. Returns its matrix."""
        if feature_set.name not in self.transforms.feature_sets:
            for needed in feature_set.needs:
                self.fit(needed, rng)
            self.add(feature_set.fit(self, rng))
        return self[feature_set]

    def add(self, fitted: FeatureSet) -> None:
        """For one that takes more than these rows to fit."""
        self.transforms.feature_sets[fitted.name] = fitted
        self._matrices[fitted.name] = fitted.transform_training(self)


def take_rows(X: Any, rows: Ints) -> Any:
    """Rows of X as the user gave it."""
    return None if X is None else _safe_indexing(X, rows)
