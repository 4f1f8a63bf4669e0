"""The default for several classes: a forest, a mixture and two graphs, stacked on held-out labels.

Labels are few, so each learner is fitted once more on all of them, and that model is kept.

Its fit takes the three calls that `cross_fitting.py` describes. `codes` always holds each row's
class number, or UNLABELED.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax

from halfknown.core import threads
from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.errors import warn_of
from halfknown.core.labels import PULabels, stratified_group_folds
from halfknown.core.sampling import Labeling
from halfknown.core.targets import UNLABELED
from halfknown.features.schema import Features
from halfknown.learners.cross_fitting import (
    N_FOLDS,
    ClassTargets,
    CrossFitter,
    Deadline,
    Learner,
    Prediction,
    PreparedData,
    normalised,
)
from halfknown.learners.feature_sets import FeatureSets, FittedTransforms
from halfknown.learners.forest import fit_class_forest
from halfknown.learners.mixture import fit_mixture
from halfknown.learners.novelty import Novelty, fit_novelty
from halfknown.learners.spreading import NeighbourSpace, fit_label_spreading
from halfknown.learners.stacking import (
    adjusted_agreement,
    class_stacking_weights,
    estimate_class_priors,
    floored_log,
    offsets_for,
)
from halfknown.learners.weak_classes import weak_classes

BATCH_SIZE = 20_000
MAX_UNLABELED = 100_000
# Each learner's weight before any label is tested. A graph that does as well as the forest on the
# labels mostly does better far from them.
_DEFAULT_WEIGHTS = {"forest": 0.3, "mixture": 0.15, "graph": 0.5, "adapted graph": 0.7}
_LEARNERS = [
    Learner("forest", "negatives", "dense", fit_class_forest),
    Learner("mixture", "pseudo-labels", "dense", fit_mixture),
    Learner("graph", "unlabeled", "links", fit_label_spreading),
    Learner("adapted graph", "unlabeled", "adapted links", fit_label_spreading),
]


@dataclass(frozen=True)
class ClassMember:
    name: str
    space: NeighbourSpace | None  # for a graph; other learners read the columns themselves
    model: Callable[[Matrix], Prediction]


@dataclass(frozen=True)
class MulticlassEnsemble:
    transforms: FittedTransforms
    members: list[ClassMember]
    weights: Floats
    offsets: Floats
    novelty: Novelty | None

    def log_proba(self, features: Features) -> Floats:
        """A column for each labelled class, and then one for the other class if there is one."""
        rows = np.arange(len(features))
        batches = threads.in_batches(
            lambda at: self._log_proba(features[rows[at]]), len(rows), BATCH_SIZE, "Scoring"
        )
        return np.vstack(batches)

    def _log_proba(self, features: Features) -> Floats:
        X = np.ascontiguousarray(FeatureSets(self.transforms, features).dense)
        predictions = [m.model(m.space(X) if m.space else X) for m in self.members]
        scores = np.tensordot(self.weights, [floored_log(p.proba) for p in predictions], axes=1)
        log_proba = log_softmax(scores + self.offsets, axis=1)
        if self.novelty is None:
            return log_proba
        inlier_scores = [p.inlier_score for p in predictions]
        known = self.novelty.weights @ inlier_scores + self.novelty.intercept
        return np.column_stack([log_proba + log_expit(known)[:, None], log_expit(-known)])


def prepare_classes(
    features: Features, codes: Ints, groups: Ints, rng: np.random.Generator
) -> PreparedData:
    rows = rng.permutation(len(codes))
    unlabeled = codes[rows] == UNLABELED
    rows = rows[~unlabeled | (np.cumsum(unlabeled) <= MAX_UNLABELED)]
    feature_sets = FeatureSets.fit(features[rows], rng)
    feature_sets.dense = np.ascontiguousarray(feature_sets.dense)
    folds = np.zeros(len(codes), dtype=int)
    folds[rows] = stratified_group_folds(codes[rows], groups[rows], rng) % N_FOLDS
    return PreparedData(features, folds, rows, feature_sets)


def cross_fit_classes(
    data: PreparedData, codes: Ints, groups: Ints, rng: np.random.Generator
) -> "MulticlassCrossFitter":
    fitter = MulticlassCrossFitter(data, codes, groups, rng)
    fitter.run(_LEARNERS, Deadline())
    return fitter


def calibrate_classes(
    fit: "MulticlassCrossFitter",
    unlabeled_priors: Floats | None,
    labeling: Labeling,
    *,
    other: bool,
) -> tuple[MulticlassEnsemble, Floats]:
    """The model, and each class's share of the unlabeled rows, which is estimated if not given.

    With an `other` class that nobody labelled, the shares sum to less than 1.
    """
    weights, scores = fit.stack()
    unlabeled, given = fit.codes == UNLABELED, unlabeled_priors
    counted = (unlabeled if unlabeled.any() else ~unlabeled).astype(float)
    novelty, total = None, 1.0
    if other:
        shares = estimate_class_priors(scores, counted) if given is None else given
        held_out = np.array([each.inlier_score for each in fit.out_of_fold])
        final = np.array([each.inlier_score for each in fit.final])
        given_total = None if given is None else given.sum()
        novelty, inlier = fit_novelty(
            held_out, final, fit.as_pu_labels(shares), given_total, labeling
        )
        total, counted = float(inlier[unlabeled].mean()), counted * inlier
    estimate = None
    if unlabeled_priors is None:
        estimate = estimate_class_priors(scores, counted)
        unlabeled_priors = total * estimate
    predicted = np.tensordot(weights, fit.tested_log_proba(), axes=1).argmax(axis=1)
    warn_of(weak_classes(predicted, fit.codes[fit.tested], fit.n_labels, estimate))
    offsets = offsets_for(unlabeled_priors / unlabeled_priors.sum(), scores, counted)
    transforms = fit.data.feature_sets.transforms
    return MulticlassEnsemble(transforms, fit.members, weights, offsets, novelty), unlabeled_priors


class MulticlassCrossFitter(CrossFitter):
    def __init__(
        self, data: PreparedData, codes: Ints, groups: Ints, rng: np.random.Generator
    ) -> None:
        super().__init__(data, rng)
        self.codes, groups = codes[data.training_rows], groups[data.training_rows]
        self.one_hot = (self.codes[:, None] == np.arange(codes.max() + 1)).astype(np.float32)
        self.n_labels = self.one_hot[np.unique(groups, return_index=True)[1]].sum(axis=0)
        self.tested = self.one_hot @ (self.n_labels > 1) > 0  # a class's only label stays in
        self.members: list[ClassMember] = []
        self.out_of_fold: list[Prediction] = []
        self.final: list[Prediction] = []
        self._spaces: dict[str, NeighbourSpace] = {}
        self._first_models: list[Any] = []

    def matrix(self, learner: Learner) -> Matrix:
        if learner.feature_set == "dense":
            return super().matrix(learner)
        if learner.feature_set == "links":
            space = NeighbourSpace.plain(self.data.feature_sets.dense, self.rng)
        else:
            space = self._spaces["links"].adapted(self.stack()[1].argmax(axis=1), self.rng)
        self._spaces[learner.feature_set] = space
        return space.own_links()

    def targets(self, learner: Learner) -> list[ClassTargets]:
        """One more than there are folds. The last leaves out no label."""

        def of_fold(fold: int) -> ClassTargets:
            one_hot = self.one_hot * ~(self.tested & (self.folds == fold))[:, None]
            if learner.against != "pseudo-labels":
                return ClassTargets(one_hot)
            proba = self._first_models[fold](self.data.feature_sets.dense).proba
            return ClassTargets(one_hot, normalised(proba**2))

        return list(threads.each(of_fold, range(N_FOLDS + 1)))

    def add(self, learner: Learner, X: Matrix, models: list[Any]) -> float:
        scores = Prediction(np.empty(self.one_hot.shape), np.empty(len(self.one_hot)))
        for fold, model in enumerate(models[:N_FOLDS]):
            if len(rows := np.flatnonzero(self.folds == fold)):
                scores.proba[rows], scores.inlier_score[rows] = model(X[rows])
        space = self._spaces.get(learner.feature_set)
        self.members.append(ClassMember(learner.name, space, models[-1]))
        self.out_of_fold.append(scores)
        self.final.append(models[-1](X))
        self._first_models = self._first_models or models
        return 2

    def tested_log_proba(self) -> Floats:
        """Out of fold, shape (n_members, n_tested, n_classes)."""
        return np.array([floored_log(each.proba[self.tested]) for each in self.out_of_fold])

    def stack(self) -> tuple[Floats, Floats]:
        """The members' weights, and every training row's stacked scores."""
        default = np.array([_DEFAULT_WEIGHTS[member.name] for member in self.members])
        default *= [adjusted_agreement(each.proba, self.final[0].proba) for each in self.final]
        weights = class_stacking_weights(self.tested_log_proba(), self.codes[self.tested], default)
        log_proba = [floored_log(each.proba) for each in self.final]
        return weights, np.tensordot(weights, log_proba, axes=1)

    def as_pu_labels(self, shares: Floats) -> PULabels:
        """The held-out labels as known positives, weighted so that they are SCAR across classes."""
        labeled, counts = self.codes != UNLABELED, self.one_hot.sum(axis=0)
        by_class = shares / shares.sum() / counts * counts.sum()
        weights = np.where(labeled, self.one_hot @ by_class, 1.0)
        if self.tested.any():
            weights[labeled & ~self.tested] = 0
        return PULabels.read(labeled, sample_weight=weights)

    def report(self, weights: Floats) -> list[dict[str, Any]]:
        codes, total = self.codes[self.tested], max(weights.sum(), 1e-12)
        hits = (each.proba[self.tested].argmax(axis=1) == codes for each in self.out_of_fold)
        accuracies = [float(hit.mean()) if len(hit) else None for hit in hits]
        return [
            {"name": member.name, "weight": float(weight / total), "accuracy": accuracy}
            for member, weight, accuracy in zip(self.members, weights, accuracies, strict=True)
        ]
