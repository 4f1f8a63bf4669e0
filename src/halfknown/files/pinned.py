"""Reading one piece of a large table as a sample of all of it was read."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from halfknown.files.categories import respell
from halfknown.files.cells import Table, text_of
from halfknown.files.columns import (
    ColumnFormat,
    Formats,
    Unread,
    check_finite,
    check_units,
    choose_way,
)
from halfknown.files.numbers import mixed_units, read_numbers, unit_examples
from halfknown.files.options import FileOptions
from halfknown.files.roles import PLAIN_NUMBER
from halfknown.files.survey import Survey, is_code, survey
from halfknown.problem.errors import InputError, noting, warn


@dataclass(frozen=True)
class Findings:
    """What reading one column brought to light. Those of several pieces add up."""

    n_missing: int = 0
    unread: Unread = field(default_factory=Unread)
    units: dict[str, str] = field(default_factory=dict)  # a cell in each
    mixed: list[str] = field(default_factory=list)  # two cells whose units differ
    notes: list[str] = field(default_factory=list)

    def __add__(self, later: Self) -> Self:
        units = self.units if len(self.units) > 1 else later.units | self.units
        firsts = units, self.mixed or later.mixed, self.notes or later.notes
        return type(self)(self.n_missing + later.n_missing, self.unread + later.unread, *firsts)

    def report(self, kind: str, place: str, cure: str) -> None:
        for note in self.notes:
            warn(note)
        self.unread.report(kind, place, cure)
        check_units(self.mixed or list(self.units.values()) * (len(self.units) > 1), place)


def read_pinned(
    table: Table, formats: Formats, options: FileOptions, guessed: Container[str] = ()
) -> tuple[dict[str, pl.Series], dict[str, Findings]]:
    """`guessed` has the columns whose type nothing but the sample speaks for."""
    columns, findings = {}, {}
    for name, form in formats.items():
        place = f"column {name!r} of {table.source}"
        with noting() as notes:
            if form["type"] not in ("number", "date"):
                values = respell(table.columns[name], form, place)
                findings[name] = Findings(values.null_count(), notes=notes)
            else:
                found = survey(name, table.columns[name], form["type"])
                if name in guessed and found.type == "number" and is_code(found):
                    raise InputError(
                        f"A few cells in {place} have leading zeros or over 15 digits, as codes "
                        "do; give the column the --type number or category."
                    )
                values = _values(found, form, options, table, place)
                check_finite(values, table, place)
                units = {} if found.plain else unit_examples(found.cells)
                mixed = [] if found.plain else mixed_units(found.cells)
                unread = Unread.of(found.cells, values, table)
                findings[name] = Findings(values.null_count(), unread, units, mixed, notes)
        columns[name] = values.alias("")
    return columns, findings


def _values(
    found: Survey, form: ColumnFormat, options: FileOptions, table: Table, place: str
) -> pl.Series:
    way = form.get("written")
    if way == "," and found.plain and found.evident:  # one stray 1.5 must not turn each 1.234
        point, comma = read_numbers(found.cells).values()
        return comma if (point != comma).any() else point.fill_null(comma)
    if way is None or way not in found.readings:
        flag = options.decimal if found.type == "number" else options.date_order
        way = choose_way(found, flag, [], None, table, place)
    values = found.readings[way]
    return values.dt.truncate("1d") if form.get("whole_days") else values


@dataclass(frozen=True)
class Digits:
    """How a kept column of text is written, which decides whether it is carried as numbers."""

    filled: bool
    plain: bool
    decimals: frozenset[int]  # how many there are in any cell
    padded: int  # the most in a cell that ends in a needless zero

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        text = text_of(cells).drop_nulls()
        if not text.str.contains(PLAIN_NUMBER).all():
            return cls(True, False, frozenset(), 0)
        decimals = text.str.extract(r"\.(\d+)$").str.len_bytes().fill_null(0)
        padded = max(decimals.filter(text.str.ends_with("0")).unique(), default=0)
        return cls(bool(len(text)), True, frozenset(decimals.unique()), padded)


def carried_type(pieces: Iterable[Digits]) -> type[pl.DataType]:
    """Text wherever numbers might lose something: 1.234 may be a thousand, and 1.10 a code."""
    filled = [digits for digits in pieces if digits.filled]
    if not filled or not all(digits.plain for digits in filled):
        return pl.String
    decimals = frozenset().union(*(digits.decimals for digits in filled))
    if decimals == {0}:
        return pl.Int64
    unsure = decimals <= {0, 3} or max(digits.padded for digits in filled) > min(decimals)
    return pl.String if unsure else pl.Float64
