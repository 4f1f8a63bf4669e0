"""`find`, `classify` and `score` as functions."""

import json
import pickle
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

import halfknown
from halfknown.cli.app import app
from halfknown.core.errors import HalfknownWarning

pytestmark = pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")


def test_save_writes_what_the_command_writes(customers):
    customers[0].drop(columns=["n", "plan"]).to_csv("t.csv", index=False)
    line = "find t.csv --label bought --id customer --top 20 --format parquet --out command"
    said = CliRunner().invoke(app, line.split()).stdout
    result = halfknown.find("t.csv", label="bought", id="customer", top=20)
    result.save("python", format="parquet")
    for path in Path("command").iterdir():
        ours = Path("python", path.name).read_bytes()
        if path.suffix in (".html", ".json"):
            ours = ours.replace(b"top=", b"--top ").replace(b"`ignore`", b"--ignore")
        assert ours == path.read_bytes()
    assert json.loads(Path("python/summary.json").read_text()) == result.summary
    assert said.startswith(repr(result).partition("Warning")[0])


def test_pandas_comes_back_with_its_index_and_its_types(customers):
    frame = customers[0].astype({"zip": "category"}).sample(frac=1, random_state=0)
    result = halfknown.find(frame, label="bought", id="customer", keep=["zip", "visits"])
    assert list(result.scores) == ["row", "customer", "probability", "zip", "visits"]
    assert result.scores["probability"].is_monotonic_decreasing
    same = ["customer", "zip", "visits"]
    pd.testing.assert_frame_equal(result.scores[same], frame.iloc[result.scores["row"]][same])
    scores = halfknown.score(result, frame.set_index("customer"))
    assert scores.index.tolist() == scores["customer"].tolist() == frame["customer"].tolist()
    assert scores["probability"].to_numpy() == pytest.approx(
        result.model.predict_proba(frame)[:, 1]
    )


def test_python_values_mark_the_positives(customers):
    frame, _ = customers
    known = frame.pop("bought").notna()
    results = [
        halfknown.find(frame.assign(y=known), label="y", id="customer"),
        halfknown.find(
            frame.assign(y=np.where(known, 2.0, 5.0)), label="y", positive=2, id="customer"
        ),
        halfknown.find(frame, positive_ids=frame["customer"][known], id="customer"),
        halfknown.find(frame, positive_ids=set(frame["customer"][known] * 1.0), id="customer"),
    ]
    for result in results:
        assert result.summary["n_labeled"] == known.sum()
        pd.testing.assert_frame_equal(result.scores, results[0].scores)
    two = halfknown.find(
        positives=pl.from_pandas(frame[known]), unlabeled=frame[~known], id="customer"
    )
    assert sorted(two.scores.index) == frame.index[~known].tolist()


def test_issues_have_codes_and_columns_and_name_the_argument(customers):
    frame = customers[0].assign(paid=customers[0]["bought"].notna())
    with pytest.warns(HalfknownWarning) as caught:
        result = halfknown.find(frame, label="bought", id="customer")
    assert [warning.message.args[0] for warning in caught] == result.issues
    [leak] = [issue for issue in result.issues if issue.code == "label_leak"]
    assert leak.columns == ("paid",)
    assert "`ignore`" in leak.message
    assert {"code": "label_leak", "message": leak.message, "columns": ["paid"]} in result.summary[
        "issues"
    ]
    assert result.summary["warnings"] == [issue.message for issue in result.issues]
    assert pickle.loads(pickle.dumps(leak)).code == "label_leak"
    frame.to_csv("t.csv", index=False)
    assert "(--ignore)" in CliRunner().invoke(app, "find t.csv --label bought --out out").stderr


def test_a_notebook_shows_the_report_and_text_stays_text(customers):
    frame = customers[0].rename(columns={"visits": '"><script>x</script>'})
    result = halfknown.find(frame, label="bought")
    result.save("out")
    html = result._repr_html_()
    assert html.count("<") == 2
    assert unescape(html.partition('srcdoc="')[2].rpartition('"')[0]) == Path(
        "out/report.html"
    ).read_text("utf-8")


def test_a_large_result_outlives_its_call_and_leaves_nothing_behind(customers, monkeypatch):
    monkeypatch.setattr("halfknown.tables.formats.parts.LARGE", 1_000)
    customers[0].to_csv("t.csv", index=False)
    result = halfknown.find("t.csv", label="bought", out="out")
    result.save("again")
    assert Path("again/scores.csv").read_bytes() == Path("out/scores.csv").read_bytes()
    assert result.scores.equals(pl.read_csv("out/scores.csv"))
    del result
    assert not list(Path("out").glob(".*"))


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({}, "give either the data with `label` or `positive_ids`"),
        (
            {"label": "bougth"},
            "no column 'bougth' for `label` in the data frame; did you mean 'bought'",
        ),
        ({"label": "bought", "type": {"zip": "code"}}, "`type` is .*'category'"),
        ({"label": "bought", "decimal": "dot"}, "no `decimal` 'dot'"),
        ({"label": "bought", "jobs": 0}, "`jobs` is 0"),
        ({"label": "bought", "method": "svm"}, "no `method` 'svm'"),
        ({"label": "bought", "format": "xls"}, "no `format` 'xls'"),
        ({"positive_ids": [1, 2]}, "name it with `id`"),
        ({"positive_ids": [], "id": "customer"}, "`positive_ids` holds no list"),
    ],
)
def test_a_slip_is_named_by_its_argument(customers, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        halfknown.find(customers[0], **keywords)


def test_other_slips(customers):
    with pytest.raises(TypeError, match="no argument 'lable'; did you mean 'label'"):
        halfknown.find(customers[0], lable="bought")
    with pytest.raises(ValueError, match="`data` is a ndarray; give a pandas or polars frame"):
        halfknown.find(np.ones((5, 2)), label="y")
    with pytest.raises(ValueError, match="takes a model of halfknown's"):
        halfknown.score(customers[0], "model.halfknown")
    result = halfknown.find(customers[0], label="bought", sheet=2)
    assert "`sheet` is for files" in result.issues[0]


def small_frame(n=200):
    rng = np.random.default_rng(0)
    positive = rng.random(n) < 0.4
    known = positive & (rng.random(n) < 0.5)
    return pd.DataFrame({"size": rng.normal(3 * positive), "known": known})


@pytest.mark.parametrize(("dtype", "first"), [("Int64", 2**60), (object, 2**60), (object, 10**25)])
def test_long_ids_keep_every_digit_beside_a_missing_one(dtype, first, tmp_path):
    ids = [first + row for row in range(199)]
    frame = small_frame().assign(id=pd.Series([*ids, None], dtype=dtype))
    result = halfknown.find(frame, label="known", id="id", out=tmp_path)
    saved = pl.read_csv(tmp_path / "scores.csv", infer_schema=False).drop_nulls()
    assert [int(id_) - first for id_ in saved["id"]] == [int(row) for row in saved["row"]]
    plain = halfknown.find(small_frame(), label="known")
    assert result.summary["hidden_positives"] == plain.summary["hidden_positives"]


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_true_names_the_positives_of_a_pandas_column(dtype):
    frame = small_frame().astype({"known": dtype})
    result = halfknown.find(frame, label="known", positive=True)
    assert result.summary["n_labeled"] == frame["known"].sum()


def test_data_in_place_of_a_name_is_refused_with_the_cure():
    frame = small_frame()
    with pytest.raises(halfknown.HalfknownError, match=r"Series .* give that column's name"):
        halfknown.find(frame, label=frame["known"])
    with pytest.raises(halfknown.HalfknownError, match="`checked` takes a path"):
        halfknown.find(frame, label="known", checked=frame)
