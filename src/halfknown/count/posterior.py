"""The posterior over curves, and what is read from it: the count, its interval, and the chances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit, ndtri

from halfknown.core.arrays import Floats
from halfknown.core.calibration import Curve, CurveDraws
from halfknown.count import terms
from halfknown.count.curves import N_PARAMETERS, Bins, Curves
from halfknown.count.prior import log_prior
from halfknown.count.sampler import N_POINTS, importance_sample

MODEL_ERROR = 0.08  # in the logarithm of the count: no real curve is exactly of the family
_DRAWS = 200
_NEAR = 0.15  # the standard deviation, in quantiles of the count, of the curves that are averaged
_LEAST_SLOPE = 0.01  # keeps the order of the scores where the chance has levelled off
# For each point, a normal deviate and a uniform one.
_RANKS = (
    np.random.default_rng(0).permuted(np.tile(np.arange(N_POINTS), (2, 1)), axis=1) + 0.5
) / N_POINTS
_NOISE, _LOTS = ndtri(_RANKS[0]), _RANKS[1]


@dataclass(frozen=True)
class Posterior:
    curves: Curves
    weights: Floats  # (n_curves,), which sum to 1

    @classmethod
    def given(cls, bins: Bins, prior: Mapping[str, float], more: Sequence[terms.Term] = ()) -> Self:
        """The labels, the answers, and any `more` terms. `prior` has the traits' weights."""
        tilted = "tilt" in prior

        def log_density(parameters: Floats) -> Floats:
            curves = Curves(bins, parameters, tilted)
            return log_prior(curves, prior) + sum(term(curves) for term in (terms.answers, *more))

        parameters, weights = importance_sample(log_density, N_PARAMETERS)
        return cls(Curves(bins, parameters, tilted), weights)

    @property
    def fit_to_answers(self) -> float:
        return float(self.weights @ terms.answers(self.curves))

    @cached_property
    def _left(self) -> Floats:
        return self.curves.summed(self.curves.bins.unchecked) + 1e-30

    def left(self, error: float = 0.0, unseen: float = 0.0, chance_unseen: float = 0.0) -> Floats:
        """The positives among the unchecked rows: the median, and the ends of a 90% interval.

        Beside the doubt about the curve, the interval has the luck of which rows are positive and
        of which were sampled, and a further `error` in logarithms. With `chance_unseen`, the table
        holds `unseen` times as many positives again where no label could show them.
        """
        bins, r = self.curves.bins, self.curves.chances
        if not (n_rows := bins.unchecked.sum()):
            return np.zeros(3)
        row = min(bins.squares.sum() / n_rows, 1)  # the weight of one
        luck = row * (r * (1 - r)) @ bins.unchecked + r**2 @ (
            bins.squares - row * bins.unchecked
        ).clip(0)
        of_luck = np.log1p(luck / self._left**2)
        draws = self._left * np.exp(
            np.sqrt(MODEL_ERROR**2 + error**2 + of_luck) * _NOISE - of_luck / 2
        )
        draws += (chance_unseen > _LOTS) * unseen * (bins.n_known + self.curves.hidden)
        [estimate] = self._quantiles(self._left, [0.5])
        low, high = self._quantiles(draws, [0.05, 0.95])
        low, high = row * np.floor(low / row), row * np.round(high / row)
        return np.array([estimate, min(low, estimate), max(high, estimate)]).clip(0, n_rows)

    def _quantiles(self, values: Floats, levels: list[float]) -> Floats:
        order = np.argsort(values)
        weights = self.weights[order]
        return np.interp(levels, weights.cumsum() - weights / 2, values[order])

    @cached_property
    def _by_count(self) -> tuple[Floats, Floats]:
        """The curves' chances and weights, in the rising order of their counts."""
        order = np.argsort(self._left)
        return self.curves.chances[order], self.weights[order]

    @cached_property
    def curve(self) -> Curve:
        """The mean of the curves whose count is near the median, so that the two agree."""
        chances, weights = self._by_count
        near = weights * np.exp(-(((weights.cumsum() - weights / 2 - 0.5) / _NEAR) ** 2) / 2)
        mean = np.average(chances, axis=0, weights=near).clip(1e-15, 1 - 1e-6)
        scores = self.curves.bins.histogram.scores
        if len(scores) == 1:
            return Curve.straight(0.0, logit(mean[0]))
        return Curve(scores, np.maximum.accumulate(logit(mean)) + _LEAST_SLOPE * scores)

    def draws(self, curve: Curve) -> CurveDraws | None:
        """`curve` is this posterior's, shifted. None if all rows score alike."""
        chances, weights = self._by_count
        rows = weights.cumsum().searchsorted((np.arange(_DRAWS) + 0.5) / _DRAWS)
        return CurveDraws(curve.heights, chances[rows]) if chances.shape[1] > 1 else None
