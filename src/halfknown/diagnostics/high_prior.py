"""A given prior that the data rule out."""

from collections.abc import Iterator

from halfknown._runtime.errors import Issue, arg
from halfknown.pu.calibration import MixtureEstimate
from halfknown.pu.sampling import PopulationCounts


def high_prior(mixture: MixtureEstimate, population: PopulationCounts) -> Iterator[Issue]:
    """Only what was given can pass the upper bound, since an estimate is capped at it."""
    if mixture.rests_on == "propensities":
        if mixture.interval[0] > mixture.upper_bound:
            yield Issue(
                "propensities_too_low",
                f"The given chances of a label imply a prior of "
                f"{population.prior(mixture.unlabeled_prior):.3g}, but the data allow at most "
                f"{population.prior(mixture.upper_bound):.3g}, so the count is too high. Check "
                "that each is the chance that a positive gets its label, and not that a row does.",
            )
    elif mixture.has_signal and mixture.unlabeled_prior > mixture.upper_bound:
        most = population.prior(mixture.upper_bound)
        yield Issue(
            "prior_too_high",
            f"The data allow a prior of at most {most:.3g}: no larger share of the rows can be "
            "positive. The given prior is higher, so the probabilities are too high. Check it, and "
            f"how the known positives were collected ({arg('sampling')}), or let it be estimated.",
        )
