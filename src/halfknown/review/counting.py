"""Drawing the rows that narrow the count most, and the count that their answers give.

The answers correct the first fit's curve from score to chance, as in `prior/checked.py`. What that
curve still gets wrong shows in the drawn rows' residuals, each divided by its chance of a draw.

References
----------
Zrnic and Candès (2024), "Active statistical inference", ICML.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from halfknown._runtime.arrays import Floats
from halfknown.evaluation.estimate import Estimate
from halfknown.prior.checked import Answers
from halfknown.pu.calibration import SigmoidCalibrator
from halfknown.pu.mechanism import Mechanism
from halfknown.review.checks import Check, Checks, labels_with
from halfknown.review.pool import Pool

_UNIFORM = 0.2  # of the draws, for positives where the model expects none
_CAUTION = 0.8  # flattens the curve for drawing, as a biased model is too sure
_HALF_TRUST = 100  # with so many drawn rows, half of the residuals' correction is made


class Count(NamedTuple):
    log_odds: Floats  # of each row being positive, were it unchecked
    remaining: Estimate

    @classmethod
    def given(cls, checks: Checks, pool: Pool) -> Self:
        scores, mixture = pool.first_fit.scores.log_odds, pool.first_fit.mixture
        before, after = pool.labels, labels_with(checks, pool.labels)
        if (before.codes == after.codes).all():
            return cls(scores, pool.first_count)
        assert mixture is not None
        mixture = replace(mixture, calibrator=SigmoidCalibrator(1.0, 0.0))
        mixture, _ = Answers(scores, before, after).update(mixture, Mechanism(), estimated=True)
        n_unchecked, log_odds = pool.n_unchecked(checks), mixture.calibrator.log_odds(scores)
        left = n_unchecked * np.array([after.share_left(s, before) for s in mixture.shares[:3]])
        shift = max(_correction(checks, expit(log_odds)), -left[0] / 2)
        # A rare surprise that raises the count is no reason to raise its lower end as much.
        left += shift * np.array([1, left[1] / left[0], 1])
        return cls(log_odds, Estimate(*left.clip(0, n_unchecked).tolist()))

    def draw(self, checks: Checks, pool: Pool, n: int) -> list[Check]:
        """One row from each of n stretches of the scores that hold equal chances, shuffled."""
        rows, rng = pool.open_rows(checks), pool.rng(checks)
        rows = rows[np.argsort(self.log_odds[rows], kind="stable")]
        proba, weights = expit(_CAUTION * self.log_odds[rows]), pool.labels.weights[rows]
        spread = weights * np.sqrt(proba * (1 - proba) + 1e-12)
        wanted = (1 - _UNIFORM) * spread / spread.sum() + _UNIFORM * weights / weights.sum()
        included = _inclusion(wanted, n := min(n, len(rows)))
        places = included.cumsum().searchsorted(np.arange(n) + rng.uniform(1e-6, 1 - 1e-6))
        return [
            Check(int(rows[j]), "chance", float(included[j] / n / weights[j]))
            for j in rng.permutation(places)
        ]


def _inclusion(wanted: Floats, n: int) -> Floats:
    """Each row's chance of being among n, as nearly in proportion to `wanted` as 1 allows."""
    included = n * wanted
    while (included > 1).any():
        sure = included >= 1
        included = np.where(sure, 1, wanted * (n - sure.sum()) / (wanted[~sure].sum() or 1))
    return included


def _correction(checks: Checks, proba: Floats) -> float:
    """By how many positives the curve falls short in the unchecked rows, shrunk towards none."""
    settled = [check for check in checks if check.positive is not None]
    residuals = np.array([check.positive - proba[check.row] for check in settled])
    chances = np.array([check.chance or np.nan for check in settled])
    # A draw speaks for all rows that were unchecked then, of which these are checked by now.
    estimates = residuals / chances - residuals[::-1].cumsum()[::-1]
    return float(np.nansum(estimates) / (np.isfinite(chances).sum() + _HALF_TRUST))
