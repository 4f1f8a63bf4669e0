"""The default for several classes: a forest, a mixture and two graphs, stacked on held-out labels.

Labels are few, so each learner is fitted once more on all of them, and that model is kept.
`codes` always holds each row's class number, or UNLABELED.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax

from halfknown.core import threads
from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import warn_of
from halfknown.core.labels import PULabels, stratified_group_folds
from halfknown.core.sampling import Labeling
from halfknown.core.stored import a, floats, many, stored
from halfknown.core.tags import TagLabels
from halfknown.core.targets import UNLABELED
from halfknown.features.schema import Features
from halfknown.learners.cross_fitting import N_FOLDS, CrossFitter, PreparedData, Trained
from halfknown.learners.ensemble import Member
from halfknown.learners.feature_sets import RowMajor
from halfknown.learners.forest import fit_class_forest
from halfknown.learners.mixture import fit_mixture
from halfknown.learners.novelty import Novelty, fit_novelty
from halfknown.learners.protocol import Learner, Rows, TrainingRows, Transforms
from halfknown.learners.spreading import AdaptedLinks, Links, fit_label_spreading
from halfknown.learners.stacking import (
    adjusted_agreement,
    class_stacking_weights,
    estimate_class_priors,
    floored_log,
    normalised,
    offsets_for,
)
from halfknown.learners.targets import output_per_class
from halfknown.learners.weak_classes import weak_classes

BATCH_SIZE = 20_000
MAX_UNLABELED = 100_000
# Each learner's weight before any label is tested. A graph that does as well as the forest on the
# labels mostly does better far from them.
_DEFAULT_WEIGHTS = {"forest": 0.3, "mixture": 0.15, "graph": 0.5, "adapted graph": 0.7}
_FOREST = Learner("forest", "negatives", RowMajor, fit_class_forest)
_MIXTURE = Learner("mixture", "pseudo-labels", RowMajor, fit_mixture)
_GRAPH = Learner("graph", "unlabeled", Links, fit_label_spreading)
_ADAPTED_GRAPH = Learner("adapted graph", "unlabeled", AdaptedLinks, fit_label_spreading)


@stored(
    "multiclass-ensemble", members=many(a(Member), "N"), weights=floats("N"), offsets=floats("K")
)
@dataclass(frozen=True)
class MulticlassEnsemble:
    transforms: Transforms
    members: list[Member]  # each with a single model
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
        rows = Rows(self.transforms, features)
        scores = np.array([member.scores(rows, fold=0) for member in self.members])
        stacked = np.tensordot(self.weights, floored_log(scores[..., :-1]), axes=1)
        log_proba = log_softmax(stacked + self.offsets, axis=1)
        if self.novelty is None:
            return log_proba
        known = self.novelty.weights @ scores[..., -1] + self.novelty.intercept
        return np.column_stack([log_proba + log_expit(known)[:, None], log_expit(-known)])


@dataclass
class MulticlassFit:
    """Its arrays cover the training rows. Scores have the inlier score as their last column."""

    data: PreparedData
    codes: Ints
    labels: TagLabels
    trained: list[Trained]  # each with an extra fold, which leaves out no label

    @cached_property
    def n_labels(self) -> Floats:
        """Of each class. A group counts once."""
        first_of_group = np.unique(self.labels.groups, return_index=True)[1]
        return self.labels.known[first_of_group].sum(axis=0)

    @cached_property
    def tested(self) -> Mask:
        """The labelled rows that are held out in turn. A class's only label stays in."""
        return np.isin(self.codes, np.flatnonzero(self.n_labels > 1))

    @property
    def final(self) -> list[Floats]:
        return [each.extra.scores for each in self.trained if each.extra]

    @property
    def members(self) -> list[Member]:
        return [
            replace(member, models=[extra.model], means=np.zeros(1), spreads=np.ones(1))
            for member, *_, extra in self.trained
            if extra
        ]

    def tested_log_proba(self) -> Floats:
        """Out of fold, shape (n_members, n_tested, n_classes)."""
        return np.array([floored_log(each.out_of_fold[self.tested, :-1]) for each in self.trained])

    def stack(self) -> tuple[Floats, Floats]:
        """The members' weights, and every training row's stacked scores."""
        final = [scores[:, :-1] for scores in self.final]
        default = np.array([_DEFAULT_WEIGHTS[each.member.name] for each in self.trained])
        default *= [adjusted_agreement(proba, final[0]) for proba in final]
        weights = class_stacking_weights(self.tested_log_proba(), self.codes[self.tested], default)
        return weights, np.tensordot(weights, [floored_log(proba) for proba in final], axes=1)

    def as_pu_labels(self, shares: Floats) -> PULabels:
        """The held-out labels as known positives, weighted so that they are SCAR across classes."""
        labeled, counts = self.codes != UNLABELED, self.labels.known.sum(axis=0)
        by_class = shares / shares.sum() / counts * counts.sum()
        weights = np.where(labeled, by_class[self.codes], 1.0)
        if self.tested.any():
            weights[labeled & ~self.tested] = 0
        return PULabels.read(labeled, sample_weight=weights)

    def report(self, weights: Floats) -> list[dict[str, Any]]:
        hits = self.tested_log_proba().argmax(axis=2) == self.codes[self.tested]
        shares = weights / max(weights.sum(), 1e-12)
        return [
            {
                "name": each.member.name,
                "weight": float(share),
                "accuracy": float(own.mean()) if len(own) else None,
            }
            for each, share, own in zip(self.trained, shares, hits, strict=True)
        ]


def prepare_classes(
    features: Features, codes: Ints, groups: Ints, rng: np.random.Generator
) -> PreparedData:
    rows = rng.permutation(len(codes))
    unlabeled = codes[rows] == UNLABELED
    rows = rows[~unlabeled | (np.cumsum(unlabeled) <= MAX_UNLABELED)]
    training = TrainingRows(features[rows])
    training.fit(RowMajor, rng)
    folds = np.zeros(len(codes), dtype=int)
    folds[rows] = stratified_group_folds(codes[rows], groups[rows], rng) % N_FOLDS
    return PreparedData(features, folds, rows, training)


def cross_fit_classes(
    data: PreparedData, codes: Ints, groups: Ints, rng: np.random.Generator
) -> MulticlassFit:
    codes = codes[data.training_rows]
    fit = MulticlassFit(data, codes, output_per_class(codes, groups[data.training_rows]), [])
    everyone = np.ones(len(codes), dtype=bool)
    fitter = CrossFitter(
        data, fit.labels, rng, always_allowed=~fit.tested, extra_fold=everyone, n_learners=4
    )
    [forest] = fitter.train([_FOREST], teaching=True)
    fit.trained.append(forest._replace(by_fold=[]))
    fit.trained += fitter.train(
        [_MIXTURE], lambda: [normalised(scores[:, :-1] ** 2) for scores in forest.by_fold]
    )
    fit.trained += fitter.train([_GRAPH])
    classes = fit.stack()[1].argmax(axis=1)
    data.training.add(AdaptedLinks.to(classes, data.training.transforms[Links], rng))
    fit.trained += fitter.train([_ADAPTED_GRAPH])
    return fit


def calibrate_classes(
    fit: MulticlassFit,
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
        held_out = np.array([each.out_of_fold[:, -1] for each in fit.trained])
        final = np.array([scores[:, -1] for scores in fit.final])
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
    transforms = fit.data.training.transforms
    return MulticlassEnsemble(transforms, fit.members, weights, offsets, novelty), unlabeled_priors
