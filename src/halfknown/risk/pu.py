"""The risks, for one class or several: uPU, nnPU, aaPU, and those that use known negatives.

With P the known positives, g a row's score, l a margin loss and pi the prior, a PU risk has parts

    A = pi * mean_P l(g)
    B = mean_population l(-g) - pi * mean_P l(-g)

A is the cost of the positives. B is the cost of the negatives, estimated without seeing one: it
charges the whole population as negative, and takes back the positives' part of that.

References
----------
du Plessis, Niu and Sugiyama (2014), "Analysis of learning from positive and unlabeled data",
NeurIPS.

du Plessis, Niu and Sugiyama (2015), "Convex formulation for learning from positive and unlabeled
data", ICML.

Kiryo, Niu, du Plessis and Sugiyama (2017), "Positive-unlabeled learning with non-negative risk
estimator", NeurIPS.

Xu et al. (2019), "Revisiting sample selection approach to positive-unlabeled learning: turning
unlabeled data into positive rather than negative", arXiv:1901.10155.

Sansone (2017), "Learning neural networks with few labels", course notes.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from halfknown.core.arrays import Array, array_namespace
from halfknown.core.errors import check_choice
from halfknown.core.labels import PULabels
from halfknown.core.settings import check_amount
from halfknown.risk.losses import TRAINING_LOSSES, Loss
from halfknown.risk.terms import OfScores, Risk, RiskValue, Roles, Sums, local_sums, per_unit, total

UNBIASED_METHODS = ("aapu", "nnpu", "upu")  # which build on the unbiased risk, for any classes
PU_METHODS = (*UNBIASED_METHODS, "vpu", "tedn")


@dataclass(frozen=True)
class PURisk(Risk):
    """A + B, with or without a correction for B < 0, which no true risk can be.

    Attributes
    ----------
    correction
        "none" is uPU (du Plessis et al. 2015). With the double hinge that is equation 7 of
        Sansone (2017) for one column, and equation 8 for several.
        The other two report A + max(B, 0). "clamp" steps on that same value. "step-back" is
        nnPU (Kiryo et al. 2017): where B < -beta it steps on -gamma * B alone, to undo the
        overfitting, and elsewhere on A + B. Its gradient is then not that of its value.
    pooled
        aaPU's selected rows S enter A alone. As printed (Xu et al. 2019), the sum over P and S
        is divided by the size of P, so A grows with S. Pooled, it is divided by the size of both.
    """

    loss: Loss
    correction: Literal["none", "clamp", "step-back"] = "none"
    beta: float = 0.0
    gamma: float = 1.0
    pooled: bool = True

    def over(self, roles: Roles, priors: Array, sums: Sums = local_sums) -> OfScores:
        augmented = roles.positive + roles.selected
        n_positive, n_augmented, n_population = sums(roles.positive, augmented, roles.population)
        per_positive = priors * per_unit(n_positive)
        a_weights = augmented * (priors * per_unit(n_augmented) if self.pooled else per_positive)
        b_weights = roles.population * per_unit(n_population) - roles.positive * per_positive
        return partial(self._at, a_weights, b_weights, sums)

    def _at(self, a_weights: Array, b_weights: Array, sums: Sums, scores: Array) -> RiskValue:
        xp = array_namespace(scores)
        losses, slopes = self.loss(xp.stack([scores, -scores]))
        as_positive, as_negative = losses[0, ...], losses[1, ...]
        a, b = sums(a_weights * as_positive, b_weights * as_negative)
        a_gradient, b_gradient = a_weights * slopes[0, ...], -b_weights * slopes[1, ...]

        gradient = a_gradient + b_gradient
        if self.correction == "none":
            return RiskValue(total(a + b), gradient, a, b)
        if self.correction == "clamp":
            gradient = xp.where(b < 0, a_gradient, gradient)
        else:
            gradient = xp.where(b < -self.beta, -self.gamma * b_gradient, gradient)
        return RiskValue(total(a + xp.where(b < 0, 0.0, b)), gradient, a, b)


@dataclass(frozen=True)
class SupervisedRisk(Risk):
    """pi * mean_P l(g) + (1 - pi) * mean_N l(-g).

    Equation 1 of Sansone (2017) for one column, and equation 2 for several.
    """

    loss: Loss

    def over(self, roles: Roles, priors: Array, sums: Sums = local_sums) -> OfScores:
        n_positive, n_negative = sums(roles.positive, roles.negative)
        a_weights = roles.positive * (priors * per_unit(n_positive))
        b_weights = roles.negative * ((1 - priors) * per_unit(n_negative))

        return partial(PURisk(self.loss)._at, a_weights, b_weights, sums)  # the uncorrected A + B


@dataclass(frozen=True)
class WithNegatives(Risk):
    """A weighted mean of a PU risk and the supervised one, which estimates the same thing.

    References
    ----------
    Sakai, du Plessis, Niu and Sugiyama (2017), "Semi-supervised classification based on
    classification from positive and unlabeled data", ICML.
    """

    unlabeled: Risk
    loss: Loss
    share: float  # the supervised risk's

    def over(self, roles: Roles, priors: Array, sums: Sums = local_sums) -> OfScores:
        risks = [r.over(roles, priors, sums) for r in (self.unlabeled, SupervisedRisk(self.loss))]

        def at(scores: Array) -> RiskValue:
            both = zip(*(risk(scores) for risk in risks), strict=True)
            return RiskValue(*(pu + self.share * (pn - pu) for pu, pn in both))

        return at


def supervised_share(labels: PULabels) -> float:
    """The share for `WithNegatives`. The estimate of B from P and U is as precise as P is large."""
    n_negative = int(labels.negative.sum())
    return n_negative / (n_negative + int(labels.known.sum()))


def risk_named(
    method: str, loss: str, beta: float = 0.0, gamma: float = 1.0, variant: str = "pooled"
) -> Risk:
    """Check a user's settings, and build the risk that they stand for."""
    check_choice("method", method, (*UNBIASED_METHODS, "supervised"))
    check_choice("loss", loss, TRAINING_LOSSES)
    check_choice("variant", variant, ("pooled", "printed"))
    beta, gamma = check_amount("beta", beta), check_amount("gamma", gamma)
    margin_loss = TRAINING_LOSSES[loss]
    if method == "supervised":
        return SupervisedRisk(margin_loss)
    if method == "upu":
        return PURisk(margin_loss)
    if method == "aapu" and variant == "printed":
        return PURisk(margin_loss, "clamp", pooled=False)
    return PURisk(margin_loss, "step-back", beta, gamma)
