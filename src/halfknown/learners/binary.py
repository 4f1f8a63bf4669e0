"""The binary default: learners in two rounds, stacked by their out-of-fold scores.

The first round sets the known positives against the unlabeled rows. The second is self-training:
it takes the first round's probabilities as soft pseudo-labels.

References
----------
Elkan and Noto (2008), "Learning classifiers from only positive and unlabeled data", KDD.
Bekker and Davis (2020), "Learning from positive and unlabeled data: a survey", Machine Learning.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from halfknown.core import threads
from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.calibration import ScoreHistogram, moments
from halfknown.core.labels import PULabels, stratified_group_folds
from halfknown.count.estimate import fitted_curve, random_pick
from halfknown.features.schema import Features
from halfknown.learners.cross_fitting import (
    N_FOLDS,
    CrossFitter,
    Deadline,
    FoldTargets,
    Learner,
    PreparedData,
    TimeSplit,
)
from halfknown.learners.feature_sets import FeatureSets, FittedTransforms, take_rows
from halfknown.learners.linear import Linear
from halfknown.learners.stacking import stacking_weights

BATCH_SIZE = 2048
MAX_LABELED, MAX_UNLABELED = 20_000, 50_000  # rows to train on; every row is scored
_COMMON_ROWS = 2000  # unlabeled ones, on which the folds' models are brought to one scale


@dataclass(frozen=True)
class Member:
    """One learner's model for each fold, with what standardises its scores."""

    name: str
    feature_set: str
    models: list[Callable[[Matrix], Floats]]
    means: Floats
    spreads: Floats

    def scores(self, feature_sets: FeatureSets, fold: int | None) -> Floats:
        X = getattr(feature_sets, self.feature_set)
        if fold is not None:
            return (self.models[fold](X) - self.means[fold]) / self.spreads[fold]
        return np.mean((_by_each(self.models, X) - self.means) / self.spreads, axis=1)


def _by_each(models: list[Any], X: Matrix) -> Floats:
    """Each model's scores, along the second axis."""
    if all(isinstance(model, Linear) and model.coefficients.ndim == 1 for model in models):
        return Linear.side_by_side(models)(X)
    return np.stack(list(threads.each(lambda model: model(X), models)), axis=1)


@dataclass(frozen=True)
class Ensemble:
    transforms: FittedTransforms
    members: list[Member]
    weights: Floats  # (n_members,), or for several tags (n_members, n_tags)

    def scores(self, features: Features, source: Any, fold: int | None = None) -> Floats:
        """The stacked scores by one fold's models, or else averaged over those of all folds."""

        def stack(batch: slice) -> Floats:
            rows = np.arange(*batch.indices(len(features)))
            feature_sets = FeatureSets(self.transforms, features[rows], take_rows(source, rows))
            scores = np.zeros((len(rows), *self.weights.shape[1:]))
            for member, weight in zip(self.members, self.weights, strict=True):
                scores += weight * member.scores(feature_sets, fold)
            return scores

        batches = threads.in_batches(stack, len(features), BATCH_SIZE, stage="Scoring")
        return np.concatenate([np.empty((0, *self.weights.shape[1:])), *batches])


@dataclass(frozen=True)
class BinaryFit:
    ensemble: Ensemble
    out_of_fold: Floats  # (n_rows,), with unit spread over the unlabeled rows
    folds: Ints
    learners: list[dict[str, Any]]  # each one's name, weight and out-of-fold AUC
    left_out: list[str]  # for lack of time
    later: Floats | None = None  # by the models of a `TimeSplit`; NaN but for its later rows

    @property
    def is_stacked(self) -> bool:
        return len(self.learners) > 1


def prepare(
    features: Features, labels: PULabels, rng: np.random.Generator, source: Any = None
) -> PreparedData:
    """The labels only spread the known positives over the folds, and keep them in the sample."""
    folds = stratified_group_folds(labels.codes, labels.groups, rng) % N_FOLDS
    known, negative, unlabeled = labels.sample(MAX_LABELED, MAX_UNLABELED, rng)
    others = rng.permutation(np.append(negative, unlabeled))
    # The first rows are the nodes of the graph, so known positives must be among them.
    early, late = np.append(known[:4000], others[:8000]), np.append(known[4000:], others[8000:])
    rows = np.append(rng.permutation(early), rng.permutation(late))
    feature_sets = FeatureSets.fit(features[rows], rng, take_rows(source, rows))
    return PreparedData(features, folds, rows, feature_sets, source)


def cross_fit(
    data: PreparedData,
    labels: PULabels,
    learners: Sequence[Learner],
    rng: np.random.Generator,
    unlabeled_prior: float | None = None,
    deadline: Deadline | None = None,
    split: TimeSplit | None = None,
) -> BinaryFit:
    """Train on prepared data, with any labels and weights for its rows."""
    fitter = BinaryCrossFitter(data, labels, unlabeled_prior, rng, split)
    left_out = fitter.run(learners, deadline or Deadline())
    weights, scale, stacked = fitter.stack()
    used = np.flatnonzero(weights)
    members = [fitter.members[j] for j in used]
    ensemble = Ensemble(data.feature_sets.transforms, members, scale * weights[used])

    scores = np.empty(len(labels))
    scores[data.training_rows] = stacked
    others = np.delete(np.arange(len(labels)), data.training_rows)
    for fold in range(N_FOLDS):
        if len(rows := others[data.folds[others] == fold]):
            scores[rows] = ensemble.scores(data.features[rows], take_rows(data.source, rows), fold)
    aucs = (ScoreHistogram.from_scores(z, fitter.labels).auc for z in fitter.out_of_fold)
    report = [
        {"name": member.name, "weight": float(weight), "auc": auc}
        for member, weight, auc in zip(fitter.members, weights, aucs, strict=True)
    ]
    later = None
    if split is not None:
        later = np.full(len(labels), np.nan)
        later[data.training_rows] = scale * weights @ fitter.later
        later[~split.later] = np.nan
    return BinaryFit(ensemble, scores, data.folds, report, left_out, later)


class BinaryCrossFitter(CrossFitter):
    def __init__(
        self,
        data: PreparedData,
        labels: PULabels,
        unlabeled_prior: float | None,
        rng: np.random.Generator,
        split: TimeSplit | None = None,
    ) -> None:
        super().__init__(data, rng)
        self.labels, self.unlabeled_prior = labels[data.training_rows], unlabeled_prior
        # (n_rows, n_folds): which rows each fold's models are trained on, and which they judge.
        self.held_out = self.folds[:, None] == np.arange(N_FOLDS)
        self.allowed = ~self.held_out
        if split is not None:
            self.allowed = np.column_stack([self.allowed, split.earlier[data.training_rows]])
            self.held_out = np.column_stack([self.held_out, split.later[data.training_rows]])
        self.later: list[Floats] = []  # as `out_of_fold`, but by the last fold's models
        self.members: list[Member] = []
        self.out_of_fold: list[Floats] = []  # (n_rows,) for each member, standardised
        self.first_round: list[Floats] = []  # (n_rows, n_folds) for each member of that round

    def targets(self, learner: Learner) -> list[FoldTargets]:
        labels, allowed = self.labels, self.allowed.T
        if learner.against == "pseudo-labels":
            each = zip(self._pseudo_labels.T, allowed, strict=True)
            return [FoldTargets.pseudo_labeled(proba, labels, rows) for proba, rows in each]
        others = labels.negative if learner.against == "negatives" else ~labels.known
        return [FoldTargets.against(others, labels, rows) for rows in allowed]

    def add(self, learner: Learner, X: Matrix, models: list[Any]) -> float:
        rows = np.arange(len(self.folds))
        if learner.against == "pseudo-labels":
            # No pseudo-labels come from these, so beyond its own fold a model scores only a sample.
            common = np.cumsum(self.labels.unlabeled) <= _COMMON_ROWS
            needed = common[:, None] | self.held_out
            raw = np.zeros(needed.shape)
            parts = threads.each(lambda k: models[k](X[rows[needed[:, k]]]), range(len(models)))
            raw.T[needed.T] = np.concatenate(list(parts))
            means, spreads = moments(raw[common], self.labels[rows[common]])
            passes = needed.sum() / len(rows)
        else:
            raw = _by_each(models, X)
            means, spreads = moments(raw, self.labels)
            self.first_round.append((raw - means) / spreads)
            passes = len(models)
        kept = models[:N_FOLDS], means[:N_FOLDS], spreads[:N_FOLDS]
        self.members.append(Member(learner.name, learner.feature_set, *kept))
        self.later.append((raw[:, -1] - means[-1]) / spreads[-1])
        self.out_of_fold.append((raw[rows, self.folds] - means[self.folds]) / spreads[self.folds])
        return passes

    def stack(self) -> tuple[Floats, float, Floats]:
        """The members' weights, the factor that gives their sum unit spread, and that sum."""
        scores = np.column_stack(self.out_of_fold)
        weights = stacking_weights(scores, self.labels)
        scale = float(1 / moments(scores @ weights, self.labels)[1])
        return weights, scale, scale * scores @ weights

    @cached_property
    def _pseudo_labels(self) -> Floats:
        """Soft pseudo-labels for self-training, shape (n_rows, n_folds).

        Each column comes from models that never saw that fold, so no label leaks into its own
        score. Out-of-fold scores would leak, since other folds' models have seen this fold.
        """
        weights, scale, stacked = self.stack()
        curve = fitted_curve(random_pick(stacked, self.labels), self.unlabeled_prior)
        by_fold = scale * np.tensordot(weights, self.first_round, axes=1)
        return expit(curve.log_odds(by_fold))
