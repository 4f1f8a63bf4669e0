"""What VPU and TEDn do in an epoch beside stepping on their risk."""

from dataclasses import dataclass, replace

import numpy as np

from halfknown.core.arrays import Floats, Ints
from halfknown.core.calibration import ScoreHistogram
from halfknown.core.labels import PULabels
from halfknown.core.sampling import Problem
from halfknown.count.classic import best_bin
from halfknown.learners.network.backend import Backend, Mixes
from halfknown.risk.terms import OfScores, Roles
from halfknown.risk.trimmed import TrimmedRisk
from halfknown.risk.variational import MIXUP_SHAPE, MIXUP_WEIGHT, mixup_term

WARM_START = 5  # epochs
_PRIORS = 0.01, 0.99  # at either end, one class would have no weight to come back with


@dataclass(frozen=True)
class TEDn(TrimmedRisk):
    estimates: bool = False  # the prior anew for each epoch. If not, that is given

    def in_epoch(self, done: int) -> TrimmedRisk:
        return replace(self, drops=done >= WARM_START)


def best_bin_prior(scores: Floats, problem: Problem) -> Floats:
    """From the scores, shape (n_rows,), of rows that were held out."""
    weights = np.ones(len(scores)) if problem.weights is None else problem.weights
    labels = PULabels(problem.codes, weights, np.arange(len(scores)))
    share = np.array([best_bin(ScoreHistogram.from_scores(scores, labels))])
    estimated = Problem.from_unlabeled_priors(problem.codes, share, problem.sampling, weights)
    return estimated.priors.clip(*_PRIORS)


def step_with_mixup(
    backend: Backend, rows: Ints, roles: Roles, risk: OfScores, rng: np.random.Generator
) -> None:
    """Each row of the batch that is no known positive is also mixed with one that is."""
    is_positive = roles.positive[:, 0] > 0
    others = np.flatnonzero(~is_positive)
    positives = rng.choice(np.flatnonzero(is_positive), len(others))
    shares = rng.beta(MIXUP_SHAPE, MIXUP_SHAPE, len(others)).astype(np.float32)

    def score_gradient(scores: Floats) -> Floats:
        own, mixed = scores[: len(rows)], scores[len(rows) :]
        gradient = risk(own).gradient
        _, by_others, by_mixed = mixup_term(own[others], mixed, shares[:, None])
        gradient[others] += MIXUP_WEIGHT * by_others
        return np.vstack([gradient, MIXUP_WEIGHT * by_mixed])

    backend.step(rows, score_gradient, Mixes(positives, others, shares))
