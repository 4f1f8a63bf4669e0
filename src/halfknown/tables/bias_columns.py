"""The columns of a table that say which positives got a label."""

from typing import Any

import numpy as np
import polars as pl

from halfknown.core.arrays import Floats, Mask
from halfknown.core.errors import InputError, arg, warn_of
from halfknown.core.labels import check_propensities
from halfknown.features.cells import Table
from halfknown.features.label_dates import parse_label_dates
from halfknown.features.names import Names
from halfknown.features.parsing import Notation, parse_tables
from halfknown.tables.dataset import Dataset
from halfknown.tables.formats.options import FileOptions


def feature_names(setting: str, given: Any, dataset: Dataset) -> list[str]:
    """As the table spells them. `given` has one name or several, perhaps between commas."""
    uses = dataset.summary["columns"]
    names, purpose = Names(uses), f"{arg(setting)} in {dataset.table.header.source}"
    texts = [] if given is None else map(str, np.ravel(given))
    found = [names.require(part, purpose) for text in texts for part in names.split(text)]
    for name in found:
        use, subject = uses[name]["use"], f"{arg(setting)} names {name!r}, which"
        if use == "set aside":
            raise InputError(
                f"{subject} {uses[name]['reason']}, and so cannot show which positives got a "
                "label; name a column of numbers, dates or categories that varies, or give this "
                f"one's type with {arg('type')}."
            )
        if use != "feature":
            other = arg("ignore" if use == "ignored" else use)
            raise InputError(
                f"{subject} {other} keeps from the model; leave one of the two out, or copy the "
                "column under another name."
            )
    return list(dict.fromkeys(found))


def time_name(given: Any, dataset: Dataset) -> str:
    names = feature_names("time_column", given, dataset)
    if len(names) != 1:
        raise InputError(
            f"{arg('time_column')} takes one column; give any others to {arg('biased_by')}."
        )
    return names[0]


def label_dates(
    dataset: Dataset, cells: pl.Series, known: Mask, time: str, options: FileOptions
) -> pl.Series:
    """Parsed here, where the user's word on how to read them is at hand."""
    form, source = dataset.formats[time], dataset.summary["files"][-1]["name"]
    if form["type"] not in ("number", "date"):  # which the model refuses
        return cells
    rows = dataset.row_indices if dataset.sampled else None
    table = Table(source, {dataset.roles.named["labeled_at"]: cells}, {}, row_indices=rows)
    return parse_label_dates(table, known, form, Notation(options.decimal, options.date_order))


def propensities_in(table: Table, name: str, decimal: str | None) -> Floats:
    [columns], _, issues = parse_tables([table], {name: "number"}, Notation(decimal))
    warn_of(issues)
    chances = columns[name].to_numpy().astype(float)
    check_propensities(chances, table.row_numbers, table.place(name))
    return chances
