"""Choosing gamma and alpha without negatives, by cross-validation on a sample of the rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from halfknown.core import progress
from halfknown.core.arrays import Floats
from halfknown.core.calibration import Curve
from halfknown.core.labels import PULabels
from halfknown.core.sampling import PopulationCounts
from halfknown.count.estimate import fitted_curve, random_pick
from halfknown.learners.cross_fitting import draw_folds
from halfknown.learners.kernel.kernels import Kernel, Points
from halfknown.learners.kernel.objective import Objective
from halfknown.learners.kernel.solver import Limits, solve

_GAMMA_FACTORS = (0.25, 1.0, 4.0)  # gamma times the mean squared distance between two rows
_PENALTIES = (1e-1, 2e-2, 4e-3, 8e-4, 1.6e-4)  # alpha over prior * (1 - prior)
MAX_LABELED, MAX_UNLABELED = 1000, 2000
_N_FOLDS = 3
_ROUGH_GAP, _ROUGH_STEPS = 1e-4, 20_000  # enough to rank the settings


@dataclass(frozen=True)
class Trial:
    kernel: Kernel
    alpha: float
    brier: float  # estimated from the held-out rows
    curve: Curve  # of f, in standard deviations from its mean over the unlabeled rows

    def curve_for(self, unlabeled_prior: float, unlabeled_f: Floats) -> Curve:
        """The curve for a model with these settings that was trained on all rows.

        More rows change the scale of f, so only the shape in standard deviations carries over.
        """
        curve = replace(
            self.curve, knots=unlabeled_f.mean() + _spread(unlabeled_f) * self.curve.knots
        )
        return curve.with_mean(unlabeled_prior, unlabeled_f, np.ones(len(unlabeled_f)))


def kernels_to_try(points: Points) -> list[Kernel]:
    return [Kernel(factor / (2 * points.variance)) for factor in _GAMMA_FACTORS]


def alphas_to_try(kernel: Kernel, points: Points, prior: float) -> list[float]:
    """The penalties, largest first.

    They are scaled, as a rare class has less risk to remove, and a linear kernel has the data's
    scale.
    """
    unit = prior * (1 - prior) * (points.variance if kernel.gamma is None else 1.0)
    return [unit * penalty for penalty in _PENALTIES]


class GridSearch:
    """Three-fold cross-validation of each kernel and alpha, on a sample of the rows."""

    def __init__(
        self,
        points: Points,
        labels: PULabels,
        population: PopulationCounts,
        prior: float,
        megabytes: float,
        rng: np.random.Generator,
    ) -> None:
        rows = np.concatenate(labels.sample(MAX_LABELED, MAX_UNLABELED, rng))
        self.points, self.labels = points[rows], labels[rows]
        self.population, self.prior = population, prior
        self.limits = Limits(_ROUGH_GAP * prior * (1 - prior), _ROUGH_STEPS, megabytes)
        self.folds = draw_folds(self.labels, rng, _N_FOLDS)

    def trials(self, kernels: list[Kernel], alphas: list[float]) -> Iterator[Trial]:
        for done, kernel in enumerate(kernels):
            progress.report("Choosing the kernel's settings", done, len(kernels))
            held_out = np.empty((len(alphas), len(self.points)))
            for fold in np.unique(self.folds):
                held_out[:, self.folds == fold] = list(self._path(kernel, alphas, fold))
            for alpha, f in zip(alphas, held_out, strict=True):
                yield self._judge(kernel, alpha, f)

    def _path(self, kernel: Kernel, alphas: list[float], fold: int) -> Iterator[Floats]:
        """The fold's f for each alpha. Each solution is where the next one starts."""
        rows, held = np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)
        if not (self.labels.known[rows].any() and self.labels.unlabeled[rows].any()):
            rows = np.arange(len(self.folds))  # the only label, or group, cannot be spared
        points, duals = self.points[rows], None
        for alpha in alphas:
            objective = Objective.from_labels(self.labels[rows], self.population, self.prior, alpha)
            solution = solve(kernel, points, objective, self.limits, duals)
            duals = solution.duals
            yield solution.model(self.points[held])

    def _judge(self, kernel: Kernel, alpha: float, f: Floats) -> Trial:
        """By the Brier score after calibration, since probabilities are what the user gets."""
        unlabeled_prior = self.population.unlabeled_prior(self.prior)
        scores = (f - f[self.labels.unlabeled].mean()) / _spread(f[self.labels.unlabeled])
        curve = fitted_curve(random_pick(scores, self.labels, stacked=False), unlabeled_prior)
        proba = expit(curve.log_odds(scores) + self.population.label_log_odds(unlabeled_prior))
        # A negative's squared error is p^2, and a positive's is greater by 1 - 2p.
        means = Objective.from_labels(self.labels, self.population, self.prior, alpha)
        brier = means.costs @ proba**2 + means.rewards @ (1 - 2 * proba)
        return Trial(kernel, alpha, float(brier), curve)


def _spread(f: Floats) -> float:
    return max(float(f.std()), 1e-6)
