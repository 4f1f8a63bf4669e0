"""The binary default: learners in two rounds, stacked by their out-of-fold scores.

The first round sets the known positives against the unlabeled rows. The second is self-training:
it takes the first round's probabilities as soft pseudo-labels.

References
----------
Elkan and Noto (2008), "Learning classifiers from only positive and unlabeled data", KDD.
Bekker and Davis (2020), "Learning from positive and unlabeled data: a survey", Machine Learning.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from halfknown.core.arrays import Floats, Ints
from halfknown.core.calibration import ScoreHistogram, moments
from halfknown.core.labels import PULabels
from halfknown.count.estimate import fitted_curve, random_pick
from halfknown.features.schema import Features
from halfknown.labeling.stated_bias import TimeSplit
from halfknown.learners.cross_fitting import (
    CrossFitter,
    Deadline,
    PreparedData,
    Scale,
    Trained,
    draw_folds,
    out_of_fold,
)
from halfknown.learners.ensemble import Ensemble
from halfknown.learners.protocol import Learner, rounds, take_rows
from halfknown.learners.stacking import stacking_weights
from halfknown.learners.targets import one_output

MAX_LABELED, MAX_UNLABELED = 20_000, 50_000  # rows to train on; every row is scored
_COMMON_ROWS = 2000  # unlabeled ones, on which the folds' models are brought to one scale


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
    folds = draw_folds(labels, rng)
    known, negative, unlabeled = labels.sample(MAX_LABELED, MAX_UNLABELED, rng)
    others = rng.permutation(np.append(negative, unlabeled))
    # The first rows are the nodes of the graph, so known positives must be among them.
    early, late = np.append(known[:4000], others[:8000]), np.append(known[4000:], others[8000:])
    rows = np.append(rng.permutation(early), rng.permutation(late))
    return PreparedData.of(features, folds, rows, source)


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
    rows = data.training_rows
    own = labels[rows]
    n_common = int(np.sum(np.cumsum(own.unlabeled) <= _COMMON_ROWS))
    fitter = CrossFitter(
        data,
        one_output(own),
        rng,
        Scale(own.weights * own.unlabeled, n_common),
        deadline or Deadline(),
        extra_fold=None if split is None else split.earlier[rows],
        n_learners=len(learners),
    )
    first_round, second_round = rounds(learners)
    first = fitter.train(first_round, teaching=True)
    second = fitter.train(second_round, partial(_pseudo_labels, first, own, unlabeled_prior))
    trained = first + second
    weights, scale, stacked = _stack(trained, own)
    used = np.flatnonzero(weights)
    ensemble = Ensemble.of(data.training, [trained[j].member for j in used], scale * weights[used])

    scores, others = np.empty(len(labels)), data.other_rows

    def outside(fold: int, at: Ints) -> Floats:
        return ensemble.scores(data.features[others[at]], take_rows(data.source, others[at]), fold)

    scores[rows], scores[others] = stacked, out_of_fold(data.folds[others], outside)
    report = [
        {
            "name": each.member.name,
            "weight": float(weight),
            "auc": ScoreHistogram.from_scores(each.out_of_fold, own).auc,
        }
        for each, weight in zip(trained, weights, strict=True)
    ]
    later = None
    if split is not None:
        later = np.full(len(labels), np.nan)
        later[rows] = scale * weights @ [each.extra.scores for each in trained if each.extra]
        later[~split.later] = np.nan
    return BinaryFit(ensemble, scores, data.folds, report, fitter.left_out, later)


def _stack(trained: list[Trained], labels: PULabels) -> tuple[Floats, float, Floats]:
    """The members' weights, the factor that gives their sum unit spread, and that sum."""
    scores = np.column_stack([each.out_of_fold for each in trained])
    weights = stacking_weights(scores, labels)
    scale = float(1 / moments(scores @ weights, labels)[1])
    return weights, scale, scale * scores @ weights


def _pseudo_labels(
    first: list[Trained], labels: PULabels, unlabeled_prior: float | None
) -> list[Floats]:
    """The first round's probabilities, by the models of each fold."""
    weights, scale, stacked = _stack(first, labels)
    curve = fitted_curve(random_pick(stacked, labels), unlabeled_prior)
    by_fold = scale * np.tensordot(weights, [each.by_fold for each in first], axes=1)
    return list(expit(curve.log_odds(by_fold))[:, :, None])
