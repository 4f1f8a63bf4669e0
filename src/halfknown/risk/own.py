"""A risk that a user has written as a function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfknown.core.arrays import Array
from halfknown.core.errors import InputError
from halfknown.risk.terms import OfScores, Risk, RiskValue, Roles, Sums, local_sums, per_unit


@dataclass(frozen=True)
class OwnRisk(Risk):
    """For one class, on NumPy arrays. It reports all of its value as A."""

    function: Callable[..., Any]  # as `NeuralPUClassifier` documents it

    def over(self, roles: Roles, priors: Array, sums: Sums = local_sums) -> OfScores:
        sets = roles.positive, roles.population
        weights = [(each * per_unit(n))[:, 0] for each, n in zip(sets, sums(*sets), strict=True)]

        def at(scores: Array) -> RiskValue:
            given = (each.copy() for each in (scores[:, 0], *weights))
            found = self.function(*given, float(priors[0]))
            shapes = [*map(np.shape, found)] if isinstance(found, tuple | list) else None
            if shapes != [(), (len(scores),)]:
                raise InputError(
                    "The function given as method must return the risk, which is one number, and "
                    "its gradient, which has a number for each score."
                )
            value, gradient = np.array([found[0]]), np.array(found[1], dtype=scores.dtype)
            return RiskValue(value[0], gradient[:, None], value, 0 * value)

        return at
