import json
from datetime import datetime

import polars as pl
import pytest

from halfknown.core.errors import HalfknownWarning, InputError, warn_of
from halfknown.features.cells import Table, with_true_numbers
from halfknown.features.parsing import Notation, parse_tables

FEBRUARY, JANUARY = datetime(2024, 2, 1), datetime(2024, 1, 2)


def table(separator=";", **columns):
    return Table("t", {n: pl.Series(c) for n, c in columns.items()}, {"separator": separator})


def read(*tables, kind=None, like=None, **options):
    types = dict.fromkeys(tables[0].columns, kind)
    columns, formats, issues = parse_tables(tables, types, Notation(**options), like)
    warn_of(issues)
    return [cells["a"].to_list() for cells in columns], formats


def values(cells, **settings):
    return read(table(a=cells), **settings)[0][0]


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *((cell, 1234.5) for cell in ["1234,5", "1.234,50", "1,234.5", "1\xa0234,5", "1'234.50"]),
        *((cell, 1234.5) for cell in ["$1,234.50", "1.234,50 €", "CHF 1234.5", "1,2345E3"]),
        *((cell, -5) for cell in ["(5.00)", "\N{MINUS SIGN}5", "5-", "-$5", "$-5", "($5)"]),
        ("12,5 %", 0.125),
        ("12,34,567.0", 1234567),
        ("1.234.567", 1234567),
        ("0,123", 0.123),
        ("\N{FULLWIDTH DIGIT SEVEN}", 7),
        ("TRUE", 1),
        ("6,5 mg/dl", 6.5),
    ],
)
def test_numbers(cell, number):
    assert values([cell, "n/a", "-", " ", "#DIV/0!", "NaN"]) == [number, *[None] * 5]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24"),
        *("31 January 2024", "Jan 31st, 2024", "Wed, 31 Jan 2024", "31. Januar 2024"),
        *("2024年1月31日", "20240131", "1/31/2024 12:00 AM", "2024-01-31T00:00:00.000+02:00"),
    ],
)
def test_dates(cell):
    assert values([cell, "NA"]) == [datetime(2024, 1, 31), None]


def test_times_of_day():
    cells = ["1/31/2024 1:05:09 PM", "1/31/2024 13:05:09", "2024-01-31 13:05:09"]
    assert values(cells) == [datetime(2024, 1, 31, 13, 5, 9)] * 3


@pytest.mark.parametrize(
    ("cell", "witness", "flag", "value", "written"),
    [
        ("1.234", "2,5", {"decimal": ","}, 1234, ","),
        ("1,234", "2,5", {"decimal": ","}, 1.234, ","),
        ("1,234", "2.5", {"decimal": "."}, 1234, "."),
        ("01/02/2024", "13/02/2024", {"date_order": "dmy"}, FEBRUARY, "dmy"),
        ("01/02/2024", "02/13/2024", {"date_order": "mdy"}, JANUARY, "mdy"),
    ],
)
def test_an_ambiguous_cell_is_settled_or_asked_about(cell, witness, flag, value, written):
    with pytest.raises(InputError, match=f"'{cell}' in column 'a'.*`d"):
        values([cell])
    assert values([cell] * 2000 + [witness])[0] == value
    assert values([cell], **flag) == [value]
    assert read(table(a=[cell], b=[witness]))[0] == [[value]]
    assert read(table(a=[cell]), table(a=[witness]))[0][0] == [value]
    formats = json.loads(json.dumps(read(table(a=[witness]))[1]))
    assert formats["a"]["written"] == written
    formats["a"].pop("range", None)
    if written != ".":  # the point is every dialect's default, so training vouches for nothing
        with pytest.warns(HalfknownWarning, match="as in training"):
            assert values([cell], kind=formats["a"]["type"], like=formats) == [value]


def test_a_new_file_that_speaks_for_itself_outranks_the_old_one():
    like = {"a": {"type": "number", "written": ","}}
    assert values(["1.234", "2.5"], kind="number", like=like) == [1.234, 2.5]


def test_a_comma_separated_file_has_decimal_points():
    assert read(table(",", a=["1.234", "5"]))[0] == [[1.234, 5]]
    with pytest.warns(HalfknownWarning, match="read as 1234"):
        read(table(",", a=["1,234", "5"]))


def test_a_true_number_is_never_a_thousand():
    cells = with_true_numbers(pl.Series(["1.234", "2,5"]), pl.Series([1.234, None]))
    assert values(cells, decimal=",") == [1.234, 2.5]


def test_a_short_year_in_front_is_not_taken_for_a_day():
    cells = [f"24-01-{day}" for day in range(13, 30)]
    with pytest.raises(InputError, match="date_order='ymd'"):
        values(cells)
    assert values(cells, date_order="ymd")[0] == datetime(2024, 1, 13)


def test_a_column_in_both_orders_is_refused():
    with pytest.raises(InputError, match="not a date written like the others"):
        values(["13/01/2024", "01/13/2024"] * 5)


def test_a_spreadsheets_day_numbers():
    assert values(["45323"], kind="date") == [FEBRUARY]
    with pytest.warns(HalfknownWarning, match="`type"):
        values(list(range(45_000, 45_030)))


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "DE", "US"],
        ["None", "Low", "-"],
        ["01067", "20095"],
        ["1234567890123456789", "1234567890123456788"],
        ["1.2.10", "1.2.11"],
        ["AA", "Aa", "aa"] * 2,
        ["1", "2", "3+"],
        ["3 months", "2 years"],
    ],
)
def test_text_that_only_looks_like_something_else(cells):
    assert values(cells) == cells


def test_words_in_another_case_are_one_value_unless_a_flag_says_otherwise():
    cells = ["Oslo", "OSLO", "Oslo", "OSLO", "Oslo", "oslo."]
    with pytest.warns(HalfknownWarning, match="read as 'Oslo'"):
        assert values(cells) == ["Oslo"] * 6
    assert values(cells, kind="category") == cells


def test_gaps_among_words():
    assert values(["Oslo", "NA", "#N/A", " "]) == ["Oslo", None, None, None]


def test_a_stray_word_among_numbers_is_a_gap_aloud():
    with pytest.warns(HalfknownWarning, match="'many'.*row 30"):
        assert values([*map(str, range(30)), "many"])[-2:] == [29, None]
    with pytest.raises(InputError, match=r"'a'.*not a number"):
        values(["a", "b", "1"], kind="number")


@pytest.mark.parametrize("cells", [["$5", "€5"], ["5%", "5"]])
def test_mixed_units_are_reported(cells):
    with pytest.warns(HalfknownWarning, match="units differ"):
        values(cells)


@pytest.mark.filterwarnings("ignore:.*was read as")
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["1,5", "2"], [1.5, 2.0]),
        (["01067", "20095"], [1067, 20095]),
        ([1067, 20095], ["01067", "20095"]),
        (["TRUE", "FALSE"], [1, 0]),
        (["Oslo", "Oslo", None], ["OSLO ", "oslo", "NULL"]),
        (["01.02.2024"], [datetime(2024, 2, 1, 8, 30)]),
        (["2024-02-01"], [45323]),
    ],
)
def test_two_files_come_out_alike(one, other):
    first, second = read(table(a=one), table(a=other))[0]
    assert first == second
