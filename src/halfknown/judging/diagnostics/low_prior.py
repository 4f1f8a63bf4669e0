"""A given prior far below what the data suggest."""

from collections.abc import Iterator

from halfknown.core.calibration import Count
from halfknown.core.errors import Issue
from halfknown.core.sampling import PopulationCounts

_FAR = 0.5  # of the lower end of the estimate's interval


def low_prior(
    unlabeled_prior: float, estimated: Count, population: PopulationCounts
) -> Iterator[Issue]:
    """No data can rule it out: half as many positives, labelled twice as often, look the same."""
    if estimated.has_signal and unlabeled_prior < _FAR * estimated.interval[0]:
        likely, given = map(population.prior, (estimated.unlabeled_prior, unlabeled_prior))
        yield Issue(
            "prior_too_low",
            f"The data suggest a prior near {likely:.2g}, but {given:.3g} was given. So small a "
            "share of positives can be right only if even the best-scoring rows are often "
            "negative. Check that it counts all positives, found or not.",
        )
