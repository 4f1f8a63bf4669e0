"""The convex PU objective, equation 7 of Sansone (2017), and its dual.

Each row has two weights. Its *cost* is its share of the population. Its *reward* is the prior over
the number of known positives if it is one, and otherwise zero.

    primal   sum(cost * l(-f)) - sum(reward * f) + alpha * |w|^2
    dual     sum(min(s, cost - s)) - alpha * |w|^2

Here l is the double hinge, f(x) = w . phi(x) + bias, and w = sum((reward - s) * phi) / 2 alpha.
Each row's dual variable s, in `duals`, lies between 0 and its cost. Since the bias is not
penalised, the dual variables sum to the rewards.

References
----------
du Plessis, Niu and Sugiyama (2015), "Convex formulation for learning from positive and unlabeled
data", ICML.

Sansone, De Natale and Zhou (2016), "Efficient training for positive unlabeled learning",
arXiv:1608.06807.

Sansone (2017), "Learning neural networks with few labels", course notes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from halfknown.core.arrays import Floats, Mask
from halfknown.core.labels import PULabels
from halfknown.core.sampling import PopulationCounts
from halfknown.risk.losses import double_hinge
from halfknown.risk.pu import supervised_share


@dataclass(frozen=True)
class Objective:
    costs: Floats
    rewards: Floats
    alpha: float

    @classmethod
    def from_labels(
        cls, labels: PULabels, population: PopulationCounts, prior: float, alpha: float
    ) -> Self:
        """Each kind of row weighs what `population` says, so these rows may be a sample."""
        known, negative = _mean_over(labels.known), _mean_over(labels.negative)
        costs = population.known * known + population.negative * negative
        costs = costs + population.unlabeled * _mean_over(labels.unlabeled)
        costs = costs / costs.sum()
        # As l(f) = l(-f) - f, the supervised risk has the same rewards, and differs in its costs.
        supervised = prior * known + (1 - prior) * negative
        return cls(costs + supervised_share(labels) * (supervised - costs), prior * known, alpha)

    def weights(self, duals: Floats) -> Floats:
        """Each row's coefficient in w, shape (n_rows,)."""
        return (self.rewards - duals) / (2 * self.alpha)

    def best_bias(self, scores: Floats) -> float:
        """The optimal bias for these scores. The primal's slope rises by cost / 2 at each kink."""
        kinks = np.concatenate([-1 - scores, 1 - scores])
        order = np.argsort(kinks)
        slopes = np.tile(self.costs / 2, 2)[order].cumsum() - self.rewards.sum()
        # Where the minimum is a flat stretch, this takes its middle.
        ends = np.searchsorted(slopes, [-1e-13, 1e-13]).clip(max=len(kinks) - 1)
        return float(kinks[order[ends]].mean())

    def bounds(self, duals: Floats, scores: Floats, bias: float) -> tuple[float, float]:
        """The dual and the primal value, between which the optimum lies."""
        penalty = self.alpha * self.weights(duals) @ scores
        f = scores + bias
        dual = np.minimum(duals, self.costs - duals).sum() - penalty
        return float(dual), float(self.costs @ double_hinge(-f)[0] - self.rewards @ f + penalty)

    @property
    def constant_model_value(self) -> float:
        """The primal value of the best f that ignores x, which is 1 or -1."""
        prior = float(self.rewards.sum())
        return min(prior, 1 - prior)

    def initial_duals(self, similarity: Floats) -> Floats:
        """A feasible start, with all weight on the rows that are most like the positives."""
        order = np.argsort(-similarity, kind="stable")
        total = self.rewards.sum()
        room = self.costs[order] * (0.5 if total < 0.5 else 1.0)
        duals = np.empty(len(order))
        duals[order] = np.clip(total - (room.cumsum() - room), 0, room)
        return duals


def _mean_over(rows: Mask) -> Floats:
    return rows / max(rows.sum(), 1)
