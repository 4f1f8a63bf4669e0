"""The one matcher of answers to rows."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from halfknown import HalfknownError
from halfknown.checking.rows import Rows
from halfknown.checking.sheet import Line
from halfknown.core.errors import collecting_issues

ROWS = Rows.from_lists([40, 10, 30, 20, 50, 60], ["Ann", "007", "7", "twin", "twin", None])


def matched(row, id_, unchanged):
    with collecting_issues() as issues:
        [(_, position)] = ROWS.match([Line(Path("a.csv"), row, id_, True, "")], unchanged)
    return position, [issue.code for issue in issues]


@pytest.mark.parametrize(
    ("row", "id_", "unchanged", "position"),
    [
        (40, None, True, 0),
        (40, "garbled", True, 0),
        (10, "7", True, 1),  # a spreadsheet has dropped its zeros
        (50, "twin", True, 4),
        (45, "Ann", True, None),
        (None, "ann", True, 0),
        (10, "Ann", False, 0),
        (None, "007", None, 1),
        (None, "twin", None, None),
        (None, "0", None, None),
        (40, "gone", None, None),
    ],
)
def test_a_line_finds_its_row_or_none(row, id_, unchanged, position):
    assert matched(row, id_, unchanged) == (position, [])


@pytest.mark.parametrize("id_", [None, "twin"])
def test_a_number_alone_is_doubted_and_refused_once_the_table_has_changed(id_):
    assert matched(50, id_, None) == (4, ["answers_matched_by_position"])
    for row, unchanged in ((50, False), (99, None)):
        with pytest.raises(HalfknownError, match="The data has changed"):
            matched(row, id_, unchanged)


def test_a_number_beside_the_id_of_another_row_is_refused():
    with pytest.raises(HalfknownError, match="one column alone is sorted"):
        matched(10, "Ann", True)


def test_a_record_follows_an_id_that_a_spreadsheet_has_rewritten_if_its_cells_agree():
    then = Rows(np.arange(2), pl.Series(["007", "008"]), {"town": pl.Series(["Bonn", "Ulm"])})
    now = Rows(np.arange(2), pl.Series(["8", "7"]), {"town": pl.Series(["Kiel", "Bonn"])})
    assert [now.find(then.record(position)) for position in range(2)] == [1, None]
