"""Known positives that score like any other row."""

from collections.abc import Iterator

from halfknown.prior.assessment import Assessment


def no_signal(assessment: Assessment) -> Iterator[str]:
    if not assessment.has_signal:
        yield (
            "Found nothing that tells the known positives from the unlabeled rows beyond chance, "
            "so the scores may be noise; add columns that bear on the label, or more known "
            "positives."
        )
