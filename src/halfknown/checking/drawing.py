"""Drawing the rows whose answers narrow the count most.

References
----------
Zrnic and Candès (2024), "Active statistical inference", ICML.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from halfknown.checking.checks import Check
from halfknown.checking.pool import Pool
from halfknown.core.arrays import Floats
from halfknown.core.calibration import Z_90
from halfknown.count.posterior import MODEL_ERROR
from halfknown.judging.estimate import Estimate

_UNIFORM = 0.2  # of the draws, for positives where the model expects none
_CAUTION = 0.8  # flattens the curve, which is only the likeliest of many
_SIZES = (50, 100, 200)  # of a sample to suggest
_INEFFICIENCY = 2.0  # of the draws, against those that knew the true curve


def draw(log_odds: Floats, checks: Sequence[Check], pool: Pool, n: int) -> list[Check]:
    """One row from each of n stretches of the scores that hold equal chances, shuffled."""
    rows, rng = pool.open_rows(checks), pool.rng(checks)
    rows = rows[np.argsort(log_odds[rows], kind="stable")]
    proba, weights = expit(_CAUTION * log_odds[rows]), pool.labels.weights[rows]
    spread = weights * np.sqrt(proba * (1 - proba) + 1e-12)
    wanted = (1 - _UNIFORM) * spread / spread.sum() + _UNIFORM * weights / weights.sum()
    n = min(n, len(rows))
    included = _inclusion(wanted, n)
    places = included.cumsum().searchsorted(np.arange(n) + rng.uniform(1e-6, 1 - 1e-6))
    return [
        Check(int(rows[j]), "chance", float(included[j] / n / weights[j]))
        for j in rng.permutation(places)
    ]


def narrowed(count: Estimate, proba: Floats, weights: Floats) -> tuple[int, int, int]:
    """How many drawn rows would halve the width of this interval, and about what it then is.

    `proba` and `weights` are those of the unchecked rows. In logarithms, the precision of such a
    sample adds to that of the interval. The answers will move its centre too.
    """
    estimate, low, high = np.log1p(count)
    spread = weights @ np.sqrt(proba * (1 - proba)) / (1 + count.estimate)
    for n_checks in np.minimum(_SIZES, len(proba)):
        unchecked = 1 - n_checks / weights.sum()
        variance = unchecked * (_INEFFICIENCY * spread**2 / n_checks + MODEL_ERROR**2)
        factor = np.sqrt(variance / (variance + ((high - low) / (2 * Z_90)) ** 2 + 1e-12))
        if factor <= 0.5:
            break
    reach = factor * (high - low) / 2
    ends = np.expm1([max(estimate - reach, low), min(estimate + reach, high)])
    return int(n_checks), math.floor(ends[0]), math.ceil(ends[1])


def _inclusion(wanted: Floats, n: int) -> Floats:
    """Each row's chance of being among n, as nearly in proportion to `wanted` as 1 allows."""
    included = n * wanted
    while (included > 1).any():
        sure = included >= 1
        included = np.where(sure, 1, wanted * (n - sure.sum()) / (wanted[~sure].sum() or 1))
    return included
