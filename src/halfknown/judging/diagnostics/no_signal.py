"""Known positives that score like any other row."""

from collections.abc import Iterator

from halfknown.core.calibration import Count
from halfknown.core.errors import Issue


def no_signal(count: Count) -> Iterator[Issue]:
    if not count.has_signal:
        yield Issue(
            "no_signal",
            "Found nothing that tells the known positives from the unlabeled rows beyond chance, "
            "so the scores may be noise; add columns that bear on the label, or more known "
            "positives.",
        )
