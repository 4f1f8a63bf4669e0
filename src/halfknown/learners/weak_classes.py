"""Telling the user when the classes, or their shares, cannot be trusted."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import Issue

_ENOUGH_TESTED = 15
MAX_ERROR = 0.25
_VANISHED = 0.05  # of an even share


def weak_classes(
    predicted: Ints, codes: Ints, n_labels: Floats, shares: Floats | None
) -> Iterator[Issue]:
    """From the predictions for held-out labels. `shares` are the estimated ones, if any are."""
    hits = int(np.sum(predicted == codes))
    error = 1 - hits / len(codes) if len(codes) >= _ENOUGH_TESTED else 0.0
    if error and bdtrc(hits - 1, len(codes), 1 / len(n_labels)) > 0.01:
        yield Issue(
            "no_signal",
            "Found nothing that tells the classes apart beyond chance, so the predictions may be "
            "noise; add columns that bear on the class, or more labels.",
        )
    elif shares is not None and error > MAX_ERROR:
        yield Issue(
            "class_priors_rough",
            f"{error:.0%} of the labelled rows got the wrong class when their labels were hidden "
            "from the model. So the classes' estimated shares are rough, and probably more equal "
            "than the true ones; give priors, the classes' shares, if you know them.",
        )
    elif shares is not None and ((n_labels == 1) & (shares < _VANISHED / len(shares))).any():
        yield Issue(
            "class_vanished",
            "A class with a single label was predicted for hardly any row. It may be rare, or one "
            "label may be too few to learn it from; label a second row of it, or give priors.",
        )
