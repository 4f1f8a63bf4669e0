"""A compact model that does not score as the full one does."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.errors import Issue

MIN_OVERLAP, MAX_DIFFERENCE = 0.9, 0.05
MIN_PICKS = 10


def agreement(full: Floats, compact: Floats, *, one_each: bool) -> dict[str, Any]:
    """From two arrays of probabilities, shape (n_rows, n_outputs). A row has `one_each` class."""
    if one_each:
        n_picks, overlap = len(full), np.mean(full.argmax(axis=1) == compact.argmax(axis=1))
    else:
        n_picks = min(max(round(full.sum()), MIN_PICKS), full.size)
        picks = np.argsort(-compact.ravel(), kind="stable")[:n_picks]
        overlap = np.mean(full.ravel()[picks] >= np.sort(full, axis=None)[-n_picks])
    difference = float(np.abs(full - compact).mean())
    return {
        "overlap": float(overlap),
        "mean_difference": difference,
        "n_rows": len(full),
        "n_picks": n_picks,
    }


def poor_copy(found: dict[str, Any]) -> Iterator[Issue]:
    """One pick that differs is no proof, however few there are."""
    missed = round((1 - found["overlap"]) * found["n_picks"])
    if (found["overlap"] < MIN_OVERLAP and missed > 2) or found["mean_difference"] > MAX_DIFFERENCE:
        yield Issue(
            "compact_disagrees",
            f"On held-out rows the compact model makes only {found['overlap']:.0%} "
            f"of the full model's picks, and its probabilities are off by "
            f"{found['mean_difference']:.2g} on average; keep the full model, or make the compact "
            "one from more rows, which need no labels.",
        )
