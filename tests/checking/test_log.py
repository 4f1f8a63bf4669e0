"""The log of answers says the same in memory and on disk."""

from pathlib import Path

import pytest

from halfknown import HalfknownError
from halfknown.checking.checks import Check
from halfknown.checking.history import History
from halfknown.checking.log import Log, StoredLog
from halfknown.checking.rows import Rows
from halfknown.checking.sheet import Line

ROWS = Rows.from_lists([0, 1, 2], ["a", "b", "c"])


def lines(log, *said):
    return [
        (Line(Path("a.csv"), row, None, positive, ""), log.question(Check(row, "rank", depth=row)))
        for row, positive in said
    ]


def test_answers_keep_their_authors_in_memory_and_on_disk(tmp_path):
    in_memory, stored, reopened = Log(ROWS), *(StoredLog(History(tmp_path), ROWS, []) for _ in "12")
    for log in (in_memory, stored):
        log.add_answer(Check(0, "rank", depth=0, positive=True), "sure", "ana")
        log.add_answer(Check(0, "rank", depth=0, positive=False))
        log.add_lines(lines(log, (1, True), (2, None)), author="ben")
    reopened.catch_up()
    for log in (in_memory, reopened):
        assert [answer.author for answer in log.answers.values()] == ["ana", None, "ben", "ben"]
        assert [mask.tolist() for mask in log.masks()] == [[0, 1, 0], [1, 0, 0]]
    assert [*in_memory.checks()] == [*reopened.checks()]


def test_a_sheet_may_correct_itself_but_not_another():
    log = Log(ROWS)

    def counts(sheet, *said):
        return [len(each) for each in log.add_lines(lines(log, *said), sheet)]

    assert counts(1, (0, True), (1, None)) == [2, 0]
    assert counts(1, (0, True), (1, None)) == [0, 0]
    assert counts(1, (0, False)) == [1, 0]
    assert counts(2, (0, True), (1, True)) == [1, 1]
    with pytest.raises(HalfknownError, match="Row 2 has two different answers"):
        counts(3, (2, True), (2, False))
    assert [answer.positive for answer in log.latest().values()] == [False, True]
