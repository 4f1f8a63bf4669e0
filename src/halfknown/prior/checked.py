"""Bringing the hidden share up to date with rows that were checked.

However those rows were picked by their scores, their answers show what a score really means.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_expit, logit

from halfknown.prior.assessment import Assessment
from halfknown.prior.curve import Curve
from halfknown.prior.posterior import Posterior
from halfknown.problem.arrays import Floats
from halfknown.problem.evidence import Evidence

_SURPRISE, _DOUBT = 2.0, 1.0  # standard deviations
_MATTERS = 0.1  # of the positives expected
_SLOPE_SPREAD = 0.7  # in logarithms


@dataclass(frozen=True)
class Answers:
    """The checked rows are unlabeled in `before`, and shares are still of those rows."""

    scores: Floats
    before: Evidence
    after: Evidence

    def update(self, assessment: Assessment, *, estimated: bool) -> tuple[Assessment, int]:
        """Also 1 or -1 if the answers overruled an estimate as too low or too high, or else 0.

        An estimate takes the answers in place of what it expected of those rows. A given share
        stays, and the other rows hold what is left of it.
        """
        slope, left = assessment.curve.slope, self.after.unlabeled
        # The bound takes the known positives for a random pick, which the answers can disprove.
        if self._excess(assessment.upper_bound, slope) > _DOUBT:
            assessment = replace(assessment, upper_bound=1.0)
        if not estimated:
            share = self.after.share_left(assessment.share, self.before)
            curve = Curve.with_mean(share, slope, self.scores[left], self.after.weights[left])
            return replace(assessment, curve=curve), 0
        share, (low, high) = assessment.share, assessment.interval
        verdict = int(self._excess(high, slope) > _SURPRISE) - (
            self._excess(low, slope) < -_SURPRISE
        )
        bound = assessment.upper_bound
        if verdict:
            belief = self._posterior(slope)
            low, share, high = belief.quantiles([0.05, 0.5, 0.95]).tolist()
            slope, bound = belief.slope(share), 1.0 if verdict > 0 else max(bound, high)
        curve = self._curve(share, slope)
        share, low, high, bound = (self._known(s, slope) for s in (share, low, high, bound))
        changes = {"share": share, "interval": (low, high), "upper_bound": bound, "curve": curve}
        return replace(assessment, **changes), int(verdict)  # type: ignore[arg-type]

    def _curve(self, share: float, slope: float) -> Curve:
        rows = np.flatnonzero(self.before.unlabeled)
        share = float(np.clip(share, 1e-9, 1 - 1e-9))
        return Curve.with_mean(share, slope, self.scores[rows], self.before.weights[rows])

    def _known(self, share: float, slope: float) -> float:
        """The share, with each answer in place of its row's probability."""
        proba = expit(self._curve(share, slope).log_odds(self.scores))
        proba = np.where(self.after.unlabeled, proba, self.after.known)
        return float(np.average(proba, weights=self.before.weights * self.before.unlabeled))

    def _excess(self, share: float, slope: float) -> float:
        """By how many standard deviations more answers are yes than this share explains."""
        checked = self.before.unlabeled & ~self.after.unlabeled
        proba = expit(self._curve(share, slope).log_odds(self.scores[checked]))
        gap = self.after.known[checked].sum() - proba.sum()
        return float(gap / np.sqrt(proba @ (1 - proba) + 1)) * (abs(gap) > _MATTERS * proba.sum())

    def _posterior(self, slope: float) -> Posterior:
        """From the answers alone, with a slope that is roughly the estimate's."""
        checked = self.before.unlabeled & ~self.after.unlabeled
        z, signs = self.scores[checked], np.where(self.after.known[checked], 1, -1)
        rows, steps = self.before.unlabeled, (np.arange(1000) + 0.5) / 1000
        everyone = np.quantile(
            self.scores[rows], steps, weights=self.before.weights[rows], method="inverted_cdf"
        )
        log_odds, spreads = np.linspace(logit(0.5 / rows.sum()), 4, 120), np.linspace(-3, 3, 19)
        slopes = slope * np.exp(_SLOPE_SPREAD * spreads)

        def likelihood(slope: float) -> Floats:
            tried = np.linspace(-slope * everyone[-1] - 20, -slope * everyone[0] + 6, 300)
            means = expit(slope * everyone + tried[:, None]).mean(axis=1)
            intercepts = np.interp(log_odds, logit(means), tried)
            return log_expit(signs * (slope * z + intercepts[:, None])).sum(axis=1)

        prior = (log_expit(log_odds) + log_expit(-log_odds) - spreads[:, None] ** 2) / 2
        return Posterior(log_odds, slopes, np.array(list(map(likelihood, slopes))) + prior)
