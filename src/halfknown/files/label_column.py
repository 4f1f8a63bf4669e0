"""A label column as people type it."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from halfknown.problem.arrays import Mask
from halfknown.problem.errors import InputError, listing, warn

_YES = {"1", "true", "t", "yes", "y", "x", "positive"}
_NO = {"0", "-1", "false", "f", "no", "n", "negative"}
_UNLABELED = {"na", "n/a", "#n/a", "nan", "null", "?", "unknown", "unlabeled", "unlabelled"}


@dataclass(frozen=True)
class Marks:
    known: Mask
    negative: Mask
    positive_value: str  # as the file spells it


def read_marks(cells: pl.Series, positive: str | None, negative: str | None) -> Marks:
    """No row is a known negative unless `negative` names its value."""
    spellings = cells.drop_nulls().unique().sort().to_list()
    values = {_plain(spelling): spelling for spelling in spellings}

    def rows_with(value: str | None) -> Mask:
        return cells.is_in([s for s in spellings if _plain(s) == value]).fill_null(False).to_numpy()

    refused = None if negative is None else _plain(negative)
    if refused is not None and values.pop(refused, None) is None:
        raise InputError(
            f"No row has {negative!r} in column {cells.name!r}; give --negative one of "
            f"{listing(spellings)}, or leave it out."
        )
    wanted = _obvious_positive(cells.name, values) if positive is None else _plain(positive)
    if wanted is not None and wanted == refused:
        raise InputError(f"--positive and --negative both name {negative!r}; give two values.")
    if wanted is None and refused in _YES:
        raise InputError(
            f"--negative names {negative!r}, which usually marks a positive; if that is meant, "
            "name the positive value with --positive."
        )
    if wanted not in values:
        raise InputError(
            f"There is no known positive, as column {cells.name!r} "
            + (f"holds only {listing(spellings)}" if spellings else "is empty")
            + "; label some rows 1, or name the positive value with --positive."
        )
    marks = Marks(rows_with(wanted), rows_with(refused), values[wanted])
    if (marks.known | marks.negative).all():
        raise InputError(
            f"Every row is labelled in column {cells.name!r}, so there is nothing to find; "
            + (
                "add the unlabeled rows."
                if negative is None
                else "leave out --negative, or add unlabeled rows."
            )
        )
    others = [values[value] for value in values if value not in {wanted, *_UNLABELED}]
    if others and (cells.has_nulls() or len(others) < len(values) - 1):
        warn(
            f"Column {cells.name!r} has {listing(others)} as well as blanks or unknowns, and all "
            "of those rows were taken as unlabeled; name a known negative with --negative."
        )
    return marks


def class_names(cells: pl.Series) -> NDArray[Any]:
    """Each row's class, or None where the cell is blank, -1, or says that it is unlabeled."""
    names = {
        spelling: None if _plain(spelling) in {"-1", *_UNLABELED} else _whole(spelling)
        for spelling in cells.drop_nulls().unique()
    }
    if words := sorted(s for s, name in names.items() if name is None and _plain(s) != "-1"):
        warn(
            f"{listing(words)} in column {cells.name!r} was taken to mean unlabeled; "
            "if it is a class, rename it."
        )
    classes = sorted({name for name in names.values() if name is not None})
    if len(classes) > 2 and 2 * len(classes) > cells.count() and any(map(_is_decimal, classes)):
        raise InputError(
            f"Column {cells.name!r} holds measurements such as {listing(classes, 3)}; "
            "give --label a column of classes."
        )
    return np.array([names.get(cell) for cell in cells], dtype=object)


def _obvious_positive(column: str, values: dict[str, str]) -> str | None:
    marked = [value for value in values if value not in _NO | _UNLABELED]
    if len(marked) > 1 or (marked and marked[0] not in _YES and values.keys() & _NO):
        raise InputError(
            f"It is unclear which value of column {column!r} marks a known positive "
            f"({listing(values.values())}); name it with --positive."
        )
    return marked[0] if marked else None


def _is_decimal(spelling: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d*\.\d+", spelling))


def _plain(spelling: str) -> str:
    return _whole(spelling.strip()).casefold()


def _whole(spelling: str) -> str:
    """1.0 and +1 are 1."""
    digits, _, decimals = spelling.removeprefix("+").partition(".")
    return digits if digits.removeprefix("-").isdigit() and not decimals.strip("0") else spelling
