"""The mixture proportion: the positives' share of the unlabeled rows, from out-of-fold scores.

Three things are read from the scores:

- The estimate, which is the median of the posterior in `posterior.py`. It assumes a positive
subdomain: that the rows with the highest scores really are all positive.
- An upper bound, which holds however the classes overlap.
- The signal: whether the known positives differ from the unlabeled rows by more than chance.

All assume that the known positives were selected completely at random (SCAR).

References
----------
Blanchard, Lee and Scott (2010), "Semi-supervised novelty detection", JMLR 11.

Clopper and Pearson (1934), "The use of confidence or fiducial limits illustrated in the case of the
binomial", Biometrika 26.

Mann and Whitney (1947), "On a test of whether one of two random variables is stochastically larger
than the other", Annals of Mathematical Statistics 18.
"""

from dataclasses import replace

import numpy as np
from scipy.special import betainc, betaincinv, expit, logit, ndtri

from halfknown._runtime.arrays import Floats
from halfknown.prior.posterior import Posterior, posterior
from halfknown.prior.settings import SETTINGS, Z_90, PriorSettings
from halfknown.pu.calibration import MixtureEstimate, ScoreHistogram, SigmoidCalibrator
from halfknown.pu.labels import PULabels

MIN_SIGNAL = 3.0  # pure noise passes it in about one fit of thirty
_WEAK_SIGNAL = (1.0, 2.0)
_RECALLS = np.array([0.95, 0.8, 0.6, 0.4, 0.2])
_RISK = 0.05  # of the bound being wrong
_TAILS = np.array([0.1, 0.2, 0.35])  # the shares of the lowest scores that the tail test tries


def estimate_mixture_proportion(
    scores: Floats,
    labels: PULabels,
    unlabeled_prior: float | None = None,
    *,
    gaussian_scores: bool = True,
    settings: PriorSettings = SETTINGS,
) -> MixtureEstimate:
    """Estimate the mixture proportion unless it is given, and calibrate the scores to it.

    `scores` has shape (n_rows,), and is `standardised`. `gaussian_scores` says that each class's
    scores are roughly normal. Those of a stack of learners are; one classifier's may pile up at
    zero votes.
    """
    histogram = ScoreHistogram.from_scores(scores, labels)
    grid = posterior(histogram, unlabeled_prior, gaussian_scores=gaussian_scores, settings=settings)
    bound, strength = upper_bound(histogram), signal(histogram)
    has_signal = strength >= MIN_SIGNAL
    # The posterior takes it for granted that the scores mean something. As that becomes doubtful,
    # the curve flattens and the share falls back on as many hidden positives as known ones.
    signal_weight = float(np.interp(strength, _WEAK_SIGNAL, [0.01, 1]))
    if unlabeled_prior is None:
        fallback = min(labels.total(labels.known) / labels.total(labels.unlabeled), 0.5)
        median = float(grid.quantiles([0.5])[0])
        unlabeled_prior = min(fallback + signal_weight * (median - fallback), bound)
        low, high = (
            _interval(grid, unlabeled_prior, histogram, settings) if has_signal else (0.0, 1.0)
        )
        interval = low, min(high, bound)
    else:
        interval = unlabeled_prior, unlabeled_prior
    slope = signal_weight * grid.slope(unlabeled_prior)
    calibrator = SigmoidCalibrator.for_unlabeled(unlabeled_prior, slope, scores, labels)
    return MixtureEstimate(histogram, unlabeled_prior, interval, bound, calibrator, has_signal)


def _interval(
    grid: Posterior, unlabeled_prior: float, histogram: ScoreHistogram, settings: PriorSettings
) -> tuple[float, float]:
    """A 90% interval, from three errors that are added in squares, in log-odds.

    They are the posterior's half-width, the error of the sigmoid model, and the sampling variance
    of the unlabeled rows.
    """
    centre = logit(unlabeled_prior)
    half_widths = logit(grid.quantiles([0.05, 0.95], settings.effective_size)) - centre
    information = 1 + histogram.n_unlabeled * unlabeled_prior * (1 - unlabeled_prior)
    sampling_variance = Z_90**2 / information
    below, above = np.sqrt(half_widths**2 + settings.model_error**2 + sampling_variance)
    return float(expit(centre - below)), float(expit(centre + above))


def shrunk_for_few_labels(
    mixture: MixtureEstimate, labels: PULabels, settings: PriorSettings = SETTINGS
) -> MixtureEstimate:
    """Under censoring, weigh the estimate against a prior on the label frequency.

    A handful of known positives mark a region, but cannot show how much of it is positive. Ten
    included papers point to the 200 on their topic, of which perhaps 30 would be included. So the
    estimate moves towards a few hidden positives for each known one, in logarithms. It moves less
    the more labels there are, the narrower its interval is, and the more of the table the region
    covers. The interval keeps its upper end. The calibrator is left for the caller to shift.
    """
    share, (low, high) = mixture.unlabeled_prior, mixture.interval
    usual = settings.hidden_per_known * labels.total(labels.known) / labels.total(labels.unlabeled)
    if share <= usual or not mixture.has_signal:
        return mixture
    doubt = (
        np.log(high / low)
        * (settings.few_labels / mixture.histogram.n_known) ** 2
        * (1 - share) ** 3
    )
    factor = float((usual / share) ** (doubt**2 / (1 + doubt**2)))
    return replace(mixture, unlabeled_prior=share * factor, interval=(low * factor**1.3, high))


def standardised(scores: Floats, labels: PULabels) -> Floats:
    """Scale the scores to mean 0 and standard deviation 1 over the unlabeled rows."""
    mean, spread = moments(scores, labels)
    return (scores - mean) / spread


def moments(scores: Floats, labels: PULabels) -> tuple[Floats, Floats]:
    """The mean and the spread of the unlabeled rows' scores, for each column."""
    return weighted_moments(scores, labels.weights * labels.unlabeled)


def weighted_moments(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean = np.average(scores, axis=0, weights=weights)
    spread = np.sqrt(np.average((scores - mean) ** 2, axis=0, weights=weights))
    # Where no unlabeled row is like a positive, their own spread may be nothing but rounding.
    return mean, np.maximum(spread, np.ptp(scores, axis=0) / 30 + 1e-6)


def upper_bound(histogram: ScoreHistogram) -> float:
    """The most that the mixture proportion can be, with 95% confidence.

    The hidden positives score as the known ones do, so above any threshold

        proportion <= (share of the unlabeled rows there) / (share of the known positives there).

    If 80% of the known positives pass and 20% of the unlabeled rows, it is at most 0.25. This is
    the least such ratio over a few thresholds, with Clopper-Pearson limits on both shares and the
    risk of error divided among them all.
    """
    known, unlabeled = histogram.above()
    cuts = (known[:, None] >= _RECALLS).sum(axis=0) - 1
    risk = _RISK / (2 * len(_RECALLS))

    def at_least(share: np.ndarray, n: float) -> np.ndarray:
        return betaincinv(np.maximum(share * n, 1e-9), (1 - share) * n + 1, risk)

    most_unlabeled = 1 - at_least(1 - unlabeled[cuts], histogram.n_unlabeled)
    return float(min(1, *most_unlabeled / at_least(known[cuts], histogram.n_known)))


def signal(histogram: ScoreHistogram) -> float:
    """How clearly the known positives stand out: the stronger of two tests, as a z-score.

    Held-out scores are not independent, so pure noise reaches 2 in about one fit of five.
    """
    return max(rank_signal(histogram), _tail_signal(histogram))


def rank_signal(histogram: ScoreHistogram) -> float:
    """By how many standard errors the AUC exceeds one half (Mann and Whitney)."""
    ties = np.sum(_pooled(histogram) ** 3)
    variance = (1 - ties) / 12 * (1 / histogram.n_known + 1 / histogram.n_unlabeled)
    return float((histogram.auc - 0.5) / np.sqrt(max(variance, 1e-12)))


def _tail_signal(histogram: ScoreHistogram) -> float:
    """How surprisingly few known positives are among the lowest scores.

    Where most rows are positive, that is all there is to see, and the AUC stays near one half.
    """
    cumulative = np.cumsum(_pooled(histogram)).clip(0, 1)
    cuts = np.searchsorted(cumulative, _TAILS)
    low = histogram.n_known * np.cumsum(histogram.known)[cuts]
    chance = betainc(np.maximum(histogram.n_known - low, 1e-9), low + 1, 1 - cumulative[cuts])
    return float(-ndtri(np.clip(len(_TAILS) * chance.min(), 1e-300, 0.999)))


def _pooled(histogram: ScoreHistogram) -> np.ndarray:
    sizes = np.array([histogram.n_known, histogram.n_unlabeled])
    return sizes @ np.array([histogram.known, histogram.unlabeled]) / sizes.sum()
