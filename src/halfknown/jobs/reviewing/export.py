"""All of a review's decisions, as a table or as references."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from halfknown.checking.rows import CHECKSUM, RowRecord
from halfknown.checking.sheet import ANSWER, FORMATS, NOTE, WORDS, sheet_bytes
from halfknown.core.errors import InputError, arg
from halfknown.core.writing import write_files
from halfknown.features.names import Names
from halfknown.jobs.reviewing.folder import ReviewFolder

# The tags of RIS, and what databases and reference managers call each in a table.
_TAGS = {
    "TI": ("title", "article title", "document title", "primary title", "TI", "T1"),
    "AU": ("authors", "author", "author full names", "AU", "A1"),
    "AB": ("abstract", "abstract note", "AB", "N2"),
    "PY": ("year", "publication year", "PY"),
    "JO": ("journal", "source title", "publication title", "journal/book", "JO", "T2", "SO"),
    "VL": ("volume", "VL"),
    "IS": ("issue", "IS"),
    "DO": ("doi", "DO", "DI"),
    "UR": ("url", "link", "UR"),
    "KW": ("keywords", "author keywords", "KW"),
}


def kinds_of_export(review: ReviewFolder) -> list[str]:
    names = Names(review.log.rows.columns)
    return [*FORMATS, "ris"] if any(map(names.get, _TAGS["TI"])) else [*FORMATS]


def export(review: ReviewFolder, kind: str) -> bytes:
    """The latest answer for each row. One that matches no row now has its cells of then."""
    if kind not in kinds_of_export(review):
        cure = "name its column of titles 'title', or " if kind == "ris" else ""
        raise InputError(f"This table cannot be exported as {kind!r}; {cure}use .csv or .xlsx.")
    rows, id_column = review.log.rows, review.dataset.roles.named.get("id")
    latest = review.log.latest()
    records: list[Any] = []
    lines: list[tuple[str, str | None, str, str | None]] = []
    for check in (check for check in review.start.checks if check.row not in latest):
        records.append(rows.record(check.row))
        lines.append((WORDS[check.positive], None, check.picked, None))
    for answer in latest.values():
        at, picked = answer.position, answer.question.picked
        records.append(answer.record | {"row": None} if at is None else rows.record(at))
        lines.append((WORDS[answer.positive], answer.note or None, picked, answer.time))
    if kind == "ris":
        each_one = zip(records, lines, strict=True)
        entries = (_reference(record, id_column, *line[:2]) for record, line in each_one)
        return "".join(line for entry in entries for line in entry).encode(errors="replace")
    names = ANSWER, NOTE, "picked", "answered_at"
    own = {name: [line[j] for line in lines] for j, name in enumerate(names)}
    return sheet_of(f"decisions.{kind}", records, id_column, own)


def write_export(review: ReviewFolder, path: Path) -> None:
    own = [
        *review.path.glob("review-*"),
        *review.path.glob("scores.*"),
        *review.path.glob("audit.*"),
    ]
    if path.resolve() in [each.resolve() for each in own + review.job.inputs]:
        raise InputError(
            f"The decisions would overwrite {path}; give {arg('export')} another name."
        )
    write_files(path.parent, {path.name: export(review, path.suffix.lower().removeprefix("."))})


def sheet_of(
    file_name: str, records: list[RowRecord], id_column: str | None, own: dict[str, Any]
) -> bytes:
    """Records from before a change of the table may have other columns than the rest."""
    names = dict.fromkeys(name for record in records for name in record["cells"])
    names.pop(CHECKSUM, None)
    cells = [pl.Series(name, [r["cells"].get(name) for r in records], pl.String) for name in names]
    ids = pl.Series(id_column, [r["id"] for r in records], pl.String) if id_column else None
    return sheet_bytes(file_name, [record["row"] for record in records], ids, own, cells)


def _reference(
    record: RowRecord, id_column: str | None, answer: str, note: str | None
) -> Iterator[str]:
    """Each value is on one line, so that no text can pass for a tag."""
    cells = record["cells"] | ({id_column: record["id"]} if id_column else {})
    names, fields = Names(cells), [("TY", "JOUR"), ("ID", record["id"] or "")]
    for tag, spellings in _TAGS.items():
        text = next((cells[name] or "" for each in spellings if (name := names.get(each))), "")
        parts = re.split(r";|\n", text) if tag in ("AU", "KW") else [text]
        fields += [(tag, part) for part in parts]
    fields += [("KW", f"halfknown: {answer}"), ("N1", note or "")]
    yield from (f"{tag}  - {' '.join(text.split())}\r\n" for tag, text in fields if text.strip())
    yield "ER  - \r\n\r\n"
