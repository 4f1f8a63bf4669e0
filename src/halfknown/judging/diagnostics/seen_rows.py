"""Scores of rows that the model trained on."""

from collections.abc import Iterator

from halfknown.core.calibration import Count
from halfknown.core.errors import Issue

_FEW_HIDDEN = 0.25  # for each known positive


def seen_rows(count: Count) -> Iterator[Issue]:
    """A model that knows the labels by heart leaves no unlabeled row that looks positive."""
    histogram = count.histogram
    hidden = min(count.unlabeled_prior, count.upper_bound) * histogram.n_unlabeled
    if count.has_signal and hidden < _FEW_HIDDEN * histogram.n_known:
        yield Issue(
            "scores_not_held_out",
            "Hardly any unlabeled row scores like the known positives. If the model trained on "
            "these rows, every figure is wrong; score them with cross_val_predict. Otherwise a "
            "column may give the label away, or few positives are hidden.",
        )
