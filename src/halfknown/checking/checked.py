"""Rows that were checked by hand, on their way into the next fit."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from halfknown.checking.audit import RECORD
from halfknown.checking.checks import Check
from halfknown.checking.log import Log, Question
from halfknown.checking.rows import Rows
from halfknown.checking.sheet import ANSWER, Line, read_sheet, without_unsure
from halfknown.core.errors import InputError, arg, collecting_issues, listing, warn
from halfknown.tables.ids import loosely
from halfknown.tables.pu_dataset import PUDataset
from halfknown.tables.sample import ForcedRows


def forced_by(sheets: Sequence[Path], id_column: str | None) -> ForcedRows:
    """The rows that the sheets may speak of, which a sample must have."""
    with collecting_issues():
        lines = [line for path in sheets for line in without_unsure(read_sheet(path, id_column))]
    ids = frozenset(loosely(line.id) for line in lines if line.id)
    return ForcedRows(ids, tuple(line.row for line in lines if line.row is not None))


def with_checked(dataset: PUDataset, sheets: Sequence[Path]) -> PUDataset:
    if not sheets:
        return dataset
    log = Log(Rows(dataset.row_indices, dataset.ids))
    log.add_lines(_matched(sheets, dataset, log))
    yes, no = log.masks()
    known, negative = dataset.known | yes, dataset.negative | no
    both = known & negative | no & dataset.overlap
    if both.any():
        raise InputError(
            f"Row {dataset.row_indices[both.argmax()]} (counting from 0) has an answer that "
            "contradicts its label; correct one of them."
        )
    checked = yes | no
    after = replace(
        dataset, known=known, negative=negative, overlap=dataset.overlap & ~checked, checked=checked
    )
    if not after.listed.any():
        raise InputError("Every unlabeled row has been checked, so there is nothing left to find.")
    return after


def _matched(
    sheets: Sequence[Path], dataset: PUDataset, log: Log
) -> Iterator[tuple[Line, Question]]:
    id_column = dataset.roles.named.get("id")
    filled = {path: without_unsure(read_sheet(path, id_column)) for path in sheets}
    for path, lines in filled.items():
        if not lines:
            blank = f"{path} has no answers; write yes or no in its column {ANSWER!r}"
            if not any(filled.values()):
                raise InputError(f"{blank}.")
            warn("blank_sheet", f"{blank}, or leave it out.")
            continue
        strays = []
        for line, position in log.rows.match(lines, _is_unchanged(lines, dataset)):
            if position is None:
                strays.append(line.name)
            else:
                yield line, log.question(Check(position, "hand"))
        if len(strays) == len(lines):
            raise InputError(
                f"No id in {path} ({listing(strays, 3)}) names one row of the data; give the data "
                f"and the {arg('id')} that the sheet was drawn from."
            )
        if strays:
            warn(
                "answers_unmatched",
                f"The answers for {listing(strays)} in {path} match no one row, and were left out.",
            )


def _is_unchanged(lines: list[Line], dataset: PUDataset) -> bool | None:
    """Whether the sheet was drawn from this very file. None unless its record lies beside it."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        sample = json.loads((lines[0].path.parent / RECORD).read_bytes())["sample"]
        then, now = sample["crc32"], dataset.summary["files"][0]["crc32"]
        if {line.row for line in lines} <= set(sample["rows"]) and None not in (then, now):
            return bool(then == now)
    return None
