"""A given prior far below what the data suggest."""

from collections.abc import Iterator

from halfknown.prior.assessment import Assessment
from halfknown.problem.census import Census

_FAR = 0.5  # of the lower end of the estimate's interval


def low_prior(share: float, estimated: Assessment, census: Census) -> Iterator[str]:
    """No data can rule it out: half as many positives, labelled twice as often, look the same."""
    if estimated.has_signal and share < _FAR * estimated.interval[0]:
        yield (
            f"The data suggest a prior near {census.prior(estimated.share):.2g}, and the given "
            f"{census.prior(share):.3g} can be right only if even the rows most like the known "
            "positives are often negative; check that it counts all positives, found or not."
        )
