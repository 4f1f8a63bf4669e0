"""Trained learners, and their weighted sum, as they score new rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from halfknown.core import threads
from halfknown.core.arrays import Floats, Matrix
from halfknown.core.stored import a, many, per_output, stored
from halfknown.features.schema import Features
from halfknown.learners.linear import Linear
from halfknown.learners.protocol import Model, Rows, TrainingRows, Transforms, take_rows

BATCH_SIZE = 2048


@stored("member", models=many(a(Model), "N"), means=per_output("N"), spreads=per_output("N"))
@dataclass(frozen=True)
class Member:
    """One learner's model for each fold, with what standardises its scores."""

    name: str
    feature_set: str
    models: list[Model]
    means: Floats
    spreads: Floats

    def scores(self, rows: Rows, fold: int | None) -> Floats:
        """By one fold's model, or else averaged over all."""
        X = rows.transformed(self.feature_set)
        if fold is not None:
            return (self.models[fold](X) - self.means[fold]) / self.spreads[fold]
        return np.mean((_by_each(self.models, X) - self.means) / self.spreads, axis=1)


def _by_each(models: list[Any], X: Matrix) -> Floats:
    """Each model's scores, along the second axis."""
    if all(isinstance(model, Linear) and model.coefficients.ndim == 1 for model in models):
        return Linear.side_by_side(models)(X)
    return np.stack(list(threads.each(lambda model: model(X), models)), axis=1)


@stored("ensemble", members=many(a(Member), "N"), weights=per_output("N"))
@dataclass(frozen=True)
class Ensemble:
    transforms: Transforms
    members: list[Member]
    weights: Floats  # (n_members,), or for several tags (n_members, n_tags)

    @classmethod
    def of(cls, training: TrainingRows, members: list[Member], weights: Floats) -> Self:
        return cls(training.transforms.only(each.feature_set for each in members), members, weights)

    def scores(self, features: Features, source: Any, fold: int | None = None) -> Floats:
        """The stacked scores by one fold's models, or else averaged over those of all folds."""

        def stack(batch: slice) -> Floats:
            rows = np.arange(*batch.indices(len(features)))
            own = Rows(self.transforms, features[rows], take_rows(source, rows))
            scores = np.zeros((len(rows), *self.weights.shape[1:]))
            for member, weight in zip(self.members, self.weights, strict=True):
                scores += weight * member.scores(own, fold)
            return scores

        batches = threads.in_batches(stack, len(features), BATCH_SIZE, stage="Scoring")
        return np.concatenate([np.empty((0, *self.weights.shape[1:])), *batches])
