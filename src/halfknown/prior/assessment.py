"""All that held-out scores say about the unlabeled rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from halfknown.prior.bound import upper_bound
from halfknown.prior.curve import Curve
from halfknown.prior.histogram import Histogram
from halfknown.prior.posterior import Posterior, posterior
from halfknown.prior.signal import signal
from halfknown.problem.arrays import Floats
from halfknown.problem.evidence import Evidence

_LEAST_SIGNAL = 3.0  # pure noise passes it in about one fit of thirty
_DOUBTFUL = (1.0, 2.0)
REUSE = 0.65  # what a label counts for in an interval, since the scores were fitted to it too
_MODEL_ERROR = 0.15  # in log-odds: no real curve is exactly a sigmoid, however many rows there are


@dataclass(frozen=True)
class Assessment:
    """Shares are of the unlabeled rows."""

    histogram: Histogram
    share: float
    interval: tuple[float, float]  # 90%
    upper_bound: float
    curve: Curve
    has_signal: bool


def assess(
    scores: Floats, evidence: Evidence, share: float | None = None, *, bells: bool = True
) -> Assessment:
    """Estimate the hidden share unless it is given, and calibrate the scores to it.

    `bells` says that each class's scores are roughly bell-shaped. A blend's are; one classifier's
    may pile up at zero votes.
    """
    histogram = Histogram.of(scores, evidence)
    belief = posterior(histogram, share, bells=bells)
    bound, strength = upper_bound(histogram), signal(histogram)
    has_signal = strength >= _LEAST_SIGNAL
    # The posterior takes it for granted that the scores mean something. As that becomes doubtful,
    # the curve flattens and the share falls back on as many hidden positives as known ones.
    trust = float(np.interp(strength, _DOUBTFUL, [0.01, 1]))
    rows = evidence.unlabeled
    if share is None:
        blind = min(evidence.total(evidence.known) / evidence.total(rows), 0.5)
        share = min(blind + trust * (float(belief.quantiles([0.5])[0]) - blind), bound)
        low, high = _interval(belief, share, histogram) if has_signal else (0.0, 1.0)
        interval = low, min(high, bound)
    else:
        interval = share, share
    slope = trust * belief.slope(share)
    curve = Curve.with_mean(share, slope, scores[rows], evidence.weights[rows])
    return Assessment(histogram, share, interval, bound, curve, has_signal)


def _interval(belief: Posterior, share: float, histogram: Histogram) -> tuple[float, float]:
    """The posterior's doubt, the model's error, and the luck of which unlabeled rows were drawn."""
    centre = logit(share)
    doubt = logit(belief.quantiles([0.05, 0.95], REUSE)) - centre
    luck = 1.645**2 / (1 + histogram.n_unlabeled * share * (1 - share))
    below, above = np.sqrt(doubt**2 + _MODEL_ERROR**2 + luck)
    return float(expit(centre - below)), float(expit(centre + above))


def standardised(scores: Floats, evidence: Evidence) -> Floats:
    """As `assess` takes them: with unit spread over the unlabeled rows."""
    mean, spread = moments(scores, evidence)
    return (scores - mean) / spread


def moments(scores: Floats, evidence: Evidence) -> tuple[Floats, Floats]:
    """The mean and the spread of the unlabeled rows' scores, for each column."""
    weights = evidence.weights * evidence.unlabeled
    mean = np.average(scores, axis=0, weights=weights)
    spread = np.sqrt(np.average((scores - mean) ** 2, axis=0, weights=weights))
    # Where no unlabeled row is like a positive, their own spread may be nothing but rounding.
    return mean, np.maximum(spread, np.ptp(scores, axis=0) / 30 + 1e-6)
