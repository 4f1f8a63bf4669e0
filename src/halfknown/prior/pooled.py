"""The mixture proportions of several tags, of which each learns from the others.

Whoever wrote a third of one tag's rows probably wrote about a third of another's. So each tag's
number of hidden rows for each known one is taken as a draw from one distribution, whose centre and
spread are estimated too (a random-effects model). A tag with a precise estimate keeps it. One with
ten known rows moves most of the way to the others, but less if they differ much among themselves.

References
----------
Efron and Morris (1975), "Data analysis using Stein's estimator and its generalizations", Journal of
the American Statistical Association 70.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from halfknown._runtime import threads
from halfknown._runtime.arrays import Floats
from halfknown.prior.corrected import Correction
from halfknown.prior.settings import Z_90
from halfknown.pu.calibration import MixtureEstimate
from halfknown.pu.labels import PULabels
from halfknown.pu.mechanism import Mechanism
from halfknown.pu.sampling import PopulationCounts
from halfknown.pu.tags import TagLabels

# All of these are in the natural logarithm of the hidden rows for each known one.
_GRID = np.linspace(-7, 9, 321)
_CENTRES, _USUAL, _USUAL_SPREAD = np.linspace(-6, 8, 141), 0.7, 2.0
_SPREADS = np.geomspace(0.4, 2.0, 10)  # between tags
MIN_ERROR = 0.05


@dataclass(frozen=True)
class TagCalibration:
    """Each list has one entry for each tag."""

    mixtures: list[MixtureEstimate]
    mechanisms: list[Mechanism]
    populations: list[PopulationCounts]
    frequencies: Floats  # each tag's chance of being written, on a row that need not have had it

    @property
    def priors(self) -> Floats:
        """Shape (n_tags, 4): the estimate, the ends of its interval, and its upper bound."""
        each = zip(self.populations, self.mixtures, strict=True)
        return np.array([[*map(counts.prior, mixture.shares)] for counts, mixture in each])

    @property
    def curves(self) -> Floats:
        """Shape (2, n_tags): the calibrators' slopes and intercepts."""
        return np.array([(m.calibrator.slope, m.calibrator.intercept) for m in self.mixtures]).T

    def log_odds(self, scores: Floats) -> Floats:
        """Of having each tag, for rows on which it is not written, of average propensity."""
        slopes, intercepts = self.curves.astype(scores.dtype)
        return scores * slopes + intercepts


def calibrate_tags(
    scores: Floats, labels: TagLabels, given: Floats, errors: Floats | None = None
) -> TagCalibration:
    """`given` is each tag's mixture proportion where its prior was given, and else NaN.

    `errors` are what the correction of a bias adds, as in `Correction`.
    """
    tags = range(labels.n_tags)
    counts = [PopulationCounts.from_labels(labels.of(tag), "censoring") for tag in tags]

    def labels_of(tag: int) -> PULabels:
        return labels.to_count(tag) or labels.of(tag)

    def estimate(tag: int, share: float) -> tuple[MixtureEstimate, Mechanism]:
        correction = Correction(labels.mechanisms[tag], 0.0 if errors is None else errors[tag])
        own, fixed = scores[:, tag].astype(float), None if np.isnan(share) else float(share)
        return correction.estimate(own, labels_of(tag), fixed, gaussian_scores=True)

    alone = [mixture for mixture, _ in threads.each(lambda k: estimate(k, given[k]), tags)]
    known = np.array(
        [own.total(own.known) / own.total(own.unlabeled) for own in map(labels_of, tags)]
    )
    shares = pooled_shares(alone, known)
    shares[:, :3] = np.where(np.isnan(given[:, None]), shares[:, :3], given[:, None])
    mixtures, mechanisms = zip(
        *threads.each(lambda k: estimate(k, shares[k, 0]), tags), strict=True
    )
    each = zip(alone, mixtures, shares, strict=True)
    final = [replace(own, calibrator=fit.calibrator).with_shares(s) for own, fit, s in each]
    return TagCalibration(final, list(mechanisms), counts, known / (known + shares[:, 0]))


def pooled_shares(mixtures: Sequence[MixtureEstimate], known_per_unlabeled: Floats) -> Floats:
    """For each tag the estimate, the ends of its interval and its bound, shape (n_tags, 4)."""
    own = np.array([mixture.shares for mixture in mixtures])
    if len(own) < 2:
        return own
    has_signal = np.array([[mixture.has_signal] for mixture in mixtures])
    logs = np.log(np.maximum(own, 1e-12) / known_per_unlabeled[:, None]).clip(_GRID[0], _GRID[-1])
    estimate, low, high, bound = logs.T[:, :, None]
    errors = np.where(estimate > _GRID, estimate - low, high - estimate) / Z_90
    distances = has_signal * (_GRID - estimate) / np.maximum(errors, MIN_ERROR)
    likelihoods = softmax(-(distances**2) / 2 - 1e3 * np.maximum(_GRID - bound, 0), axis=1)

    # Shape (n_centres * n_spreads, n_grid): the distributions that the tags may be drawn from.
    centres, spreads = (each.reshape(-1, 1) for each in np.meshgrid(_CENTRES, _SPREADS))
    families = softmax(-(((_GRID - centres) / spreads) ** 2) / 2, axis=1)
    fits = np.log(likelihoods @ families.T + 1e-300)
    belief = fits.sum(axis=0) - ((centres[:, 0] - _USUAL) / _USUAL_SPREAD) ** 2 / 2
    mass = (softmax(belief - fits, axis=1) @ families + 1e-200) * likelihoods
    mass /= mass.sum(axis=1, keepdims=True)
    quantiles = [np.interp([0.5, 0.05, 0.95], row.cumsum() - row / 2, _GRID) for row in mass]
    pooled = np.minimum(np.exp(quantiles) * known_per_unlabeled[:, None], own[:, 3:])
    # Tags are apt to be overcounted all alike, so that their agreement rules no low count out.
    pooled[:, 1] = np.minimum(pooled[:, 1], own[:, 1])
    pooled[:, 1:] = np.where(has_signal, pooled[:, 1:], own[:, 1:3])
    return np.column_stack([pooled.clip(1e-9, 1 - 1e-9), own[:, 3]])
