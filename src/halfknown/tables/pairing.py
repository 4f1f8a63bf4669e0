"""One field under two names in two tables, as with Zotero's Abstract Note and Scopus's Abstract."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from halfknown.core.errors import InputError, arg, warn
from halfknown.features.cells import Table, text_of
from halfknown.features.columns import TextColumn
from halfknown.features.inference import infer_type
from halfknown.features.names import Names, folded

TOP_ROWS = 2000  # of each table, to compare values by
_FILLERS = {"address", "article", "code", "document", "full", "item", "name", "no", "note", "notes"}
_FILLERS |= {"nr", "number", "primary", "publication", "record", "text", "total", "value"}


def checked_pairs(pairs: Any) -> dict[str, str]:
    if not isinstance(pairs, Mapping | None):
        raise InputError(f"{arg('pair')} is {pairs!r}; give a dict such as {{'Summary': 'Text'}}.")
    return {str(one): str(other) for one, other in (pairs or {}).items()}


def paired(
    positives: Table,
    ranked: Table,
    pairs: Mapping[str, str],
    named: Collection[str],
    ignored: Collection[str],
) -> Table:
    """The positives, with their columns under the ranked table's names.

    Beside the given `pairs`, two columns are paired if their names differ only in words such as
    "note", and their values are alike. For a `named` one, such as the id, the names will do.
    """
    own, theirs, new = Names(positives.columns), Names(ranked.columns), dict[str, str]()
    for one, other in pairs.items():
        old, name = (one, other) if own.get(one) and theirs.get(other) else (other, one)
        old = own.require(old, f"{arg('pair')} in {positives.source}")
        new[old] = theirs.require(name, f"{arg('pair')} in {ranked.source}")
    left_out = {folded(name) for text in ignored for name in (text, *text.split(","))}
    ours, others = (
        [n for n in table.columns if not (names.get(n) or n in taken or folded(n) in left_out)]
        for table, names, taken in ((positives, theirs, new), (ranked, own, new.values()))
    )
    words = {n: set(re.findall(r"[^\W_]+", _spaced(n))) - _FILLERS for n in (*ours, *others)}
    near = [
        (old, name)
        for old in ours
        for name in others
        if words[old] and words[old] == words[name]
        if name in named or _alike(positives.columns[old], ranked.columns[name])
    ]
    for old, name in near:
        if sum(old == a or name == b for a, b in near) == 1:
            new[old] = name
            warn(
                "columns_paired",
                f"{old!r} in {positives.source} and {name!r} in {ranked.source} were read as one "
                f"column; if they are different things, rename one of them.",
                name,
            )
    kept = {
        n: c for n, c in positives.columns.items() if n in new or theirs.get(n) not in new.values()
    }
    return replace(positives, columns={new.get(name, name): c for name, c in kept.items()})


def _spaced(name: str) -> str:
    return folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def _alike(*columns: pl.Series) -> bool:
    """Free text of a like length, numbers or dates whose middles overlap, or shared categories."""
    one, other = (infer_type("", cells.head(TOP_ROWS), None) for cells in columns)
    if one.type is None or other.type is None or bool(one.readings) != bool(other.readings):
        return False
    if one.readings:
        a, b = (each.values.to_physical().cast(pl.Float64) for each in (one, other))
        low, high = (pl.Series([a.quantile(q), b.quantile(q)]).to_numpy() for q in (0.1, 0.9))
        return one.type == other.type and bool(low.max() <= high.min())
    a, b = (text_of(each.cells).drop_nulls() for each in (one, other))
    if TextColumn.suits(a) and TextColumn.suits(b):
        lengths = sorted(text.str.len_chars().to_numpy().mean() for text in (a, b))
        return bool(lengths[1] < 2 * lengths[0])
    return 2 * int(a.is_in(b.implode()).sum()) > len(a)
