"""Tags as people write them, from a file to the table of known tags."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from halfknown.core.errors import collecting_issues
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.sources import as_source, job_context
from halfknown.tables.tag_dataset import TagSources, read_tag_dataset

NAMES = np.array(["red wine", "sweet", "dry"])
KNOWN = np.random.default_rng(0).random((60, 3)) < [0.6, 0.4, 0.25]
LISTS = [NAMES[row].tolist() for row in KNOWN]
IDS = [f"{row:03}" for row in range(60)]
TABLE = pd.DataFrame({"key": IDS, "x": np.random.default_rng(1).normal(size=60)})
PAIRS = [(key, name) for key, names in zip(IDS, LISTS, strict=True) for name in names]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(table, tags=(), pairs=None, negative_pairs=None, negative=None, separator=None):
    lists = [None if t is None else as_source(t, "pairs") for t in (pairs, negative_pairs)]
    given = TagSources(list(tags), *lists, negative, separator)
    with job_context(FileOptions()) as context, collecting_issues() as issues:
        dataset = read_tag_dataset(
            as_source(table), given, {"id": "key", "group": None}, context, 0
        )
    return dataset, [issue.code for issue in issues], issues


def saved(**columns):
    TABLE.assign(**columns).to_csv("t.csv", index=False)
    return "t.csv"


def assert_read(dataset, names=NAMES):
    assert dataset.names == list(names)
    assert (dataset.known == KNOWN).all()
    assert dataset.n_known.tolist() == KNOWN.sum(axis=0).tolist()
    assert dataset.features.columns == ["x"]


@pytest.mark.parametrize(
    "written",
    [
        ";".join,
        " | ".join,
        ", ".join,
        "\n".join,
        json.dumps,
        lambda names: json.dumps(names).replace("e", "\\u0065"),
        lambda names: repr([*np.array(names)]),
        lambda names: repr([{"id": 7, "name": name} for name in names]),
        lambda names: "".join(f"[{name}]" for name in names),
        repr,
        lambda names: repr(tuple(names)),
        lambda names: str(np.array(names)),
        lambda names: "".join(f"<{name}>" for name in names),
        lambda names: "{" + ",".join(f'"{n}"' if " " in n else n for n in names) + "}",
        lambda names: f"c({json.dumps(names)[1:-1]})" if names else "character(0)",
        lambda names: "".join(f"{name}; " for name in names + names) or "NA",
        lambda names: (", " if "dry" in names and "sweet" in names else ";").join(names),
    ],
)
def test_a_cell_with_a_list(written):
    dataset, codes, _ = read(saved(tags=list(map(written, LISTS))), ["Tags"])
    assert_read(dataset)
    assert not codes


def test_lists_in_a_frame_and_in_parquet():
    frame = pl.from_pandas(TABLE).with_columns(tags=pl.Series(LISTS))
    frame.write_parquet("t.parquet")
    for data in (
        frame,
        TABLE.assign(tags=LISTS),
        TABLE.assign(tags=[*map(set, LISTS)]),
        "t.parquet",
    ):
        assert_read(read(data, ["tags"])[0])


def test_a_tag_may_hold_a_comma_or_be_a_number():
    for names, join in [
        (["Bonn, Beuel", "b", "c"], ";".join),
        (["1", "02", "30"], ",".join),
        (["1", "2", "30"], lambda own: repr((*map(int, own),))),
        (["Na", "K", "Ca"], ";".join),
    ]:
        cells = [join(np.array(names)[row]) for row in KNOWN]
        assert_read(read(saved(tags=cells), ["tags"])[0], names)


@pytest.mark.parametrize(("sign", "name"), [(" ", "space"), ("/", "/"), (" & ", "&"), ("::", "::")])
def test_an_unclear_separator_is_asked_for(sign, name):
    names = np.array(["red", "sweet", "dry"])
    data = saved(tags=[sign.join(names[row]) for row in KNOWN])
    with pytest.raises(ValueError, match=f"single tags or lists; give `tag_separator='{name}'`"):
        read(data, ["tags"])
    assert_read(read(data, ["tags"], separator=name)[0], names)


def test_case_and_spacing_are_one_tag_and_a_rare_tag_is_named():
    cells = ["; ".join(names) for names in LISTS]
    cells[:9] = [cell.replace("red wine", "Red  Wine") for cell in cells[:9]]
    cells[9:15] = [
        cell.replace("red wine", "redwine") + ";oak" * (j < 2) for j, cell in enumerate(cells[9:15])
    ]
    dataset, codes, issues = read(saved(tags=cells), ["tags"])
    assert_read(dataset)
    assert codes == ["tags_merged", "tags_left_out"]
    assert "'Red  Wine' as 'red wine'" in issues[0]
    assert dataset.left_out == {"oak": 2}


@pytest.mark.parametrize("marks", [(0, 1), (False, True), (None, "x"), ("no", "Yes"), (None, 1.0)])
@pytest.mark.parametrize("given", [["is *"], ["is red wine,is sweet", "is dry"]])
def test_a_column_for_each_tag(marks, given):
    columns = {
        f"is {n}": [marks[int(k)] for k in own] for n, own in zip(NAMES, KNOWN.T, strict=True)
    }
    dataset, codes, _ = read(saved(**columns), given)
    assert_read(dataset, columns)
    assert (codes, dataset.negative.any()) == ([], False)


def test_one_column_of_counts_is_one_tag_and_a_row_counts_once():
    dataset, codes, _ = read(saved(oak=KNOWN[:, 0] * (1 + np.arange(60) % 3)), ["oak"])
    assert (dataset.names, codes) == (["oak"], ["counts_read_as_tags"])
    assert_read(read(saved(tags=[";".join([*n, *map(str.upper, n)]) for n in LISTS]), ["tags"])[0])


def test_a_stray_semicolon_among_commas_and_lists_in_pairs():
    cells = [",".join([*names, "all"]) for names in LISTS]
    cells[0] = cells[0].replace(",", ";")
    assert_read(read(saved(tags=cells), ["tags"])[0])
    pairs = pl.DataFrame({"key": IDS, "tags": [*map(", ".join, LISTS)]})
    assert_read(read(saved(), pairs=pairs)[0])


def test_counts_and_the_mark_of_a_negative():
    marks = np.where(KNOWN, 3, np.arange(60)[:, None] % 2 - 1)
    data = saved(**dict(zip(NAMES, marks.T, strict=True)))
    dataset, codes, _ = read(data, NAMES, negative="-1")
    assert_read(dataset)
    assert (dataset.negative == (marks == -1)).all()
    assert codes == ["counts_read_as_tags"]


@pytest.mark.parametrize(
    "text",
    [
        "key,tag\n" + "".join(f"{key},{name}\n" for key, name in PAIRS),
        "key,note,Tag\n" + "".join(f"{key},seen,{name}\n" for key, name in PAIRS),
        "Term;KEY\r\n" + "".join(f"{name};{key}\r\n" for key, name in PAIRS * 2),
        "".join(f"{key}\t{name}\n" for key, name in PAIRS),
        "".join(f"{name},{key}\n" for key, name in PAIRS),
    ],
)
def test_a_file_of_pairs(text):
    (path := Path("pairs.csv")).write_text(text)
    dataset, codes, _ = read(saved(), pairs=path)
    assert_read(dataset)
    assert not codes


def test_pairs_with_more_columns_stray_ids_and_negatives():
    pairs = pd.DataFrame([*PAIRS, ("777", "dry")], columns=["key", "term"]).assign(source="lab")
    pairs["key"] = pairs["key"].astype(int)
    with pytest.raises(ValueError, match="unclear which columns"):
        read(saved(), pairs=pairs)
    row = int(np.flatnonzero(~KNOWN[:, 2])[0])
    refused = pl.DataFrame({"key": [IDS[row]] * 2, "term": ["DRY", "oak"]})
    dataset, codes, _ = read(saved(), ["term"], pairs, refused)
    assert_read(dataset)
    assert np.argwhere(dataset.negative).tolist() == [[row, 2]]
    assert codes == ["ids_matched_loosely", "ids_unmatched", "negative_tags_unknown"]


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({}, {}, "Say where the tags are"),
        ({}, {"tags": ["is*"]}, "no column 'is"),
        ({"a": ["yes", "no", "maybe"] * 20}, {"tags": ["a"]}, "'maybe' says neither"),
        ({"a": KNOWN[:, 0]}, {"tags": ["a"], "negative": "False"}, "left open on others"),
        ({"key": IDS[:30] * 2, "t": [*"a" * 30, *"b" * 30]}, {"tags": ["t"]}, "each with one tag"),
        ({"t": '[{"id": 7}]'}, {"tags": ["t"]}, "records without a name"),
        ({}, {"tags": ["key"]}, "another use"),
        ({"t": None}, {"tags": ["t"]}, "No tag is written on 5"),
        ({"t": IDS}, {"tags": ["t"]}, "No tag is written on 5"),
        ({"a": 1, "b": ["yse", *"0" * 59]}, {"tags": ["a,b"]}, r"row 0 .* 'yse' says neither"),
        ({"a": KNOWN[:, 0]}, {"tags": ["a"], "negative": "no"}, "has the mark 'no'"),
        ({}, {"pairs": pl.DataFrame({"key": ["a"], "t": ["b"]})}, "No id in the frame of pairs"),
        (
            {"a": KNOWN[:, 0]},
            {"tags": ["a"], "negative_pairs": pl.DataFrame({"key": IDS[:9], "t": "a"})},
            "both written and ruled out",
        ),
    ],
)
def test_bad_input_is_named(columns, settings, message):
    with pytest.raises(ValueError, match=message):
        read(saved(**columns), **settings)
