"""All that held-out scores say about the unlabeled rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from halfknown.prior.bound import upper_bound
from halfknown.prior.curve import Curve
from halfknown.prior.histogram import Histogram
from halfknown.prior.posterior import Posterior, posterior
from halfknown.problem.arrays import Floats
from halfknown.problem.evidence import Evidence

_LEAST_SIGNAL = 3.0  # standard errors; the blend was chosen on the same scores, so 2 is too few
_POWER = 0.65  # widens the posterior, since the scores were fitted to the same labels
_MODEL_ERROR = 0.15  # in log-odds: no real curve is exactly a sigmoid, however many rows there are


@dataclass(frozen=True)
class Assessment:
    """Shares are of the unlabeled rows."""

    histogram: Histogram
    share: float
    interval: tuple[float, float]  # 90%
    upper_bound: float
    curve: Curve

    @property
    def has_signal(self) -> bool:
        return self.histogram.signal >= _LEAST_SIGNAL


def assess(scores: Floats, evidence: Evidence, share: float | None = None) -> Assessment:
    """Estimate the hidden share unless it is given, and calibrate the scores to it."""
    histogram = Histogram.of(scores, evidence)
    bound, belief = upper_bound(histogram), posterior(histogram, share)
    if share is None:
        share = min(float(belief.quantiles([0.5])[0]), bound)
        low, high = _interval(belief, share, histogram)
        interval = low, min(high, bound)
    else:
        interval = share, share
    rows = evidence.unlabeled
    curve = Curve.with_mean(share, belief.slope(share), scores[rows], evidence.weights[rows])
    return Assessment(histogram, share, interval, bound, curve)


def _interval(belief: Posterior, share: float, histogram: Histogram) -> tuple[float, float]:
    """The posterior's doubt, the model's error, and the luck of which unlabeled rows were drawn."""
    if histogram.signal < _LEAST_SIGNAL:
        return 0.0, 1.0
    centre = logit(share)
    doubt = logit(belief.quantiles([0.05, 0.95], _POWER)) - centre
    luck = 1.645**2 / (1 + histogram.n_unlabeled * share * (1 - share))
    below, above = np.sqrt(doubt**2 + _MODEL_ERROR**2 + luck)
    return float(expit(centre - below)), float(expit(centre + above))
