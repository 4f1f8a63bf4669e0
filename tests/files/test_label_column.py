import polars as pl
import pytest

from halfknown.files.label_column import class_names, read_marks
from halfknown.problem.errors import HalfknownWarning


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "0", "1.0"],
        ["1", "-1", "+1"],
        ["Yes", "no", "YES"],
        ["TRUE", "FALSE", "TRUE"],
        ["x", None, "x"],
        ["fraud", None, "fraud"],
    ],
)
def test_labels_as_people_type_them(cells):
    assert read_marks(pl.Series("y", cells), None, None).known.tolist() == [True, False, True]


def test_noes_beside_blanks_are_not_passed_over_in_silence():
    with pytest.warns(HalfknownWarning, match="'no' as well as blanks"):
        read_marks(pl.Series("y", ["yes", "no", None]), None, None)


def test_class_names():
    cells = pl.Series("y", ["1.0", "1", "-1", None, "cat"])
    assert class_names(cells).tolist() == ["1", "1", None, None, "cat"]
