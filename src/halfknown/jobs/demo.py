"""Hides labels in real data that scikit-learn ships, and finds them again."""

from typing import Any

import polars as pl
from sklearn.datasets import load_digits

from halfknown.core.errors import collecting_issues
from halfknown.core.hiding import hide_labels
from halfknown.jobs.find import find

DIGIT = 3
_KEPT = 50


def demo(seed: int) -> tuple[dict[str, Any], int, int]:
    """The summary, how many positives were hidden, and how many of so many top rows are those."""
    pixels, digits = load_digits(return_X_y=True)
    truth = digits == DIGIT
    table = pl.DataFrame(pixels, orient="row").with_columns(
        known=hide_labels(truth, _KEPT, random_state=seed)
    )
    with collecting_issues():  # that some pixels are never inked
        result = find(table, label="known", seed=seed)
    n_hidden = int(truth.sum()) - _KEPT
    return result.summary, n_hidden, int(truth[result.scores["row"][:n_hidden]].sum())
