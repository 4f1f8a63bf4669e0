"""A given prior that the data rule out."""

from collections.abc import Iterator

from halfknown.prior.assessment import Assessment
from halfknown.problem.census import Census


def high_prior(assessment: Assessment, census: Census) -> Iterator[str]:
    """An estimate never passes the bound."""
    if assessment.has_signal and assessment.share > assessment.upper_bound:
        yield (
            f"The data allow a prior of at most {census.prior(assessment.upper_bound):.3g}, so the "
            "given one makes the probabilities too high; check it and the sampling scheme, or "
            "leave it to be estimated."
        )
