"""Type inference: what one column's own cells say about how it is to be read.

This is the only place where a column gets its type, for files and frames, commands and estimators.
"""

import re
from dataclasses import dataclass, field

import polars as pl

from halfknown.features.cells import text_of, without_gaps
from halfknown.features.dates import MOMENT, from_numbers, likely_orders, read_dates
from halfknown.features.formats import ColumnType
from halfknown.features.numbers import read_numbers

MIN_READ_SHARE = 0.9  # of its filled cells make a column's type
_SAMPLE = 500
_FEW_VALUES = 10  # 1, 2, 3 and "4 or more" are categories
_CODE = r"^0[0-9][^:]*$|^[0-9]{16}"
_MAYBE_NUMBER = r"(?i)[^\x00-/:-~]|true|false|inf|nan|^\s*-?P"  # any digit, or letter beyond ASCII
_DATE_NAME = re.compile(r"(\b|_)(date|datum|fecha|dob)(\b|_)|(?-i:[a-z]Date)", re.IGNORECASE)


@dataclass(frozen=True)
class InferredType:
    type: ColumnType | None  # None for an empty column
    cells: pl.Series  # for numbers and dates, null where missing
    readings: dict[str, pl.Series] = field(default_factory=dict)  # by decimal mark or date order
    fitting: list[str] = field(default_factory=list)  # those that read the most cells
    plain: bool = True  # without units, currencies or marks of thousands

    @property
    def evident(self) -> str | None:
        """The decimal mark or date order, if the cells leave only one."""
        return self.fitting[0] if len(self.fitting) == 1 and self.fitting[0] else None

    @property
    def values(self) -> pl.Series:
        return self.readings[self.fitting[0]]

    def dispute(self) -> int | None:
        """The first row whose value depends on which of the fitting notations is meant."""
        first, *others = (self.readings[key] for key in self.fitting)
        rows = [row for cells in others for row in first.ne_missing(cells).arg_true().head(1)]
        return min(rows, default=None)


def infer_type(name: str, cells: pl.Series, given: ColumnType | None) -> InferredType:
    if given in ("category", "text"):
        return InferredType(given, cells)
    if cells.dtype in (pl.Date, pl.Datetime) and given != "number":
        moments = cells.cast(MOMENT) if cells.dtype == pl.Date else cells
        moments = moments.dt.replace_time_zone(None).cast(MOMENT)
        return InferredType("date", moments, {"": moments}, [""])
    if given is None and cells.dtype in (pl.Categorical, pl.Enum):
        return InferredType("category", cells)
    if not (is_numeric(cells) or cells.dtype == pl.String):
        cells = text_of(cells)
    if given is not None:
        return _as_dates(cells) if given == "date" else _as_numbers(cells)
    return _guess(name, cells)


def is_numeric(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype == pl.Boolean


def _guess(name: str, cells: pl.Series) -> InferredType:
    """A sample says what is worth trying; the whole column decides."""
    sample = cells
    if cells.dtype == pl.String:
        sample = cells.drop_nulls().gather_every(1 + cells.count() // _SAMPLE)
        if not sample.str.contains(_MAYBE_NUMBER).any() and without_gaps(text_of(sample)).count():
            return InferredType("text", cells)
    trial = _as_numbers(sample)
    if _share_read(trial) > 0.5:
        numbers = trial if len(sample) == len(cells) else _as_numbers(cells)
        if not numbers.cells.count():
            return InferredType("text" if text_of(cells).n_unique() > 1 else None, cells)
        if is_code(numbers):
            return InferredType("category", cells)
        values = numbers.values
        share = _share_read(numbers)
        if share == 1 and _are_day_numbers(name, values):
            return _as_dates(values)
        if share == 1 or (share >= MIN_READ_SHARE and values.n_unique() > _FEW_VALUES):
            return numbers
    if _share_read(trial, any_way=True) > max(MIN_READ_SHARE, _share_read(trial)):
        return _as_numbers(cells)  # under both decimal marks, which is for the user to mend
    dated = _share_read(trial) <= 0.5 and sample.str.contains(r"\d\D.*\d\d").any()
    if dated and _share_read(_as_dates(sample), any_way=True) > 0.5:
        dates = _as_dates(cells)
        if _share_read(dates, any_way=True) >= MIN_READ_SHARE:
            return dates
    return InferredType("text", cells)


def _as_numbers(cells: pl.Series) -> InferredType:
    if cells.dtype != pl.String:
        numbers = pl.Series(cells.cast(pl.Float64).to_numpy(), nan_to_null=True)
        exact = cells if cells.dtype.is_integer() else numbers
        return InferredType("number", exact, {"": numbers}, [""])
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.count() < cells.count() or numbers.is_nan().any():
        cells = without_gaps(text_of(cells))
        numbers = cells.cast(pl.Float64, strict=False)
    if numbers.count() == cells.count():
        if not cells.str.contains(".", literal=True).any():
            return InferredType("number", cells, {"": numbers}, [""])
        if cells.str.contains(r"\.(\d{0,2}|\d{4,})$|^-?0?\.|\d{4}\.|[eE]").any():
            return InferredType("number", cells, {".": numbers}, ["."])
    readings = read_numbers(cells)
    point, comma = readings.values()
    if not (point != comma).any():  # each cell speaks for itself
        marks = _fullest(readings, list(readings))
        mark = marks[0] if len(marks) == 1 else ""
        return InferredType("number", cells, {mark: point.fill_null(comma)}, [mark], plain=False)
    return InferredType("number", cells, readings, _fullest(readings, list(readings)), plain=False)


def _as_dates(cells: pl.Series) -> InferredType:
    if cells.dtype != pl.String:
        return InferredType("date", cells, {"": from_numbers(cells.cast(pl.Float64))}, [""])
    readings = read_dates(cells) if len(cells) > _SAMPLE and _is_iso(cells) else {}
    if not readings or next(iter(readings.values())).count() < cells.count():
        cells = without_gaps(text_of(cells))
        readings = read_dates(cells)
    if any(r.count() < cells.count() for r in readings.values()):
        counted = from_numbers(cells.cast(pl.Float64, strict=False))
        readings = {order: moments.fill_null(counted) for order, moments in readings.items()}
    if len(readings) == 1:  # a year in front says nothing about the file's other columns
        return InferredType("date", cells, {"": readings["ymd"]}, [""])
    return InferredType("date", cells, readings, _fullest(readings, likely_orders(cells, readings)))


def _is_iso(cells: pl.Series) -> bool:
    return bool(cells.head(_SAMPLE).str.contains(r"^\d{4}-").all())


def _fullest(readings: dict[str, pl.Series], keys: list[str]) -> list[str]:
    most = max(readings[key].count() for key in keys)
    return [key for key in keys if readings[key].count() == most]


def _share_read(found: InferredType, *, any_way: bool = False) -> float:
    values = found.values
    for other in found.readings.values() if any_way else ():
        values = values.fill_null(other)
    return values.count() / found.cells.count() if found.cells.count() else 1.0


def is_code(numbers: InferredType) -> bool:
    """Digits alone, with leading zeros or more of them than a float holds."""
    cells = numbers.cells
    if cells.dtype.is_integer():
        return bool((numbers.readings[""].to_numpy() >= 1e15).any())
    if cells.dtype != pl.String or numbers.evident:
        return False
    suspect = cells.str.starts_with("0") | (cells.str.len_bytes() > 15)
    return bool(cells.filter(suspect).str.contains(_CODE).any())


def _are_day_numbers(name: str, values: pl.Series) -> bool:
    """20240131 speaks for itself; a count of days needs a name such as 'start date'."""
    low = 10_000 if _DATE_NAME.search(name) else 19_00_01_01
    numbers = values.to_numpy()
    if (numbers < low).any() or (numbers > 21_00_01_01).any():
        return False
    return from_numbers(values).count() == values.count()
