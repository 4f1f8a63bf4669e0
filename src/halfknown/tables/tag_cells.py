"""Tags as people type them: lists in one cell, a column for each, and several spellings of one."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import polars as pl

from halfknown.core.errors import InputError, arg, listing, warn
from halfknown.features.cells import MISSING_IN_TEXT, PADDING, Table, text_of
from halfknown.features.names import folded, tidy
from halfknown.tables.label_column import NO, UNKNOWN, YES, plain_label

MAX_SPELLINGS = 200_000
BETWEEN_TAGS = r"[;|\r\n\t\uFF1B]"  # these come before the comma, which a tag may have in it
COMMAS = r"[,\uFF0C\u3001]"
_NAMED = {"space": r"\s+", "tab": r"\t", "comma": ",", "semicolon": ";", "bar": r"\|"}
_BRACKETED = (
    r"""^(?:\[[^\[\]]*\]|\{[^{}]*\}|c\(.*\)|\((?:['"].*|[\d,\s]*)\)|\[\s*['"].*['"]\s*\])$"""
)
_EACH_BRACKETED = r"^(<[^<>]+> ?)+$|^(\[[^\[\]]+\] ?){2,}$"
_QUOTED = "|".join(rf"{mark}(?:[^{mark}\\]|\\.)*{mark}" for mark in "\"'")
_RECORDS, _NAME = r"^\[\s*\{.*\}\s*\]$", r"""["']name["']:\s*"""
_NO_TAG = ["", "-", "?", "none", "None", "set()", "character(0)", *MISSING_IN_TEXT]
_WRITTEN, _UNWRITTEN = {*YES, "present"}, {*NO, *UNKNOWN, "absent"}
_SIGNS = " ", "/", "+", "&", "::", " - ", " and "  # that may stand between tags, or within one
_JOINED = 0.2  # of the written tags, beyond which one of those signs may be a separator
PAIRS = {"at": pl.Int64, "tag": pl.String}  # a row's position, and a tag on it as it is spelt


def separator_pattern(given: str) -> str:
    if not isinstance(given, str) or not given:
        raise InputError(f"{arg('tag_separator')} is {given!r}; give a sign such as ; or space.")
    return _NAMED.get(given.lower().strip() or "space") or pl.escape_regex(given)


def listed_tags(cells: pl.Series, separator: str) -> pl.DataFrame:
    """The tags of each cell, as `PAIRS`. A list may also be as Python, JSON or R prints it.

    Of a list of records, such as [{"id": 7, "name": "dry"}], the names are the tags.
    """
    cell = pl.col("cell")
    frame = text_of(cells).to_frame("cell").with_row_index("at").drop_nulls()
    frame = frame.with_columns(cell.str.replace_all(rf"np\.\w+\(({_QUOTED}|[\d.]+)\)", "${1}"))
    records = frame["cell"].filter(frame["cell"].str.contains(_RECORDS))
    nameless = records.filter(~records.str.contains(_NAME))
    if len(nameless):
        raise InputError(
            f"The tags are records without a name, such as {nameless[0][:80]!r}; give plain lists."
        )

    def split(text: pl.Expr, pattern: str) -> pl.Expr:
        return text.str.replace_all(pattern, "\0").str.split("\0")

    inside = cell.str.replace(r"(?s)^(?:c?\(|[\[{])(.*).$", "${1}")
    items = (
        pl.when(cell.str.contains(_RECORDS))
        .then(
            cell.str.extract_all(f"{_NAME}(?:{_QUOTED})").list.eval(
                pl.element().str.replace(_NAME, "")
            )
        )
        .when(cell.str.contains(_EACH_BRACKETED))
        .then(cell.str.extract_all(r"[^<>\[\]]+"))
        .when(~cell.str.contains(_BRACKETED))
        .then(split(cell, separator))
        .when(inside.str.contains(r"""(^|,)\s*["']"""))
        .then(inside.str.extract_all(rf"{_QUOTED}|[^,\s][^,]*"))
        .when(inside.str.contains(r"^[\d\s]*$"))
        .then(split(inside, r"\s"))
        .otherwise(split(inside, f"{separator}|,"))
    )
    tag = pl.col("tag").str.strip_chars(PADDING).str.replace(r"""^"(.*)"$|^'(.*)'$""", "${1}${2}")
    pairs = frame.select("at", tag=items).explode("tag").with_columns(tag).drop_nulls()
    return pairs.filter(~pl.col("tag").is_in(_NO_TAG)).cast(pl.Schema(PAIRS))


def marked_tags(table: Table, name: str, negative: str | None) -> tuple[pl.Series, pl.Series]:
    """Of a column that stands for one tag: the rows where it is written, and where ruled out."""
    cells, meanings = text_of(table.columns[name]), dict[bool | None, list[str]]()
    for spelling in cells.drop_nulls().unique(maintain_order=True):
        plain = plain_label(spelling)
        if negative is not None and plain == plain_label(negative):
            meanings.setdefault(False, []).append(spelling)
        elif plain in (*_WRITTEN, folded(name)) or amount_in(plain):
            meanings.setdefault(True, []).append(spelling)
        elif plain not in _UNWRITTEN and amount_in(plain) is None:
            raise InputError(
                f"In {table.place(name, int((cells == spelling).arg_true()[0]))} {spelling!r} says "
                "neither yes nor no. With a column for each tag, write 1 or 0; if the cells name "
                f"tags, join them in one column, and give {arg('tags')} that."
            )
    yes, no = (cells.is_in(meanings.get(each, [])).arg_true() for each in (True, False))
    return yes, no


def is_marks(values: Iterable[str]) -> bool:
    """Whether a column with these values says yes or no, and names no tag."""
    plain = {plain_label(value) for value in values}
    if all(value.isdecimal() or value in UNKNOWN for value in plain - {"-1"}):
        return plain <= {"1", "-1", *UNKNOWN} or "0" in plain  # numbered tags need no 0
    says_both = plain & {"yes", "true", "present"} and plain & {"no", "false", "absent"}
    return plain <= _WRITTEN | _UNWRITTEN or bool(says_both and len(plain) < 6)


def amount_in(mark: str) -> float | None:
    """Of a count or a cover, such as 3 or 12.5."""
    return float(mark.replace(",", ".")) if re.fullmatch(r"[0-9]+([.,][0-9]+)?", mark) else None


@dataclass(frozen=True)
class Vocabulary:
    names: list[str]  # each tag's commonest spelling, the commonest tag first
    places: pl.DataFrame  # from a spelling, `tag`, to the `place` in `names` of each that it means

    @classmethod
    def from_counts(cls, counts: pl.DataFrame, where: str, *, guessed: bool) -> Self:
        """From each spelling, `tag`, with its number of rows, `n`.

        If the separator was `guessed`, a spelling may still be a list.
        """
        if len(counts) > MAX_SPELLINGS:
            raise InputError(
                f"There are over {MAX_SPELLINGS:,} different tags in {where}; give "
                f"{arg('tags')} a column of tags, and not of free text."
            )
        rows = counts.sort("n", "tag", descending=[True, False]).select("tag", "n").rows()
        keys = {tag_key(spelling) for spelling, _ in rows}
        if guessed:
            _check_separator(rows, keys, where)
        names, meanings, slips = dict[str, str](), list[tuple[str, str]](), list[tuple[str, str]]()
        for spelling, _ in rows:
            parts = _tags_within(spelling, ",", keys) if guessed else []
            for part in parts or [spelling]:
                name = names.setdefault(tag_key(part), _unescaped(part))
                meanings.append((spelling, name))
                if _unescaped(part) != name:
                    slips.append((part, name))
        if slips:
            shown = "; ".join(f"{slip!r} as {name!r}" for slip, name in slips[:3])
            more = f", and {len(slips) - 3:,} more" if len(slips) > 3 else ""
            warn(
                "tags_merged",
                f"Tags in {where} that differ only in case or spacing were read as one: "
                f"{shown}{more}. If they are different tags, give them different names.",
            )
        places = {name: j for j, name in enumerate(names.values())}
        schema = pl.Schema({"tag": pl.String, "place": pl.Int64})
        table = pl.DataFrame([(s, places[name]) for s, name in meanings], schema, orient="row")
        return cls(list(places), table)

    def only(self, kept: list[int]) -> Self:
        places = self.places.filter(pl.col("place").is_in(kept))
        renumbered = pl.col("place").replace_strict(kept, range(len(kept)), return_dtype=pl.Int64)
        return type(self)([self.names[j] for j in kept], places.with_columns(renumbered))

    def with_spellings(self, spellings: Iterable[str]) -> Self:
        """Further ones, of which those that mean no known tag are passed over."""
        places = {tag_key(name): j for j, name in enumerate(self.names)}
        known = {*self.places["tag"]}
        more = [
            (s, places[tag_key(s)]) for s in spellings if s not in known and tag_key(s) in places
        ]
        added = pl.DataFrame(more, self.places.schema, orient="row")
        return type(self)(self.names, pl.concat([self.places, added]))


def tag_key(spelling: str) -> str:
    """The same for tags that differ only in case or spacing."""
    return plain_label(_unescaped(spelling)).replace(" ", "")


def _unescaped(spelling: str) -> str:
    """JSON and Python put a backslash before a quote, and JSON writes é as a code."""
    spelling = re.sub(r"(\\u[0-9a-fA-F]{4})+", lambda codes: json.loads(f'"{codes[0]}"'), spelling)
    return tidy(re.sub(r"""\\(["'/])""", r"\1", spelling).encode(errors="replace").decode())


def _tags_within(spelling: str, separator: str, keys: set[str]) -> list[str]:
    """Its parts, if there are several and each is also written as a tag by itself."""
    parts = [part.strip() for part in spelling.split(separator) if part.strip()]
    return parts if len(parts) > 1 and all(tag_key(part) in keys for part in parts) else []


def _check_separator(rows: list[tuple[str, int]], keys: set[str], where: str) -> None:
    for sign in _SIGNS:
        joined = [(spelling, n) for spelling, n in rows if _tags_within(spelling, sign, keys)]
        hashtags = [(s, n) for s, n in rows if sign == " " and s.count("#") > 1 and " #" in s]
        joined = max(joined, hashtags, key=len)
        if len(joined) > 2 and len(joined) > _JOINED * len(rows):
            cure = arg("tag_separator", "space" if sign == " " else sign)
            raise InputError(
                f"It is unclear whether {listing((spelling for spelling, _ in joined), 2)} in "
                f"{where} are single tags or lists; give {cure} if they are "
                f"lists, and else {arg('tag_separator', 'semicolon')}."
            )
