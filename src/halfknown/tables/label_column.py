"""A label column as people type it."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from halfknown.core.arrays import Mask
from halfknown.core.errors import InputError, arg, listing, warn
from halfknown.features.categories import spelling_key
from halfknown.features.cells import MISSING_IN_TEXT
from halfknown.features.names import folded, tidy

MAX_CLASSES = 1_000
YES = {"1", "true", "t", "yes", "y", "x", "positive", "pos", "+", "✓", "✔", "✅"}
YES |= {"ja", "j", "wahr", "oui", "vrai", "si", "sí", "sì", "verdadero", "sim", "waar", "да", "是"}
NO = {"0", "-1", "false", "f", "no", "n", "negative", "neg", "-", "✗", "✘", "❌"}
NO |= {"nein", "falsch", "non", "faux", "falso", "não", "nee", "onwaar", "nej", "нет", "否"}
UNKNOWN = {gap.lower() for gap in MISSING_IN_TEXT} | {"?", "unknown", "unlabeled", "unlabelled"}


@dataclass(frozen=True)
class Marks:
    known: Mask
    negative: Mask
    positive_value: str | None  # as the file spells it


def read_marks(
    cells: pl.Series, positive: str | None, negative: str | None, exact: bool = False
) -> Marks:
    """No row is a known negative unless `negative` names its value.

    Unless labels are `exact`, a cell may also hold the positive value in a list of tags.
    """
    spellings = cells.cast(pl.String).drop_nulls().unique().sort().to_list()
    values = {plain_label(spelling): spelling for spelling in spellings}

    def rows_with(*chosen: str | None) -> Mask:
        marks = [spelling for spelling in spellings if plain_label(spelling) in chosen]
        return cells.alias("").cast(pl.String).is_in(marks).fill_null(False).to_numpy()

    refused = None if negative is None else plain_label(negative)
    if refused is not None and values.pop(refused, None) is None:
        raise InputError(
            f"No row has {negative!r} in column {cells.name!r}; give {arg('negative')} one of "
            f"{listing(spellings)}, or leave it out."
        )
    wanted = _obvious_positive(cells.name, values) if positive is None else plain_label(positive)
    if wanted is not None and wanted == refused:
        raise InputError(
            f"{arg('positive')} and {arg('negative')} both name {negative!r}; give two values."
        )
    if wanted is None and refused in YES:
        raise InputError(
            f"{arg('negative')} names {negative!r}, which usually marks a positive; if that is "
            f"meant, name the positive value with {arg('positive')}."
        )
    lists = [] if exact else [v for v in values if v != wanted and wanted in _tags(v)]
    if lists:
        warn(
            "label_lists",
            f"{listing((values[v] for v in lists), 3)} in column {cells.name!r} was read as a list "
            f"of tags, and so as a known positive; if only {wanted!r} by itself marks one, give "
            f"{arg('type', {cells.name: 'category'})}.",
            cells.name,
        )
        values.setdefault(str(wanted), str(positive))
    if wanted not in values:
        raise InputError(
            f"There is no known positive, as column {cells.name!r} "
            + (f"holds only {listing(spellings)}" if spellings else "is empty")
            + f"; label some rows 1, or name the positive value with {arg('positive')}."
        )
    yeses = [wanted] if positive is not None else [v for v in values if v == wanted or v in YES]
    if len(yeses) > 1:
        warn(
            "several_positive_values",
            f"{listing(values[value] for value in yeses)} in column {cells.name!r} were all taken "
            f"to mark a known positive; if only one does, name it with {arg('positive')}.",
            cells.name,
        )
    marks = Marks(rows_with(*yeses, *lists), rows_with(refused), values[wanted])
    if (marks.known | marks.negative).all():
        cure = "add the" if negative is None else f"leave out {arg('negative')}, or add"
        raise InputError(
            f"Every row is labelled in column {cells.name!r}, so there is nothing to find; "
            f"{cure} unlabeled rows."
        )
    others = [values[value] for value in values if value not in {*yeses, *lists, *UNKNOWN}]
    if others and (cells.has_nulls() or values.keys() & UNKNOWN):
        warn(
            "no_read_as_unlabeled",
            f"Column {cells.name!r} has {listing(others)} as well as blanks or unknowns, and all "
            f"of those rows were taken as unlabeled; name a known negative with {arg('negative')}.",
            cells.name,
        )
    return marks


def class_names(cells: pl.Series, counts: pl.Series, *, exact: bool) -> dict[str, str | None]:
    """Each spelling's class, or None where it is -1 or says that the row is unlabeled.

    Each cell stands for so many rows. Unless names are `exact`, Cat and cat are one class.
    """
    totals = pl.DataFrame({"value": cells, "n": counts}).drop_nulls().group_by("value").sum()
    names = {
        spelling: None if plain_label(spelling) in {"-1", *UNKNOWN} else _whole(tidy(spelling))
        for spelling in totals.sort("n", "value", descending=[True, False])["value"]
    }
    if not exact:
        names = _in_one_spelling(names, cells.name)
    usual = None if cells.has_nulls() else "-1"  # beside blanks, -1 may well be a class
    if words := sorted(s for s, name in names.items() if name is None and plain_label(s) != usual):
        warn(
            "class_read_as_unlabeled",
            f"{listing(words)} in column {cells.name!r} was taken to mean unlabeled; "
            "if it is a class, rename it.",
            cells.name,
        )
    classes = sorted({name for name in names.values() if name is not None})
    single = set(map(plain_label, classes))
    lists = [name for name in classes if len(single & set(_tags(name))) > 1]
    if lists and not exact:
        warn(
            "label_lists",
            f"{listing(lists, 3)} in column {cells.name!r} seems to list several classes, but was "
            "read as a class of its own; give each row one class, or use `tag` for several a row.",
            cells.name,
        )
    if len(classes) > 2 and 2 * len(classes) > totals["n"].sum() and any(map(_is_decimal, classes)):
        raise InputError(
            f"Column {cells.name!r} holds measurements such as {listing(classes, 3)}; "
            f"give {arg('label')} a column of classes."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"Column {cells.name!r} has {len(classes):,} different values, and the limit is "
            f"{MAX_CLASSES:,} classes; give {arg('label')} a column of classes."
        )
    return names


def _in_one_spelling(names: dict[str, str | None], column: str) -> dict[str, str | None]:
    """Cat, cat and "cat." are one class, but a and A, or Aa and AA, are two."""
    first: dict[str, str] = {}
    merged = {
        spelling: first.setdefault(spelling_key(name), name) if name and len(name) > 2 else name
        for spelling, name in names.items()
    }
    if slips := [spelling for spelling in names if merged[spelling] != names[spelling]]:
        warn(
            "respelled",
            f"{slips[0]!r} in column {column!r} was read as {merged[slips[0]]!r}; if such "
            f"spellings are different classes, give {arg('type', {column: 'category'})}.",
            column,
        )
    return merged


def _obvious_positive(column: str, values: dict[str, str]) -> str | None:
    marked = [value for value in values if value not in NO | UNKNOWN]
    # Letters such as x and y may well be the names of classes.
    agree = YES.issuperset(marked) and sum(len(v) == 1 and v.isalpha() for v in marked) < 2
    if marked and not agree and (len(marked) > 1 or values.keys() & NO):
        raise InputError(
            f"It is unclear which value of column {column!r} marks a known positive "
            f"({listing(values.values())}); name it with {arg('positive')}."
        )
    return marked[0] if marked else None


def _tags(cell: str) -> list[str]:
    """Of a;b, a|b or "a, b", and of a list as Python, NumPy or R prints it."""
    inside = re.sub(r"^(?:c?\(|[\[{])(.*)[)\]}]$", r"\1", cell)
    return [plain_label(tag.strip(" '\"")) for tag in re.split(r"[;|,]|['\"] ['\"]", inside)]


def _is_decimal(spelling: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d*[.,]\d+", spelling))


def plain_label(spelling: str) -> str:
    plain = folded(spelling).replace("\N{VARIATION SELECTOR-16}", "")
    return _whole(plain.replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-"))


def _whole(spelling: str) -> str:
    """1.0 and +1 are 1."""
    whole = re.fullmatch(r"\+?(-?\d+)(\.0*|,00?)?", spelling)
    return whole[1] if whole else spelling


def as_label(value: Any) -> str | None:
    """A Python value as a file would spell it."""
    if value is None or isinstance(value, str):
        return value
    if np.ndim(value) and not isinstance(value, tuple):
        raise InputError(
            f"A {type(value).__name__} was given where one name or value belongs; put it in the "
            "frame as a column, and give that column's name."
        )
    return str(value).removesuffix(".0")
