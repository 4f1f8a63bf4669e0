import polars as pl
import pytest

from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.tables.label_column import class_names, read_marks


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "0", "1.0"],
        ["1", "-1", "+1"],
        ["Yes", "no", "YES"],
        ["TRUE", "FALSE", "TRUE"],
        ["x", None, "x"],
        ["Ja", "Nein", "JA "],
        ["WAHR", "FALSCH", "wahr"],
        ["1,0", "\N{MINUS SIGN}1", "1"],
        ["fraud", None, "fraud"],
    ],
)
def test_labels_as_people_type_them(cells):
    assert read_marks(pl.Series("y", cells), None, None).known.tolist() == [True, False, True]


def test_noes_beside_blanks_are_not_passed_over_in_silence():
    with pytest.warns(HalfknownWarning, match="'no' as well as blanks"):
        read_marks(pl.Series("y", ["yes", "no", None]), None, None)


def classes_of(cells):
    names = class_names(cells, pl.Series([1] * len(cells)), exact=False)
    return [names.get(cell) for cell in cells]


def test_class_names():
    cells = pl.Series("y", ["1.0", "1", "-1", "-1", "cat"])
    assert classes_of(cells) == ["1", "1", None, None, "cat"]


def test_several_words_for_yes_all_count():
    with pytest.warns(HalfknownWarning, match="all taken to mark"):
        marks = read_marks(pl.Series("y", ["yes", None, "Y"]), None, None)
    assert marks.known.tolist() == [True, False, True]


def test_the_letters_x_and_y_are_not_both_yes():
    with pytest.raises(InputError, match="unclear"):
        read_marks(pl.Series("y", ["x", None, "y"]), None, None)


def test_classes_that_differ_in_case_are_one_unless_they_are_short():
    with pytest.warns(HalfknownWarning, match="'CAT'.*read as 'cat'"):
        names = classes_of(pl.Series("y", ["cat", "CAT", "cat.", "cat", "Aa", "AA"]))
    assert names == ["cat", "cat", "cat", "cat", "Aa", "AA"]


def test_too_many_classes():
    with pytest.raises(InputError, match="limit is 1,000 classes"):
        classes_of(pl.Series("y", [f"c{n}" for n in range(1001)]))


def test_minus_one_beside_blanks_is_not_passed_over_in_silence():
    with pytest.warns(HalfknownWarning, match="'-1' in column 'y'"):
        classes_of(pl.Series("y", ["-1", "0", "1", None]))
