"""Rows of a class that nobody labelled: a binary PU problem, with all labelled rows as P."""

import numpy as np
from scipy.special import expit

from halfknown.learners.blend import blend_weights
from halfknown.multiclass.panel import Novelty
from halfknown.prior.curve import Curve
from halfknown.prior.histogram import Histogram
from halfknown.prior.posterior import posterior
from halfknown.prior.signal import signal
from halfknown.problem.arrays import Floats
from halfknown.problem.errors import warn
from halfknown.problem.evidence import Evidence

_LEAST_SIGNAL = 2.3
_NEARLY_ALL = 0.998
_WIDEST = 0.2  # interval that passes without a word


def fit_novelty(
    held_out: Floats, final: Floats, evidence: Evidence, share: float | None
) -> tuple[Novelty, Floats]:
    """From each member's familiarity, shaped (members, rows), by the fold models and by the last.

    `share` is that of the labelled classes among the unlabeled rows, if known. Also returns each
    row's chance of being of one of them.
    """
    rows = evidence.unlabeled

    def spread(scores: Floats) -> Floats:
        return np.maximum(scores[..., rows].std(axis=-1), np.ptp(scores, axis=-1) / 30 + 1e-3)

    columns = (held_out.T - held_out[:, rows].mean(axis=1)) / spread(held_out)
    weights = blend_weights(columns, evidence)
    histogram = Histogram.of(columns @ weights / spread(columns @ weights), evidence)
    share = _estimate(histogram) if share is None else min(share, _NEARLY_ALL)
    slope = posterior(histogram, share, bells=True).slope(share)

    weights = weights / spread(final)
    weights /= spread(weights @ final)
    scores = weights @ final
    curve = Curve.with_mean(share, slope, scores[rows], evidence.weights[rows])
    return Novelty(slope * weights, curve.intercept), expit(curve.log_odds(scores))


def _estimate(histogram: Histogram) -> float:
    """Unlabeled rows that look just like held-out labelled ones hold no other class."""
    if signal(histogram) < _LEAST_SIGNAL:
        warn(
            "Found no clear sign of a class beyond the labelled ones, so hardly any row is put in "
            "it; if there is one, label more rows, or give priors that sum to less than 1."
        )
        return _NEARLY_ALL
    low, share, high = posterior(histogram, None, bells=True).quantiles([0.05, 0.5, 0.95])
    if high - low > _WIDEST:
        warn(
            f"With so few labels, the other class may be anything from {1 - high:.0%} to "
            f"{1 - low:.0%} of the unlabeled rows; label more rows, or give priors."
        )
    return float(share)
