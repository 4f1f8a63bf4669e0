"""Bibliographic records as a table: RIS, PubMed's nbib, Web of Science's plain text and BibTeX.

The usual fields get the same names in every format, so that exports of two databases go together.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from halfknown.core.errors import InputError
from halfknown.features.cells import Table, text_of
from halfknown.features.names import Names
from halfknown.tables.formats.options import Request
from halfknown.tables.formats.source import check_shape

Record = dict[str, list[str]]  # the lines of each tag
_TOP = 1 << 16  # bytes, in which the first record must begin
_STARTS = {
    "ris": re.compile(rb"(?:^|[\r\n])TY  -[\w ]*[\r\n]+[A-Z][A-Z\d]  -"),
    "nbib": re.compile(rb"\A\s*PMID- *\d+[ \r\n]+[A-Z][A-Z ]{3}-"),
    "wos": re.compile(rb"\A\s*(?:FN [^\r\n]*\s+VR [\d.]+\s+)?PT \w+[ \r\n]+[A-Z][A-Z\d] "),
    "bibtex": re.compile(rb"(?:^|[\r\n]) *@[A-Za-z]+ *\{[^,\r\n]*,\s*[\w-]+\s*=\s*[\w{\"]"),
}
FORMATS = tuple(_STARTS)
# How a record begins, and how a line with a tag does.
_TAGGED = {
    "ris": ("TY  -", r"([A-Z][A-Z\d])  -"),
    "nbib": ("PMID-", r"([A-Z][A-Z\d ]{3})-"),
    "wos": ("PT ", r"([A-Z][A-Z\d])(?: |\s*$)"),
}
# For each column, its tags in each of those formats. The first that a record has counts.
_TAGS = {
    "title": ("TI T1 CT BT", "TI BTI", "TI", "title"),
    "abstract": ("AB N2", "AB OAB", "AB", "abstract"),
    "authors": ("AU A1", "FAU AU", "AF AU", "author"),
    "year": ("PY Y1 DA", "DP", "PY EA", "year date"),
    "journal": ("T2 JF JO JA J2", "JT TA", "SO", "journal journaltitle booktitle"),
    "keywords": ("KW", "MH OT", "DE ID", "keywords author_keywords"),
    "doi": ("DO", "AID LID", "DI", "doi"),
    "id": ("ID AN", "PMID", "UT", "ID"),
}
COLUMNS = tuple(_TAGS)
_LISTS = {"AU", "A1", "FAU", "AF", "KW", "MH", "OT", "N1"}  # each line is one item
_PARTS = {"year": re.compile(r"\d{4}"), "doi": re.compile(r"10\.\d{4,}/\S+")}  # that are kept


def reference_format(text: bytes) -> str | None:
    """None too for a table that holds records in its cells, where a quote opens before them."""
    for kind, start in _STARTS.items():
        found = start.search(text, 0, _TOP)
        if found and not text.count(b'"', 0, found.start()) % 2:
            return kind
    return None


def read_references(data: bytes, request: Request, encoding: str) -> Table:
    """A tag that is none of the usual fields becomes a column only if the request names it."""
    kind, source = str(reference_format(data)), request.source
    text = data.decode().replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")
    fields, is_bibtex = _fields(kind, request), kind == "bibtex"
    plain, cells = _plain if is_bibtex else str, {name: list[str]() for name in fields}
    for record in _bibtex(text, source) if is_bibtex else _tagged(text, kind, source):
        for name, tags in fields.items():
            cells[name].append(plain(_cell(name, tags, record)))
    wanted = set(map(Names(COLUMNS).get, request.expected))
    columns = {
        name: text_of(pl.Series(own, dtype=pl.String))
        for name, own in cells.items()
        if any(own) or name in wanted
    }
    check_shape(source, len(cells["title"]), len(columns), len(data))
    return Table(source, columns, {"format": kind, "encoding": encoding})


def _fields(kind: str, request: Request) -> dict[str, list[str]]:
    """Each column's tags. One that has a role, such as the label's, feeds no other column."""
    usual, spelt = Names(COLUMNS), str.lower if kind == "bibtex" else str.upper
    expected, verbatim = (
        [spelt(name.strip()) for name in names if not usual.get(name)]
        for names in (request.expected, request.verbatim)
    )
    roles, place = set(expected) & set(verbatim), FORMATS.index(kind)
    fields = {
        name: [t for t in tags[place].split() if t not in roles] for name, tags in _TAGS.items()
    }
    return fields | {tag: [tag] for tag in (*expected, *verbatim)}


def _cell(name: str, tags: list[str], record: Record) -> str:
    for tag in tags:
        text = ("; " if tag in _LISTS else " ").join(filter(None, record.get(tag, ())))
        if name in _PARTS:
            found = _PARTS[name].search(text)
            text = found[0] if found else ""
        if text:
            return text
    return ""


def _tagged(text: str, kind: str, source: str) -> Iterator[Record]:
    """A line begins with a tag, or else goes on from the line above."""
    start, tagged_line = _TAGGED[kind]
    for number, body in enumerate(f"\n{text}".split(f"\n{start}")[1:], 1):
        record: Record = {}
        tag = ""
        for line in (start + body).split("\n"):
            if match := re.match(tagged_line, line):
                tag, line = match[1].strip(), line[match.end() :]
            if tag == "ER":
                break
            if line.strip():
                record.setdefault(tag, []).append(line.strip())
        if tag != "ER" and kind != "nbib":  # PubMed's records have no mark at their end
            raise _cut_short(f"Record {number:,} of {source}", "its last line, ER")
        yield record


def _bibtex(text: str, source: str) -> Iterator[Record]:
    from bibtexparser.entrypoint import parse_string
    from bibtexparser.model import Entry, ParsingFailedBlock

    logging.getLogger("bibtexparser").setLevel(logging.ERROR)  # its faults are raised below
    for block in parse_string(text).blocks:
        # A repeated key or field is no fault.
        entry = block.ignore_error_block if isinstance(block, ParsingFailedBlock) else block
        if entry is None:
            line = (block.start_line or 0) + 1
            raise _cut_short(f"The entry at line {line:,} of {source}", "a brace or a comma")
        if isinstance(entry, Entry):
            record = {
                field.key.lower(): [" ".join(str(field.value).split())] for field in entry.fields
            }
            authors = [names.replace(" and ", "; ") for names in record.get("author", ())]
            yield record | {"author": authors, "ID": [entry.key]}


def _plain(latex: str) -> str:
    """Exports leave % and & bare, which to LaTeX would begin a comment, and part two columns."""
    from pylatexenc.latex2text import LatexNodes2Text

    if re.search(r"\\[^%&_#$]", latex):
        with suppress(LookupError, TypeError, ValueError):  # a command that it cannot follow stays
            latex = LatexNodes2Text().latex_to_text(re.sub(r"(?<!\\)([%&])", r"\\\1", latex))
    return " ".join(re.sub(r"[{}]|\\(?=[%&_#$])", "", latex).removeprefix('"').split())


def _cut_short(what: str, lack: str) -> InputError:
    return InputError(f"{what} lacks {lack}, so the file may be cut short; export it again.")
