"""A table means the same whatever its size, and whichever way it comes in."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import halfknown
from halfknown.core.errors import HalfknownWarning

pytestmark = pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")


def every_way(frame, monkeypatch):
    """The same rows as two frames, a file, a folder of parts, and the file in many partitions."""
    frame.to_csv("t.csv", index=False)
    Path("parts").mkdir()
    for j in range(9):
        frame[100 * j : 100 * (j + 1)].to_csv(f"parts/{j}.csv", index=False)
    yield from (frame, pl.from_pandas(frame), "t.csv", Path("parts"))
    monkeypatch.setattr("halfknown.tables.formats.parts.LARGE", 1_000)
    monkeypatch.setattr("halfknown.tables.formats.parts.PARTITION_SIZE", 4_000)
    monkeypatch.setattr("halfknown.jobs.sorting.BUCKET_SIZE", 200)
    yield "t.csv"


def plain(result):
    """Without the name and the format of the input."""
    summary = {key: part for key, part in result.summary.items() if key != "files"}
    summary["arguments"] = summary.get("arguments", {}) | {"data": None}
    text = json.dumps(summary).replace(result.summary["files"][0]["name"], "DATA")
    return {name: list(result.scores[name]) for name in result.scores.columns}, json.loads(text)


def test_find_gives_one_list_and_one_summary(customers, monkeypatch):
    results = [
        halfknown.find(data, label="bought", id="customer", keep="zip", recall=0.8)
        for data in every_way(customers[0], monkeypatch)
    ]
    assert [r.summary["files"][0].get("n_pieces", 1) > 8 for r in results] == [0, 0, 0, 1, 1]
    for result in results[1:]:
        assert plain(result) == plain(results[0])
    kinds = {
        name: use.get("type", use["use"]) for name, use in results[0].summary["columns"].items()
    }
    assert [kinds[n] for n in ("spent", "joined", "zip", "n")] == [
        "number",
        "date",
        "category",
        "set aside",
    ]


def test_a_small_table_is_not_sampled_however_it_is_cut(customers, monkeypatch):
    monkeypatch.setattr("halfknown.core.subsample.MAX_SAMPLED", (50, 50, 300))
    ways = every_way(customers[0], monkeypatch)
    assert [halfknown.find(data, label="bought").summary["n_sampled"] for data in ways] == [
        900
    ] * 4 + [350]


def test_classify_and_score_give_one_result(customers, monkeypatch):
    frame, truth = customers
    frame["bought"] = np.where(np.arange(900) % 30, None, np.where(truth, "often", "seldom"))
    found, scored = [], []
    for data in every_way(frame, monkeypatch):
        found.append(halfknown.classify(data, label="bought", id="customer", jobs=1))
        scores = halfknown.score(found[0], data)
        scored.append({name: list(scores[name]) for name in scores.columns})
    assert all(plain(result) == plain(found[0]) for result in found)
    assert all(scores == scored[0] for scores in scored)


@pytest.mark.parametrize("priors", [None, {"often": 0.3, "seldom": 0.7}])
def test_classify_learns_from_a_sample_of_a_large_table(customers, monkeypatch, priors):
    frame, truth = customers
    labeled = (truth & (np.arange(900) % 2 == 0)) | (np.arange(900) % 40 == 0)
    frame["bought"] = np.where(labeled, np.where(truth, "often", "seldom"), None)
    *_, large = every_way(frame, monkeypatch)
    monkeypatch.setattr("halfknown.core.subsample.MAX_SAMPLED", (60, 0, 250))
    result = halfknown.classify(large, label="bought", id="customer", priors=priors, out="out")
    scores, summary = result.scores, result.summary
    assert scores["row"].to_list() == np.flatnonzero(~labeled).tolist()
    assert scores["customer"].to_list() == frame["customer"][~labeled].tolist()
    assert ((scores["predicted"] == "often").to_numpy() == truth[~labeled]).mean() > 0.9
    assert summary["n_sampled"] < 320
    assert (summary["n_rows"], summary["n_labeled"]) == (900, labeled.sum())
    often = summary["classes"]["often"]
    assert often["n_labeled"] == (labeled & truth).sum()
    assert often["n_predicted"] == (scores["predicted"] == "often").sum()
    assert often["prior"] == pytest.approx(truth.mean(), abs=0.08)


def test_the_estimator_reads_a_frame_as_find_does(customers):
    frame, _ = customers
    result = halfknown.find(frame, label="bought")
    with pytest.warns(HalfknownWarning) as caught:
        model = halfknown.PUClassifier(random_state=0).fit(
            frame.drop(columns="bought"), frame["bought"] == "yes"
        )
    issues = [warning.message.args[0] for warning in caught]
    assert ("column_set_aside", ("n",)) in [(i.code, i.columns) for i in issues]
    assert model.hidden_proba_[result.scores["row"]] == pytest.approx(
        result.scores["probability"].to_numpy()
    )


def test_a_loaded_model_reads_a_frame_as_score_reads_the_file(customers):
    customers[0].to_csv("t.csv", index=False)
    halfknown.find("t.csv", label="bought", out="out")
    expected = halfknown.score("out/model.halfknown", "t.csv")["probability"].to_numpy()
    frame = pd.read_csv("t.csv").rename(columns={"visits": " Visits"})
    assert frame["zip"].min() == 1067  # pandas has dropped the zero
    model = halfknown.load("out/model.halfknown")
    assert model.predict_proba(frame)[:, 1] == pytest.approx(expected, abs=1e-12)
    halfknown.save(model, "again.halfknown")
    again = halfknown.score("again.halfknown", frame)["probability"].to_numpy()
    assert again == pytest.approx(expected, abs=1e-12)
