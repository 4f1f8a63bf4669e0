"""Answers stay on their rows, whatever a spreadsheet does to the sheet."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from halfknown import HalfknownError
from halfknown.checking.rows import Rows
from halfknown.checking.sheet import read_sheet, sheet_bytes
from halfknown.core.errors import collecting_issues
from halfknown.jobs.find_job import FindJob

IDS = [str(1234567890123400 + n) for n in range(60)]
ROWS = [11, 12, 20, 37]


def sheet(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    ("marks", "meant"),
    [("+ - -", [1, 0, 0]), ("- - '-", [0, 0, 0]), ("yes no -", [1, 0, None]), ("yes - -", None)],
)
def test_a_minus_sign(tmp_path, marks, meant):
    path = sheet(tmp_path / "a.csv", row=range(3), positive=marks.split())
    if meant is None:
        with pytest.raises(HalfknownError, match="'-' may mean no, or not checked"):
            read_sheet(path, None)
    else:
        assert [answer.positive for answer in read_sheet(path, None)] == meant


def test_answers_on_two_tabs_are_refused_and_any_other_tab_is_named(tmp_path):
    answers = pd.DataFrame({"row": [1, 2], "positive": "yes"})
    for name, other in {"two": answers, "one": pd.DataFrame({"to do": ["read"]})}.items():
        with pd.ExcelWriter(tmp_path / f"{name}.xlsx") as book:
            other.to_excel(book, sheet_name="first", index=False)
            answers.to_excel(book, sheet_name="final", index=False)
    with pytest.raises(HalfknownError, match="each of the sheets 'first', 'final'"):
        read_sheet(tmp_path / "two.xlsx", None)
    with collecting_issues() as issues:
        assert len(read_sheet(tmp_path / "one.xlsx", None)) == 2
    assert [issue.code for issue in issues] == ["several_sheets"]


@pytest.mark.parametrize("saved", [str, lambda id_: f"{id_[:15]}0", lambda id_: f"{int(id_):.5E}"])
def test_long_ids_that_lost_their_ends(tmp_path, saved):
    path = sheet(tmp_path / "a.csv", row=ROWS, id=[saved(IDS[row]) for row in ROWS], positive="no")
    table = pd.DataFrame({"id": IDS, "a": np.arange(60) % 7, "y": np.arange(60) < 5})
    job = FindJob.from_arguments({"data": table, "label": "y", "id": "id", "checked": path})
    with collecting_issues(), job.context(None) as context:
        assert np.flatnonzero(job.read(context).checked).tolist() == ROWS
    matches = Rows.from_lists([*range(60)], IDS).match(read_sheet(path, "id"), unchanged=True)
    assert [position for _, position in matches] == ROWS


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_no_column_of_the_data_passes_for_one_of_the_sheet(tmp_path, name):
    cells = pl.DataFrame({"Positive": ["no", "no"], "source_Positive": ["a", "b"], "row": [0, 1]})
    own = {"positive": ["yes", None], "note": ["sure", None]}
    path = tmp_path / name
    path.write_bytes(sheet_bytes(name, [7, 3], pl.Series("note", ["007", "003"]), own, cells))
    assert read_sheet(path, "note") == [(path, 7, "007", True, "sure")]
