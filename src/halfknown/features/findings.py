"""Cells that cannot be read as their column's type, and what is said about them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from halfknown.core.errors import InputError, Issue, arg
from halfknown.features.cells import Table
from halfknown.features.inference import MIN_READ_SHARE, InferredType
from halfknown.features.numbers import unit_examples


@dataclass(frozen=True)
class Findings:
    """What parsing one column brought to light. Those of several partitions add up."""

    n_rows: int = 0
    n_missing: int = 0  # the unreadable cells included
    n_unreadable: int = 0
    first: str = ""  # the first unreadable cell, with its place
    units: dict[str, str] = field(default_factory=dict)  # a cell in each
    issues: list[Issue] = field(default_factory=list)

    @classmethod
    def from_column(cls, table: Table, name: str, found: InferredType, values: pl.Series) -> Self:
        """For numbers and dates. An infinite number is refused at once."""
        if values.dtype.is_float() and values.is_infinite().any():
            row = values.is_infinite().arg_true()[0]
            raise InputError(
                f"The number in {table.place(name, row)} is infinite; correct it or leave the cell "
                "empty."
            )
        first, count = "", found.cells.count() - values.count()
        if count:
            row = (values.is_null() & found.cells.is_not_null()).arg_true()[0]
            first = f"{found.cells[row]!r} in {table.place(name, row)} is not a {found.type}"
        units = {} if found.plain else unit_examples(found.cells)
        return cls(len(values), values.null_count(), count, first, units)

    def __add__(self, later: Self) -> Self:
        return type(self)(
            self.n_rows + later.n_rows,
            self.n_missing + later.n_missing,
            self.n_unreadable + later.n_unreadable,
            self.first or later.first,
            self.units
            | {unit: cell for unit, cell in later.units.items() if unit not in self.units},
            self.issues or later.issues,
        )

    @property
    def n_allowed(self) -> float:
        """So many unreadable cells become missing values. More are an error."""
        n_filled = self.n_rows - self.n_missing + self.n_unreadable
        return max(self.n_rows > 1, (1 - MIN_READ_SHARE) * n_filled + 1e-9)

    def all_issues(
        self, table: Table, name: str, *, training: bool, among: str = "in all"
    ) -> Iterator[Issue]:
        """Too many unreadable cells are an error."""
        yield from self.issues
        if self.n_unreadable:
            fault = f"{self.first} written like the others ({self.n_unreadable:,} such {among})"
            cure = "correct the column"
            if training:
                cure += f", or give it another type with {arg('type')}"
            if self.n_unreadable > self.n_allowed:
                raise UnclearColumnError(f"{fault}; {cure}.")
            yield Issue("unreadable_cells", f"{fault}, and was read as a gap; {cure}.", name)
        if len(self.units) > 1:
            one, other, *_ = self.units.values()
            yield Issue(
                "mixed_units",
                f"The units differ in {table.place(name)}, as in {one!r} and {other!r}, and were "
                "not converted; write them all in one.",
                name,
            )


class UnclearColumnError(InputError):
    """A column of numbers or dates that cannot be read as such until the user says how."""
