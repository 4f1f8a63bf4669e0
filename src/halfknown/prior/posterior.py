"""The posterior of the mixture proportion, which is the positives' share of the unlabeled rows.

An unlabeled row with score z is positive with chance h(z) = sigmoid(slope * z + intercept). The
share is the mean of h over the unlabeled rows, and the known positives' scores have the density of
the unlabeled rows' times h / share. The likelihood is nearly flat along a ridge from (small share,
gentle slope) to (large share, steep slope), so its maximum is fragile. This averages over a grid
instead. Scores are in units of the unlabeled rows' standard deviation.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_expit, logit

from halfknown._runtime.arrays import Floats
from halfknown.prior.settings import SETTINGS, PriorSettings
from halfknown.pu.calibration import ScoreHistogram

_SLOPES = (0.3, 40.0)
MIN_VARIANCE = 0.01
_FAR = 300.0  # in log-odds, short of an overflow


@dataclass(frozen=True)
class Posterior:
    log_odds: Floats  # of the mixture proportion: the grid's columns
    slopes: Floats  # its rows
    log_density: Floats  # (n_slopes, n_shares)

    def quantiles(self, levels: list[float], power: float = 1.0) -> Floats:
        """Of the mixture proportion. A power below 1 widens the posterior."""
        mass = np.exp(power * (self.log_density - self.log_density.max())).sum(axis=0)
        return expit(np.interp(levels, (np.cumsum(mass) - mass / 2) / mass.sum(), self.log_odds))

    def slope(self, share: float) -> float:
        """The geometric mean of the slope, given the share."""
        column = self.log_density[:, np.abs(self.log_odds - logit(share)).argmin()]
        return float(np.exp(np.average(np.log(self.slopes), weights=np.exp(column - column.max()))))


def posterior(
    histogram: ScoreHistogram,
    share: float | None,
    *,
    gaussian_scores: bool,
    settings: PriorSettings = SETTINGS,
) -> Posterior:
    """A coarse grid finds where the mass lies, and a fine one covers that. `share` fixes it."""
    settings = settings if gaussian_scores else replace(settings, elbo_rows=0)
    ends = [min(1e-3, 0.05 / histogram.n_unlabeled), 0.995] if share is None else [share] * 2
    log_odds, log_slopes = logit(ends), np.log(_SLOPES)
    for n_shares in (40, 60):
        log_odds = np.linspace(log_odds[0], log_odds[-1], n_shares if share is None else 1)
        log_slopes = np.linspace(log_slopes[0], log_slopes[-1], 20)
        slopes = np.exp(log_slopes)
        parts = np.array_split(slopes, 4)  # each of which stays in the processor's cache
        density = np.vstack([_log_density(histogram, log_odds, part, settings) for part in parts])
        result = Posterior(log_odds, slopes, density)
        rows, columns = np.nonzero(density > density.max() - 16)
        log_slopes = log_slopes[max(rows.min() - 1, 0) : rows.max() + 2]
        log_odds = log_odds[max(columns.min() - 1, 0) : columns.max() + 2]
    return result


def _log_density(
    histogram: ScoreHistogram, log_odds: Floats, slopes: Floats, settings: PriorSettings
) -> Floats:
    """Shape (n_slopes, n_shares)."""
    z, unlabeled = histogram.scores, histogram.unlabeled
    rises = slopes[:, None, None] * z
    tried = np.linspace(log_odds[0] - slopes * z[-1] - 1, log_odds[-1] - slopes * z[0] + 1, 150).T
    means = np.array(
        [_sigmoid(rise + own[:, None]) @ unlabeled for rise, own in zip(rises, tried, strict=True)]
    )
    means = means.clip(1e-300, 1 - 1e-15)
    intercepts = np.array(
        [np.interp(log_odds, *own) for own in zip(logit(means), tried, strict=True)]
    )
    g = (rises + intercepts[:, :, None]).clip(-_FAR, _FAR)
    h = _sigmoid(g)
    log_h = np.log(h)

    # The odds that a row with score z is one of the known positives are h times these factors.
    factors = histogram.n_known / histogram.n_unlabeled / np.maximum(h @ unlabeled, 1e-300)
    known = histogram.n_known * histogram.known
    likelihood = log_h @ known + np.log(factors) * known.sum()
    likelihood -= np.log1p(h * factors[:, :, None]) @ (known + histogram.n_unlabeled * unlabeled)

    variance = histogram.known @ (z - histogram.known @ z) ** 2 + MIN_VARIANCE
    unusual = np.log(slopes * np.sqrt(variance) / settings.usual_slope) / settings.slope_spread
    prior = (
        settings.share_shape * (log_expit(log_odds) + log_expit(-log_odds))
        - unusual[:, None] ** 2 / 2
    )
    if elbo_rows := min(settings.elbo_rows, histogram.n_unlabeled):
        entropy = ((1 - h) * g - log_h) @ unlabeled
        prior += elbo_rows * (entropy + _gaussian_mixture_fit(h, z, unlabeled))
    return likelihood + prior


def _sigmoid(g: Floats) -> Floats:
    """Several times as quick as SciPy's."""
    values = np.negative(g)
    np.exp(values.clip(-_FAR, _FAR, out=values), out=values)
    values += 1
    return np.reciprocal(values, out=values)


def _gaussian_mixture_fit(h: Floats, z: Floats, unlabeled: Floats) -> Floats:
    """How well each curve splits the unlabeled rows' scores into two normal distributions.

    The last axis of `h` is that of the bins. The result has one value for each curve.

    With the entropy of h it is the evidence lower bound, for one row, of a mixture of two normals
    with h as the responsibilities. Where the scores have a gap it puts the curve there, which the
    known positives alone, being few, do only roughly.
    """
    fit, powers = np.zeros(h.shape[:-1]), unlabeled[:, None] * z[:, None] ** np.arange(3)
    for part in (h, 1 - h):
        share, first, second = np.moveaxis(part @ powers, -1, 0)
        share = np.maximum(share, 1e-300)
        variance = second / share - (first / share) ** 2
        fit += share * (np.log(share) - np.log(variance + MIN_VARIANCE) / 2)
    return fit
