"""Estimating the propensity e(z): a positive's chance of a label, given the named columns z.

A column may bear both on being positive and on getting a label, and the labels show only the
product. The other columns tell the two apart. With u a row's out-of-fold score from those alone,

    P(labelled) = e(z) * sigmoid(a * u + b + g(z)).

Where u is high the sigmoid is near 1 whatever g is, so the share of labels there is e(z). Both
logit e and g are piecewise linear in the rank of each number, and have a level for each category.

References
----------
Bekker, Robberechts and Davis (2019), "Beyond the selected completely at random assumption for
learning from positive and unlabeled data", ECML PKDD.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit, logit

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Effect, Mechanism, NamedColumn, PropensityModel
from halfknown.core.sampling import Sampling

_KNOTS, _QUANTILES = 6, 65
MAX_LEVELS = 60  # of a category. The others share one effect
MAX_LABELED, MAX_UNLABELED = 10_000, 20_000
# Standard deviations of the normal priors, in log-odds.
_TREND, _LEVEL = 4.0, 1.2  # across all ranks; of a category or a blank
# At each knot. For e the labels choose between a smooth rise and one with steps or humps.
BENDS, _CLASS_BEND = (0.5, 2.0), 1.0
_AGE = 1.0  # for the logarithm of a row's age
_INTERCEPT, _SLOPE = 3.0, 0.35  # of e and b; of a
_DATE_ON_CLASS = 0.1  # a date's g, against any other column's
_FLOOR = 0.1  # of the mean propensity
_STEPS, _DRAWS = 40, 100


@dataclass(frozen=True)
class Basis:
    """The functions of one column that its effect is a sum of, with standard normal weights."""

    column: NamedColumn
    values: Floats
    functions: Floats  # (n_values + 1, n_functions), laid out as in an `Effect`

    @classmethod
    def fit(cls, column: NamedColumn, cells: Floats, weights: Floats, bend: float) -> Self:
        """`weights` say where the positives probably are, which is where detail is needed."""
        present = ~np.isnan(cells)
        if not present.any():
            return cls(column, np.zeros(1), np.zeros((2, 1)))
        values, inverse = np.unique(cells[present], return_inverse=True)
        mass = np.bincount(inverse, weights[present]) + 1e-12
        if column.kind == "category":
            common = np.sort(np.argsort(-mass, kind="stable")[:MAX_LEVELS])
            return cls(column, values[common], _LEVEL * np.eye(len(common) + 1))
        ranks = (mass.cumsum() - mass / 2) / mass.sum()
        kept = np.searchsorted(ranks, np.linspace(0, 1, _QUANTILES)).clip(max=len(ranks) - 1)
        kept = np.unique(kept)
        bends = np.abs(ranks[kept, None] - np.linspace(0, 1, _KNOTS)[1:-1])
        curves = [_TREND * (ranks[kept] - 0.5), bend * (bends - bends.mean(axis=0))]
        if column.kind == "time":  # the youngest rows' chance falls off in proportion to their age
            curves.append(_AGE * (np.log(1.005 - ranks[kept]) + 1))
        return cls(column, values[kept], block_diag(np.column_stack(curves), _LEVEL))

    def __call__(self, cells: Floats) -> Floats:
        """Shape (n_rows, n_functions)."""
        effects = (Effect(self.column, self.values, function) for function in self.functions.T)
        return np.column_stack([effect(cells) for effect in effects])


def design_of(bases: list[Basis], numbers: Floats, codes: Ints) -> Floats:
    """A column for the intercept, and then every basis."""
    blocks = (basis(basis.column.cells(numbers, codes)) for basis in bases)
    return np.column_stack([np.full(len(numbers), _INTERCEPT), *blocks])


def propensity_model(
    bases: list[Basis], coefficients: Floats, elapsed: Effect | None = None
) -> PropensityModel:
    """From a coefficient for each column of `design_of`. It has no floor."""
    ends = np.cumsum([1, *(basis.functions.shape[1] for basis in bases)])
    effects = [
        Effect(basis.column, basis.values, basis.functions @ coefficients[start:end])
        for basis, start, end in zip(bases, ends, ends[1:], strict=False)
    ]
    return PropensityModel(float(_INTERCEPT * coefficients[0]), effects, elapsed, 0.0)


def with_floor(
    model: PropensityModel, numbers: Floats, codes: Ints, labels: PULabels, sampling: Sampling
) -> Mechanism:
    """No known positive may stand for over ten times as many as the average one does."""
    relative = model(numbers, codes, sampling)
    mean = 1 / np.average(1 / relative[labels.known], weights=labels.weights[labels.known])
    model = replace(model, floor=float(_FLOOR * mean))
    return Mechanism("columns", sampling, np.maximum(relative, model.floor), model=model)


@dataclass(frozen=True)
class _Posterior:
    """Of the coefficients of logit e, and then those of the class's log-odds."""

    for_label: Floats  # each is a design matrix
    for_class: Floats
    centre: Floats  # of the prior, which has unit variance
    elapsed: Floats
    known: Mask
    weights: Floats

    def at(self, theta: Floats) -> tuple[float, Floats, Floats]:
        """The logarithm of its density, its gradient, and the Fisher information."""
        k, z = self.for_label.shape[1], theta - self.centre
        e, f = expit(self.for_label @ theta[:k]), expit(self.for_class @ theta[k:])
        h = (self.elapsed * e * f).clip(1e-12, 1 - 1e-9)
        slopes = np.hstack([self.for_label * (1 - e)[:, None], self.for_class * (1 - f)[:, None]])
        value = self.weights @ np.log(np.where(self.known, h, 1 - h)) - z @ z / 2
        gradient = (self.weights * (self.known - h) / (1 - h)) @ slopes - z
        information = slopes.T @ (slopes * (self.weights * h / (1 - h))[:, None])
        return value, gradient, information + np.eye(len(z))

    def mode(self) -> tuple[Floats, Floats, float]:
        """By Fisher scoring. Also the covariance and log evidence of the Laplace approximation."""
        theta, (value, gradient, information), damping = self.centre, self.at(self.centre), 1.0
        for _ in range(_STEPS):
            step = damping * np.linalg.solve(information, gradient)
            if step @ gradient < 1e-3:
                break
            if (tried := self.at(theta + step))[0] > value:
                theta, (value, gradient, information), damping = theta + step, tried, 1.0
            else:
                damping /= 2
        return theta, np.linalg.inv(information), value - np.linalg.slogdet(information)[1] / 2


class PropensityFit(NamedTuple):
    mechanism: Mechanism
    error: float  # the standard error that it adds to the logarithm of the number of positives


def fit_propensity(
    columns: list[NamedColumn],
    numbers: Floats,
    codes: Ints,
    log_odds: Floats,
    labels: PULabels,
    sampling: Sampling,
    elapsed: Effect | None,
    rng: np.random.Generator,
) -> PropensityFit:
    """`numbers` and `codes` are the table's, and `log_odds` is u.

    `elapsed` is the part of the propensity that is known already, from the delays of the labels.
    """
    rows, own = labels.thinned(MAX_LABELED, MAX_UNLABELED, rng)
    table = numbers[rows], codes[rows]
    weights = own.weights * own.effective(own.known) / own.total(own.known)
    positives = weights * np.where(own.known, 1, expit(log_odds[rows]))

    so_far = np.ones(len(rows)) if elapsed is None else elapsed(elapsed.column.cells(*table))
    frequency = min(weights @ own.known / (positives @ so_far), 0.9)

    def bases_with(bend: float) -> list[Basis]:
        return [Basis.fit(column, column.cells(*table), positives, bend) for column in columns]

    of_class = [
        replace(basis, functions=_DATE_ON_CLASS * basis.functions)
        if basis.column.kind == "time"
        else basis
        for basis in bases_with(_CLASS_BEND)
    ]
    for_class = np.column_stack([_SLOPE * log_odds[rows], design_of(of_class, *table)])
    k = for_class.shape[1] - 1
    centre = np.zeros(2 * k + 1)
    centre[[0, k]] = logit(frequency) / _INTERCEPT, 1 / _SLOPE
    fits = []
    for bases in map(bases_with, BENDS):
        design = design_of(bases, *table)
        fits.append(
            (
                *_Posterior(design, for_class, centre, so_far, own.known, weights).mode(),
                bases,
                design,
            )
        )
    theta, covariance, _, bases, design = max(fits, key=lambda fit: fit[2])

    # The count is anchored where the labels are, and carried from there by the inverse propensity.
    draws = rng.multivariate_normal(theta[:k], covariance[:k, :k], _DRAWS, method="cholesky")
    e = expit(draws @ design[own.known].T)
    e = np.maximum(e, _FLOOR / np.mean(1 / e, axis=1, keepdims=True))
    error = float(np.log(e.mean(axis=1) * np.mean(1 / e, axis=1)).std())
    model = propensity_model(bases, theta[:k], elapsed)
    return PropensityFit(with_floor(model, numbers, codes, labels, sampling), error)
