"""Columns of text: one spelling for each value, in every file that is read with them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import polars as pl

from halfknown.core.errors import Issue, arg
from halfknown.features.cells import MISSING_IN_TEXT, Table, text_of
from halfknown.features.formats import ColumnFormat
from halfknown.features.names import folded

MAX_SPELLINGS = 1_000
_SLIP = 0.05  # a short spelling that is rarer than this among its like is a slip, not a value
_SAMPLE = 100_000
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def learn_spelling(cells: pl.Series, *, exact: bool) -> ColumnFormat:
    """Unless the spellings are `exact`, rare variants of a common value count as slips."""
    sample = text_of(cells.gather_every(1 + len(cells) // _SAMPLE)).drop_nulls()
    counts = Counter[str]()
    for value, count in sample.alias("value").value_counts().iter_rows():
        counts[_normal(value)] += count
    spelling: ColumnFormat = {"type": "category"}
    values = counts.keys() - MISSING_IN_TEXT
    if values and all(re.fullmatch("[A-Z]{2,5}", value) for value in values):
        codes = values - {"YES", "NO", "TRUE", "FALSE", "POS", "NEG"}
        if any(len(code) == 2 or code in ("EMEA", "APAC") for code in codes):
            spelling["keeps_na"] = True
    if all(map(_is_digits, values)) and any(len(v) > 1 and v[0] == "0" for v in values):
        [digits, *others] = set(map(len, values))
        if not others:
            spelling["digits"] = digits
    if len(values) <= MAX_SPELLINGS and not exact:
        most: dict[str, int] = {}
        spelling["values"] = []
        for value in sorted(values, key=lambda value: (-counts[value], value)):
            first = spelling_key(value) not in most
            common = counts[value] >= _SLIP * most.setdefault(spelling_key(value), counts[value])
            # Aa and AA are two genotypes. A value seen once is private, and stays out.
            if counts[value] > 1 and (first or (common and len(value) <= 2)):
                spelling["values"].append(value)
        n_known, n_all = (sum(counts[v] for v in each) for each in (spelling["values"], values))
        spelling["closed"] = n_known > 0.9 * n_all
    return spelling


def spelling_of(levels: Sequence[str]) -> ColumnFormat:
    """For a model that knows its categories, but no file. Any of them is a value, even NA."""
    values = [level for level in levels if level]
    spelling = learn_spelling(pl.Series(values, dtype=pl.String), exact=True)
    return spelling | {"values": values, "closed": True}


def are_codes(levels: Sequence[str]) -> bool:
    """Whether they are whole numbers or truth values, which programs write in several ways."""
    return any(levels) and all(re.fullmatch(r"-?[0-9]*|true|false", level) for level in levels)


def respell(table: Table, name: str, spelling: ColumnFormat) -> tuple[pl.Series, list[Issue]]:
    """Works on the distinct values where they are few, and leaves a clean column untouched."""
    cells = table.columns[name]
    typed = cells.dtype not in (pl.String, pl.Categorical, pl.Enum)
    cells = text_of(cells) if typed else cells.cast(pl.String)
    if "values" not in spelling:
        return _plain(cells, spelling), []
    old, known = cells.unique().drop_nulls().sort(), set(spelling["values"])
    if known.issuperset(old):
        return cells, []
    plain = _plain(old, spelling).to_list()
    by_key = {spelling_key(value): value for value in reversed(spelling["values"])}
    meanings = Counter(map(_meaning, known))
    by_meaning = {_meaning(value): value for value in known if meanings[_meaning(value)] == 1}

    def usual(value: str) -> str:
        return by_key.get(spelling_key(value), by_meaning.get(_meaning(value), value))

    new = [value if value is None or value in known else usual(value) for value in plain]
    slips = [(was, now) for was, now in zip(plain, new, strict=True) if was != now]
    cells = cells.replace(old, pl.Series(new, dtype=pl.String))
    if not slips or (typed and {now for _, now in slips} <= {"0", "1"}):  # True is plainly 1
        return cells, []
    message = (
        f"{slips[0][0]!r} in {table.place(name)} was read as {slips[0][1]!r}; if such spellings "
        f"are different values, train with {arg('type', {name: 'category'})}."
    )
    return cells, [Issue("respelled", message, name)]


def spelling_key(value: str) -> str:
    return folded(value).removesuffix(".")


def _normal(value: str) -> str:
    return unicodedata.normalize("NFC", value).replace("\r\n", "\n")


def _is_digits(value: str) -> bool:
    return value.isascii() and value.isdigit()


def _plain(cells: pl.Series, spelling: ColumnFormat) -> pl.Series:
    text = text_of(cells).str.normalize("NFC").str.replace_all("\r\n", "\n", literal=True)
    missing = [word for word in MISSING_IN_TEXT if word != "NA" or not spelling.get("keeps_na")]
    missing = [word for word in missing if word not in spelling.get("values", [])]
    if "digits" in spelling:
        text = text.str.zfill(spelling["digits"]).zip_with(text.str.contains(r"^[0-9]+$"), text)
    return text.set(text.is_in(missing).fill_null(False), None)


def _meaning(value: str) -> str:
    """What survives a spreadsheet or pandas, which write 01 as 1 or 1.0, and yes as TRUE."""
    value = re.sub(r"( 00:00:00)?\.0{3,9}$", "", _TRUTHS.get(value.casefold(), value))
    whole = re.fullmatch(r"(-?)0*([0-9]+)(\.0+)?", value)
    return whole[1] + whole[2] if whole else value
