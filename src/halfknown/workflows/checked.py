"""Rows that were checked by hand, on their way into the next fit."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from halfknown.files.answers import ANSWER, Answer, read_answers
from halfknown.files.id_list import loosely
from halfknown.problem.errors import InputError, listing, warn
from halfknown.workflows.search import Search

_ROUNDED = re.compile(r"\d[.,]?\d*E\+\d\d", re.IGNORECASE)  # by a spreadsheet


def with_checked(search: Search, sheets: Sequence[Path]) -> Search:
    if not sheets:
        return search
    yes, no = np.zeros((2, len(search.known)), dtype=bool)
    for sheet in sheets:
        answers = read_answers(sheet, None if search.ids is None else search.ids.name)
        if not answers:
            raise InputError(f"{sheet} has no answers; write yes or no in its column {ANSWER!r}.")
        for row, positive in _matched(answers, search, sheet):
            (yes if positive else no)[row] = True
    known, negative = search.known | yes, search.negative | no
    if (both := known & negative | no & search.twins).any():
        raise InputError(
            f"Row {both.argmax()} (counting from 0) is positive by one sheet or label, and not by "
            "another; correct one of them."
        )
    checked = yes | no
    after = replace(
        search, known=known, negative=negative, twins=search.twins & ~checked, checked=checked
    )
    if not len(after.listed):
        raise InputError("Every unlabeled row has been checked, so there is nothing left to find.")
    return after


def _matched(answers: list[Answer], search: Search, sheet: Path) -> list[tuple[int, bool]]:
    """By id where there is one, as the data may have changed since the sheet was drawn."""
    ids = [] if search.ids is None else [loosely(id_ or "") for id_ in search.ids]
    wanted = {loosely(answer.id) for answer in answers if answer.id}
    places: dict[str, list[int]] = {}
    for row, id_ in enumerate(ids):
        if id_ in wanted:
            places.setdefault(id_, []).append(row)
    matched, strays, by_position = [], [], 0
    for answer in answers:
        rows = places.get(loosely(answer.id or ""), [])
        if answer.row in rows or len(rows) == 1:
            matched.append((answer.row if answer.row in rows else rows[0], answer.positive))
        elif answer.row is not None and (not answer.id or _ROUNDED.fullmatch(answer.id)):
            if answer.row >= len(search.known):
                raise InputError(
                    f"{sheet} has an answer for row {answer.row:,}, but the data has only "
                    f"{len(search.known):,} rows; give the data that the sheet was drawn from."
                )
            matched.append((answer.row, answer.positive))
            by_position += 1
        else:
            strays.append(answer.id)
    if not matched:
        raise InputError(
            f"No id in {sheet} ({listing(strays, 3)}) names one row of the data; give the data "
            "and the --id that the sheet was drawn from."
        )
    if strays:
        warn(f"The answers for {listing(strays)} in {sheet} match no one row, and were left out.")
    if by_position:
        warn(
            f"{by_position:,} answers in {sheet} were matched by row number alone, which is right "
            "only if the rows are in the same order as then; --id makes that safe."
        )
    return matched
