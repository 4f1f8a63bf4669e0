"""The date on which each known positive got its label, checked against the row's own."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import InputError, arg, warn, warn_of
from halfknown.core.labels import check_lengths
from halfknown.features.cells import Table
from halfknown.features.columns import DateColumn, NumberColumn
from halfknown.features.formats import ColumnFormat
from halfknown.features.frames import one_column
from halfknown.features.parsing import Notation, parse_tables
from halfknown.features.predictor import ColumnFeatures

MIN_DATED = 10
# Long records have a few slips, which can be told from a fault of the whole column.
_LONG_RECORD, _SLIPS = 300, 0.01
_HEAP = 0.2  # of the labels on one date
_APART = 0.5  # a gap between dates, as a share of the span of the others


def parse_label_dates(
    table: Table, known: Mask, form: ColumnFormat, notation: Notation
) -> pl.Series:
    """The table's one column, for the known positives. `form` is that of the rows' own dates."""
    [(name, cells)] = table.columns.items()
    if cells.dtype.is_temporal() and form["type"] == "number":
        raise InputError(
            f"{arg('labeled_at')} holds dates, but {arg('time_column')} holds numbers; give both "
            "as dates."
        )
    table = replace(
        table, columns={name: cells.zip_with(pl.Series(known), cells.clear(len(cells)))}
    )
    written: Any = form.get("written")
    notation = Notation(notation.decimal or written, notation.date_order or written)
    [columns], _, issues = parse_tables([table], {name: form["type"]}, notation)
    warn_of(issues)
    return columns[name]


def read_label_dates(
    labeled_at: Any,
    time: ColumnFeatures,
    dates: Floats,
    form: ColumnFormat,
    known: Mask,
    row_numbers: Ints | None,
) -> Floats:
    """In the unit of `dates`, and NaN for all but known positives. A sample has `row_numbers`."""
    name, cells = arg("labeled_at"), one_column(labeled_at, arg("labeled_at"))
    check_lengths(len(dates), len(cells), name)
    cells = parse_label_dates(
        Table("the labels' dates", {"labeled_at": cells}, {}), known, form, Notation()
    )
    values = (DateColumn() if time.kind == "date" else NumberColumn()).read(name, cells)[:, 0]
    # A day without its hour is not before any moment of that day.
    whole_days = time.kind == "date" and not np.nansum(values % 1)
    early = values < (np.floor(dates) if whole_days else dates)
    n_dated, n_early = int((~np.isnan(values + dates)).sum()), int(early.sum())
    if n_early:
        row = int(early.argmax())
        number = row if row_numbers is None else row_numbers[row]
        fault = (
            f"{n_early:,} label{'s are' if n_early > 1 else ' is'} dated before the row itself, as "
            f"in row {number} (counting from 0): {time.shown(values[row])} in {name}, and "
            f"{time.shown(dates[row])} in column {time.name!r}"
        )
        if n_dated < _LONG_RECORD or n_early > _SLIPS * n_dated:
            raise InputError(f"{fault}; correct or blank those dates, or swap the two columns.")
        warn("label_before_row", f"{fault}. Those dates were not used; correct them.", time.name)
    if n_dated < max(MIN_DATED, known.sum() / 2):
        raise InputError(
            f"Only {n_dated:,} of the {known.sum():,} known positives have a date both in {name} "
            f"and in column {time.name!r}, and it takes half of them and at least {MIN_DATED}; "
            f"fill those in, or leave out {name}."
        )
    return np.where(early, np.nan, np.maximum(values, dates))


def for_delays(
    time: ColumnFeatures, dates: Floats, label_dates: Floats | None
) -> tuple[Floats, Floats] | None:
    """Both without any that stand far apart, or None if they cannot show how long labels take."""
    if label_dates is None:
        return None
    values, counts = np.unique(label_dates[~np.isnan(label_dates)], return_counts=True)
    if counts.max() > _HEAP * counts.sum():
        warn(
            "label_dates_doubtful",
            f"{counts.max() / counts.sum():.0%} of the labels are dated "
            f"{time.shown(values[counts.argmax()])}, so their dates cannot show how long a label "
            f"takes, and were not used for that; give finer ones, or leave out "
            f"{arg('labeled_at')}.",
            time.name,
        )
        return None
    # The latest date stands for today, so one mistyped year would make every row old.
    low, high = np.nanquantile(np.append(dates, values), [_SLIPS, 1 - _SLIPS], method="nearest")
    both = np.array([dates, label_dates])
    apart = np.maximum(low - both, both - high) > _APART * (high - low)
    if apart.any() and high > low:
        warn(
            "label_dates_doubtful",
            f"The date {time.shown(both[apart][0])} lies far from the others, so the delays of the "
            "labels were estimated without it and any like it; correct it if it is mistyped.",
            time.name,
        )
        both[apart] = np.nan
    return None if np.isnan(both.sum(axis=0)).all() else (both[0], both[1])
