"""When two ids are the same, though two sources or a spreadsheet have written them differently."""

import re
from collections.abc import Collection
from decimal import Decimal

import polars as pl

from halfknown.features.names import folded

# What is kept of each standard form, in lower case, is its groups.
_FORMS = "^(?:{})$".format(
    "|".join(
        [
            r"(?:(?:https?://)?(?:dx\.|www\.)?doi\.org/|doi: ?)(10\..+)",
            r"(?:pmid:? ?|https?://pubmed\.ncbi\.nlm\.nih\.gov/)([0-9]+)/?",
            r"(ens[a-z]*[0-9]{6,}|[nx][mrpc]_[0-9]+)\.[0-9]+",  # a gene's or a sequence's version
            r"(?:arxiv:)?([0-9]{4}\.[0-9]{4,5})(?:v[0-9]+)?",
            r"(?:urn:uuid:|\{)?([0-9a-f]{8})-([0-9a-f]{4})-([0-9a-f]{4})-([0-9a-f]{4})-(\w{12})\}?",
            r"(?:isbn:? ?)?(97[89])-([0-9]+)-?([0-9]*)-?([0-9]*)-?([0-9]?)",
            r"(?:mailto:|(?:https?://)?orcid\.org/)(.+)",
            r"https?://(?:www\.)?(.+?)/?",
        ]
    )
)
_STANDARD = re.compile(_FORMS)
_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)?(?:e\+?[0-9]{1,3})?", re.IGNORECASE)
EXACT_DIGITS = 15  # that a spreadsheet keeps of a number


def loosely(id_: str) -> str:
    """Without its case, leading zeros, and any standard prefix, such as that of a DOI.

    An apostrophe in front is how a CSV file keeps a cell text.
    """
    plain = folded(id_).removeprefix("'").replace(";'", ";").removesuffix(".0")
    standard = _STANDARD.match(plain)
    return ("".join(standard.groups("")) if standard else plain).lstrip("0")


def loose_ids(ids: pl.Series) -> pl.Series:
    """The same for each of these. Plain ids, of any number, need no loop."""
    ids, groups = ids.alias(""), "".join(f"${{{j + 1}}}" for j in range(_STANDARD.groups))
    keys = ids.str.to_lowercase().str.strip_prefix("'").str.strip_suffix(".0")
    keys = keys.str.replace(_FORMS, groups).str.strip_chars_start("0")
    odd = ids.str.contains(r"[^!-~]|;'").arg_true()
    return keys.scatter(odd, pl.Series(map(loosely, ids.gather(odd)), dtype=pl.String))


def loosely_among(ids: pl.Series, loose: Collection[str]) -> pl.Series:
    wanted = pl.Series(list(loose), dtype=pl.String).implode()
    return loose_ids(ids).is_in(wanted).fill_null(False)


def may_be_rounded(written: str) -> bool:
    """A spreadsheet makes 1234567890123450 of 1234567890123456, and saves that as 1.23457E+15."""
    tail = written[EXACT_DIGITS:]
    return bool(_NUMBER.fullmatch(written)) and (
        "e" in written.lower() or (written.isdigit() and set(tail) == {"0"})
    )


def may_stand_for(written: str, id_: str) -> bool:
    """Whether it is this id, or what a spreadsheet may have made of it."""
    if loosely(written) == loosely(id_):
        return True
    if not (may_be_rounded(written) and id_.isascii() and id_.isdigit()):
        return False
    number = Decimal(written.replace(",", "."))
    last_place = max(int(number.as_tuple().exponent), len(id_.lstrip("0")) - EXACT_DIGITS)
    return abs(number - Decimal(id_)) < Decimal(10) ** last_place
