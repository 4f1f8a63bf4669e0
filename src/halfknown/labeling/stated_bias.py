"""What a user says of the labelling: checked against the data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.errors import InputError, arg, suggestion
from halfknown.core.labels import PULabels, read_propensities
from halfknown.core.mechanism import NamedColumn
from halfknown.core.sampling import Labeling, Sampling
from halfknown.features.label_dates import read_label_dates
from halfknown.features.predictor import ColumnFeatures, blanked, features_by_column
from halfknown.features.schema import Features, Schema

_LATER = 0.3  # of the known positives are judged by
MIN_EACH_SIDE = 10  # known positives, for a split in time
_LONG_AGO = 2  # of a date's parts, the day itself and the month say how old a row is


class TimeSplit(NamedTuple):
    """One more fold, to judge a model as it will be used: on rows that come after its own."""

    earlier: Mask  # less any whose label came after the split
    later: Mask


@dataclass(frozen=True)
class StatedBias:
    """The default names none."""

    sampling: Sampling
    labeling: Labeling
    biased_by: list[ColumnFeatures] = field(default_factory=list)
    time: ColumnFeatures | None = None
    label_dates: Floats | None = None  # in the unit of `time`; NaN where there is none
    propensity: Floats | None = None

    @classmethod
    def read(
        cls,
        settings: Mapping[str, Any],
        schema: Schema | None,
        features: Features,
        cells: Callable[[], Mapping[str, pl.Series]],
        labels: PULabels,
        labeled_at: Any = None,
        propensity: Any = None,
        row_numbers: Ints | None = None,
    ) -> Self:
        """`settings` are an estimator's, and `cells` gives the columns of X as they came."""
        names, time_name = settings.get("biased_by"), settings.get("time_column")
        names = [] if names is None else [names] if np.isscalar(names) else list(names)
        for setting, values in {"labeled_at": labeled_at, "propensity": propensity}.items():
            if isinstance(values, str):
                raise InputError(
                    f"In fit, {arg(setting)} takes a value for each row, and no name; take the "
                    f"column out of X, as with X.pop({values!r}), and give that."
                )
        check_stated(names, time_name, labeled_at, propensity)
        design = settings["sampling"], settings["labeling"]
        if propensity is not None:
            return cls(*design, propensity=read_propensities(propensity, len(labels)))

        def column(setting: str, name: Any) -> ColumnFeatures:
            return _named_column(arg(setting), name, schema, features, cells)

        biased_by = list({c.name: c for c in (column("biased_by", n) for n in names)}.values())
        if time_name is None:
            return cls(*design, biased_by)
        time = column("time_column", time_name)
        if time.kind == "category":
            raise InputError(
                f"{arg('time_column')} names {time.name!r}, which holds neither dates nor numbers, "
                f"but values such as {time.words[0]!r}; write its dates like 2024-12-31."
            )
        assert schema is not None
        dates, form = features.numbers[:, time.numbers[0]], schema.column_formats[time.name]
        if labeled_at is not None:
            labeled_at = read_label_dates(labeled_at, time, dates, form, labels.known, row_numbers)
        return cls(*design, biased_by, time, labeled_at)

    @property
    def columns(self) -> list[ColumnFeatures]:
        """All that are named, once each."""
        more = [self.time] if self.time and self.time not in self.biased_by else []
        return self.biased_by + more

    def to_learn_from(self, features: Features) -> Features:
        """Without a row's age, since new rows are newer than any seen. Weekday and hour stay."""
        if self.time is None or self.time in self.biased_by:
            return features
        return blanked(features, [replace(self.time, numbers=self.time.numbers[:_LONG_AGO])])

    def time_split(self, features: Features, labels: PULabels) -> TimeSplit | None:
        """None without dates, or with too few known positives on either side."""
        if self.time is None:
            return None
        dates = features.numbers[:, self.time.numbers[0]]
        of_known = dates[labels.known & ~np.isnan(dates)]
        if not len(of_known):
            return None
        start = np.quantile(of_known, 1 - _LATER, method="higher")
        earlier, later = dates < start, dates >= start
        if self.label_dates is not None:
            earlier &= ~(self.label_dates >= start)
        sizes = (labels.effective(s & r) for s in (earlier, later) for r in _sets(labels))
        return TimeSplit(earlier, later) if min(sizes) >= MIN_EACH_SIDE else None


def check_stated(biased_by: Any, time_column: Any, labeled_at: Any, propensity: Any) -> None:
    if labeled_at is not None and time_column is None:
        raise InputError(
            f"{arg('labeled_at')} says how long each label took only beside the row's own date; "
            f"name that column with {arg('time_column')}."
        )
    if propensity is not None and (biased_by or time_column is not None):
        raise InputError(
            f"With {arg('propensity')} there is nothing left to estimate; leave it out, or leave "
            f"out {arg('biased_by')} and {arg('time_column')}."
        )


def named(column: ColumnFeatures) -> NamedColumn:
    kind = "category" if column.codes else "number"
    return NamedColumn(column.name, kind, (column.numbers or column.codes)[0])


def _sets(labels: PULabels) -> tuple[Mask, Mask]:
    return labels.known, labels.unlabeled


def _named_column(
    setting: str,
    name: Any,
    schema: Schema | None,
    features: Features,
    cells: Callable[[], Mapping[str, pl.Series]],
) -> ColumnFeatures:
    if schema is None or not schema.columns:
        raise InputError(
            f"{setting} names a column, but a sparse matrix or a module's input has none; give a "
            f"frame, or give each row's chance of a label with {arg('propensity')}."
        )
    columns = {column.name: column for column in features_by_column(schema)}
    if isinstance(name, bool | np.bool_ | list | tuple):
        raise InputError(f"{setting} has {name!r}; give it a column's name or position instead.")
    if isinstance(name, Integral) and str(name) not in columns and 0 <= int(name) < len(columns):
        name = list(columns)[int(name)]
    column = columns.get(str(name))
    if column is None:
        raise InputError(
            f"{setting} names {name!r}, which is no column of X; {suggestion(name, columns)}"
        )
    retype = f", or give this one's type with {arg('column_types')}"
    if column.kind == "text":
        fault, cure = "is free text, different in each row", retype
    elif column.kind == "category" and not column.words:  # it was set aside
        fault, cure = "has one value throughout", ""
        if cells()[column.name].drop_nulls().n_unique() > 1:
            fault, cure = "is unique to each row, as an id is", retype
    elif len(np.unique(named(column).cells(features.numbers, features.codes))) < 2:
        fault, cure = "has one value throughout", ""
    else:
        return column
    raise InputError(
        f"{setting} names {column.name!r}, which {fault}, and so cannot show which positives got a "
        f"label; name a column of numbers, dates or categories that varies{cure}."
    )
