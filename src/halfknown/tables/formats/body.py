"""The rows of data below a header, without blank rows, repeated headers, totals and notes."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from halfknown.core.errors import arg, listing, warn
from halfknown.features.cells import Table, is_word, text_of
from halfknown.features.names import tidy, unique_names
from halfknown.features.numbers import read_numbers
from halfknown.tables.formats.header import Header, Row, n_filled, shown
from halfknown.tables.formats.options import Request

_TOTALS = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|totalt|sum|summe|summa|suma|somme|gesamt\w*|insgesamt"
    r"|average|mean|mittelwert|count|итого|всего|合计|合計)( g[eé]n[eé]ral)?\s*(:.*|\(.*\))?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"[#*(©`~-]|\w[\w ]*: |(generated|exported|printed|copyright|end of)\b", re.I)
_SUBTOTAL = r"(?i)^(sub ?-?total|zwischensumme|total\b)|\b(total|ergebnis)$"
_BOTTOM_ROWS, _FEW = 40, 5  # rows and columns that are looked at


def rows_of(columns: Sequence[pl.Series]) -> list[Row]:
    frame = pl.DataFrame({str(j): text_of(cells) for j, cells in enumerate(columns)})
    return [[cell or "" for cell in row] for row in frame.rows()]


def data_rows(body: Sequence[pl.Series], header: Header, request: Request) -> pl.Series:
    """True for each row of `body` that is data."""
    n_rows = len(body[0])
    blank = _rows_like([], body)
    kept = pl.repeat(True, n_rows, eager=True).scatter(blank, False)
    if n_filled(header.cells) > 1 and len(again := _rows_like(header.cells, body)):
        warn(
            "header_repeated",
            f"The header of {request.source} recurs among the rows, where it was left out.",
        )
        kept.scatter(again, False)
    indices = kept.arg_true()
    n_footer = request.options.footer_rows
    if n_footer is None:
        bottom = indices.tail(_BOTTOM_ROWS)
        rows = rows_of([cells.gather(bottom) for cells in body])
        n_footer = _count_footer(rows, bottom.to_list(), body)
        if n_footer:
            warn(
                "footer_left_out",
                f"{listing(map(shown, rows[-n_footer:]), 3)} at the end of {request.source} was "
                f"left out as totals or notes; if it is data, give {arg('footer_rows', 0)}.",
            )
            j, _ = _first_cell(rows[-n_footer])
            _note_subtotals(text_of(body[j]).head(indices[-n_footer]), request)
    return kept.scatter(indices.tail(n_footer), False)


def table_of(
    body: Sequence[pl.Series],
    kept: pl.Series,
    header: Header,
    request: Request,
    about: dict[str, Any],
) -> Table:
    body = [cells.filter(kept) for cells in body] if not kept.all() else body
    titles = [*header.cells, *[""] * len(body)]
    used = [(tidy(titles[j]), body[j]) for j in used_columns(body, header)]
    given = [name for name, _ in used]
    names = unique_names(given)
    repeated = sorted({old for old, new in zip(given, names, strict=True) if old and old != new})
    if repeated:
        warn(
            "repeated_names",
            f"{request.source} has several columns named {listing(repeated)}; the later ones "
            f"were numbered, as in '{repeated[0]} (2)'.",
            *repeated,
        )
    left_out = (~kept).arg_true().cast(pl.Int64) + header.n_above + 1
    about = about | {
        "header_row": header.row,
        "first_data_row": header.n_above + 1,
        "rows_left_out": left_out.head(1_000).to_list(),
    }
    columns = {name: cells.alias("") for name, (_, cells) in zip(names, used, strict=True)}
    return Table(request.source, columns, about, repeated)


def used_columns(body: Sequence[pl.Series], header: Header) -> list[int]:
    """Columns with neither a name nor a value do not count."""
    named = {j for j, name in enumerate(header.cells) if name}
    return [j for j, cells in enumerate(body) if j in named or text_of(cells).count()]


def may_be_totals(columns: Sequence[pl.Series]) -> bool:
    """Whether the last row dwarfs the others, as sums over many more rows than these would."""
    [row] = rows_of([cells.tail(1) for cells in columns])
    if len(columns[0]) < 5 or any(map(is_word, row)):
        return False
    filled = [cells for cell, cells in zip(row, columns, strict=True) if cell][:_FEW]
    readings = [read_numbers(text_of(cells.tail(10_000))).values() for cells in filled]
    sizes = [max(both, key=pl.Series.count).abs().fill_null(0).to_numpy() for both in readings]
    return 2 * sum(size[-1] > 3 * size[:-1].max() > 0 for size in sizes) > len(sizes)


def _note_subtotals(labels: pl.Series, request: Request) -> None:
    found = labels.filter(labels.str.contains(_SUBTOTAL))
    if len(found):
        warn(
            "subtotals",
            f"Rows such as {found[0]!r} in {request.source} may be subtotals but were read as "
            "data; if they are, remove them.",
        )


def _rows_like(row: Row, body: Sequence[pl.Series]) -> pl.Series:
    """Each column narrows the search, so that few cells are looked at."""
    indices = None
    pairs = [(cells, row[j] if j < len(row) else "") for j, cells in enumerate(body)]
    for cells, wanted in sorted(pairs, key=lambda pair: not pair[0].dtype.is_float()):
        if cells.dtype.is_float() and not cells.has_nulls():
            return pl.Series(dtype=pl.UInt32)
        text = text_of(cells if indices is None else cells.gather(indices))
        same = (text == wanted).fill_null(False) if wanted else text.is_null()
        indices = same.arg_true() if indices is None else indices.filter(same)
        if indices.is_empty():
            break
    return pl.Series(dtype=pl.UInt32) if indices is None else indices


def _count_footer(rows: list[Row], indices: list[int], body: Sequence[pl.Series]) -> int:
    usual = sorted(map(n_filled, rows))[len(rows) // 2] if rows else 0
    end = len(rows)
    while end > 1:
        # A block of short lines that a blank row sets apart
        start = end - 1
        while start and indices[start] == indices[start - 1] + 1:
            start -= 1
        block = rows[start:end]
        if start and all(2 * n_filled(row) < usual and any(map(is_word, row)) for row in block):
            end = start
        elif (
            _is_note(rows[end - 1], rows[: end - 1], usual)
            or _says_total(rows[end - 1], rows[: end - 1])
            or _adds_up(rows[end - 1], rows[: end - 1], [c.head(indices[end - 1]) for c in body])
        ):
            end -= 1
        else:
            break
    return len(rows) - end


def _is_note(row: Row, above: list[Row], usual: int) -> bool:
    j, cell = _first_cell(row)
    if n_filled(row) > 1 or usual < 2 or not any(map(is_word, row)):
        return False
    unlike_column = cell.count(" ") > 2 * _usual_spaces(above, j)
    return unlike_column or bool(_NOTE.match(cell) and not _NOTE.match(above[0][j]))


def _usual_spaces(rows: list[Row], j: int) -> int:
    return sorted(row[j].count(" ") for row in rows)[len(rows) * 2 // 3]


def _says_total(row: Row, above: list[Row]) -> bool:
    """Unless the word is one of its column's values, or the row describes a case like any other."""
    j, cell = _first_cell(row)
    if not _TOTALS.fullmatch(cell) or any(other[j] == cell for other in above):
        return False
    return not any(
        is_word(value) and any(other[k] == value for other in above) for k, value in enumerate(row)
    )


def _adds_up(row: Row, above: list[Row], body: Sequence[pl.Series]) -> bool:
    """Sums under the columns, with no word to say so."""
    if len(above) < 5 or any(map(is_word, row)):
        return False
    filled = [(cell, cells) for cell, cells in zip(row, body, strict=True) if cell][:_FEW]
    sums = [any(map(_ends_in_its_sum, _readings(cell, cells))) for cell, cells in filled]
    return 2 * sum(sums) > len(sums)


def _readings(last: str, cells: pl.Series) -> Iterator[pl.Series]:
    plain = cells.cast(pl.Float64, strict=False)
    for mark, total in read_numbers(pl.Series([last])).items():
        if total[0] and plain.count() == cells.count():
            yield pl.concat([plain, total])
        elif total[0]:
            yield pl.concat([read_numbers(text_of(cells))[mark], total])


def _ends_in_its_sum(numbers: pl.Series) -> bool:
    parts, total = numbers.head(-1), numbers[-1]
    several = (parts != 0).sum() > 2
    return bool(total and several and math.isclose(float(parts.sum()), total, rel_tol=1e-4))


def _first_cell(row: Row) -> tuple[int, str]:
    return next((j, cell) for j, cell in enumerate(row) if cell)
