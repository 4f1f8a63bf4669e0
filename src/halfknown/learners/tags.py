"""The default for several tags: learners in two rounds, stacked for each tag.

The features, the folds and the neighbour graph are made once. The second round is self-training,
and its soft pseudo-labels also use each row's other tags. So what goes together in the written
tags is learnt as a function of the features, and serves new rows that have no tags at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from halfknown.core import threads
from halfknown.core.arrays import Floats, Matrix
from halfknown.core.calibration import ScoreHistogram, shift_to_mean, weighted_moments
from halfknown.core.tags import TagLabels, tag_folds
from halfknown.count.estimate import Correction
from halfknown.count.tags import calibrate_tags
from halfknown.features.schema import Features
from halfknown.learners.binary import Ensemble, Member
from halfknown.learners.cooccurrence import Cooccurrence
from halfknown.learners.cross_fitting import N_FOLDS, CrossFitter, Deadline, Learner, PreparedData
from halfknown.learners.feature_sets import FeatureSets, FittedTransforms
from halfknown.learners.stacking import stacking_weights
from halfknown.learners.tag_learners import (
    TagTargets,
    fit_tag_densities,
    fit_tag_forest,
    fit_tag_splines,
)
from halfknown.learners.tag_network import fit_tag_network
from halfknown.risk.terms import Risk

MAX_ROWS, MAX_CELLS = 50_000, 8_000_000  # to train on; a cell is one row's one tag
_POOLING = 100.0  # known rows, with which a tag's own stacking weights count as much as all tags'

_BORROWING = 0.4  # of the effect that another tag would have if it were written
_COMMON_ROWS = 2000  # on which the folds' models of the second round are brought to one scale

TAG_LEARNERS = [
    Learner("forest", "unlabeled", "table", partial(fit_tag_forest, n_trees=24)),
    Learner("splines", "unlabeled", "splines", partial(fit_tag_splines, penalty=15.0)),
    Learner("network", "unlabeled", "curves", fit_tag_network),
    Learner("graph", "unlabeled", "neighbours", fit_tag_densities),
    Learner("forest, round 2", "pseudo-labels", "table", partial(fit_tag_forest, n_trees=16)),
]
QUICK_FOR_TAGS = TAG_LEARNERS[:3]  # for a fit that only serves to estimate propensities


@dataclass(frozen=True)
class TagEnsemble:
    """Each tag's stacked score, moved by how likely the tags are that go with it."""

    stack: Ensemble  # its scores and the `intercepts` add up to rough log-odds
    intercepts: Floats  # (n_tags,)
    borrowing: Floats  # (n_folds, n_tags, n_tags): from one tag's probability to another's score
    units: Floats  # (n_tags,)

    @property
    def transforms(self) -> FittedTransforms:
        return self.stack.transforms

    def scores(self, features: Features, fold: int | None = None) -> Floats:
        """By one fold's models, or else by those of all folds. Shape (n_rows, n_tags)."""
        return self.borrowed(self.stack.scores(features, None, fold), fold)

    def borrowed(self, stacked: Floats, fold: int | None) -> Floats:
        effects = self.borrowing.mean(axis=0) if fold is None else self.borrowing[fold]
        return (stacked + expit(stacked + self.intercepts) @ effects) / self.units


@dataclass(frozen=True)
class TagFit:
    ensemble: TagEnsemble
    out_of_fold: Floats  # (n_rows, n_tags), with about unit spread
    learners: list[dict[str, Any]]  # each one's name, and its mean weight and out-of-fold AUC


def prepare_tags(
    features: Features, labels: TagLabels, rng: np.random.Generator
) -> tuple[PreparedData, TagLabels]:
    """Also returns the labels of the training rows, weighted to stand for all."""
    folds = tag_folds(labels, N_FOLDS, rng)
    rows, own = labels.sample(min(MAX_ROWS, MAX_CELLS // labels.n_tags), rng)
    return PreparedData(features, folds, rows, FeatureSets.fit(features[rows], rng)), own


def cross_fit_tags(
    data: PreparedData,
    labels: TagLabels,
    learners: Sequence[Learner],
    given: Floats,
    rng: np.random.Generator,
    risk: Risk | None = None,
) -> TagFit:
    """`labels` are those of the training rows, and `given` any tag's known mixture proportion.

    With a `risk`, the learners only serve to estimate the priors, and the model is one network.
    """
    fitter = TagCrossFitter(data, labels, given, rng)
    fitter.run(learners, Deadline())
    if risk is not None:
        network = Learner("network", "pseudo-labels", "curves", partial(fit_tag_network, risk=risk))
        fitter.run([network], Deadline())
        del fitter.members[:-1], fitter.out_of_fold[:-1]
    weights, scale, stacked = fitter.stack()
    slopes, intercepts, _, others = fitter.after_first_round
    stack = Ensemble(data.feature_sets.transforms, fitter.members, slopes * scale * weights)
    borrowing = _BORROWING * (risk is None) * np.array([each.effects for each in others])
    ensemble = TagEnsemble(stack, intercepts, borrowing.astype(np.float32), np.ones(len(slopes)))

    scores = np.empty((len(data.folds), labels.n_tags), np.float32, order="F")
    outside = np.delete(np.arange(len(scores)), data.training_rows)
    for fold in range(N_FOLDS):
        inside, rows = fitter.folds == fold, outside[data.folds[outside] == fold]
        scores[data.training_rows[inside]] = ensemble.borrowed(slopes * stacked[inside], fold)
        scores[rows] = ensemble.scores(data.features[rows], fold)
    units = _moments(scores[data.training_rows], labels)[1]
    scores /= units
    each = zip(fitter.members, weights.mean(axis=1).tolist(), fitter.aucs(), strict=True)
    report = [{"name": member.name, "weight": weight, "auc": auc} for member, weight, auc in each]
    return TagFit(replace(ensemble, units=units), scores, report)


def _moments(scores: Floats, labels: TagLabels) -> tuple[Floats, Floats]:
    """Each tag's, over those of the first rows that `scores` covers and that are unlabeled."""
    weights = labels.weights[: len(scores), None] * (labels.unlabeled[: len(scores)] + 1e-9)
    return weighted_moments(scores, weights)


class _FirstRound(NamedTuple):
    slopes: Floats  # (n_tags,): these two turn stacked scores into rough log-odds
    intercepts: Floats
    priors: Floats
    others: list[Cooccurrence]  # for each fold, how the tags go together outside it


class TagCrossFitter(CrossFitter):
    def __init__(
        self, data: PreparedData, labels: TagLabels, given: Floats, rng: np.random.Generator
    ) -> None:
        super().__init__(data, rng)
        self.labels, self.given = labels, given
        self.allowed = self.folds[:, None] != np.arange(N_FOLDS)
        self.members: list[Member] = []
        self.out_of_fold: list[Floats] = []  # (n_rows, n_tags) for each member, standardised
        self.first_round: list[Floats] = []  # (n_folds, n_rows, n_tags) for each of that round

    def targets(self, learner: Learner) -> list[TagTargets]:
        if learner.against == "pseudo-labels":
            return self._second_round
        return [TagTargets(self.labels, rows) for rows in self.allowed.T]

    def add(self, learner: Learner, X: Matrix, models: list[Any]) -> float:
        first = learner.against != "pseudo-labels"
        own = np.empty(self.labels.codes.shape, np.float32, order="F")
        by_fold = np.empty((N_FOLDS * first, *own.shape), np.float16)

        def score(fold: int) -> tuple[Floats, Floats]:
            held_out = self.folds == fold
            needed = held_out | first | (np.arange(len(own)) < _COMMON_ROWS)
            raw = models[fold](X if first else X[np.flatnonzero(needed)])
            mean, spread = _moments(raw if first else raw[:_COMMON_ROWS], self.labels)
            raw = (raw - mean) / spread
            own[held_out] = raw[held_out[needed]]
            if first:
                by_fold[fold] = raw
            return mean, spread

        means, spreads = map(np.array, zip(*threads.each(score, range(N_FOLDS)), strict=True))
        self.members.append(Member(learner.name, learner.feature_set, models, means, spreads))
        self.out_of_fold.append(own)
        if first:
            self.first_round.append(by_fold)
        return N_FOLDS if first else 1

    def stack(self) -> tuple[Floats, Floats, Floats]:
        """The weights (n_members, n_tags), the factors that give unit spread, and the sum."""
        labels = self.labels

        def own_weights(tag: int) -> Floats:
            scores = np.column_stack([member[:, tag] for member in self.out_of_fold])
            return stacking_weights(scores, labels.unbiased(tag))

        own = np.column_stack(list(threads.each(own_weights, range(labels.n_tags))))
        trust = (n_known := labels.known.sum(axis=0)) / (n_known + _POOLING)
        weights = trust * own + (1 - trust) * np.average(own, axis=1, weights=trust)[:, None]
        stacked: Any = sum(map(np.multiply, weights.astype(np.float32), self.out_of_fold))
        scale = 1 / _moments(stacked, labels)[1]
        return weights, scale, scale.astype(np.float32) * stacked

    def aucs(self) -> list[float]:
        tags = range(self.labels.n_tags)[:: self.labels.n_tags // 30 + 1]
        each = ([(z[:, k], self.labels.of(k)) for k in tags] for z in self.out_of_fold)
        return [float(np.mean([ScoreHistogram.from_scores(*t).auc for t in own])) for own in each]

    @cached_property
    def after_first_round(self) -> _FirstRound:
        labels, (weights, scale, stacked) = self.labels, self.stack()
        self._weights = (scale * weights).astype(np.float32)
        corrections = [Correction("random", mechanism) for mechanism in labels.mechanisms]
        calibration, lines = calibrate_tags(stacked, labels, self.given, corrections), []
        for count, scores, rows in zip(
            calibration.counts, stacked.T, labels.unlabeled.T, strict=True
        ):
            slope = count.curve.mean_slope(scores, labels.weights * rows)
            lines.append(
                (slope, shift_to_mean(slope * scores, labels.weights * rows, count.unlabeled_prior))
            )
        slopes, intercepts = np.array(lines, np.float32).T
        others = Cooccurrence.by_fold(slopes * stacked + intercepts, labels, self.allowed)
        return _FirstRound(slopes, intercepts, calibration.priors[:, 0], others)

    @cached_property
    def _second_round(self) -> list[TagTargets]:
        """Each fold's pseudo-labels come from models that never saw that fold's labels."""
        labels, targets = self.labels, []
        slopes, intercepts, priors, others = self.after_first_round
        for fold, rows in enumerate(self.allowed.T):
            each = zip(self._weights, self.first_round, strict=True)
            stacked: Any = sum(w * scores[fold] for w, scores in each)
            log_odds = slopes * stacked + intercepts
            proba = expit(log_odds + others[fold](labels.known), dtype=np.float32)
            targets.append(TagTargets(labels, rows, proba, priors))
        self.first_round = []
        return targets
