"""Finding the header among titles, notes and units."""

from collections.abc import Sequence
from dataclasses import dataclass

from halfknown.core.errors import InputError, arg, listing, warn
from halfknown.features.cells import PADDING, is_figure, is_word
from halfknown.features.names import count_matches
from halfknown.tables.formats.options import Request

Row = Sequence[str]
TOP_ROWS = 200  # that are looked at


@dataclass(frozen=True)
class Header:
    cells: list[str]
    row: int  # from 1; 0 if there is none
    n_above: int  # rows above the data, this one included


def find_header(top: Sequence[Row], request: Request) -> Header:
    given = request.options.header_row
    if given == 0:
        return Header([], 0, 0)
    rows = {i: [cell.strip(PADDING) for cell in row] for i, row in enumerate(top)}
    rows = {i: row for i, row in rows.items() if any(row)}
    if not rows:
        raise InputError(f"{request.source} is empty; give a header line with rows below it.")
    if given is not None:
        if given - 1 not in rows:
            raise InputError(
                f"Row {given} of {request.source} is empty; give {arg('header_row')} the row of "
                "names."
            )
        return Header(rows[given - 1], given, given)
    figures = _figure_columns(list(rows.values()))
    at = _likeliest(rows, figures, request)
    if above := [shown(row) for i, row in rows.items() if i < at]:
        warn(
            "title_left_out",
            f"The header of {request.source} was found in row {at + 1}, and {listing(above, 3)} "
            f"above it was left out; if that is wrong, give {arg('header_row')}.",
        )
    elif (
        len(rows[at]) > 1
        and all(map(is_figure, rows[at]))
        and list(rows[at]) != list(map(str, range(len(rows[at]))))
    ):
        warn(
            "numeric_header",
            f"The first row of {request.source} holds only numbers but was taken for the header; "
            f"if there is none, give {arg('header_row', 0)}.",
        )
    below = [row for i, row in rows.items() if i > at]
    if at + 1 in rows and _holds_units(below[0], below[1:], figures):
        warn(
            "units_left_out",
            f"Row {at + 2} of {request.source} ({shown(below[0])!r}) was left out as a row of "
            f"units; if it is data, give {arg('header_row', at + 1)}.",
        )
        return Header(rows[at], at + 1, at + 2)
    return Header(rows[at], at + 1, at + 1)


def n_filled(row: Row) -> int:
    return sum(map(bool, row))


def shown(row: Row) -> str:
    text = " ".join(filter(None, row))
    return text if len(text) <= 50 else text[:47] + "..."


def _figure_columns(rows: list[list[str]]) -> list[int]:
    """The columns of numbers or dates, going by the lower rows, which are surely data."""
    votes: dict[int, list[bool]] = {}
    for row in rows[max(len(rows) // 2, len(rows) - 20) :]:
        for j, cell in enumerate(row):
            if is_figure(cell) or is_word(cell):
                votes.setdefault(j, []).append(is_figure(cell))
    return [j for j, said in votes.items() if sum(said) > 0.8 * len(said)]


def _likeliest(rows: dict[int, list[str]], figures: list[int], request: Request) -> int:
    # Below a row of words as wide as itself, a row with numbers is data, whatever else it says.
    words_above, possible = 0, {}
    for i, row in rows.items():
        if n_filled(row) > words_above or not any(map(is_figure, row)):
            possible[i] = row
            words_above = max(words_above, sum(map(is_word, row)))
    matches = dict(zip(possible, count_matches(possible.values(), request.expected), strict=True))
    if most := max(matches.values()):
        rows = {i: row for i, row in rows.items() if matches.get(i) == most}
    widest = max(map(n_filled, rows.values()))
    at = next(i for i, row in rows.items() if 2 * n_filled(row) > widest)
    # Notes and group names may be nearly as wide. The header is wider, and has words over numbers.
    fuller = next((i for i, row in rows.items() if n_filled(row) > n_filled(rows[at])), at)
    over_figures = _cells_at(rows[fuller], figures)
    return fuller if over_figures and all(map(is_word, over_figures)) else at


def _holds_units(row: Row, data: list[list[str]], figures: list[int]) -> bool:
    if not data or not figures or any(map(is_figure, row)):
        return False
    if set(row) <= {"", "-"} or all(set(cell) <= set("-=:+ ") for cell in row):
        return True
    is_value = (
        cell and any(_cells_at(other, [j]) == [cell] for other in data)
        for j, cell in enumerate(row)
    )
    words = sum(map(is_word, _cells_at(row, figures)))
    return words >= (1 if not row[0] else 2) and not any(is_value)


def _cells_at(row: Row, indices: list[int]) -> list[str]:
    return [row[j] if j < len(row) else "" for j in indices]
