"""A threshold that keeps a chosen share of the positives, whatever their scores are like.

Held-out known positives score as any other positive does. So the share of all positives that
reach the k-th lowest of n known ones follows Beta(n - k + 1, k), which is Wilks' tolerance limit.
It needs no prior. Weighted known positives count for their effective number, which is not exact.

References
----------
Wilks (1941), "Determination of sample sizes for setting tolerance limits", Annals of Mathematical
Statistics 12.
"""

import math

import numpy as np
from scipy.stats import binom, hypergeom

from halfknown.core.arrays import Floats
from halfknown.core.errors import InputError, warn
from halfknown.core.labels import PULabels

CONFIDENCE = 0.9


def recall_threshold(scores: Floats, labels: PULabels, recall: float, n_hidden: int) -> float:
    """The highest threshold that keeps this recall, with 90% confidence.

    That holds for new rows, and for a list with `n_hidden` positives, whose own sampling error
    counts too.
    """
    rows = np.flatnonzero(labels.known & (labels.weights > 0))
    rows = rows[np.argsort(scores[rows])]
    ranks = np.zeros(len(scores))
    ranks[rows] = np.searchsorted(scores[rows], scores[rows])
    n = math.floor(labels.effective(labels.known, ranks) + 1e-6)
    uneven = bool(n < len(rows) and np.ptp(labels.weights[rows]))
    check_enough(
        n, recall, f"the {len(rows):,} here, with their uneven weights, count for" * uneven
    )
    k = np.arange(1, max((binom.sf(np.arange(n), n, 1 - recall) >= CONFIDENCE).sum(), 1) + 1)
    # At most m hidden positives are lost if k of the lowest k + m of all positives are known.
    m = n_hidden - math.ceil(recall * n_hidden - 1e-9)
    in_list = hypergeom.sf(k - 1, n + n_hidden, n, k + m)
    if in_list[0] < CONFIDENCE:
        warn(
            "recall_left_to_luck",
            f"The list holds only about {n_hidden:,} positives, so luck counts, and the chance of "
            f"a recall of {recall:g} in it is {in_list[0]:.0%}; ask for a lower recall. On many "
            f"new rows the chance is still {CONFIDENCE:.0%}.",
        )
    lost = (max((in_list >= CONFIDENCE).sum(), 1) - 1) / n  # of the known positives' weight
    below = labels.weights[rows].cumsum() / labels.total(labels.known)
    return float(scores[rows[np.searchsorted(below, lost + 1e-9)]])


def check_enough(n: int, recall: float, counted: str = "") -> None:
    """Refuse a recall that `n` known positives are too few to guarantee. 0.95 takes 45."""
    needed = math.ceil(math.log(1 - CONFIDENCE) / math.log(recall))
    if n >= needed:
        return
    most = math.floor(100 * (1 - CONFIDENCE) ** (1 / max(n, 1))) / 100
    raise InputError(
        f"Guaranteeing a recall of {recall:g} takes {needed:,} independent known positives that "
        f"the model has not trained on, and {counted or 'there are'} {n:,}; find more, or ask for "
        f"a recall of at most {most:g}."
    )
