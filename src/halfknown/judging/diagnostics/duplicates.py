"""Known positives that stand among the unlabeled rows a second time."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import expit
from scipy.stats import poisson

from halfknown.core.arrays import Ints
from halfknown.core.errors import Issue
from halfknown.core.result import OutOfFoldScores
from halfknown.features.cells import as_typed
from halfknown.features.duplicates import row_hashes
from halfknown.features.predictor import FeatureTable

_BINS = 5
_LONG, _READ = 20, 300  # characters. Shorter texts are often equal, and longer ones end differently
MIN_EXCESS = 0.05  # of the known positives
_TIMES_CHANCE, _CHANCE = 2, 1e-4


def duplicates(
    table: FeatureTable, out_of_fold: OutOfFoldScores, copies: Ints | None = None
) -> Iterator[Issue]:
    """Rows that are equal throughout, or else in one text, such as a title, however it was typed.

    For a sample of a table, `copies` says how many of all the listed rows equal each of these.
    """

    def counted(keys: Ints) -> Ints:
        _, pattern = np.unique(keys, return_inverse=True)
        return np.bincount(pattern, out_of_fold.listed)[pattern]

    copies = counted(row_hashes(table.features)) if copies is None else copies
    issues = [*_beyond_chance(copies, out_of_fold, "in every column")]
    for name in (column.name for column in table.columns if column.kind == "text"):
        text = as_typed(table.cells[name].cast(pl.String).str.head(_READ)).fill_null("")
        copies = counted(text.hash().to_numpy()) * (text.str.len_chars() >= _LONG).to_numpy()
        issues += _beyond_chance(copies, out_of_fold, f"in column {name!r}, but for typing", name)
    yield from issues[:1]


def _beyond_chance(
    copies: Ints, out_of_fold: OutOfFoldScores, where: str, *columns: str
) -> Iterator[Issue]:
    """By chance a known positive equals an unlabeled row as often as a hidden positive does."""
    known, unlabeled, scores = out_of_fold.labels.known, out_of_fold.listed, out_of_fold.log_odds
    has_duplicate = copies > unlabeled
    bins = np.searchsorted(np.quantile(scores[known], np.arange(1, _BINS) / _BINS), scores)
    hidden = unlabeled * expit(scores)
    rates = np.bincount(bins, hidden * has_duplicate) / (np.bincount(bins, hidden) + 1e-12)
    found, expected = int(has_duplicate[known].sum()), float(rates[bins[known]].sum())
    if (
        found > _TIMES_CHANCE * expected + MIN_EXCESS * known.sum()
        and poisson.sf(found - 1, expected + 0.5) < _CHANCE
    ):
        yield Issue(
            "duplicate_rows",
            f"{found:,} of the {known.sum():,} known positives equal an unlabeled row {where}, "
            f"where chance explains about {expected:,.0f}. If they are the same cases "
            "entered twice, the list holds positives that you know already, and the estimates are "
            "off; remove the unlabeled copies.",
            *columns,
        )
