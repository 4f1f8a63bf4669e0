"""VPU, which needs no prior.

With p the sigmoid of a row's score, it minimises log mean_population p - mean_P log p. That is
least for any multiple of the true probability, so p is afterwards divided by its greatest value.

References
----------
Chen, Liu, Wang, Zhao and Wu (2020), "A variational approach for learning from positive and
unlabeled data", NeurIPS.
"""

from dataclasses import dataclass

import numpy as np

from halfknown.core.arrays import Array, Floats, array_namespace
from halfknown.risk.losses import logistic
from halfknown.risk.terms import OfScores, Risk, RiskValue, Roles, Sums, local_sums, per_unit, total

MIXUP_WEIGHT, MIXUP_SHAPE = 0.03, 0.3  # a positive's share of a mixed row is Beta(0.3, 0.3)
_TINY = 1e-30
_MOST = 1 - 1e-6  # of a probability


@dataclass(frozen=True)
class VariationalRisk(Risk):
    """It has no parts A and B, and reports all of its value as A."""

    def over(self, roles: Roles, priors: Array, sums: Sums = local_sums) -> OfScores:
        n_positive, n_population = sums(roles.positive, roles.population)
        positive = roles.positive * per_unit(n_positive)
        population = roles.population * per_unit(n_population)

        def at(scores: Array) -> RiskValue:
            xp = array_namespace(scores)
            loss, slope = logistic(scores)  # -log p
            shares = population * xp.exp(-loss)
            mean, fit = sums(shares, positive * loss)
            # Without a positive, nothing would stop p from falling for ever.
            both = xp.astype((n_positive > 0) & (n_population > 0), scores.dtype)
            value = both * (xp.log(mean + _TINY) + fit)
            gradient = both * (positive - shares / (mean + _TINY)) * slope
            return RiskValue(total(value), gradient, value, 0 * value)

        return at


def mixup_term(unlabeled: Array, mixed: Array, shares: Array) -> tuple[Array, Array, Array]:
    """The mean of (log target - log p)^2 over mixed rows, and its gradients by the two scores.

    A mixed row is `shares` of a positive, and the rest of an unlabeled row. Its target is the same
    mix of 1 and that row's p.
    """
    xp = array_namespace(mixed)
    (own_loss, own_slope), (loss, slope) = logistic(unlabeled), logistic(mixed)
    rest = (1 - shares) * xp.exp(-own_loss)
    target = shares + rest + _TINY
    error = xp.log(target) + loss
    each = 2 * error / mixed.shape[0]
    return xp.mean(error**2), -each * rest / target * own_slope, each * slope


def normalised(scores: Floats, top: float) -> Floats:
    """The log-odds of p over its value at the score `top`. They go on rising beyond that."""
    log_ratio = np.logaddexp(0, -top) - np.logaddexp(0, -scores)
    capped = np.minimum(log_ratio, np.log(_MOST))
    return capped - np.log(-np.expm1(capped)) + np.maximum(scores - top, 0)
