"""The counts of several tags, of which each learns from the others.

Whoever wrote a third of one tag's rows probably wrote about a third of another's. So each tag's
number of hidden rows for each known one is taken as a draw from one distribution, whose centre and
spread are estimated too (a random-effects model). What the other tags say of that distribution is
one more term in a tag's posterior, in place of the usual prior on its label frequency. A tag with a
precise estimate keeps it, and one with ten known rows moves most of the way to the others.

References
----------
Efron and Morris (1975), "Data analysis using Stein's estimator and its generalizations", Journal of
the American Statistical Association 70.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from halfknown.core import threads
from halfknown.core.arrays import Floats
from halfknown.core.calibration import Count
from halfknown.core.mechanism import Mechanism
from halfknown.core.sampling import Labeling, PopulationCounts
from halfknown.core.tags import TagLabels
from halfknown.count import terms
from halfknown.count.curves import Curves
from halfknown.count.estimate import Correction, Evidence
from halfknown.count.prior import Assumptions, frequency_traits, learnt_weights
from halfknown.count.terms import Term

# These are in the natural logarithm of the hidden rows for each known one.
_GRID = np.linspace(-7, 9, 161)
_SPREADS = np.geomspace(0.3, 2.0, 8)  # between tags
_MOST_TAGS = 3.0  # that the others count for, since tags are apt to be miscounted all alike


@dataclass(frozen=True)
class TagCalibration:
    """Each list has one entry for each tag."""

    counts: list[Count]
    mechanisms: list[Mechanism]
    populations: list[PopulationCounts]
    frequencies: Floats  # each tag's chance of being written, on a row that need not have had it

    @property
    def priors(self) -> Floats:
        """Shape (n_tags, 3): the estimate, and the ends of its interval."""
        each = zip(self.populations, self.counts, strict=True)
        return np.array([[*map(population.prior, count.shares)] for population, count in each])


def calibrate_tags(
    scores: Floats, labels: TagLabels, given: Floats, corrections: Sequence[Correction]
) -> TagCalibration:
    """`given` is each tag's mixture proportion where its prior was given, and else NaN."""
    tags = range(labels.n_tags)

    def evidence(tag: int) -> Evidence:
        own = labels.to_count(tag) or labels.of(tag)
        return Evidence(scores[:, tag].astype(float), own, corrections[tag], pooled=len(tags) > 1)

    def alone(tag: int) -> Floats:
        own = evidence(tag)
        stated = [] if np.isnan(given[tag]) else [terms.stated(np.full(3, given[tag]))]
        posterior = own.posterior(stated)
        return _on_grid(_log_ratios(posterior.curves), posterior.weights)

    others: list[list[Term]] = [[]]
    if len(tags) > 1:
        likelihoods = np.array(list(threads.each(alone, tags)))
        others = [
            [_as_term(density)] for density in by_the_others(likelihoods, corrections[0].labeling)
        ]

    def counted(tag: int) -> tuple[Count, Mechanism, float]:
        own = evidence(tag)
        count = (
            own.count(others[tag])
            if np.isnan(given[tag])
            else own.calibrated(np.full(3, given[tag]))
        )
        share, n_known = count.unlabeled_prior, own.labels.total(own.labels.known)
        frequency = n_known / (n_known + share * own.labels.total(own.labels.unlabeled))
        return replace(count, draws=None), corrections[tag].scaled(own.labels, share), frequency

    counts, mechanisms, frequencies = zip(*threads.each(counted, tags), strict=True)
    populations = [PopulationCounts.from_labels(labels.of(tag), "censoring") for tag in tags]
    return TagCalibration(list(counts), list(mechanisms), populations, np.array(frequencies))


def by_the_others(likelihoods: Floats, labeling: Labeling) -> Floats:
    """For each tag, the density that all other tags give it. Both have shape (n_tags, n_grid)."""
    centres, spreads = (each.reshape(-1, 1) for each in np.meshgrid(_GRID[::2], _SPREADS))
    # Shape (n_centres * n_spreads, n_grid): the distributions that the tags may be drawn from.
    families = softmax(-(((_GRID - centres) / spreads) ** 2) / 2, axis=1)
    weights = learnt_weights(Assumptions(labeling, "censoring"))
    usual = sum(
        weights[name] * values for name, values in frequency_traits(np.exp(centres[:, 0])).items()
    )
    fits = np.log(likelihoods @ families.T + 1e-12)
    power = min(_MOST_TAGS / (len(fits) - 1), 1)
    return softmax(usual + power * (fits.sum(axis=0) - fits), axis=1) @ families


def _log_ratios(curves: Curves) -> Floats:
    return np.log(curves.hidden / curves.bins.n_known).clip(_GRID[0], _GRID[-1])


def _on_grid(values: Floats, weights: Floats) -> Floats:
    nearest = _GRID.searchsorted(values - (_GRID[1] - _GRID[0]) / 2)
    return np.bincount(nearest, weights, len(_GRID)).astype(float)


def _as_term(density: Floats) -> Term:
    log_density = np.log(density + 1e-30)
    return lambda curves: np.interp(_log_ratios(curves), _GRID, log_density)
