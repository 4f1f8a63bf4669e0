"""Hides labels in real data that scikit-learn ships, and finds them again."""

from typing import Any

import polars as pl
from sklearn.datasets import load_digits

from halfknown.core.hiding import hide_labels
from halfknown.jobs.find import find

DIGIT = 3
_KEPT = 50


def demo(seed: int) -> tuple[dict[str, Any], int, int]:
    """The summary, how many positives were hidden, and how many of so many top rows are those."""
    pixels, digits = load_digits(return_X_y=True)
    truth = digits == DIGIT
    inked = pixels[:, pixels.any(axis=0)]  # a pixel that is always blank would bring a warning
    known = hide_labels(truth, _KEPT, random_state=seed)
    table = pl.DataFrame(inked, orient="row").with_columns(known=known)
    result = find(table, label="known", seed=seed)
    n_hidden = int(truth.sum()) - _KEPT
    return result.summary, n_hidden, int(truth[result.scores["row"][:n_hidden]].sum())
