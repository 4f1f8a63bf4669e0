"""Labels that are most likely the wrong way round, as when 1 marks the rows that nobody checked."""

from collections.abc import Iterator

from halfknown.core.calibration import Count
from halfknown.core.errors import Issue, arg
from halfknown.core.sampling import PopulationCounts

_TIMES, _NEXT_TO_NONE = 2, 0.1


def backwards(count: Count, population: PopulationCounts) -> Iterator[Issue]:
    """A separate sample of positives may well be the larger, but should then find some more."""
    n_known = round(population.known or count.histogram.n_known)
    n_others = round(population.unlabeled + population.negative)
    doubtful = population.known or count.unlabeled_prior < _NEXT_TO_NONE
    if n_known > _TIMES * n_others and doubtful and count.rests_on != "checked rows":
        yield Issue(
            "labels_backwards",
            f"{n_known:,} of the {n_known + n_others:,} rows were read as known positives, so the "
            "labels may be the other way round. If so, name the value that marks a known positive "
            f"with {arg('positive')} (`pos_label` in an estimator), or swap the two files.",
        )
