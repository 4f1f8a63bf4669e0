"""Margin losses. Each maps margins z to l(z) and dl/dz, of z's shape, type and device.

A positive row with score g costs l(g), and a negative one l(-g). Nothing here exponentiates a
positive number, so no finite margin overflows.

References
----------
du Plessis, Niu and Sugiyama (2015), "Convex formulation for learning from positive and unlabeled
data", ICML.

Sansone (2017), "Learning neural networks with few labels", course notes.
"""

from collections.abc import Callable

from halfknown.core.arrays import Array, array_namespace

Loss = Callable[[Array], tuple[Array, Array]]


def logistic(z: Array) -> tuple[Array, Array]:
    """l(z) = ln(1 + exp(-z))."""
    xp = array_namespace(z)
    turned, zeros = -z, xp.zeros_like(z)  # `where` would take twice as long
    small, below = xp.exp(xp.minimum(z, turned)), xp.exp(xp.minimum(turned, zeros))
    return xp.maximum(turned, zeros) + xp.log1p(small), below / (-1 - small)


def sigmoid(z: Array) -> tuple[Array, Array]:
    """l(z) = 1 / (1 + exp(z))."""
    xp = array_namespace(z)
    small = xp.exp(-xp.abs(z))
    large = 1 / (1 + small)
    return xp.where(z < 0, large, small * large), -small * large * large


def double_hinge(z: Array) -> tuple[Array, Array]:
    """l(z) = max(-z, 0, (1 - z) / 2), equation 6 of Sansone (2017).

    At both kinks the slope is the middle piece's, -1/2. That keeps l'(z) + l'(-z) = -1
    everywhere, so the positives' part of the PU risk is exactly linear.
    """
    xp = array_namespace(z)
    left, right = z < -1, z > 1
    value = xp.where(left, -z, xp.where(right, 0.0, (1 - z) / 2))
    return value, xp.where(left, -1.0, xp.where(right, 0.0, xp.full_like(z, -0.5)))


def squared(z: Array) -> tuple[Array, Array]:
    """l(z) = 1 / (1 + exp(z))^2: the squared error of the probability, or Brier score."""
    value, slope = sigmoid(z)
    return value * value, 2 * value * slope


TRAINING_LOSSES: dict[str, Loss] = {
    "logistic": logistic,
    "sigmoid": sigmoid,
    "double-hinge": double_hinge,
}
