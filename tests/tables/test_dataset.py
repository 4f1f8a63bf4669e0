import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.features.schema import ParsedTable, Schema
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.marking import Marking
from tests.tables.reading import read_features, read_like, read_one, read_two

N = 60
X = np.random.default_rng(0).normal(size=N).round(2)
PATH, OTHER = Path("t.csv"), Path("other.csv")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(columns, flags=None, **options):
    pl.DataFrame({"x": X, **columns}).write_csv(PATH)
    return read_features(PATH, flags or {}, FileOptions(**options))


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("a", "01/02/2024", "one value throughout"),
        ("a", ["NA", None] * 30, "is empty"),
        ("a", [f"C-{n}" for n in range(N)], "nearly every"),
        ("a", np.random.default_rng(0).permutation(N), "numbers the rows"),
        ("customer_id", np.arange(N) ** 2, "numbers the rows"),
    ],
)
def test_columns_that_teach_nothing_are_set_aside(name, cells, reason):
    with pytest.warns(HalfknownWarning, match=reason):
        dataset = read({name: cells})
    assert dataset.features.columns == ["x"]
    assert reason in dataset.uses[name]["reason"]


def test_distinct_amounts_and_free_text_stay():
    dataset = read({"income": np.arange(N) ** 2, "note": [f"the note {n}" for n in range(N)]})
    kinds = [about["type"] for about in dataset.uses.values()]
    assert kinds == ["number", "number", "text"]


def test_flags_override_the_types_all_the_way_to_the_model():
    columns = {"Day": range(N), "zip": [1, 2] * 30, "tag": ["ab", "cd"] * 30, "a, b": X, "c": X}
    types = {"day": "number", "ZIP": "category", "tag": "text"}
    features = read(columns, types=types, ignore=["a, b", "c,X"])
    kinds = {
        name: column.kind
        for name, column in Schema.learn(ParsedTable(features.features, features.formats))[
            0
        ].columns.items()
    }
    assert kinds == {"Day": "number", "zip": "category", "tag": "text"}


def test_names_match_loosely_only_where_that_is_clear():
    assert read({"Has Bought": X}, {"label": " has_bought"}).roles.named["label"] == "Has Bought"
    assert read({"ab": X, "AB": X}, {"label": "AB"}).features.columns == ["x", "ab"]
    with pytest.raises(InputError, match="could be any of"):
        read({"ab": X, "AB": X}, {"label": "Ab"})


@pytest.mark.filterwarnings("ignore:.*several columns")
def test_a_repeated_label_is_not_learnt_from_or_guessed_at():
    PATH.write_text("y,x,y\n1,1,1\n0,2,0\n")
    assert read_features(PATH, {"label": "y"}).features.columns == ["x"]
    PATH.write_text("y,x,y\n1,1,0\n0,2,1\n")
    with pytest.raises(InputError, match="`label` is unclear"):
        read_features(PATH, {"label": "y"})


def test_a_new_file_is_read_as_the_training_file_was():
    PATH.write_text("sum;day;zip;land\n1,5;31/01/2024;01067;NA\n2;01/02/2024;20095;DE\n")
    formats = json.loads(json.dumps(read_features(PATH, {}).formats))
    OTHER.write_text("Land;extra;ZIP;day;sum\nNA;1;1067;01/02/2024;1.234\n")
    with pytest.warns(HalfknownWarning, match="as in training|far outside"):
        [(total, day, *codes)] = read_like(OTHER, formats).features.rows()
    assert (total, day.month, codes) == (1234, 2, ["01067", "NA"])
    OTHER.write_text("land;zip\nNA;1\n")
    with pytest.raises(InputError, match="lacks 'sum', 'day'"):
        read_like(OTHER, formats)


def test_nothing_but_the_values_tells_two_files_apart():
    columns = {"x": X, "from": "crm", "vip": ["yes", "no"] * 30}
    pl.DataFrame(columns).write_csv(PATH, separator=";", decimal_comma=True)
    pl.DataFrame({"VIP": [1, 0] * 30, "From": "lab", "X": X + 10}).write_excel("p.xlsx")
    with pytest.warns(HalfknownWarning, match="one value in each file|was read as 'no'"):
        search = read_two(PATH, Path("p.xlsx"))
    expected = {"x": pytest.approx([*X, *(X + 10)]), "vip": ["yes", "no"] * 60}
    assert search.features.to_dict(as_series=False) == expected


def test_svmlight_stays_sparse():
    PATH.write_text("# a note\n+1 1:0.5 900:1\n-1 2:1\n")
    OTHER.write_text("1 3:1\r\n")
    dataset = read_features(PATH, {"label": "label"})
    assert dataset.cells.columns["label"].to_list() == [1, -1]
    assert (dataset.features.shape, dataset.features.nnz) == ((2, 901), 3)
    assert read_like(OTHER, dataset.formats).features.shape == (1, 901)
    assert read_two(PATH, OTHER).features.shape == (3, 901)


def search_with(listed, label=None, negative=None):
    PATH.write_text("id,x,y\n007,1,yes\nA8,2,\n009,3,\n010,5,no\n011,8,\n")
    OTHER.write_text(listed)
    return read_one(PATH, {"label": label, "id": "id"}, Marking(negative=negative, id_list=OTHER))


@pytest.mark.parametrize("listed", ["A8\n009\n", "ID\nA8\n009", "A8, 009", "n;id\n1;009\n2;A8\n"])
def test_a_list_of_ids(listed):
    assert search_with(listed).known.tolist() == [False, True, True, False, False]


def test_ids_that_match_loosely_or_not_at_all_are_reported():
    with pytest.warns(HalfknownWarning, match="regardless of case|matched no row: 'Z1'"):
        search = search_with("a8\n9\nZ1\n", label="y", negative="no")
    assert search.known.tolist() == [True, True, True, False, False]
    assert search.summary["unmatched_ids"] == ["Z1"]
    with pytest.raises(InputError, match="No id in"):
        search_with("Z1\n")
    with pytest.raises(InputError, match="labelled 'no'"):
        search_with("010\n", label="y", negative="no")
