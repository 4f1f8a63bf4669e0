"""Parts of one table that differ in their decimal mark, as when two people saved them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import polars as pl

from halfknown.core.errors import InputError, arg
from halfknown.features.cells import Table, text_of, with_true_numbers
from halfknown.features.numbers import read_numbers

_TOP = 500  # rows of each part
_FIGURE = r"^\D{0,4}\d[\d.,' ]*\D{0,4}$"


class PartMarks(NamedTuple):
    """What the top of one part says."""

    source: str
    separator: str | None  # None if the format tells numbers from text
    marks: dict[str, str | None]  # of each column with decimals or thousands. None if unclear
    example: str = ""  # of an unclear cell

    @classmethod
    def from_table(cls, table: Table) -> Self:
        marks: dict[str, str | None] = {}
        example = ""
        for name, cells in table.columns.items():
            text = text_of(cells.head(_TOP)).drop_nulls()
            if cells.dtype.is_float():
                marks[name] = "."
            elif text.str.contains(r"\d[.,]\d").any() and text.str.contains(_FIGURE).mean() > 0.8:  # type: ignore[operator]
                point, comma = read_numbers(text).values()
                if point.count() != comma.count():
                    marks[name] = "." if point.count() > comma.count() else ","
                elif len(disputed := text.filter(point != comma)):
                    marks[name], example = None, f"{disputed[0]!r} in {table.place(name)}"
        own = set(marks.values()) - {None}
        usual = own.pop() if len(own) == 1 else None
        marks = {name: mark or usual for name, mark in marks.items()}
        return cls(table.source, table.about.get("separator"), marks, example)


def settle_marks(parts: Sequence[PartMarks], given: str | None) -> list[dict[str, str]]:
    """For each part, the mark to read each column by. Nothing where all parts are written alike."""
    evident = {mark for part in parts for mark in part.marks.values()} - {None}
    if len(evident) < 2 and len({part.separator for part in parts}) < 2:
        return [{} for _ in parts]
    settled = []
    for part in parts:
        usual = "." if part.separator == "," else given
        if usual is None and None in part.marks.values():
            raise InputError(
                f"The number {part.example} may have decimals or thousands, and the other parts "
                f"are written otherwise; give {arg('decimal', 'point')} or "
                f"{arg('decimal', 'comma')}."
            )
        settled.append({name: mark or str(usual) for name, mark in part.marks.items()})
    return settled


def with_points(table: Table, marks: Mapping[str, str]) -> dict[str, pl.Series]:
    """These columns with each number in a spelling that has one reading."""
    return {
        name: with_true_numbers(text, read_numbers(text)[mark], as_text=True)
        for name, mark in marks.items()
        if table.columns[name].dtype == pl.String
        for text in [text_of(table.columns[name])]
    }
