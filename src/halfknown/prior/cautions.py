"""Telling the user when an assessment cannot be trusted."""

from halfknown.prior.assessment import Assessment
from halfknown.problem.census import Census
from halfknown.problem.errors import warn

_ENOUGH_KNOWN = 20


def caution(assessment: Assessment, census: Census, *, estimated: bool) -> None:
    n_known = round(assessment.histogram.n_known)
    if n_known < _ENOUGH_KNOWN:
        warn(
            f"With only {n_known} independent known positive{'s' * (n_known > 1)}, the ranking "
            "is rough, and the probabilities and the number of positives are unreliable; find at "
            f"least {_ENOUGH_KNOWN} by checking rows at random, since positives taken from the top "
            "of the list would make that number far too low."
        )
    if not assessment.has_signal:
        warn(
            "Found nothing that tells the known positives from the unlabeled rows beyond chance, "
            "so the scores may be noise; add columns that bear on the label, or more known "
            "positives."
        )
    elif not estimated and assessment.share > assessment.upper_bound:
        warn(
            f"The data allow a prior of at most {census.prior(assessment.upper_bound):.3g}, so the "
            "given one makes the probabilities too high; check it and the sampling scheme, or "
            "leave it to be estimated."
        )
