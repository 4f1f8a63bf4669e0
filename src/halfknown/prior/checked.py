"""Updating the mixture proportion and the calibration with rows that were checked.

If rows were picked only by their features and by earlier answers, their answers show without any
weights what a score really means. With z a row's score, an unlabeled row is positive with chance

    r(z) = ceiling * sigmoid(slope * z + intercept).

The prior is centred on the model's own curve, so the first few answers move it little. Its tails
are heavy, so that many answers overrule it when the known positives were biased. A ceiling below 1
says that even the best-scoring rows are not all positive.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, softmax
from scipy.stats import t as student

from halfknown._runtime.arrays import Floats, Mask
from halfknown.prior.settings import Z_90
from halfknown.pu.calibration import MixtureEstimate, SigmoidCalibrator, carried
from halfknown.pu.labels import PULabels
from halfknown.pu.mechanism import Mechanism

_CEILINGS = {1.0: 0.7, 0.9: 0.08, 0.75: 0.07, 0.55: 0.06, 0.35: 0.05, 0.15: 0.04}  # and their prior
_SLOPE_STEPS, _SLOPE_SPREAD = np.linspace(-3, 2, 16), 0.6  # in logarithms
_SHARE_STEPS = np.sinh(np.linspace(-3, 3, 81)) / 1.5  # in log-odds, from the model's estimate
_DEGREES, MIN_SPREAD = 2, 0.3  # of Student's t, which is the prior on those steps
_SLIPS = 1e-3  # the chance of a wrong answer
_FEW = 3  # answers. With so many, the posterior counts for as much as the model's own estimate
_MODEL_ERROR = 0.08  # of the count: no real curve is exactly of this form
_POINTS = 300  # that stand for a larger set of rows
# What the checked rows weigh together, as a share of the others of their side, and each at most.
_FOUND, _REFUTED = (0.8, 8.0), (0.2, 25.0)
_MATTERS = 0.1  # of the count
_TINY = 1e-9

Points = tuple[Floats, Floats]  # rising scores, and the share of some rows that each stands for


class Reviewed(NamedTuple):
    """The checked rows of a review, which has a count of its own. `fit` takes it as `checked`."""

    rows: Mask
    left: tuple[float, float, float]  # positives still unlabeled, and the ends of a 90% interval


class Curves(NamedTuple):
    """The posterior, over a grid of curves. Each array has one entry for each."""

    ceiling: Floats
    slope: Floats
    left: Floats  # the positives' share of the rows that are still unlabeled
    log_density: Floats

    @classmethod
    def given(
        cls,
        yes: Floats,
        no: Floats,
        everyone: Points,
        others: Points,
        shares: Sequence[float],
        usual_slope: float,
    ) -> Self:
        """From the scores of the rows that proved positive, and of those that did not.

        The prior is centred on `usual_slope` and on `shares`, which are the positives' share of
        `everyone` with its interval. The `others` are the rows still unlabeled.
        """
        centre, low, high = logit(np.clip(shares, 1e-4, 0.99))
        spread = np.where(_SHARE_STEPS > 0, high - centre, centre - low).clip(2 * MIN_SPREAD) / 2
        of_share = student.logpdf(_SHARE_STEPS / spread, _DEGREES)
        of_share += np.log(np.gradient(_SHARE_STEPS) / spread)
        grid, (scores, of_all) = [], everyone
        for step in _SLOPE_STEPS:
            slope = usual_slope * np.exp(_SLOPE_SPREAD * step)
            tried = np.linspace(-slope * scores[-1] - 15, -slope * scores[0] + 10, 200)
            means = (expit(slope * scores + tried[:, None]) @ of_all).clip(1e-300, 1 - 1e-15)
            intercepts = np.interp(centre + _SHARE_STEPS, logit(means), tried)[:, None]
            left = (expit(slope * others[0] + intercepts) @ others[1]).clip(_TINY, 1 - _TINY)
            at_yes, at_no = (expit(slope * _thinned(z) + intercepts) for z in (yes, no))
            for ceiling, chance in _CEILINGS.items():
                density = of_share - step**2 / 2 + np.log(chance)
                for z, proba in ((yes, ceiling * at_yes), (no, 1 - ceiling * at_no)):
                    density += len(z) * np.log(proba + _SLIPS).mean(axis=1) if len(z) else 0
                grid.append(np.broadcast_arrays(ceiling, slope, ceiling * left, density))
        return cls(*np.hstack(grid))

    @property
    def mass(self) -> Floats:
        return softmax(self.log_density)

    def share_left(self) -> Floats:
        """The median, and the ends of the 90% interval."""
        order = np.argsort(self.left)
        below = self.mass[order].cumsum() - self.mass[order] / 2
        return np.interp([0.5, 0.05, 0.95], below, self.left[order])

    def shape(self, left: float) -> SigmoidCalibrator:
        """The mean slope and ceiling of the curves that leave about this share."""
        near = self.log_density - (logit(self.left) - logit(left)) ** 2 / (2 * 0.1**2)
        weights = np.exp(near - near.max())
        slope = np.exp(np.average(np.log(self.slope), weights=weights))
        ceiling = max(float(np.average(self.ceiling, weights=weights)), 1.05 * left)
        return SigmoidCalibrator(float(slope), 0.0, min(ceiling, 1.0))


@dataclass(frozen=True)
class Answers:
    """Each row's out-of-fold score, and the labels before and after some rows were checked.

    The shares of a `MixtureEstimate` are of the rows that are unlabeled in `before`.
    """

    scores: Floats
    before: PULabels
    after: PULabels

    @property
    def checked(self) -> Mask:
        return self.before.unlabeled & ~self.after.unlabeled

    def update(
        self, mixture: MixtureEstimate, mechanism: Mechanism, *, estimated: bool
    ) -> tuple[MixtureEstimate, Mechanism]:
        """A given share stays. The answers then only shape the curve that spreads what is left."""
        offsets = mechanism.offsets(self.before, mixture.unlabeled_prior)
        scores = self.scores + offsets / mixture.calibrator.slope
        curves = self._posterior(mixture, scores)
        if estimated:
            mixture = self._with_count(mixture, curves.share_left(), scores)
            if mechanism.source != "given":
                mechanism = mechanism.with_unlabeled_prior(mixture.unlabeled_prior, self.before)
        left = self.after.share_left(mixture.unlabeled_prior, self.before)
        offsets = mechanism.offsets(self.before, mixture.unlabeled_prior)
        calibrator = curves.shape(left).shifted(left, self.scores, self.after, offsets)
        return replace(mixture, calibrator=calibrator), mechanism

    def _with_count(
        self, mixture: MixtureEstimate, left: Floats, scores: Floats
    ) -> MixtureEstimate:
        n_left = self.after.total(self.after.unlabeled)
        # The prior is wider than the model's interval, and a few answers should change it little.
        shares, slope = np.clip(mixture.shares[:3], _TINY, 1 - _TINY), mixture.calibrator.slope
        own = [carried(share, slope, scores, self.before, self.after) for share in shares]
        weight = self.checked.sum() / (self.checked.sum() + _FEW)
        left = left**weight * np.maximum(own, 0.1 * left) ** (1 - weight)
        variance = left[0] * (1 - left[0]) / n_left + (_MODEL_ERROR * left[0]) ** 2
        below, above = np.sqrt((left[1:] - left[0]) ** 2 + weight * Z_90**2 * variance)
        left = (left[0] + np.array([0, -below, above])).clip(0, 1)
        return resting_on_answers(mixture, shares_with(left * n_left, self.before, self.after))

    def _posterior(self, mixture: MixtureEstimate, scores: Floats) -> Curves:
        everyone, others = (_points(scores, each) for each in (self.before, self.after))
        yes, no = (scores[self.checked & rows] for rows in (self.after.known, self.after.negative))
        return Curves.given(yes, no, everyone, others, mixture.shares[:3], mixture.calibrator.slope)


def shares_with(left: Floats, before: PULabels, after: PULabels) -> Floats:
    """The mixture proportions of `before` under which so many positives are still unlabeled."""
    found = before.total(before.unlabeled & after.known)
    return ((found + left) / before.total(before.unlabeled)).clip(_TINY, 1 - _TINY)


def resting_on_answers(mixture: MixtureEstimate, shares: Floats) -> MixtureEstimate:
    estimate, low, high = shares.tolist()
    # The bound takes the mechanism to be right, which the answers can disprove.
    bound = 1.0 if estimate > mixture.upper_bound else max(mixture.upper_bound, high)
    return replace(mixture.with_shares([estimate, low, high, bound]), rests_on="checked rows")


def emphasised(labels: PULabels, checked: Mask) -> PULabels:
    """With more weight on the checked rows, for the learners.

    Found positives show what the known ones overlook, and are few beside them. Checked negatives
    would be lost among the unlabeled rows, and are the counterweight.
    """
    found, refuted = checked & labels.known, checked & labels.negative
    weights = labels.weights.copy()
    for rows, of, (share, most) in (
        (found, labels.known, _FOUND),
        (refuted, labels.unlabeled, _REFUTED),
    ):
        if rows.any():
            weights[rows] *= np.clip(
                share * labels.total(of & ~checked) / labels.total(rows), 1, most
            )
    return replace(labels, weights=weights)


def surprise(before: MixtureEstimate, after: MixtureEstimate) -> int:
    """1 or -1 if each estimate is beyond the other's interval, `after` above or below. Else 0."""
    old, new = before.unlabeled_prior, after.unlabeled_prior
    if abs(new - old) <= _MATTERS * old:
        return 0
    higher = new > before.interval[1] and old < after.interval[0]
    return int(higher) - int(new < before.interval[0] and old > after.interval[1])


def _points(scores: Floats, labels: PULabels) -> Points:
    """Scores that stand for the unlabeled rows, and their shares. Rare positives are at the top."""
    rows, above = labels.unlabeled, np.linspace(1, 0, _POINTS + 1) ** 3
    levels, weights = 1 - (above[1:] + above[:-1]) / 2, labels.weights[rows]
    return np.quantile(scores[rows], levels, weights=weights, method="inverted_cdf"), -np.diff(
        above
    )


def _thinned(scores: Floats) -> Floats:
    return np.sort(scores)[:: len(scores) // _POINTS + 1]
