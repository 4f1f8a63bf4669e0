"""TEDn's risk, which its authors call CVIR: the conditional value ignoring risk.

The share `prior` of the population that scores highest is dropped, and the rest taken as negative:

    prior * mean_P l(g) + (1 - prior) * mean_rest l(-g)

References
----------
Garg, Wu, Smola, Balakrishnan and Lipton (2021), "Mixture proportion estimation and PU learning: a
modern approach", NeurIPS.
"""

from dataclasses import dataclass

from halfknown.core.arrays import Array, array_namespace
from halfknown.risk.losses import Loss
from halfknown.risk.terms import OfScores, Risk, RiskValue, Roles, Sums, local_sums, per_unit, total

_HALVINGS = 20


@dataclass(frozen=True)
class TrimmedRisk(Risk):
    loss: Loss
    drops: bool = True  # if not, it is P against U with equal weights, as TEDn starts

    def over(self, roles: Roles, priors: Array, sums: Sums = local_sums) -> OfScores:
        n_positive, n_population = sums(roles.positive, roles.population)
        priors = priors if self.drops else 0 * priors + 0.5
        a_weights = roles.positive * (priors * per_unit(n_positive))
        population = roles.population * per_unit(n_population)

        def at(scores: Array) -> RiskValue:
            kept = _lowest(scores, population, 1 - priors, sums) if self.drops else population / 2
            as_positive, positive_slope = self.loss(scores)
            as_negative, negative_slope = self.loss(-scores)
            a, b = sums(a_weights * as_positive, kept * as_negative)
            return RiskValue(total(a + b), a_weights * positive_slope - kept * negative_slope, a, b)

        return at


def _lowest(scores: Array, weights: Array, share: Array, sums: Sums) -> Array:
    """The weights of the lowest scores, which add up to `share`. Rows at the cut count in part.

    The cut is found by halving, since the rows may lie in several processes.
    """
    xp = array_namespace(scores)
    places = scores / (1 + xp.abs(scores))
    low, high = 0 * share - 1, 0 * share + 1

    def up_to(end: Array) -> Array:
        return xp.where(places <= end, weights, 0 * weights)

    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        enough = sums(up_to(middle))[0] >= share
        low, high = xp.where(enough, low, middle), xp.where(enough, middle, high)
    below, at_cut = up_to(low), up_to(high) - up_to(low)
    n_below, n_at_cut = sums(below, at_cut)
    return below + at_cut * ((share - n_below) * per_unit(n_at_cut))
