"""Rows that were checked by hand, on their way into the next fit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from halfknown.checking.answers import ANSWER, RECORD, Answer, read_answers, read_json
from halfknown.core.arrays import Ints
from halfknown.core.errors import InputError, arg, collecting_issues, listing, warn
from halfknown.tables.ids import EXACT_DIGITS, loosely, may_be_rounded, may_stand_for
from halfknown.tables.pu_dataset import PUDataset
from halfknown.tables.sample import ForcedRows


def forced_by(sheets: Sequence[Path], id_column: str | None) -> ForcedRows:
    """The rows that the sheets may speak of, which a sample must have."""
    with collecting_issues():
        answers = [answer for sheet in sheets for answer in read_answers(sheet, id_column)]
    ids = frozenset(loosely(answer.id) for answer in answers if answer.id)
    return ForcedRows(ids, tuple(answer.row for answer in answers if answer.row is not None))


def with_checked(dataset: PUDataset, sheets: Sequence[Path]) -> PUDataset:
    if not sheets:
        return dataset
    yes, no = np.zeros((2, len(dataset)), dtype=bool)
    numbers = dataset.row_indices
    filled = {sheet: read_answers(sheet, dataset.roles.named.get("id")) for sheet in sheets}
    for sheet, answers in filled.items():
        if not answers:
            blank = f"{sheet} has no answers; write yes or no in its column {ANSWER!r}"
            if not any(filled.values()):
                raise InputError(f"{blank}.")
            warn("blank_sheet", f"{blank}, or leave it out.")
            continue
        for row, positive in _matched(answers, dataset, sheet, numbers):
            (yes if positive else no)[numbers.searchsorted(row)] = True
    known, negative = dataset.known | yes, dataset.negative | no
    if (both := known & negative | no & dataset.overlap).any():
        raise InputError(
            f"Row {numbers[both.argmax()]} (counting from 0) is positive by one sheet or label, "
            "and not by another; correct one of them."
        )
    checked = yes | no
    after = replace(
        dataset, known=known, negative=negative, overlap=dataset.overlap & ~checked, checked=checked
    )
    if not after.listed.any():
        raise InputError("Every unlabeled row has been checked, so there is nothing left to find.")
    return after


def _matched(
    answers: list[Answer], dataset: PUDataset, sheet: Path, numbers: Ints
) -> list[tuple[int, bool | None]]:
    """By id where there is one, as the data may have changed since the sheet was drawn."""
    id_of = dict(zip(numbers.tolist(), [] if dataset.ids is None else dataset.ids, strict=False))
    wanted = {loosely(answer.id) for answer in answers if answer.id}
    rows_of: dict[str, list[int]] = {}
    for row, id_ in id_of.items():
        if (key := loosely(id_ or "")) in wanted:
            rows_of.setdefault(key, []).append(row)
    same_file, matched, strays, by_position = _is_same_file(answers, dataset, sheet), [], [], 0
    rounded = _are_rounded(answers, [*id_of.values()])
    for answer in answers:
        rows, written = rows_of.get(loosely(answer.id or ""), []), answer.id or ""
        rows = [row for row in rows if id_of[row] == written] or rows
        if written in rounded:  # and so perhaps another row's
            rows = [row for row, id_ in id_of.items() if may_stand_for(written, id_ or "")]
        if len(rows) == 1 and same_file and answer.row not in (None, *rows):
            raise _beside_another(answer, sheet)
        if len(rows) == 1:
            matched.append((rows[0], answer.positive))
        elif answer.row is None or (answer.id and not rows):
            strays.append(answer.id)
        elif same_file is False or answer.row not in (rows or numbers):
            raise InputError(
                f"The data has changed since {sheet} was drawn, and no id says which row is now "
                f"its row {answer.row:,}; give the data as it was, or use an {arg('id')} that is "
                "different in every row."
            )
        else:
            matched.append((answer.row, answer.positive))
            by_position += not same_file
    if not matched:
        raise InputError(
            f"No id in {sheet} ({listing(strays, 3)}) names one row of the data; give the data "
            f"and the {arg('id')} that the sheet was drawn from."
        )
    if strays:
        warn(
            "answers_unmatched",
            f"The answers for {listing(strays)} in {sheet} match no one row, and were left out.",
        )
    if by_position:
        warn(
            "answers_matched_by_position",
            f"{by_position:,} answers in {sheet} were matched by row number alone, which is right "
            f"only if the rows are in the same order as then; an {arg('id')} that is different in "
            "every row makes that safe.",
        )
    return matched


def _are_rounded(answers: list[Answer], ids: list[str | None]) -> set[str]:
    """A long id that ends in 0 may be whole, if the sheet has kept the ends of others."""
    long = {answer.id for answer in answers if answer.id and answer.id[EXACT_DIGITS:].isdigit()}
    kept = not all(map(may_be_rounded, long))
    suspects = {answer.id for answer in answers if answer.id and may_be_rounded(answer.id)}
    return suspects - set(ids) if kept else suspects


def _beside_another(answer: Answer, sheet: Path) -> InputError:
    return InputError(
        f"Row {answer.row} stands beside another row's id, {answer.id!r}, in {sheet}, as when one "
        "column alone is sorted; put the sheet back in order."
    )


def _is_same_file(answers: list[Answer], dataset: PUDataset, sheet: Path) -> bool | None:
    """Whether the sheet was drawn from this very file. None unless its record lies beside it."""
    with suppress(InputError, KeyError, TypeError):
        sample = read_json(sheet.parent / RECORD)["sample"]
        now = dataset.summary["files"][0]["crc32"]
        if {a.row for a in answers} <= set(sample["rows"]) and None not in (now, sample["crc32"]):
            return bool(now == sample["crc32"])
    return None


def places_in_sheet(
    answers: list[Answer], rows: list[int], ids: list[str | None] | None, sheet: Path
) -> Iterator[int | None]:
    """For each answer, its place among the rows that a sheet was written with, if it has one."""
    places = {row: place for place, row in enumerate(rows)}
    for answer in answers:
        place = None if answer.row is None else places.get(answer.row)
        if answer.id and ids and (place is None or not may_stand_for(answer.id, ids[place] or "")):
            own = [j for j, id_ in enumerate(ids) if may_stand_for(answer.id, id_ or "")]
            # A spreadsheet may have garbled an id, but would not have turned it into another.
            if own and place is not None:
                raise _beside_another(answer, sheet)
            place = own[0] if answer.row is None and len(own) == 1 else place
        yield place
