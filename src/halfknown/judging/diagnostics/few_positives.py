"""Too few known positives to count on."""

from collections.abc import Iterator

from halfknown.core.calibration import ScoreHistogram
from halfknown.core.errors import Issue

_ENOUGH = 20


def few_positives(histogram: ScoreHistogram, n_found: int = 0) -> Iterator[Issue]:
    """`n_found` more were found among checked rows, on which the count then rests."""
    n_known = round(histogram.n_known)
    if n_known + n_found < _ENOUGH:
        yield Issue(
            "few_positives",
            f"With only {n_known} independent known positive{'s' * (n_known > 1)}, the ranking "
            "is rough, and the probabilities and the number of positives are unreliable. Check "
            f"rows in a review until you have {_ENOUGH}. Do not just add those from the top of the "
            "list to your labels, as that would make the estimated number far too low.",
        )
