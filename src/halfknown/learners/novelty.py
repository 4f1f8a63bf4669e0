"""Novelty detection: rows of a class that nobody labelled.

It is a binary PU problem, with all labelled rows as the known positives. Its features are the
members' inlier scores, which say how much a row is like any labelled row.

References
----------
Blanchard, Lee and Scott (2010), "Semi-supervised novelty detection", JMLR 11.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from halfknown.core.arrays import Floats
from halfknown.core.calibration import Count, shift_to_mean
from halfknown.core.errors import warn
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Mechanism
from halfknown.core.sampling import Labeling
from halfknown.core.stored import floats, stored
from halfknown.count import terms
from halfknown.count.estimate import Correction, Evidence, fitted_curve
from halfknown.count.signal import signal
from halfknown.learners.stacking import stacking_weights

MIN_SIGNAL = 2.3
_NEARLY_ALL = 0.998
MAX_WIDTH = 0.2  # of the 90% interval; a wider one gives a warning


@stored("novelty", weights=floats("N"))
@dataclass(frozen=True)
class Novelty:
    """A row's log-odds of being of a labelled class, linear in the members' inlier scores."""

    weights: Floats
    intercept: float


def fit_novelty(
    held_out: Floats,
    final: Floats,
    labels: PULabels,
    unlabeled_prior: float | None,
    labeling: Labeling,
) -> tuple[Novelty, Floats]:
    """Stack and calibrate the members' inlier scores.

    `held_out` comes from the folds' models and `final` from those fitted on all labels. Both have
    shape (n_members, n_rows). `unlabeled_prior` is the labelled classes' share of the unlabeled
    rows, if known. Also returns each row's chance of being of one of those classes.
    """
    rows = labels.unlabeled

    def spread(scores: Floats) -> Floats:
        return np.maximum(scores[..., rows].std(axis=-1), np.ptp(scores, axis=-1) / 30 + 1e-3)

    columns = (held_out.T - held_out[:, rows].mean(axis=1)) / spread(held_out)
    weights = stacking_weights(columns, labels)
    scores = columns @ weights / spread(columns @ weights)
    # Each class has as many labels as someone cared to give, however common it is.
    evidence = Evidence(scores, labels, Correction(labeling, Mechanism(sampling="case-control")))
    share = (
        _estimate(evidence.count([terms.pure_top]))
        if unlabeled_prior is None
        else min(unlabeled_prior, _NEARLY_ALL)
    )
    slope = fitted_curve(evidence, share).mean_slope(scores, labels.weights * rows)

    weights = weights / spread(final)
    weights /= spread(weights @ final)
    log_odds = slope * weights @ final
    intercept = shift_to_mean(log_odds, labels.weights * rows, share)
    return Novelty(slope * weights, intercept), expit(log_odds + intercept)


def _estimate(count: Count) -> float:
    """Unlabeled rows that look just like held-out labelled ones hold no other class."""
    if signal(count.histogram) < MIN_SIGNAL:
        warn(
            "no_other_class",
            "Found no clear sign of a class beyond the labelled ones, so hardly any row is put in "
            "it; if there is one, label more rows, or give priors that sum to less than 1.",
        )
        return _NEARLY_ALL
    unlabeled_prior, low, high = count.shares
    if high - low > MAX_WIDTH:
        warn(
            "other_class_uncertain",
            f"With so few labels, the other class may be anything from {1 - high:.0%} to "
            f"{1 - low:.0%} of the unlabeled rows; label more rows, or give priors.",
        )
    return float(unlabeled_prior)
