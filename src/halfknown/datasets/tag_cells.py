"""Tags as people type them: lists in one cell, a column for each, and several spellings of one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import polars as pl

from halfknown._runtime.errors import InputError, arg, listing, warn
from halfknown.datasets.label_column import NO, UNKNOWN, YES, plain_label
from halfknown.features.cells import MISSING_IN_TEXT, PADDING, Table, text_of
from halfknown.features.names import folded, tidy

MAX_SPELLINGS = 200_000
BETWEEN_TAGS = r"[;|\r\n\t\uFF1B]"  # these come before the comma, which a tag may have in it
COMMAS = r"[,\uFF0C\u3001]"
_NAMED = {"space": r"\s+", "tab": r"\t", "comma": ",", "semicolon": ";", "bar": r"\|"}
_BRACKETED = r"""^(?:\[[^\[\]]*\]|\{[^{}]*\}|c\(.*\)|\((?:['"].*)?\)|\[\s*['"].*['"]\s*\])$"""
_ITEM = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^,;|\s][^,;|]*"""
_NO_TAG = {
    "",
    "-",
    "?",
    "none",
    "set()",
    "character(0)",
    *(word.lower() for word in MISSING_IN_TEXT),
}
_JOINED = 0.2  # of the written tags, beyond which a space or a slash may be a separator
PAIRS = {"at": pl.Int64, "tag": pl.String}  # a row's position, and a tag on it as it is spelt


def separator_pattern(given: str) -> str:
    if not isinstance(given, str) or not given:
        raise InputError(f"{arg('tag_separator')} is {given!r}; give a sign such as ; or space.")
    return _NAMED.get(given.lower().strip() or "space") or pl.escape_regex(given)


def listed_tags(cells: pl.Series, separator: str | None) -> pl.DataFrame:
    """The tags of each cell, as `PAIRS`. A list may also be as Python, JSON or R prints it."""
    cell = pl.col("cell")
    frame = text_of(cells).to_frame("cell").with_row_index("at").drop_nulls()
    inside = cell.str.replace(r"(?s)^(?:c?\(|[\[{])(.*).$", "${1}")
    inside = (
        pl.when(inside.str.contains(r"^[\d\s]*$"))
        .then(inside.str.replace_all(r"\s+", ","))
        .otherwise(inside)
    )
    plain = cell.str.replace_all(separator, "\0") if separator else cell
    items = (
        pl.when(cell.str.contains(_BRACKETED))
        .then(inside.str.extract_all(_ITEM))
        .when(cell.str.contains(r"^(<[^<>]+>)+$"))
        .then(cell.str.extract_all(r"[^<>]+"))
    )
    pairs = frame.select("at", tag=items.otherwise(plain.str.split("\0"))).explode("tag")
    tag = pl.col("tag").str.strip_chars(PADDING)
    tag = tag.str.replace(r"""^"(.*)"$|^'(.*)'$""", "${1}${2}").str.replace_all(
        r"""\\(["'])""", "${1}"
    )
    pairs = pairs.with_columns(tag).filter(~pl.col("tag").str.to_lowercase().is_in(list(_NO_TAG)))
    return pairs.cast(pl.Schema(PAIRS))


def marked_tags(table: Table, name: str, negative: str | None) -> tuple[pl.Series, pl.Series]:
    """Of a column that stands for one tag: the rows where it is written, and where ruled out."""
    cells, meanings = text_of(table.columns[name]), dict[bool | None, list[str]]()
    for spelling in cells.drop_nulls().unique(maintain_order=True):
        plain = plain_label(spelling)
        if negative is not None and plain == plain_label(negative):
            meanings.setdefault(False, []).append(spelling)
        elif plain in (*YES, folded(name), "present") or (plain.isdecimal() and int(plain)):
            meanings.setdefault(True, []).append(spelling)
        elif plain not in (*NO, *UNKNOWN, "absent"):
            raise InputError(
                f"In {table.place(name, int((cells == spelling).arg_true()[0]))} {spelling!r} says "
                "neither yes nor no. With a column for each tag, write 1 or 0; if the cells name "
                f"tags, join them in one column, and give {arg('tags')} that."
            )
    yes, no = (cells.is_in(meanings.get(each, [])).arg_true() for each in (True, False))
    return yes, no


def is_marks(values: Iterable[str]) -> bool:
    """Whether a column with these values says yes or no, and names no tag."""
    return {plain_label(value) for value in values} <= YES | NO | UNKNOWN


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
                name = names.setdefault(tag_key(part), tidy(part))
                meanings.append((spelling, name))
                slips += [(part, name)] * (tidy(part) != name)
        if slips:
            warn(
                "tags_merged",
                f"Tags in {where} that differ only in case or spacing were read as one: "
                + "; ".join(f"{slip!r} as {name!r}" for slip, name in slips[:3])
                + f", and {len(slips) - 3:,} more" * (len(slips) > 3)
                + ". If they are different tags, give them different names.",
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
        places, known = (
            {tag_key(name): j for j, name in enumerate(self.names)},
            {*self.places["tag"]},
        )
        more = [
            (s, places[tag_key(s)]) for s in spellings if s not in known and tag_key(s) in places
        ]
        added = pl.DataFrame(more, self.places.schema, orient="row")
        return type(self)(self.names, pl.concat([self.places, added]))


def tag_key(spelling: str) -> str:
    """The same for tags that differ only in case or spacing."""
    return plain_label(spelling).replace(" ", "")


def _tags_within(spelling: str, separator: str, keys: set[str]) -> list[str]:
    """Its parts, if there are several and each is also written as a tag by itself."""
    parts = [part.strip() for part in spelling.split(separator) if part.strip()]
    return parts if len(parts) > 1 and all(tag_key(part) in keys for part in parts) else []


def _check_separator(rows: list[tuple[str, int]], keys: set[str], where: str) -> None:
    for sign, name in {" ": "space", "/": "/", "+": "+"}.items():
        joined = [(spelling, n) for spelling, n in rows if _tags_within(spelling, sign, keys)]
        hashtags = [(s, n) for s, n in rows if sign == " " and s.count("#") > 1 and " #" in s]
        joined = max(joined, hashtags, key=len)
        if len(joined) > 2 and len(joined) > _JOINED * len(rows):
            raise InputError(
                f"It is unclear whether {listing((spelling for spelling, _ in joined), 2)} in "
                f"{where} are single tags or lists; give {arg('tag_separator', name)} if they are "
                f"lists, and else {arg('tag_separator', 'semicolon')}."
            )
