"""From the text in a file's cells to numbers and gaps."""

import polars as pl

from halfknown.problem.errors import warn

_GAPS = ["na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", "."]
_NUMBER_LIKE = r"^[-+(]?[$€£]?\s?\d[\d.,'\s]*[$€£%)]?$"


def with_gaps(cells: pl.Series) -> pl.Series:
    """Words such as NA become gaps where all other cells are numbers; elsewhere they are values."""
    filled = cells.set(cells.str.to_lowercase().is_in(_GAPS).fill_null(False), None)
    present = filled.drop_nulls()
    unread = present.filter(present.cast(pl.Float64, strict=False).is_null())
    if unread.is_empty():
        return filled
    if present.str.contains(_NUMBER_LIKE).sum() > 0.8 * len(present):
        warn(
            f"Column {cells.name!r} looks numeric but was read as categories because of values "
            f"such as {unread[0]!r}; write plain numbers like 1234.5 and leave gaps empty."
        )
    return cells
