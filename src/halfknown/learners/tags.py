"""The default for several tags: learners in two rounds, stacked for each tag.

The features, the folds and the neighbour graph are made once. The second round is self-training,
and its soft pseudo-labels also use each row's other tags. So what goes together in the written
tags is learnt as a function of the features, and serves new rows that have no tags at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from halfknown.core import threads
from halfknown.core.arrays import Floats, Mask
from halfknown.core.calibration import ScoreHistogram, shift_to_mean, weighted_moments
from halfknown.core.stored import floats, stored
from halfknown.core.tags import TagLabels, tag_folds
from halfknown.count.estimate import Correction
from halfknown.count.tags import calibrate_tags
from halfknown.features.schema import Features
from halfknown.learners.cooccurrence import Cooccurrence
from halfknown.learners.cross_fitting import N_FOLDS, CrossFitter, PreparedData, Scale, Trained
from halfknown.learners.ensemble import Ensemble
from halfknown.learners.feature_sets import Curves, Neighbours, Splines, Table
from halfknown.learners.protocol import Learner, rounds
from halfknown.learners.stacking import stacking_weights
from halfknown.learners.tag_learners import (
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
    Learner("forest", "unlabeled", Table, partial(fit_tag_forest, n_trees=24)),
    Learner("splines", "unlabeled", Splines, partial(fit_tag_splines, penalty=15.0)),
    Learner("network", "unlabeled", Curves, fit_tag_network),
    Learner("graph", "unlabeled", Neighbours, fit_tag_densities),
    Learner("forest, round 2", "pseudo-labels", Table, partial(fit_tag_forest, n_trees=16)),
]
QUICK_FOR_TAGS = TAG_LEARNERS[:3]  # for a fit that only serves to estimate propensities


@stored("tag-ensemble", intercepts=floats("K"), borrowing=floats("FKK"), units=floats("K"))
@dataclass(frozen=True)
class TagEnsemble:
    """Each tag's stacked score, moved by how likely the tags are that go with it."""

    stack: Ensemble  # its scores and the `intercepts` add up to rough log-odds
    intercepts: Floats  # (n_tags,)
    borrowing: Floats  # (n_folds, n_tags, n_tags): from one tag's probability to another's score
    units: Floats  # (n_tags,)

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
    return PreparedData.of(features, folds, rows), own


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
    scale = Scale(_unlabeled_weights(labels), _COMMON_ROWS)
    fitter = CrossFitter(data, labels, rng, scale, thrifty=True, n_learners=len(learners))
    first_round, second_round = rounds(learners)
    first = fitter.train(first_round, teaching=True)
    rough = _RoughFit.of(first, labels, given, np.column_stack(fitter.allowed))
    pseudo_labels = rough.pseudo_labels(first, labels) if second_round else []
    trained = [each._replace(by_fold=[]) for each in first]
    del first  # whose scores by every fold are large
    trained += fitter.train(second_round, lambda: pseudo_labels)
    effects = np.array([each.effects for each in rough.others])
    borrowing = _BORROWING * effects
    if risk is not None:
        fit = partial(fit_tag_network, risk=risk, priors=rough.priors)
        fitter.n_learners += 1
        network = Learner("network", "unlabeled", Curves, fit)
        trained, borrowing = fitter.train([network]), np.zeros_like(effects)
    weights, factors, stacked = _stack(trained, labels)
    members = [each.member for each in trained]
    stack = Ensemble.of(data.training, members, rough.slopes * factors * weights)
    ensemble = TagEnsemble(
        stack, rough.intercepts, borrowing.astype(np.float32), np.ones(labels.n_tags)
    )

    scores = np.empty((len(data.folds), labels.n_tags), np.float32, order="F")
    outside = data.other_rows
    for fold in range(N_FOLDS):
        inside, rows = fitter.folds == fold, outside[data.folds[outside] == fold]
        scores[data.training_rows[inside]] = ensemble.borrowed(rough.slopes * stacked[inside], fold)
        scores[rows] = ensemble.scores(data.features[rows], fold)
    units = weighted_moments(scores[data.training_rows], scale.weights)[1]
    scores /= units
    report = [
        {"name": each.member.name, "weight": weight, "auc": _mean_auc(each.out_of_fold, labels)}
        for each, weight in zip(trained, weights.mean(axis=1).tolist(), strict=True)
    ]
    return TagFit(replace(ensemble, units=units), scores, report)


def _unlabeled_weights(labels: TagLabels) -> Floats:
    return labels.weights[:, None] * (labels.unlabeled + 1e-9)


def _stack(trained: list[Trained], labels: TagLabels) -> tuple[Floats, Floats, Floats]:
    """The weights (n_members, n_tags), the factors that give unit spread, and the sum."""
    scores = [each.out_of_fold for each in trained]

    def own_weights(tag: int) -> Floats:
        return stacking_weights(np.column_stack([z[:, tag] for z in scores]), labels.unbiased(tag))

    own = np.column_stack(list(threads.each(own_weights, range(labels.n_tags))))
    n_known = labels.known.sum(axis=0)
    trust = n_known / (n_known + _POOLING)
    weights = trust * own + (1 - trust) * np.average(own, axis=1, weights=trust)[:, None]
    stacked: Any = sum(map(np.multiply, weights.astype(np.float32), scores))
    factors = 1 / weighted_moments(stacked, _unlabeled_weights(labels))[1]
    return weights, factors, factors.astype(np.float32) * stacked


def _mean_auc(scores: Floats, labels: TagLabels) -> float:
    tags = range(labels.n_tags)[:: labels.n_tags // 30 + 1]
    return float(
        np.mean([ScoreHistogram.from_scores(scores[:, k], labels.of(k)).auc for k in tags])
    )


class _RoughFit(NamedTuple):
    """The first round, stacked and calibrated."""

    weights: Floats  # (n_members, n_tags)
    slopes: Floats  # (n_tags,): these two turn stacked scores into rough log-odds
    intercepts: Floats
    priors: Floats
    others: list[Cooccurrence]  # for each fold, how the tags go together outside it

    @classmethod
    def of(cls, first: list[Trained], labels: TagLabels, given: Floats, allowed: Mask) -> Self:
        weights, factors, stacked = _stack(first, labels)
        corrections = [Correction("random", mechanism) for mechanism in labels.mechanisms]
        calibration, lines = calibrate_tags(stacked, labels, given, corrections), []
        for tag, count in enumerate(calibration.counts):
            scores, unlabeled = stacked[:, tag], labels.weights * labels.of(tag).unlabeled
            slope = count.curve.mean_slope(scores, unlabeled)
            lines.append((slope, shift_to_mean(slope * scores, unlabeled, count.unlabeled_prior)))
        slopes, intercepts = np.array(lines, np.float32).T
        others = Cooccurrence.by_fold(slopes * stacked + intercepts, labels, allowed)
        scaled = (factors * weights).astype(np.float32)
        return cls(scaled, slopes, intercepts, calibration.priors[:, 0], others)

    def pseudo_labels(self, first: list[Trained], labels: TagLabels) -> list[Floats]:
        by_fold = []
        for fold, others in enumerate(self.others):
            each = zip(self.weights, first, strict=True)
            stacked: Any = sum(weights * trained.by_fold[fold] for weights, trained in each)
            log_odds = self.slopes * stacked + self.intercepts
            by_fold.append(expit(log_odds + others(labels.known), dtype=np.float32))
        return by_fold
