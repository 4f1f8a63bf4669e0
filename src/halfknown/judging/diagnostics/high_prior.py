"""A given prior that the data rule out."""

from collections.abc import Iterator

from halfknown.core.arrays import Floats
from halfknown.core.calibration import Count
from halfknown.core.errors import Issue, arg
from halfknown.core.sampling import PopulationCounts


def high_prior(count: Count, population: PopulationCounts) -> Iterator[Issue]:
    """For a prior that was given."""
    if count.has_signal and count.unlabeled_prior > count.upper_bound:
        most = population.prior(count.upper_bound)
        yield Issue(
            "prior_too_high",
            "If the known positives are a random pick, the data allow a prior of at most "
            f"{most:.3g}. The given prior is higher, so either most hidden positives are unlike "
            "the known ones, or the probabilities are too high. Check it, and how the known "
            f"positives were collected ({arg('sampling')}), or let it be estimated.",
        )


def low_propensities(
    count: Count, implied: Floats | None, population: PopulationCounts
) -> Iterator[Issue]:
    """`implied` is the mixture proportion by any given propensities, with its interval."""
    if implied is not None and implied[1] > count.upper_bound:
        yield Issue(
            "propensities_too_low",
            f"The given chances of a label imply a prior of {population.prior(implied[0]):.3g}, "
            f"but the data allow at most {population.prior(count.upper_bound):.3g}, so the count "
            "may be too high. Check that each is the chance that a positive gets its label, and "
            "not that a row does.",
        )
