"""How far a network's scores are to be shrunk, judged on rows that it has not seen.

Training on its own picks makes a network surer than it should be where the classes overlap.
"""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit

from halfknown.core.arrays import Floats
from halfknown.core.calibration import shift_to_mean
from halfknown.core.sampling import Problem

_LEAST = 0.02
_SPREAD = 1.0  # of the slope's logarithm, before any row is seen


def held_out_slope(scores: Floats, problem: Problem) -> float:
    """The factor, at most 1, under which the scores, shape (n_rows,), best explain the labels.

    A row's odds of being a known positive, and not unlabeled, go by its chance of being positive.
    """
    known, unlabeled = problem.codes == 0, ~problem.labeled
    if not (known.any() and unlabeled.any()):
        return 1.0
    weights = np.ones(len(scores)) if problem.weights is None else problem.weights
    share = min(float(problem.unlabeled_priors[0]), 1 - 1e-9)
    highest = math.log(weights[known].sum() / weights[unlabeled].sum() / share)

    def cost(log_slope: float) -> float:
        scaled = math.exp(log_slope) * scores
        log_odds = highest + log_expit(scaled + shift_to_mean(scaled, weights * unlabeled, share))
        fit = weights @ (known * log_expit(log_odds) + unlabeled * log_expit(-log_odds))
        return float((log_slope / _SPREAD) ** 2 / 2 - fit)

    best = minimize_scalar(cost, bounds=(math.log(_LEAST), 0), method="bounded")
    return math.exp(best.x) if best.fun < cost(0) else 1.0
