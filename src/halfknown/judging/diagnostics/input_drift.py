"""A new table's column that no longer holds what the model learnt from."""

from collections.abc import Iterator

import polars as pl

from halfknown.core.errors import Issue, arg
from halfknown.features.cells import Table
from halfknown.features.formats import ColumnFormat

_WILD = 10  # times the range of training, beyond which even one number is worth a word


def input_drift(
    table: Table, name: str, values: pl.Series, now: ColumnFormat, then: ColumnFormat
) -> Iterator[Issue]:
    """`values` are the parsed cells, and the formats are those of this table and of training."""
    place = table.place(name)
    if not values.count():
        message = f"There is no value at all in {place}, so the scores do without it; fill it in."
        yield Issue("blank_column", message, name)
    elif now.get("unit") != then.get("unit"):
        new, old = (repr(form["unit"]) if "unit" in form else "no unit" for form in (now, then))
        yield Issue(
            "unit_changed",
            f"The numbers in {place} have {new}, but had {old} in training, and were not "
            "converted; make sure that they mean the same.",
            name,
        )
    elif "range" in then:
        low, high = then["range"]
        usual = f"{low:.10g} to {high:.10g}"
        far_below = values < (low / 10 if low > 0 else low - (high - low))
        wild = ~values.is_between(low - _WILD * (high - low), high + _WILD * (high - low))
        if (far_below | (values > high + (high - low))).sum() > values.count() / 2:
            yield Issue(
                "out_of_range",
                f"The numbers in {place} lie far outside those of training, {usual}; "
                "check their unit and their decimal mark.",
                name,
            )
        elif wild.any():
            yield Issue(
                "out_of_range",
                f"{wild.sum():,} of the numbers in {place}, such as {values.filter(wild)[0]}, "
                f"lie far outside those of training, {usual}; if that stands for a "
                f"missing value, give it as {arg('missing')}.",
                name,
            )
    elif then.get("closed") and (known := then["values"]):
        unseen = values.filter(~values.is_in(known + ["NA"] * then.get("keeps_na", False)))
        if len(unseen) > values.count() / 4:
            yield Issue(
                "unseen_values",
                f"Many values in {place}, such as {unseen[0]!r}, were not seen in training; check "
                f"that they are still written as they were, such as {known[0]!r}.",
                name,
            )
