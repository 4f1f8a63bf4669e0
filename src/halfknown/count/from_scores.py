"""Estimators of the mixture proportion that read each row's score: DEDPUL, or a user's own."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.errors import InputError
from halfknown.core.labels import PULabels
from halfknown.core.subsample import equally_weighted
from halfknown.count.classic import with_interval

ShareEstimator = Callable[[Floats, Floats], float]
"""From the known positives' scores and the unlabeled rows', to the positives' share of those."""
_RESAMPLES = 100


def bootstrapped_rows(
    estimator: ShareEstimator, scores: Floats, labels: PULabels, rng: np.random.Generator
) -> tuple[float, tuple[float, float]]:
    """The estimate and a 90% interval, which covers chance but not the method's bias."""
    # An estimator takes no weights, so rows are thinned until they need none. In the order of
    # their scores, that keeps the weighted distribution.
    order = np.argsort(scores)
    scores, labels = scores[order], labels[order]
    sets = labels.known, labels.unlabeled
    whole = [rng.permutation(scores[equally_weighted(labels.weights, rows)]) for rows in sets]
    sizes = [max(round(labels.effective(rows, scores)), 1) for rows in sets]
    chances = [labels.weights * rows / labels.total(rows) for rows in sets]

    def resampled() -> list[Floats]:
        return [rng.choice(scores, n, p=p) for n, p in zip(sizes, chances, strict=True)]

    estimate = _checked(estimator(*whole))
    return with_interval(estimate, [_checked(estimator(*resampled())) for _ in range(_RESAMPLES)])


def _checked(share: object) -> float:
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
        raise InputError(
            f"The estimator of the prior returned {share!r}; have it return one number from 0 to "
            "1, the positives' share of the unlabeled rows, and clip it if it can stray outside."
        )
    return float(share)
